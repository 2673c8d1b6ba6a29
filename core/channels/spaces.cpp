#include "core/channels/spaces.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <utility>

#include "core/channels/slice.hpp"
#include "core/edit/editor.hpp"
#include "core/graph/group.hpp"

namespace toolkit {
namespace {

bool leaves_last_axis(const Subgraph& subgraph, const Operator& op) {
  const auto table = [&] { return subgraph.tensors[op.inputs.at(1)].integers(); };
  const std::int64_t rank = std::ssize(subgraph.tensors[op.inputs[0]].shape);
  switch (op.code) {
    case OpCode::AVERAGE_POOL_2D:
    case OpCode::MAX_POOL_2D:
    case OpCode::RESHAPE:
    case OpCode::EXPAND_DIMS:
    case OpCode::SQUEEZE:
      return true;
    case OpCode::PAD:
    case OpCode::RESIZE_BILINEAR:
    case OpCode::RESIZE_NEAREST_NEIGHBOR:
      return table().has_value();
    case OpCode::MEAN:
    case OpCode::REDUCE_MAX:
      return table() && std::ranges::none_of(*table(), [&](std::int64_t axis) {
               return axis == -1 || axis == rank - 1;
             });
    case OpCode::SELECT:  // Its condition may run along the first axis.
      return false;
    default:
      return op.kind().access == Access::elementwise;
  }
}

bool keeps_channels(const Subgraph& subgraph, const Operator& op) {
  if (op.inputs.empty() || op.outputs.size() != 1 ||
      std::ranges::count(op.inputs, kNoTensor) != 0 || !leaves_last_axis(subgraph, op)) {
    return false;
  }
  const Tensor& output = subgraph.tensors[op.outputs[0]];
  const auto is_alike = [&](TensorId id) {
    const Tensor& tensor = subgraph.tensors[id];
    return has_levels(tensor) && !tensor.shape.empty() && tensor.elements() != 0 &&
           tensor.shape.back() == output.shape.back();
  };
  const auto can_follow = [&](TensorId id) {
    const Tensor& tensor = subgraph.tensors[id];
    return !tensor.is_constant() ||
           (is_plain_constant(tensor) && tensor.quantization.scales.size() <= 1);
  };
  const std::vector<TensorId> inputs = channel_inputs(subgraph, op);
  return is_alike(op.outputs[0]) && !inputs.empty() && std::ranges::all_of(inputs, is_alike) &&
         std::ranges::all_of(op.inputs, can_follow);
}

/// A layer has a weight for each channel, so no wider tensor can lose one or feed a layer.
std::uint64_t most_channels_of_a_layer(const Subgraph& subgraph) {
  std::uint64_t most = 0;
  for (const Tensor& tensor : subgraph.tensors) {
    if (is_plain_constant(tensor)) most = std::max<std::uint64_t>(most, tensor.elements());
  }
  return most;
}

}  // namespace

std::vector<TensorId> channel_inputs(const Subgraph& subgraph, const Operator& op) {
  std::vector<TensorId> inputs = op.inputs;
  if (op.kind().access != Access::elementwise) inputs.resize(1);
  std::erase_if(inputs, [&](TensorId id) { return subgraph.tensors[id].is_constant(); });
  return inputs;
}

ChannelSpaces find_channel_spaces(const Subgraph& subgraph) {
  const std::vector<std::int32_t> readers = count_readers(subgraph);
  ChannelSpaces spaces{.is_fixed = std::vector<bool>(readers.size())};
  boost::disjoint_sets_with_storage<> sets(readers.size());
  std::vector<TensorId> fixed = subgraph.inputs;
  fixed.insert(fixed.end(), subgraph.outputs.begin(), subgraph.outputs.end());
  const std::uint64_t most_channels = most_channels_of_a_layer(subgraph);

  for (const Operator& op : subgraph.operators) {
    ChannelRole role = ChannelRole::other;
    // A filter that layers share would be stored once for each of them.
    if (auto layer = WeightedLayer::of(subgraph, op);
        layer && readers[op.inputs[1]] == 1 && !subgraph.tensors[op.inputs[0]].is_constant()) {
      role = layer->is_depthwise() ? ChannelRole::keeps : ChannelRole::mixes;
      spaces.layers.emplace(static_cast<OperatorId>(spaces.roles.size()), *std::move(layer));
    } else if (keeps_channels(subgraph, op) &&
               std::cmp_less_equal(subgraph.tensors[op.outputs[0]].shape.back(), most_channels)) {
      role = ChannelRole::keeps;
    }
    if (role == ChannelRole::keeps) {
      for (const TensorId input : channel_inputs(subgraph, op))
        sets.union_set(input, op.outputs[0]);
    }
    if (role == ChannelRole::other || !is_pure(subgraph, op)) {
      fixed.insert(fixed.end(), op.inputs.begin(), op.inputs.end());
      fixed.insert(fixed.end(), op.outputs.begin(), op.outputs.end());
    }
    spaces.roles.push_back(role);
  }
  for (std::size_t id = 0; id < readers.size(); ++id)
    spaces.space_of.push_back(static_cast<TensorId>(sets.find_set(id)));
  const std::vector<OperatorId> producer = producers(subgraph);
  for (TensorId id = 0; id < std::ssize(producer); ++id) {
    if (producer[id] < 0) fixed.push_back(id);
  }
  for (const TensorId id : fixed) {
    if (id != kNoTensor) spaces.is_fixed[spaces.space_of[id]] = true;
  }
  return spaces;
}

}  // namespace toolkit
