// Turns a float operator between DequantizeLinear and QuantizeLinear into an integer one.
//
// A DequantizeLinear hands on its integers beside its reals. An operator that has a form for them
// takes those, looks ahead for the scale of its result, and hands on both in turn. The
// QuantizeLinear then finds its work done, and the builder drops the conversions that nobody reads.
#pragma once

#include "core/formats/onnx/nodes/node.hpp"

namespace toolkit::onnx::quantised {

PatternConverter convert_pattern;

}  // namespace toolkit::onnx::quantised
