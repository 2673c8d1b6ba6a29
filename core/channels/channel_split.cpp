#include "core/channels/channel_split.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>

#include "core/base/checked.hpp"
#include "core/channels/slice.hpp"
#include "core/edit/editor.hpp"
#include "core/graph/group.hpp"
#include "core/quant/hybrid.hpp"

namespace toolkit {
namespace {

constexpr std::int32_t kChannelMultiple = 4;  // Vector kernels like this.

/// Returns whether a filter or a bias is a plain constant with `channels` along `axis`.
bool can_slice(const Subgraph& subgraph, const Operator& op, std::size_t slot, std::size_t axis,
               std::int32_t channels) {
  if (slot >= op.inputs.size() || op.inputs[slot] == kNoTensor) return slot == 2;
  const Tensor& tensor = subgraph.tensors[op.inputs[slot]];
  const std::size_t scales = tensor.quantization.scales.size();
  return is_plain_constant(tensor) && tensor.shape.size() == (slot == 2 ? 1 : 4) &&
         tensor.shape[axis] == channels &&
         (scales <= 1 || scales == static_cast<std::size_t>(channels));
}

std::int32_t channels_in_part(std::int32_t channels, std::int32_t parts) {
  return static_cast<std::int32_t>(align_up((channels + parts - 1) / parts, kChannelMultiple));
}

/// A hybrid convolution quantises its input in one way if its scales are all equal, and in another
/// if not. Returns whether every part would do as the whole does.
bool parts_quantize_alike(const Subgraph& subgraph, const Operator& expand, std::int32_t parts) {
  if (!is_hybrid(subgraph, expand)) return true;
  const std::span<const float> scales = subgraph.tensors[expand.inputs[1]].quantization.scales;
  const auto are_equal = [](std::span<const float> some) {
    return std::ranges::adjacent_find(some, std::not_equal_to()) == some.end();
  };
  if (are_equal(scales)) return true;
  const std::size_t step = channels_in_part(static_cast<std::int32_t>(scales.size()), parts);
  for (std::size_t first = 0; first < scales.size(); first += step) {
    if (are_equal(scales.subspan(first, std::min(step, scales.size() - first)))) return false;
  }
  return true;
}

/// Returns the channels [first, first + count) of a tensor, with or without data.
Tensor sliced(Tensor tensor, std::size_t axis, std::int32_t first, std::int32_t count) {
  std::vector<std::int32_t> channels(count);
  std::iota(channels.begin(), channels.end(), first);
  tensor.name += cat("[", first, ":", first + count, "]");
  return take(std::move(tensor), axis, channels);
}

void split(Editor& editor, const ExpandedBlock& block, std::int32_t parts) {
  const TensorId result = editor.op(block.depthwise).outputs[0];
  const std::int32_t channels = editor.tensor(result).shape[3];
  const std::int32_t step = channels_in_part(channels, parts);
  std::vector<OperatorId> members{block.expand, block.depthwise};
  if (block.activation) members.insert(members.begin() + 1, *block.activation);
  Operator join{OpCode::CONCATENATION, {}, {result}};
  join.options.set("axis", 3);
  for (std::int32_t first = 0; first < channels; first += step) {
    const auto slice = [&](TensorId& id, std::size_t axis) {
      if (id == kNoTensor) return;
      id = editor.add_tensor(
          sliced(editor.tensor(id), axis, first, std::min(step, channels - first)));
    };
    TensorId input = editor.op(block.expand).inputs[0];
    for (const OperatorId id : members) {
      Operator part = editor.op(id);
      part.inputs[0] = input;
      if (part.inputs.size() > 1) slice(part.inputs[1], id == block.expand ? 0 : 3);
      if (part.inputs.size() > 2) slice(part.inputs[2], 0);
      slice(part.outputs[0], 3);
      input = part.outputs[0];
      editor.insert_before(block.depthwise, std::move(part));
    }
    join.inputs.push_back(input);
  }
  editor.replace(block.depthwise, std::move(join));
  if (block.activation) editor.erase(*block.activation);
  editor.erase(block.expand);
}

bool is_activation(const Operator& op) {
  return op.kind().access == Access::elementwise && op.inputs.size() == 1 &&
         op.inputs[0] != kNoTensor && op.outputs.size() == 1;
}

}  // namespace

std::vector<ExpandedBlock> find_expanded_blocks(const Subgraph& subgraph, std::int32_t parts) {
  const std::vector<OperatorId> producer = producers(subgraph);
  const std::vector<std::int32_t> uses = count_readers(subgraph);
  std::vector<ExpandedBlock> blocks;
  for (OperatorId id = 0; id < std::ssize(subgraph.operators); ++id) {
    const Operator& depthwise = subgraph.operators[id];
    // A hybrid depthwise takes its range from all of its channels.
    if (depthwise.code != OpCode::DEPTHWISE_CONV_2D || is_hybrid(subgraph, depthwise)) continue;
    const auto is_private = [&](TensorId tensor) {
      return producer[tensor] >= 0 && uses[tensor] == 1;
    };
    TensorId wide = depthwise.inputs[0];
    std::optional<OperatorId> activation;
    if (is_private(wide) && is_activation(subgraph.operators[producer[wide]])) {
      activation = producer[wide];
      wide = subgraph.operators[*activation].inputs[0];
    }
    if (!is_private(wide)) continue;
    const Operator& expand = subgraph.operators[producer[wide]];
    const std::int32_t channels = subgraph.tensors[wide].shape[3];
    if (expand.code == OpCode::CONV_2D && channels >= 2 * kChannelMultiple &&
        subgraph.tensors[depthwise.outputs[0]].shape[3] == channels &&
        subgraph.tensors[expand.inputs[1]].shape[3] ==
            subgraph.tensors[expand.inputs[0]].shape[3] &&
        can_slice(subgraph, expand, 1, 0, channels) &&
        can_slice(subgraph, expand, 2, 0, channels) &&
        can_slice(subgraph, depthwise, 1, 3, channels) &&
        can_slice(subgraph, depthwise, 2, 0, channels) &&
        parts_quantize_alike(subgraph, expand, parts)) {
      blocks.push_back({producer[wide], id, activation});
    }
  }
  return blocks;
}

std::size_t split_by_channels(Graph& graph, SubgraphId subgraph,
                              const std::vector<OperatorId>& depthwises, std::int32_t parts) {
  std::vector<ExpandedBlock> blocks = find_expanded_blocks(graph.subgraphs[subgraph], parts);
  std::erase_if(blocks, [&](const ExpandedBlock& block) {
    return std::ranges::count(depthwises, block.depthwise) == 0;
  });
  {
    Editor editor(graph.subgraphs[subgraph]);
    for (const ExpandedBlock& block : blocks) split(editor, block, parts);
  }
  remove_unused_tensors(graph);
  return blocks.size();
}

}  // namespace toolkit
