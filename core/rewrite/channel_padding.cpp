#include "core/rewrite/channel_padding.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/base/error.hpp"
#include "core/base/limits.hpp"
#include "core/channels/slice.hpp"
#include "core/edit/editor.hpp"
#include "core/graph/layout.hpp"
#include "core/target/layout_needs.hpp"

namespace toolkit {
namespace {

using Operand = ChannelAxes::Operand;

/// Any scales run along the output's channels.
Tensor with_channels(Tensor tensor, std::int64_t channels, bool with_scales) {
  const std::size_t last = tensor.shape.size() - 1;
  tensor.padding_channels += static_cast<std::int32_t>(channels) - tensor.shape[last];
  return widen(std::move(tensor), last, static_cast<std::int32_t>(channels), with_scales);
}

/// A dense layer that flattens an image has a run of the input's channels for each pixel.
Tensor padded_weights(Tensor weights, Channels given, Channels padded) {
  Shape shape = weights.shape;
  const auto runs = static_cast<std::int32_t>(shape.back() / given.input);
  weights.shape.back() = runs;
  weights.shape.push_back(static_cast<std::int32_t>(given.input));
  weights = widen(std::move(weights), shape.size(), static_cast<std::int32_t>(padded.input), false);
  shape.back() = runs * static_cast<std::int32_t>(padded.input);
  weights.shape = std::move(shape);
  return widen(std::move(weights), 0, static_cast<std::int32_t>(padded.output), true);
}

/// Returns a graph of that operator alone, with so many channels. It has a tensor for each operand,
/// in the order of operands_of.
Graph padded_alone(const Subgraph& subgraph, const Operator& op, const ChannelAxes& axes,
                   Channels padded) {
  Subgraph alone{.operators = {op}};
  Operator& only = alone.operators[0];
  only.intermediates.clear();
  for (auto* ids : {&only.inputs, &only.outputs}) {
    for (TensorId& id : *ids) {
      const Operand operand = axes.operands[alone.tensors.size()];
      Tensor& tensor = alone.tensors.emplace_back();
      if (id == kNoTensor) continue;
      tensor = subgraph.tensors[std::exchange(id, static_cast<TensorId>(alone.tensors.size() - 1))];
      if (operand == Operand::input) tensor = with_channels(tensor, padded.input, false);
      if (operand == Operand::output) tensor = with_channels(tensor, padded.output, true);
      if (operand == Operand::weights) tensor = padded_weights(tensor, axes.channels, padded);
    }
  }
  alone.outputs = only.outputs;
  return {{std::move(alone)}};
}

/// Returns a multiple that serves both, unless that is too large; then it serves the first.
std::int64_t common_multiple(std::int64_t needed, std::int64_t wished) {
  const std::int64_t both = std::lcm(needed, wished);
  return both <= limits::kChannelMultiple ? both : needed;
}

/// Chooses how many channels each operator gets. Padding starts at a kernel that asks for it, and
/// goes on through the operators that keep their channels apart while that saves a copy.
class WidthChooser {
 public:
  WidthChooser(const Subgraph& subgraph, const std::vector<KernelChoice>& kernels,
               const Target& target)
      : subgraph_(subgraph), kernels_(kernels), target_(target) {
    for (const Tensor& tensor : subgraph.tensors) written_.push_back(channels_of(tensor));
    for (const Operator& op : subgraph.operators) axes.push_back(ChannelAxes::of(subgraph, op));
    find_wishes();
    for (OperatorId id = 0; id < std::ssize(axes); ++id) {
      widths.push_back(axes[id] ? choose(id) : Channels());
      if (axes[id]) written_[subgraph.operators[id].outputs[0]] = widths.back().output;
    }
  }

  std::vector<std::optional<ChannelAxes>> axes;  // Each operator has one of these two.
  std::vector<Channels> widths;

 private:
  std::vector<TensorId> computed_inputs(OperatorId id) const {
    const std::vector<TensorId>& inputs = subgraph_.operators[id].inputs;
    std::vector<TensorId> computed;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (axes[id]->operands[i] != Operand::fixed && !subgraph_.tensors[inputs[i]].is_constant())
        computed.push_back(inputs[i]);
    }
    return computed;
  }

