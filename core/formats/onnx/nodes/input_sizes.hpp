// Fixes the dynamic dimensions of a model's inputs.
#pragma once

#include <map>
#include <string>

#include "core/formats/onnx/proto/model.hpp"
#include "core/shapes/input_shapes.hpp"

namespace toolkit::onnx {

/// Dimensions of one name have one size. That is what the user gives, or else 1 for a batch.
class InputSizes {
 public:
  /// Throws a UsageError for a shape that does not suit its input, or contradicts another.
  InputSizes(const proto::Graph& graph, const std::vector<InputShape>& given);

  /// Throws an InputError, with the flag to give, if a size is not known.
  Extents shape_of_input(std::size_t index) const;
  /// Returns the shape that the file declares for any tensor, if all its sizes are known.
  std::optional<Extents> declared_shape(const proto::ValueInfo& info) const;
  /// Returns a sentence for the summary if the input has a dynamic dimension, or else nothing.
  std::optional<std::string> note_on_input(std::size_t index) const;

 private:
  void bind(std::size_t index, const Shape& shape);
  void settle_batch(std::size_t index);
  Extents known_sizes(std::size_t index) const;

  const std::vector<proto::ValueInfo>& inputs_;
  std::vector<std::optional<Extents>> shapes_;  // A size that is not known is negative.
  std::map<std::string_view, std::int64_t> named_;
};

}  // namespace toolkit::onnx
