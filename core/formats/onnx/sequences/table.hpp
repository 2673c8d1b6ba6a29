// Recurrent layers and attention.
#pragma once

#include "core/formats/onnx/nodes/node.hpp"

namespace toolkit::onnx::sequences {

OperatorTable table();

// These are in recurrent.cpp.
Converter gru, lstm, rnn;

// This is in attention.cpp.
Converter attention;

}  // namespace toolkit::onnx::sequences
