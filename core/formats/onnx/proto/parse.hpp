#pragma once

#include "core/formats/onnx/proto/external_files.hpp"
#include "core/formats/onnx/proto/model.hpp"

namespace toolkit::onnx::proto {

/// Reads the messages and every tensor's data, and throws an InputError for a damaged file. What
/// the nodes mean, and how they connect, is not checked.
Model parse(const Bytes& file, ExternalFiles& external, Budget& budget);

}  // namespace toolkit::onnx::proto
