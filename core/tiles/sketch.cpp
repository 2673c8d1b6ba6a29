#include "core/tiles/sketch.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <span>
#include <tuple>
#include <utility>

namespace toolkit::tiles {
namespace {

using Action = Sketch::Action;
using PartId = Sketch::PartId;

/// TFLM's CONCATENATION takes no more inputs.
constexpr std::size_t kMostJoined = 10;

bool is_result_of(const Layers& layers, const TiledRun& run, TensorId tensor) {
  const OperatorId reader = layers.last_reader[tensor];
  return reader >= run.end || reader == layers.producer[tensor];
}

class Sketcher {
 public:
  Sketcher(const Layers& layers, const TiledRun& run, const std::vector<const Cut*>& cuts)
      : layers_(layers), run_(run) {
    for (const Cut* cut : cuts | std::views::reverse) {
      const auto id = run.first + static_cast<OperatorId>(members_.size());
      const Operator& op = layers.subgraph().operators[id];
      Member member{id, &op, cut, is_result_of(layers, run, op.outputs[0])};
      member.keeps_rows = member.is_result || run.halo == Halo::kept ||
                          (run.halo == Halo::narrow && !is_expanded(op, *cut));
      members_.push_back(std::move(member));
    }
  }

  std::optional<Sketch> sketch() {
    for (std::int32_t tile = 0; tile < run_.tiles; ++tile) {
      if (!choose_tiles(tile)) return {};
      copies_.clear();
      for (Member& member : members_) {
        if (member.tile) add_layer(member);
      }
    }
    copies_.clear();
    for (const Member& member : members_) {
      if (!member.is_result) continue;
      const PartId whole =
          rows_of(member.op->outputs[0], member.cut->axis, {0, member.cut->rows()});
      sketch_.parts[whole].is_whole = true;
    }
    slice_early();
    return std::move(sketch_);
  }

 private:
  struct Made {
    PartId part;
    RowRange right;
  };
  struct Member {
    OperatorId id;
    const Operator* op;
    const Cut* cut;
    bool is_result;
    bool keeps_rows = true;
    std::vector<Made> made;
    RowRange needed;  // This and the next are of the present tile.
    std::optional<Tile> tile;
  };

  /// Returns null for a tensor that the run does not make.
  Member* maker_of(TensorId tensor) {
    const OperatorId id = layers_.producer[tensor];
    return id >= run_.first ? &members_[id - run_.first] : nullptr;
  }

  /// Returns whether its rows are wider than their source's, or follow row for row from such.
  bool is_expanded(const Operator& op, const Cut& cut) {
    if (cut.inputs.size() != 1 || cut.along.taps != 1) return false;
    const TensorId input = op.inputs[cut.inputs[0].slot];
    const Member* maker = maker_of(input);
    return layers_.bytes[op.outputs[0]] > layers_.bytes[input] ||
           (maker != nullptr && !maker->keeps_rows);
  }

  /// Works back from the results' share to what each layer must make.
  bool choose_tiles(std::int32_t index) {
    for (Member& member : members_) member.needed = {member.cut->rows(), 0};
    for (Member& member : members_ | std::views::reverse) {
      RowRange wanted = member.needed;
      if (member.is_result) {
        const std::int64_t share = std::int64_t{member.cut->rows()} * (index + 1) / run_.tiles;
        wanted.end = std::max(wanted.end, static_cast<std::int32_t>(share));
      }
      if (member.keeps_rows) wanted.first = member.made.empty() ? 0 : member.made.back().right.end;
      member.tile.reset();
      if (wanted.empty()) continue;
      member.tile = tile_of(*member.cut, wanted);
      if (!member.tile) return false;
      const RowRange read = member.tile->read;
      for (const CutInput& input : member.cut->inputs) {
        if (Member* maker = maker_of(member.op->inputs[input.slot])) {
          maker->needed = {std::min(maker->needed.first, read.first),
                           std::max(maker->needed.end, read.end)};
        }
      }
    }
    return true;
  }

  std::int32_t extent_of(TensorId tensor, std::size_t axis) const {
    return layers_.subgraph().tensors[tensor].shape[axis];
  }

  PartId add_part(TensorId tensor, std::size_t axis, RowRange rows) {
    const std::uint64_t row = layers_.subgraph().tensors[tensor].size() / extent_of(tensor, axis);
    sketch_.parts.push_back({tensor, axis, rows, row * length_of(rows)});
    return sketch_.parts.size() - 1;
  }

