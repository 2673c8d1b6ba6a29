#include "toolkit/support/features.hpp"

#include <cmath>

#include "toolkit/support/operands.hpp"

namespace toolkit::plugins {

void require_one_scale(const sdk::Tensor& tensor) {
  const std::string name = "tensor '" + std::string(tensor.raw().name) + "'";
  require(tensor.scales().size() == 1 && std::isnormal(tensor.scale()) && tensor.scale() > 0,
          name + " must have one positive scale");
  const auto [least, most] = limits_of(tensor.type());
  require(tensor.zero_point() >= least && tensor.zero_point() <= most,
          name + " has a zero point outside its type");
}

std::pair<std::int32_t, std::int32_t> limits_of(tk_type type) {
  if (type == TK_INT8) return {INT8_MIN, INT8_MAX};
  if (type == TK_UINT8) return {0, UINT8_MAX};
  if (type == TK_INT16) return {INT16_MIN, INT16_MAX};
  return {INT32_MIN, INT32_MAX};
}

bool has_rows(const sdk::Tensor& tensor) {
  return tensor.rank() == 4 && tensor.dim(0) == 1 && tensor.size() != 0;
}

bool has_general_rows(const sdk::Tensor& tensor) {
  return tensor.rank() >= 3 && tensor.dim(0) == 1 && tensor.size() != 0;
}

bool always_meets_input(const WindowAxis& axis) {
  return axis.output == 0 || (axis.input > 0 && axis.padding < axis.taps &&
                              (axis.output - 1) * axis.stride - axis.padding < axis.input);
}

bool is_global(const WindowAxis& axis) {
  return axis.output == 1 && axis.taps - axis.padding >= axis.input;
}

}  // namespace toolkit::plugins
