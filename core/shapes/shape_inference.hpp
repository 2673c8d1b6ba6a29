// Works out every tensor's shape from those of the inputs. A converter stores only placeholders
// where a shape depends on a free dimension or on shape arithmetic.
#pragma once

#include <cstddef>
#include <vector>

#include "core/shapes/input_shapes.hpp"
#include "core/shapes/shape_values.hpp"

namespace toolkit {

/// Says where a shape that cannot be worked out is an error. Elsewhere it stays as the file stores
/// it.
enum class ShapesNeeded { nowhere, from_entry, everywhere };

/// This is the only output of an operator, with its value if that is known.
struct CustomOutput {
  Shape shape;
  Bytes value;
};

struct ShapeRequest {
  SubgraphId entry = 0;
  std::vector<InputShape> inputs;
  ShapesNeeded needed = ShapesNeeded::from_entry;
  Evaluate evaluate;
  /// Where shapes are needed, a size that depends on the data becomes its room. See room.hpp.
  bool gives_room = false;
  /// It is asked first, in running order, and returns nothing for an operator that it does not
  /// know.
  std::function<std::optional<CustomOutput>(OperatorRef, const ShapeQuery&)> custom_rule;
};

struct InferredShapes {
  std::size_t changed = 0;          // So many tensors no longer have the file's shape.
  std::vector<KnownValues> values;  // There is one for each subgraph.
};

/// Gives the tensors of a valid graph their shapes, visiting each operator once. Throws an
/// InputError that names the operator if its operands contradict it.
InferredShapes infer_shapes(Graph& graph, const ShapeRequest& request);

}  // namespace toolkit
