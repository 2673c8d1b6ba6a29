#include "core/lower/copies.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <utility>

#include "core/base/checked.hpp"
#include "core/base/limits.hpp"
#include "core/graph/geometry.hpp"
#include "core/graph/rows.hpp"

namespace toolkit {
namespace {

bool has_copies(const Workload& workload, const Schedule& schedule) {
  return workload.profile.copies.storage || !schedule.tiles.empty() || !schedule.fetches.empty();
}

std::int64_t span_of(const WindowAxis& axis) { return (axis.taps - 1) * axis.dilation + 1; }

bool has_padding(const WindowAxis& axis) {
  return axis.padding != 0 || (axis.output - 1) * axis.stride + span_of(axis) > axis.input;
}

TileAxis tile_axis(const WindowAxis& axis, std::int32_t tile) {
  const auto narrow = [](std::int64_t number) { return static_cast<std::int32_t>(number); };
  return {narrow(axis.input),  narrow(axis.output),   narrow(axis.padding),
          narrow(axis.stride), narrow(span_of(axis)), std::min(tile, narrow(axis.output))};
}

std::int64_t zero_point_of(const Tensor& tensor) {
  return tensor.quantization.zero_points.empty() ? 0 : tensor.quantization.zero_points.front();
}

std::uint32_t copy_alignment(const Workload& workload) {
  return std::max(workload.granule(), workload.profile.copies.cache_line);
}

class CopyAdder {
 public:
  CopyAdder(const Workload& workload, const Schedule& schedule, const Program& program)
      : workload_(workload), schedule_(schedule), program_(program) {
    for (BufferIndex index = program.planned_count; index < program.buffers.size(); ++index) {
      const BufferId id = program.buffers[index].id;
      if (id.kind == BufferId::Kind::weights) homes_[id.op()] = index;
    }
  }

  Block with_copies(Block body) const {
    Block block;
    // A copy that starts here runs beside the last statement.
    std::optional<std::ptrdiff_t> beside_last;
    for (Statement& statement : body) {
      bool leaves_channel_free = false;
      if (auto* call = std::get_if<Call>(&statement.is)) {
        if (const std::optional<Fetch> fetch = give_buffers(*call)) {
          const bool is_early = fetch == Fetch::early && beside_last;
          block.insert(is_early ? block.begin() + *beside_last : block.end(), start_fetch(*call));
          block.push_back({Wait{kWeightsChannel}});
        }
        leaves_channel_free = !call->channel;
      } else if (auto* loop = std::get_if<Loop>(&statement.is)) {
        leaves_channel_free = !add_to_loop(*loop, block);
      }
      beside_last = leaves_channel_free ? std::optional(std::ssize(block)) : std::nullopt;
      block.push_back(std::move(statement));
    }
    return block;
  }

 private:
  std::optional<Fetch> give_buffers(Call& call) const {
    const auto choice = schedule_.tiles.find(call.op.op);
    if (call.op.subgraph == workload_.entry && choice != schedule_.tiles.end()) {
      call.tiles = tiles_for(workload_, call.op, choice->second);
      call.tiles->buffer = program_.find(BufferId::of_tiles(call.op));
    }
    call.weights = program_.find(BufferId::of_copied_weights(call.op));
    return fetch_of(workload_, schedule_, call.op);
  }

  Statement start_fetch(const Call& call) const {
    return {Copy{homes_.at(call.op), call.weights, kWeightsChannel}};
  }

  /// Returns whether a band fetches weights. Early fetches go to `before`.
  bool add_to_loop(Loop& loop, Block& before) const {
    bool fetches_in_bands = false;
    for (Statement& outer : loop.body) {
      Block& body = std::get<Band>(outer.is).body;
      auto* call = std::get_if<Call>(&body.back().is);
      const std::optional<Fetch> fetch = call != nullptr ? give_buffers(*call) : std::nullopt;
      if (!fetch) continue;
      const Block fetching{start_fetch(*call), {Wait{kWeightsChannel}}};
      if (fetch == Fetch::early) {
        before.insert(before.end(), fetching.begin(), fetching.end());
      } else {
        loop.locals.push_back(call->weights);
        body.insert(body.begin(), fetching.begin(), fetching.end());
        fetches_in_bands = true;
      }
    }
    return fetches_in_bands;
  }

