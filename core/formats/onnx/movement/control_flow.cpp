#include "core/formats/onnx/movement/table.hpp"
#include "core/formats/onnx/values/constants.hpp"

namespace toolkit::onnx::movement {

/// Exporters write such a node for a test of a shape, which is known here.
Values branch(Node& node) {
  const proto::Graph& yes = node.graph("then_branch");
  const proto::Graph& no = node.graph("else_branch");
  const Value condition = node.builder().reshape(node.constant_input(0), {});
  return node.convert_graph(node.builder(), integers_of(condition)[0] != 0 ? yes : no, {});
}

}  // namespace toolkit::onnx::movement
