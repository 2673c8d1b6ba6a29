// ConvInteger and MatMulInteger. No kernel gives a layer's int32 sums, but float32 holds every
// integer up to 2^24, and so adds them exactly.
#include <algorithm>
#include <cmath>

#include "core/formats/onnx/quantised/encodings.hpp"
#include "core/formats/onnx/quantised/operands.hpp"
#include "core/formats/onnx/quantised/table.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"

namespace toolkit::onnx::quantised {
namespace {

/// Returns an input less its zero points, of which a list runs along the axis that has
/// `axes_after` more behind it.
Value centred_input(Node& node, std::size_t index, std::size_t axes_after) {
  Builder& builder = node.builder();
  const Value x = node.input(index);
  require_type(x, {ElementType::int8, ElementType::uint8});
  Value reals = cast(builder, x, ElementType::float32);
  if (!node.has_input(index + 2)) return reals;
  Value zero = node.input(index + 2);
  check_same_type({x, zero});
  if (zero.elements() == 1) {
    zero = builder.reshape(zero, {});
  } else if (zero.rank() == 1) {
    Extents shape(axes_after + 1, 1);
    shape[0] = zero.elements();
    zero = builder.reshape(zero, shape);
  }
  if (broadcast_together(x.shape, zero.shape) != x.shape)
    throw InputError("the zero points of input ", index, " do not suit ", type_and_shape(x));
  return arithmetic(builder, OpCode::SUB, reals, cast(builder, zero, ElementType::float32));
}

/// Returns the most that the magnitudes of one output's weights can add up to. The outputs run
/// along `axis`.
double greatest_weight(const Value& weights, std::size_t axis) {
  if (weights.elements() == 0) return 0;
  if (weights.is_computed()) {
    const std::int64_t terms = weights.elements() / weights.shape[axis];
    return static_cast<double>(terms) * UINT8_MAX;
  }
  const std::int64_t inner = product_of(std::span(weights.shape).subspan(axis + 1));
  std::vector<double> sums(weights.shape[axis]);
  std::int64_t element = 0;
  for (const double weight : reals_of(weights))
    sums[element++ / inner % weights.shape[axis]] += std::abs(weight);
  return std::ranges::max(sums);
}

Values exact_sums(Node& node, std::string_view type, const Values& operands, double weight) {
  if (weight * UINT8_MAX > 0x1p24)
    throw Refusal("its sums may pass 2^24; quantise the model statically");
  note_float(node, "no kernel gives int32 sums. Quantise the model statically");
  return {cast(node.builder(), node.convert_as(type, operands).at(0), ElementType::int32)};
}

}  // namespace

Values conv_integer(Node& node) {
  if (node.input(1).rank() < 3) throw InputError("its weights have no spatial axis");
  if (node.has_input(2) && node.input(2).elements() != 1)
    throw InputError("its input must have one zero point");
  const Value weights = centred_input(node, 1, node.input(1).rank() - 1);
  return exact_sums(node, "Conv", {centred_input(node, 0, 0), weights},
                    greatest_weight(weights, 0));
}

Values mat_mul_integer(Node& node) {
  const Value b = centred_input(node, 1, 0);
  const Value columns = b.rank() < 2 ? node.builder().reshape(b, {b.elements(), 1}) : b;
  return exact_sums(node, "MatMul", {centred_input(node, 0, 1), b},
                    greatest_weight(columns, columns.rank() - 1));
}

}  // namespace toolkit::onnx::quantised
