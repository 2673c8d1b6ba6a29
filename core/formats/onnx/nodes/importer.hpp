// Walks a model's graphs, and has each node converted.
#pragma once

#include "core/formats/onnx/nodes/scope.hpp"
#include "core/shapes/input_shapes.hpp"

namespace toolkit::onnx {

/// ONNX may change what an operator means in any later version.
inline constexpr std::int64_t kNewestOpset = 29;

struct ImportOptions {
  std::vector<InputShape> input_shapes;
  std::vector<std::string> from;  // These get tensors of their own, in ONNX's layout.
  std::vector<std::string> to;    // These become the outputs.
  bool marks_layouts = false;     // See Construction.
};

struct ImportedGraph {
  Graph graph;
  std::vector<std::string> notes;
};

/// Throws a TargetError that lists all that is refused, or an InputError that names a wrong node.
ImportedGraph import_graph(const proto::Model& model, const ImportOptions& options,
                           std::span<const OperatorTable> families, PatternConverter* patterns,
                           Budget& budget);

}  // namespace toolkit::onnx