  void find_wishes() {
    wished_.assign(subgraph_.tensors.size(), 1);
    for (auto id = static_cast<OperatorId>(axes.size()); id-- > 0;) {
      if (!axes[id]) continue;
      const std::int64_t later = axes[id]->mixes ? 1 : wished_[subgraph_.operators[id].outputs[0]];
      const std::int64_t multiple = common_multiple(axes[id]->multiples(kernels_[id]).input, later);
      for (const TensorId input : computed_inputs(id))
        wished_[input] = common_multiple(wished_[input], multiple);
    }
  }

  /// Returns whether a kernel that asks for nothing should take its inputs with their padding.
  bool carries(OperatorId id, const std::vector<TensorId>& inputs) const {
    const TensorId output = subgraph_.operators[id].outputs[0];
    const auto has_padding = [&](TensorId input) {
      return written_[input] > axes[id]->channels.input;
    };
    const auto is_no_smaller = [&](TensorId input) {
      return subgraph_.tensors[input].size() >= subgraph_.tensors[output].size();
    };
    return !axes[id]->mixes && std::ranges::any_of(inputs, has_padding) &&
           (wished_[output] > 1 || (std::ranges::all_of(inputs, has_padding) &&
                                    std::ranges::any_of(inputs, is_no_smaller)));
  }

  Channels choose(OperatorId id) const {
    const ChannelAxes& these = *axes[id];
    const Channels multiple = these.multiples(kernels_[id]);
    const Channels least = these.rounded_up(multiple);
    const std::vector<TensorId> inputs = computed_inputs(id);
    if (multiple == Channels() && !carries(id, inputs)) return least;

    std::int64_t widest = these.channels.input;
    std::int64_t input_multiple = multiple.input;
    for (const TensorId input : inputs) {
      widest = std::max(widest, written_[input]);
      input_multiple = common_multiple(input_multiple, wished_[input]);
    }
    const TensorId output = subgraph_.operators[id].outputs[0];
    Channels shared =
        these.rounded_up({input_multiple, common_multiple(multiple.output, wished_[output])});
    if (widest % multiple.input == 0) shared.input = widest;
    if (!these.mixes) shared.output = shared.input;
    return shared == least || takes(id, shared) ? shared : least;
  }

  bool takes(OperatorId id, Channels padded) const {
    const Operator& op = subgraph_.operators[id];
    const KernelChoice& kernel = kernels_[id];
    if (!kernel.supported() || !axes[id]->can_grow_to(padded) ||
        needs_channels_first(subgraph_, op, kernel)) {
      return false;
    }
    try {
      target_.confirm(padded_alone(subgraph_, op, *axes[id], padded), {}, kernel);
      return true;
    } catch (const InputError&) {
      return false;
    }
  }

  const Subgraph& subgraph_;
  const std::vector<KernelChoice>& kernels_;
  const Target& target_;
  std::vector<std::int64_t> wished_;   // A tensor's readers, and theirs, want such a multiple.
  std::vector<std::int64_t> written_;  // A tensor's writer gives it so many channels.
};

class Padder {
 public:
  Padder(Subgraph& subgraph, const Subgraph& given) : given_(given), editor_(subgraph) {}

  /// Returns for each operator of the result the one that it was, or kNoOperator for a copy.
  std::vector<OperatorId> pad(const WidthChooser& chosen) {
    const auto count = static_cast<OperatorId>(given_.operators.size());
    for (OperatorId id = 0; id < count; ++id) {
      const std::optional<ChannelAxes>& axes = chosen.axes[id];
      if (axes && chosen.widths[id] != axes->channels) {
        pad_operator(id, *axes, chosen.widths[id]);
      } else {
        read_without_padding(id);
      }
    }
    for (const auto& [constant, padded] : constants_) {
      if (!editor_.is_used(constant.first)) editor_.tensor(constant.first).data = {};
    }
    std::vector<OperatorId> sources = editor_.operators();
    std::ranges::replace_if(sources, [&](OperatorId id) { return id >= count; }, kNoOperator);
    return sources;
  }

 private:
  TensorId add_with_width(TensorId id, std::int64_t channels) {
    Tensor copy = with_channels(given_.tensors[id], channels, false);
    copy.name += copy.padding_channels != 0 ? "/padded" : "/unpadded";
    return copies_[{id, channels}] = editor_.add_tensor(std::move(copy));
  }