  const Workload& workload_;
  const Schedule& schedule_;
  const Program& program_;
  std::map<OperatorRef, BufferIndex> homes_;
};

}  // namespace

bool can_take_tiles(const Workload& workload, OperatorRef ref) {
  const Subgraph& subgraph = workload.graph.subgraphs[ref.subgraph];
  const Operator& op = workload.graph[ref];
  const KernelChoice& kernel = workload.kernel(ref);
  const bool convolves = op.code == OpCode::CONV_2D || op.code == OpCode::DEPTHWISE_CONV_2D;
  const bool pools = op.code == OpCode::MAX_POOL_2D || op.code == OpCode::AVERAGE_POOL_2D;
  // A kernel that takes no rows may look at all of its input, as for a dynamic scale.
  if (!(convolves || pools) || (kernel.rows != TK_ROWS_BAND && kernel.rows != TK_ROWS_RING) ||
      kernel.is_asynchronous || kernel.needs_memories() || !kernel.persistent.empty()) {
    return false;
  }
  const auto is_image = [&](TensorId id) {
    const Tensor& image = subgraph.tensors[id];
    return image.shape.size() == 4 && has_rows(image) && !image.is_constant();
  };
  if (!is_image(op.inputs[0]) || !is_image(op.outputs[0]) ||
      std::ranges::count(op.inputs, op.inputs[0]) != 1) {
    return false;
  }
  const auto is_small = [](const WindowAxis& axis) {
    return axis.padding >= 0 && std::max({axis.input, axis.output, axis.padding, axis.stride,
                                          span_of(axis)}) <= limits::kTiledRows;
  };
  const auto [rows, columns] = window_of(subgraph, op);
  const Tensor& input = subgraph.tensors[op.inputs[0]];
  // A pool leaves its padding out, where a convolution takes it as zeros.
  const bool can_pad =
      convolves && (traits_of(input.type).block_bytes == 1 || zero_point_of(input) == 0);
  return is_small(rows) && is_small(columns) &&
         (can_pad || (!has_padding(rows) && !has_padding(columns)));
}

Tiles tiles_for(const Workload& workload, OperatorRef ref, const TileChoice& choice) {
  const Subgraph& subgraph = workload.graph.subgraphs[ref.subgraph];
  const Operator& op = workload.graph[ref];
  const Tensor& input = subgraph.tensors[op.inputs[0]];
  const Tensor& output = subgraph.tensors[op.outputs[0]];
  const auto [rows, columns] = window_of(subgraph, op);
  Tiles tiles{.rows = tile_axis(rows, choice.rows),
              .columns = tile_axis(columns, choice.columns),
              .pixel_bytes = row_bytes(input) / input.shape[2],
              .output_pixel_bytes = row_bytes(output) / output.shape[2],
              .padding = static_cast<std::uint8_t>(zero_point_of(input)),
              .slots = choice.slots,
              .operators = choice.operators};
  const std::uint64_t bytes =
      checked_multiply(checked_multiply(tiles.pixel_bytes, tiles.rows.inputs_for(tiles.rows.tile)),
                       tiles.columns.inputs_for(tiles.columns.tile));
  tiles.slot_bytes = align_up(bytes, tile_buffer(workload, ref, tiles).alignment);
  return tiles;
}

Buffer tile_buffer(const Workload& workload, OperatorRef ref, const Tiles& tiles) {
  const Tensor& input = workload.graph[TensorRef{ref.subgraph, workload.graph[ref].inputs[0]}];
  const OperandNeeds& needs = workload.kernel(ref).inputs[0];
  return {.id = BufferId::of_tiles(ref),
          .role = Role::scratch,
          .size = checked_multiply(tiles.slot_bytes, tiles.slots),
          .alignment = std::max(
              {copy_alignment(workload), needs.alignment, traits_of(input.type).alignment}),
          .over_read = needs.over_read};
}

Buffer weights_buffer(const Workload& workload, OperatorRef op) {
  const WeightBlock& block = *workload.kernel(op).weights;
  return {.id = BufferId::of_copied_weights(op),
          .role = Role::scratch,
          .size = block.size,
          .alignment = std::max(copy_alignment(workload), block.alignment),
          .over_read = block.over_read};
}

std::optional<Fetch> fetch_of(const Workload& workload, const Schedule& schedule, OperatorRef op) {
  if (!workload.kernel(op).weights) return {};
  const auto chosen = schedule.fetches.find(op.op);
  if (op.subgraph == workload.entry && chosen != schedule.fetches.end()) return chosen->second;
  return workload.has_stored_weights(op) ? std::optional(Fetch::at_call) : std::nullopt;
}

std::vector<Buffer> buffers_for_copies(const Workload& workload, const Schedule& schedule,
                                       const std::vector<SubgraphId>& called) {
  std::vector<Buffer> buffers;
  if (!has_copies(workload, schedule)) return buffers;
  for (const auto& [op, choice] : schedule.tiles) {
    const OperatorRef ref{workload.entry, op};
    buffers.push_back(tile_buffer(workload, ref, tiles_for(workload, ref, choice)));
  }
  for (const SubgraphId id : called) {
    for (const OperatorId op : schedule.order[id]) {
      if (!fetch_of(workload, schedule, {id, op})) continue;
      const Buffer copy = weights_buffer(workload, {id, op});
      buffers.push_back(copy);
      buffers.push_back({BufferId::of_weights({id, op}), Role::constant, copy.size});
    }
  }
  std::ranges::sort(buffers, {}, &Buffer::id);
  return buffers;
}

void pin_edges(const Workload& workload, std::vector<Buffer>& tensors) {
  const Profile& profile = workload.profile;
  if (workload.rules.split_arenas) return;
  const auto pin = [&](const std::vector<TensorId>& ids, const std::string& name) {
    if (name.empty()) return;
    const auto memory = std::ranges::find(profile.memories, name, &Memory::name);
    const std::ptrdiff_t index = memory - profile.memories.begin();
    const std::uint32_t mask = memory != profile.memories.end() && index < 32 ? 1U << index : 0;
    for (const TensorId id : ids) {
      if (workload.graph[TensorRef{workload.entry, id}].is_constant()) continue;
      Buffer& edge = tensors[id];
      edge.memories = edge.allowed_memories() & mask;
      if (!workload.runtime.spreads_over_memories) continue;
      const std::uint32_t line = profile.copies.cache_line;
      edge.alignment = std::max(edge.alignment, line);
      // The arena holds all of the last line, so that invalidating it spoils nothing beyond.
      const auto rest_of_line = static_cast<std::uint32_t>(align_up(edge.size, line) - edge.size);
      edge.over_read = std::max(edge.over_read, rest_of_line);
    }
  };
  const Subgraph& entry = workload.graph.subgraphs[workload.entry];
  if (!workload.rules.external_inputs) pin(entry.inputs, profile.copies.input_memory);
  pin(entry.outputs, profile.copies.output_memory);
}

void add_copies(const Workload& workload, const Schedule& schedule, Program& program) {
  if (!has_copies(workload, schedule)) return;
  const CopyAdder adder(workload, schedule, program);
  for (auto& [id, procedure] : program.procedures)
    procedure.body = adder.with_copies(std::move(procedure.body));
}

}  // namespace toolkit