  void add_layer(Member& member) {
    const Cut& cut = *member.cut;
    const Tile& tile = *member.tile;
    std::vector<PartId> inputs;
    inputs.reserve(cut.inputs.size());
    for (const CutInput& input : cut.inputs)
      inputs.push_back(rows_of(member.op->inputs[input.slot], input.axis, tile.read));
    if (tile.needs_pad) {
      const PartId padded =
          add_part(member.op->inputs[0], cut.axis,
                   {tile.read.first - tile.along.before, tile.read.end + tile.along.after});
      std::uint64_t& bytes = sketch_.parts[padded].bytes;
      bytes += bytes / cut.across->input * (tile.across.before + tile.across.after);
      sketch_.steps.push_back(
          {Action::pad, std::exchange(inputs, {padded}), padded, member.id, &cut, tile});
    }
    const PartId output = add_part(member.op->outputs[0], cut.axis, tile.written);
    sketch_.steps.push_back({Action::layer, std::move(inputs), output, member.id, &cut, tile});
    if (!member.keeps_rows) member.made.clear();
    member.made.push_back({output, tile.right});
  }

  PartId source(TensorId tensor, std::size_t axis) {
    const auto [known, is_new] = sources_.try_emplace(tensor);
    if (is_new) {
      known->second = add_part(tensor, axis, {0, extent_of(tensor, axis)});
      sketch_.parts.back().bytes = layers_.bytes[tensor];
      sketch_.parts.back().is_whole = true;
    }
    return known->second;
  }

  PartId slice(PartId from, std::size_t axis, RowRange rows) {
    const Sketch::Part part = sketch_.parts[from];
    if (length_of(rows) == (part.is_whole ? extent_of(part.tensor, axis) : length_of(part.rows)))
      return from;
    const PartId sliced = add_part(part.tensor, axis, rows);
    sketch_.steps.push_back({Action::slice, {from}, sliced});
    return sliced;
  }

  PartId join(std::span<const PartId> parts) {
    if (parts.size() == 1) return parts[0];
    std::vector<PartId> inputs;
    // The fewest joins are full ones, and one that takes their results and the rest.
    std::size_t next = 0;
    while (inputs.size() + parts.size() - next > kMostJoined && parts.size() - next > 1) {
      const std::size_t surplus = inputs.size() + parts.size() - next - kMostJoined;
      const std::size_t count = std::min({kMostJoined, surplus + 1, parts.size() - next});
      inputs.push_back(join(parts.subspan(next, count)));
      next += count;
    }
    inputs.insert(inputs.end(), parts.begin() + static_cast<std::ptrdiff_t>(next), parts.end());
    if (inputs.size() > kMostJoined) return join(inputs);
    const Sketch::Part first = sketch_.parts[inputs.front()];
    const PartId joined = add_part(first.tensor, first.axis,
                                   {first.rows.first, sketch_.parts[inputs.back()].rows.end});
    sketch_.steps.push_back({Action::join, std::move(inputs), joined});
    return joined;
  }

  /// Returns a part with just these rows. The readers in one tile share it.
  PartId rows_of(TensorId tensor, std::size_t axis, RowRange rows) {
    const auto known = std::ranges::find_if(copies_, [&](PartId id) {
      const Sketch::Part& part = sketch_.parts[id];
      return part.tensor == tensor && part.axis == axis && part.rows.first == rows.first &&
             part.rows.end == rows.end;
    });
    if (known != copies_.end()) return *known;
    const Member* maker = maker_of(tensor);
    if (maker == nullptr) return copies_.emplace_back(slice(source(tensor, axis), axis, rows));
    std::vector<PartId> parts;
    for (const auto& [part, right] : maker->made) {
      const RowRange common{std::max(rows.first, right.first), std::min(rows.end, right.end)};
      if (!common.empty()) parts.push_back(slice(part, axis, common));
    }
    return copies_.emplace_back(join(parts));
  }

  /// A slice moves up to just before the last step that reads its part whole, which then dies.
  void slice_early() {
    std::vector<Sketch::Step>& steps = sketch_.steps;
    std::vector<std::size_t> anchor(sketch_.parts.size(), steps.size());
    for (std::size_t index = 0; index < steps.size(); ++index) {
      anchor[steps[index].output] = index + 1;
      if (steps[index].action == Action::slice) continue;
      for (const PartId input : steps[index].inputs) anchor[input] = index;
    }
    std::vector<std::tuple<std::size_t, bool, std::size_t>> places;
    places.reserve(steps.size());
    for (std::size_t index = 0; index < steps.size(); ++index) {
      const PartId input = steps[index].inputs[0];
      const bool moves = steps[index].action == Action::slice && !sketch_.parts[input].is_whole &&
                         anchor[input] < index;
      places.emplace_back(moves ? anchor[input] : index, !moves, index);
    }
    std::ranges::sort(places);
    std::vector<Sketch::Step> sorted;
    sorted.reserve(steps.size());
    for (const auto& place : places) sorted.push_back(std::move(steps[std::get<2>(place)]));
    steps = std::move(sorted);
  }