  Operator make_copy(TensorId from, TensorId to) {
    const std::string name = editor_.tensor(to).name;
    const std::vector<std::int64_t> sizes(editor_.tensor(to).shape.begin(),
                                          editor_.tensor(to).shape.end());
    const std::int64_t added = sizes.back() - channels_of(editor_.tensor(from));
    if (added < 0) {
      const std::vector<std::int64_t> begin(sizes.size());
      return {.code = OpCode::SLICE,
              .inputs = {from, editor_.add_integers(name + "/begin", begin),
                         editor_.add_integers(name + "/size", sizes)},
              .outputs = {to}};
    }
    std::vector<std::int64_t> margins(2 * sizes.size());
    margins.back() = added;
    const Shape table{static_cast<std::int32_t>(sizes.size()), 2};
    return {.code = OpCode::PAD,
            .inputs = {from, editor_.add_integers(name + "/paddings", margins, table)},
            .outputs = {to}};
  }

  /// Returns the tensor that holds the values of `id` in so many channels before `reader` runs.
  TensorId with_width(TensorId id, std::int64_t channels, OperatorId reader) {
    if (channels_of(editor_.tensor(id)) == channels) return id;
    if (const auto known = copies_.find({id, channels}); known != copies_.end())
      return known->second;
    const TensorId copy = add_with_width(id, channels);
    editor_.insert_before(reader, make_copy(id, copy));
    return copy;
  }

  TensorId padded_constant(TensorId id, Tensor padded) {
    const auto [entry, is_new] = constants_.try_emplace({id, padded.shape});
    // Dense layers that flatten other images may share weights, and space them differently.
    if (is_new || editor_.tensor(entry->second).data.text() != padded.data.text()) {
      padded.name += "/padded";
      entry->second = editor_.add_tensor(std::move(padded));
    }
    return entry->second;
  }

  void read_without_padding(OperatorId id) {
    Operator op = editor_.op(id);
    for (TensorId& input : op.inputs) {
      if (input != kNoTensor) input = with_width(input, channels_of(given_.tensors[input]), id);
    }
    editor_.replace(id, std::move(op));
  }

  void pad_operator(OperatorId id, const ChannelAxes& axes, Channels padded) {
    Operator op = editor_.op(id);
    std::vector<Tensor> operands =
        std::move(padded_alone(given_, op, axes, padded).subgraphs[0].tensors);
    for (std::size_t i = 0; i < op.inputs.size(); ++i) {
      TensorId& input = op.inputs[i];
      if (input == kNoTensor) continue;
      if (!operands[i].is_constant()) {
        input = with_width(input, channels_of(operands[i]), id);
      } else if (operands[i].shape != given_.tensors[input].shape) {
        input = padded_constant(input, std::move(operands[i]));
      }
    }
    const TensorId output = op.outputs[0];
    if (!editor_.is_output(output) || padded.output == axes.channels.output) {
      editor_.tensor(output) = std::move(operands.back());
      editor_.replace(id, std::move(op));
      return;
    }
    const TensorId wide = op.outputs[0] = add_with_width(output, padded.output);
    editor_.replace(id, std::move(op));
    editor_.insert_after(id, make_copy(wide, output));
  }

  const Subgraph& given_;
  Editor editor_;
  std::map<std::pair<TensorId, std::int64_t>, TensorId> copies_;  // The keys have their channels.
  std::map<std::pair<TensorId, Shape>, TensorId> constants_;
};

bool lacks_padding(const Subgraph& subgraph, const std::vector<KernelChoice>& kernels) {
  for (std::size_t id = 0; id < kernels.size(); ++id) {
    if (missing_padding(subgraph, subgraph.operators[id], kernels[id])) return true;
  }
  return false;
}

}  // namespace

void pad_channels(Graph& graph, KernelChoices& kernels, const Target& target) {
  for (SubgraphId id = 0; id < std::ssize(kernels); ++id) {
    if (!lacks_padding(graph.subgraphs[id], kernels[id])) continue;
    const Subgraph given = graph.subgraphs[id];
    const std::vector<KernelChoice> before = std::exchange(kernels[id], {});
    const std::vector<OperatorId> sources =
        Padder(graph.subgraphs[id], given).pad(WidthChooser(given, before, target));
    for (OperatorRef ref{id, 0}; ref.op < std::ssize(sources); ++ref.op) {
      const OperatorId source = sources[ref.op];
      kernels[id].push_back(source == kNoOperator ? target.choose(graph, ref)
                            : is_padded(graph.subgraphs[id], graph[ref])
                                ? target.confirm(graph, ref, before[source])
                                : before[source]);
    }
  }
}

}  // namespace toolkit
