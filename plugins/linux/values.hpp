// A call's operands and the host's prepared values, as the inner loops take them.
#pragma once

#include <string>

#include "plugins/linux/kernels.hpp"
#include "plugins/portable/operators/layer_parts.hpp"
#include "toolkit/execute.hpp"
#include "toolkit/support/types.hpp"

namespace toolkit::linux_plugin {

inline const std::uint8_t* input_of(const tk_call& call, std::size_t index) {
  return static_cast<const std::uint8_t*>(call.inputs[index]->data);
}

inline std::uint8_t* output_of(const tk_call& call) {
  return static_cast<std::uint8_t*>(call.outputs[0]->data);
}

inline std::int32_t integer(const sdk::Values& values, const std::string& name) {
  return static_cast<std::int32_t>(values.integer(name));
}

/// An exclusive or with this makes the tensor's bytes unsigned, so int8 and uint8 share all loops.
inline std::uint8_t unsigned_flip(const sdk::Tensor& tensor) {
  return tensor.type() == TK_INT8 ? kSignBit : 0;
}

/// The input offset of that name, for values that have been made unsigned. It is 0 for floats.
inline std::int32_t flipped_offset(const sdk::Values& values, const std::string& name,
                                   const sdk::Tensor& tensor) {
  return integer(values, name) - unsigned_flip(tensor);
}

inline RealRange real_range_of(const sdk::Operator& op) {
  const auto [least, most] = plugins::portable::real_activation_range(op);
  return {least, most};
}

inline Narrowing narrowing_of(const sdk::Operator& op, const sdk::Values& values) {
  return {integer(values, "output_offset"), integer(values, "activation_min"),
          integer(values, "activation_max"), op.output().type() == TK_UINT8};
}

/// The bytes past an image that a loop reads which takes whole groups of channels.
inline std::uint32_t group_over_read(const sdk::Tensor& image) {
  const std::int64_t missing = plugins::round_up(image.dim(3), kMostLanes) - image.dim(3);
  return static_cast<std::uint32_t>(missing * plugins::element_bytes(image.type()));
}

}  // namespace toolkit::linux_plugin
