#include "core/shapes/flex.hpp"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "core/base/error.hpp"

namespace toolkit {
namespace {

constexpr std::string_view kFlexPrefix = "Flex";
constexpr std::size_t kMostNamedFlexOperators = 12;

/// TensorFlow's names begin with a capital, so a user's "FlexibleNorm" is none of them.
bool is_flex(const Operator& op) {
  const std::string& name = op.custom_name;
  return op.code == OpCode::CUSTOM && name.starts_with(kFlexPrefix) &&
         name[kFlexPrefix.size()] >= 'A' && name[kFlexPrefix.size()] <= 'Z';
}

}  // namespace

std::optional<ListOperation> list_operation_of(const Operator& op) {
  using enum ListOperation;
  constexpr std::pair<std::string_view, ListOperation> kNames[] = {
      {"TensorListReserve", reserve},  {"TensorListFromTensor", from_tensor},
      {"TensorListGetItem", get_item}, {"TensorListSetItem", set_item},
      {"TensorListStack", stack},      {"TensorListLength", length}};
  if (op.code != OpCode::CUSTOM) return {};
  const auto name = std::string_view(op.custom_name).substr(is_flex(op) ? kFlexPrefix.size() : 0);
  for (const auto& [known, operation] : kNames) {
    if (name == known) return operation;
  }
  return {};
}

bool has_list_operations(const Graph& graph) {
  return std::ranges::any_of(graph.subgraphs, [](const Subgraph& subgraph) {
    return std::ranges::any_of(
        subgraph.operators, [](const Operator& op) { return list_operation_of(op).has_value(); });
  });
}

std::string flex_refusal(const Graph& graph, const std::function<bool(OperatorRef)>& is_wanted) {
  std::set<std::string_view> names;
  std::string lines;
  bool has_lists = has_list_operations(graph);
  for (SubgraphId id = 0; id < std::ssize(graph.subgraphs); ++id) {
    for (OperatorRef ref{id, 0}; ref.op < std::ssize(graph.subgraphs[id].operators); ++ref.op) {
      const Operator& op = graph[ref];
      if (!is_flex(op) || list_operation_of(op) || names.contains(op.custom_name)) continue;
      if (is_wanted && !is_wanted(ref)) continue;
      names.insert(op.custom_name);
      has_lists = has_lists || op.custom_name.find("TensorList") != std::string::npos;
      if (names.size() <= kMostNamedFlexOperators) lines += "\n  " + describe(graph, ref);
    }
  }
  if (names.empty()) return "";
  return cat("the model needs TensorFlow itself for ", counted(names.size(), "kind"),
             " of Flex operator:", lines, names.size() > kMostNamedFlexOperators ? "\n  ..." : "",
             "\nConvert it without SELECT_TF_OPS, by converter.target_spec.supported_ops = "
             "[tf.lite.OpsSet.TFLITE_BUILTINS]. The converter then names any layer to replace.",
             has_lists ? " For its tensor lists, fix the batch, as in keras.Input(shape, "
                         "batch_size=1), and leave _experimental_lower_tensor_list_ops on."
                       : "");
}

void blaming_flex(const Graph& graph, const std::function<void()>& body) {
  try {
    body();
  } catch (const InputError& error) {
    const std::string refusal = flex_refusal(graph);
    if (refusal.empty()) throw;
    throw InputError(refusal, "\nAs it is: ", error.what());
  }
}

}  // namespace toolkit
