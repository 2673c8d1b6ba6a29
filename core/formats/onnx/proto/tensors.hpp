// This file is private to its folder.
#pragma once

#include "core/formats/onnx/proto/external_files.hpp"
#include "core/formats/onnx/proto/fields.hpp"
#include "core/formats/onnx/proto/model.hpp"

namespace toolkit::onnx::proto {

/// Reads a tensor from raw bytes, a list of numbers, another file, or indices and values.
struct TensorReader {
  const Bytes& file;
  ExternalFiles& external;
  Budget& budget;

  Tensor read(Message message) const;
  Tensor read_sparse(Message message) const;
};

}  // namespace toolkit::onnx::proto
