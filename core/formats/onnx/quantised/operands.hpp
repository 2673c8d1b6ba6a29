// Passes integers with scales from node to node, beside the plain values that ONNX names.
#pragma once

#include "core/formats/onnx/nodes/node.hpp"

namespace toolkit::onnx::quantised {

/// Returns an input of integers under an encoding of their type. Where its producer has the same
/// as int8 or uint8, the result is that, so its type may be the other one.
Value encoded_input(Node& node, std::size_t index, const Encoding& encoding);

/// Returns an output's integers as `type`, and lets its consumers have `value` in their place.
Value give_integers(Node& node, std::size_t output, ElementType type, Value value);

/// Does the same for an output of reals.
Value give_reals(Node& node, std::size_t output, Value value);

/// Returns the value with the steps of an 8-bit encoding, as whichever type takes the least work.
Value with_steps_of(Builder& builder, const Value& value, const Encoding& encoding);

/// Returns what a QuantizeLinear makes, if that has one constant scale.
std::optional<Encoding> encoding_made_by(Node& quantizer);
ElementType type_made_by(Node& quantizer, const Value& zero_points);

/// Tells the user that a node of a quantised model stays in float.
void note_float(const Node& node, std::string_view reason);

}  // namespace toolkit::onnx::quantised
