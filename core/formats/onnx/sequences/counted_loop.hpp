#pragma once

#include <functional>

#include "core/formats/onnx/values/builder.hpp"

namespace toolkit::onnx::sequences {

/// Returns a constant of the type and shape of a turn's number.
Value counter_at(std::int64_t number);

/// Gets the turn's number, from 0, and its own form of each value. Returns the next of those that
/// change, which come first.
using LoopBody = std::function<Values(Builder& body, const Value& turn, const Values& values)>;

/// Adds a WHILE of so many turns, and returns the last form of the values that change. Of those
/// that do not, it carries only the computed ones: the others may be constant or absent.
Values repeat(Builder& builder, const std::string& name, std::int64_t turns, const Values& changing,
              const Values& fixed, const LoopBody& step);

}  // namespace toolkit::onnx::sequences
