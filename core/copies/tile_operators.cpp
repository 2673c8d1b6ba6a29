#include "core/copies/tile_operators.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/error.hpp"
#include "core/cost/cost.hpp"
#include "core/cost/kernel_cost.hpp"
#include "core/cost/weight_blocks.hpp"
#include "core/graph/geometry.hpp"
#include "core/lower/copies.hpp"

namespace toolkit {
namespace {

/// Returns the operator for one row of so many outputs, without padding.
Graph graph_for_tile(const Subgraph& from, Operator op, const Tiles& tiles) {
  Subgraph alone;
  for (auto* ids : {&op.inputs, &op.outputs, &op.intermediates}) {
    for (TensorId& id : *ids) {
      if (id == kNoTensor) continue;
      alone.tensors.push_back(from.tensors[id]);
      id = static_cast<TensorId>(alone.tensors.size() - 1);
      if (ids == &op.inputs && !alone.tensors.back().is_constant()) alone.inputs.push_back(id);
    }
  }
  const auto cut = [&](TensorId id, std::int32_t height, std::int32_t width) {
    Tensor& image = alone.tensors[id];
    image.shape = {1, height, width, image.shape[3]};
    image.shape_signature.clear();
  };
  cut(op.inputs[0], tiles.rows.span, tiles.columns.inputs_for(tiles.columns.tile));
  cut(op.outputs[0], 1, tiles.columns.tile);
  std::erase_if(op.options.entries,
                [](const Option& one) { return one.name.starts_with("padding_"); });
  op.options.set("padding", kValidPadding);
  alone.outputs = op.outputs;
  alone.operators.push_back(std::move(op));
  return {{std::move(alone)}};
}

/// Returns whether the buffers of a step that runs on `whole` also serve `part`.
bool needs_no_more(const KernelChoice& part, const KernelChoice& whole, const Tiles& tiles,
                   std::int32_t scratch_rows, std::uint32_t granule) {
  const auto is_within = [](const OperandNeeds& needs, const OperandNeeds& has) {
    return std::max(needs.alignment, 1U) <= std::max(has.alignment, 1U) &&
           needs.over_read <= has.over_read;
  };
  const auto keeps_alignment = [](std::uint64_t pixel_bytes, const OperandNeeds& needs) {
    return pixel_bytes % std::max(needs.alignment, 1U) == 0;
  };
  bool suits = !part.is_asynchronous && !part.needs_memories() && part.persistent.empty() &&
               part.scratch.size() <= whole.scratch.size() &&
               std::ranges::equal(part.inputs, whole.inputs, is_within) &&
               is_within(part.outputs[0], whole.outputs[0]) &&
               keeps_alignment(tiles.pixel_bytes, part.inputs[0]) &&
               keeps_alignment(tiles.output_pixel_bytes, part.outputs[0]);
  for (std::size_t slot = 0; suits && slot < part.scratch.size(); ++slot) {
    const BufferRequest& needs = part.scratch[slot];
    const BufferRequest& has = whole.scratch[slot];
    suits = needs.size <= has.size_for(scratch_rows) && needs.over_read <= has.over_read &&
            needs.alignment <= std::max(has.alignment, granule);
  }
  return suits;
}

}  // namespace

std::shared_ptr<const Workload> TileOperatorBook::part(OperatorRef op, std::int32_t columns,
                                                       std::int32_t scratch_rows) {
  const auto [entry, is_new] = parts_.try_emplace({op.op, columns, scratch_rows});
  if (!is_new) return entry->second;
  const KernelChoice& whole = workload_.kernel(op);
  const Tiles tiles = tiles_for(workload_, op, {1, columns});
  Workload part{
      .graph = graph_for_tile(workload_.graph.subgraphs[op.subgraph], workload_.graph[op], tiles)};
  // Another kernel may add floats in another order.
  const bool is_float = part.graph.subgraphs[0].tensors[0].type == ElementType::float32;
  try {
    for (KernelChoice& kernel :
         target_.variants(part.graph, {0, 0}, {.plugin = whole.plugin, .goal = whole.goal})) {
      if ((is_float && kernel.kernel != whole.kernel) ||
          !needs_no_more(kernel, whole, tiles, scratch_rows, workload_.granule())) {
        continue;
      }
      kernel.cost = ask_cost(target_, part.graph, {0, 0}, kernel);
      if (whole.cost && !kernel.cost) continue;
      if (workload_.profile.flash.wait_states != 0) {
        const std::uint64_t bytes = StepCosts(workload_).constant_bytes(op);
        kernel.weights = WeightBlock{
            .size = bytes, .cost = ask_cost_from_ram(target_, part.graph, {0, 0}, kernel, bytes)};
      }
      part.kernels = {{std::move(kernel)}};
      return entry->second = std::make_shared<const Workload>(std::move(part));
    }
  } catch (const InputError&) {  // The step still runs without tiles.
    return {};
  }
  return {};
}

std::optional<TileOperators> TileOperatorBook::find(const Schedule& schedule, OperatorId op,
                                                    std::int32_t columns) {
  const OperatorRef ref{workload_.entry, op};
  const std::int32_t width = tiles_for(workload_, ref, {}).columns.outputs;
  const std::int32_t rows = scratch_rows(workload_, schedule, ref);
  if (columns > width) return {};
  TileOperators operators{part(ref, columns, rows)};
  if (!operators.full) return {};
  if (width % columns == 0) return operators;
  operators.last = part(ref, width % columns, rows);
  return operators.last ? std::optional(operators) : std::nullopt;
}

std::optional<OperatorId> complete_copies(Workload& workload, Schedule& schedule,
                                          const Target& target) {
  if (!workload.runtime.tiles) schedule.fetches.clear();
  for (const auto& [op, fetch] : schedule.fetches) {
    std::optional<WeightBlock>& block = workload.kernels[workload.entry][op].weights;
    if (!block) block = ask_weight_block(target, workload, {workload.entry, op});
  }
  TileOperatorBook book(workload, target);
  for (auto& [op, choice] : schedule.tiles) {
    if (!workload.runtime.tiles || !can_take_tiles(workload, {workload.entry, op})) return op;
    const std::optional<TileOperators> operators = book.find(schedule, op, choice.columns);
    if (!operators) return op;
    choice.operators = *operators;
  }
  return {};
}

}  // namespace toolkit