  const Layers& layers_;
  const TiledRun& run_;
  std::vector<Member> members_;
  std::map<TensorId, PartId> sources_;
  std::vector<PartId> copies_;  // The present tile has read these.
  Sketch sketch_;
};

const Overhead& overhead_of_step(const Layers& layers, const Sketch::Step& step) {
  if (step.action == Action::layer) return layers.layers[step.op];
  if (step.action == Action::slice) return layers.slice;
  return step.action == Action::pad ? layers.pad : layers.join;
}

std::uint64_t head_of(const Layers& layers, const TiledRun& run, const Sketch& sketch) {
  const std::size_t never = sketch.steps.size();
  std::vector<std::size_t> last_step(sketch.parts.size());
  for (std::size_t index = 0; index < never; ++index) {
    for (const PartId id : sketch.steps[index].inputs) {
      const Sketch::Part& part = sketch.parts[id];
      last_step[id] = part.is_whole && is_result_of(layers, run, part.tensor) ? never : index;
    }
  }
  std::uint64_t live = layers.held_bytes[run.first];
  std::uint64_t head = 0;
  for (std::size_t index = 0; index < never; ++index) {
    const Sketch::Step& step = sketch.steps[index];
    const Overhead& overhead = overhead_of_step(layers, step);
    const Sketch::Part& output = sketch.parts[step.output];
    std::uint64_t freed = 0;
    std::uint64_t shared = 0;
    for (std::size_t i = 0; i < step.inputs.size(); ++i) {
      if (last_step[step.inputs[i]] != index) continue;
      last_step[step.inputs[i]] = never;  // It may be another input too.
      const std::uint64_t bytes = sketch.parts[step.inputs[i]].bytes;
      const std::size_t slot = step.action == Action::layer ? step.cut->inputs[i].slot : i;
      freed += bytes;
      shared = std::max(shared, overhead.shared_bytes(slot, bytes, output.bytes));
    }
    // A window's scratch is for a patch. That of other layers is for sums of their output.
    std::uint64_t scratch = overhead.scratch_bytes;
    if (step.action == Action::layer && !step.cut->across)
      scratch = scratch * length_of(output.rows) / step.cut->rows();
    live += output.bytes;
    head = std::max(head, live + scratch - shared);
    live -= freed;
  }
  return head;
}

}  // namespace

std::vector<const Cut*> cuts_back_from(const Layers& layers, const TiledRun& run) {
  constexpr std::size_t kNoAxis = SIZE_MAX;
  const std::vector<Operator>& operators = layers.subgraph().operators;
  std::vector<const Cut*> cuts;
  std::map<TensorId, std::size_t> axes;  // The later operators read these tensors along these.
  for (OperatorId id = run.end; id-- > run.first;) {
    const Operator& op = operators[id];
    const std::vector<std::optional<Cut>>& choices = layers.layers[id].cuts;
    if (choices.empty()) break;
    const auto read = axes.find(op.outputs[0]);
    const std::size_t axis = read != axes.end() ? read->second : run.axis;
    if (axis >= choices.size() || !choices[axis]) break;
    const Cut& cut = *cuts.emplace_back(&*choices[axis]);
    for (std::size_t slot = 0; slot < op.inputs.size(); ++slot) {
      const auto input = std::ranges::find(cut.inputs, slot, &CutInput::slot);
      const std::size_t wanted = input != cut.inputs.end() ? input->axis : kNoAxis;
      std::size_t& known = axes.try_emplace(op.inputs[slot], wanted).first->second;
      if (known != wanted) known = kNoAxis;
    }
  }
  return cuts;
}

std::optional<Sketch> sketch_of(const Layers& layers, const TiledRun& run) {
  const std::vector<const Cut*> cuts = cuts_back_from(layers, run);
  if (std::ssize(cuts) != run.end - run.first || cuts.front()->rows() < run.tiles) return {};
  return Sketcher(layers, run, cuts).sketch();
}

TileCosts costs_of(const Layers& layers, const TiledRun& run, const Sketch& sketch) {
  const auto members = static_cast<std::size_t>(run.end - run.first);
  TileCosts costs{.head_bytes = head_of(layers, run, sketch),
                  .added_operators = sketch.steps.size() - members};
  std::vector<std::uint64_t> macs(members);
  for (const Sketch::Step& step : sketch.steps) {
    costs.added_tail_bytes += overhead_of_step(layers, step).record_bytes;
    if (step.action != Action::layer) continue;
    macs[step.op - run.first] += layers.layers[step.op].macs / step.cut->along.output *
                                 (length_of(step.tile.written) / step.cut->factor);
  }
  for (OperatorId id = run.first; id < run.end; ++id) {
    costs.added_tail_bytes -= layers.layers[id].record_bytes;
    costs.added_macs += excess(macs[id - run.first], layers.layers[id].macs);
  }
  return costs;
}

}  // namespace toolkit::tiles
