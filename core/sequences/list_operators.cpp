#include "core/sequences/list_operators.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/graph/about.hpp"
#include "core/sequences/indices.hpp"
#include "core/sequences/loop_count.hpp"
#include "core/shapes/flex.hpp"

namespace toolkit {
namespace {

/// A Flex operator's options hold its NodeDef. In that protocol buffer, these bytes are the
/// attribute with the value true.
bool may_resize_list(const Operator& op) {
  constexpr std::string_view kAttribute = "resize_if_index_out_of_bounds\x12\x02\x28\x01";
  return op.custom_options.text().find(kAttribute) != std::string_view::npos;
}

class ListReplacer {
 public:
  ListReplacer(Editor& editor, const LoopCount& count) : editor_(editor), count_(count) {}

  void replace(OperatorId id, ListOperation operation) {
    const Operator op = editor_.op(id);
    Operator plain = plain_form(id, op, operation);
    plain.origin = op.origin;
    editor_.replace(id, std::move(plain));
  }

 private:
  Operator plain_form(OperatorId id, const Operator& op, ListOperation operation) {
    const TensorId output = op.outputs[0];
    switch (operation) {
      case ListOperation::reserve: {
        const std::size_t element = traits_of(editor_.tensor(output).type).block_bytes;
        return make_fill(editor_, output, Bytes(std::vector<std::uint8_t>(element)));
      }
      case ListOperation::get_item: {
        check_index(op);
        Operator gather{
            .code = OpCode::GATHER, .inputs = {op.inputs[0], op.inputs[1]}, .outputs = {output}};
        gather.options.set("axis", std::int64_t{0});
        return gather;
      }
      case ListOperation::set_item:
        check_index(op);
        return update(id, op);
      case ListOperation::length:
        // It may be an output, which needs an operator to write it.
        return {.code = OpCode::ADD,
                .inputs = {add_scalar(output, length_of(op)), add_scalar(output, 0)},
                .outputs = {output},
                .options = {{{"fused_activation_function", std::int64_t{0}}}}};
      case ListOperation::from_tensor:
      case ListOperation::stack:
        break;
    }
    return editor_.make_reshape(op.inputs[0], output);
  }

  Operator update(OperatorId id, const Operator& op) {
    const TensorId item = op.inputs[2];
    if (length_of(op) == 1 && ends_of_index(op)) return editor_.make_reshape(item, op.outputs[0]);
    Shape shape = editor_.tensor(op.inputs[0]).shape;
    shape[0] = 1;
    const TensorId row = editor_.add_tensor(encoded_like(editor_.tensor(item), "/item", shape));
    editor_.insert_before(id, editor_.make_reshape(item, row));
    return {.code = OpCode::DYNAMIC_UPDATE_SLICE,
            .inputs = {op.inputs[0], row, add_corner(editor_, id, op.inputs[1], 0, shape.size())},
            .outputs = op.outputs};
  }

  std::int64_t length_of(const Operator& op) const { return editor_.tensor(op.inputs[0]).shape[0]; }

  TensorId add_scalar(TensorId named, std::int64_t value) {
    const TensorId id = editor_.add_integers(editor_.tensor(named).name + "/term", {value});
    editor_.tensor(id).shape.clear();
    return id;
  }

  std::optional<IndexEnds> ends_of_index(const Operator& op) const {
    const std::vector<SliceIndex> indices = slice_indices(editor_, op.inputs[1]);
    return indices.size() == 1 ? ends_of(indices[0], count_) : std::nullopt;
  }

  void check_index(const Operator& op) const {
    constexpr const char* kRemedy = "; give the TensorArray its full size, and no dynamic_size";
    const auto ends = ends_of_index(op);
    if (!ends) {
      if (!may_resize_list(op)) return;
      throw InputError("it may make its list grow, and a plan needs fixed sizes", kRemedy);
    }
    for (const std::int64_t index : *ends) {
      if (index >= 0 && index < length_of(op)) continue;
      throw InputError("its index reaches ", index, ", but the list has ",
                       counted(length_of(op), "item"), kRemedy);
    }
  }

  Editor& editor_;
  const LoopCount& count_;
};

}  // namespace

void separate_reserved_lists(Graph& graph) {
  for (Subgraph& subgraph : graph.subgraphs) {
    Editor editor(subgraph);
    std::vector<bool> is_taken(subgraph.tensors.size());
    for (const OperatorId id : editor.operators()) {
      Operator reader = editor.op(id);
      for (TensorId& input : reader.inputs) {
        const OperatorId writer = input == kNoTensor ? kNoOperator : editor.producer(input);
        if (writer == kNoOperator || editor.op(writer).outputs.size() != 1 ||
            list_operation_of(editor.op(writer)) != ListOperation::reserve) {
          continue;
        }
        if (!is_taken[input]) {
          is_taken[input] = true;
          continue;
        }
        Operator again = editor.op(writer);
        input = again.outputs[0] = editor.add_tensor(editor.tensor(input));
        editor.insert_before(id, std::move(again));
      }
      editor.replace(id, std::move(reader));
    }
  }
}

std::size_t replace_list_operators(Graph& graph) {
  std::map<SubgraphId, LoopCount> counts = counts_of_bodies(graph);
  std::size_t count = 0;
  for (SubgraphId id = 0; id < std::ssize(graph.subgraphs); ++id) {
    Editor editor(graph.subgraphs[id]);
    ListReplacer replacer(editor, counts[id]);
    for (const OperatorId op : editor.operators()) {
      const std::optional<ListOperation> operation = list_operation_of(editor.op(op));
      if (!operation) continue;
      about(graph, OperatorRef{id, op}, [&] { replacer.replace(op, *operation); });
      ++count;
    }
  }
  remove_unused_tensors(graph);
  return count;
}

}  // namespace toolkit
