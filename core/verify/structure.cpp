#include "core/verify/structure.hpp"

#include <bit>
#include <set>
#include <utility>

#include "core/base/limits.hpp"
#include "core/graph/control_flow.hpp"
#include "core/verify/copies.hpp"

namespace toolkit {
namespace {

/// What a statement stands directly in.
enum class Scope { setup, procedure, inline_step, loop, band };

/// Below this, sums of an offset, a size and an over-read do not overflow.
constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 62;

bool names_something(const Workload& workload, BufferId id) {
  const auto is_in = [](std::int32_t index, const auto& list) {
    return index >= 0 && index < std::ssize(list);
  };
  using enum BufferId::Kind;
  if (!is_in(id.subgraph, workload.graph.subgraphs)) return false;
  if (id.kind == tensor) return is_in(id.index, workload.graph.subgraphs[id.subgraph].tensors);
  if (id.kind == resource) {
    return is_in(id.index, workload.resources.variables) && id == BufferId::of_variable(id.index);
  }
  if (!is_in(id.index, workload.kernels[id.subgraph])) return false;
  const KernelChoice& kernel = workload.kernel(id.op());
  if (id.kind == weights) return kernel.weights.has_value();
  return id.kind == accumulator || id.kind == tiles ||
         is_in(id.slot, id.kind == scratch ? kernel.scratch : kernel.persistent);
}

/// Whether flash or the caller really has such a buffer.
bool may_lie_outside(const Workload& workload, const Buffer& buffer) {
  if (buffer.id.kind == BufferId::Kind::scratch) {
    return buffer.role == Role::scratch && workload.rules.external_scratch;
  }
  if (buffer.id.kind == BufferId::Kind::weights)
    return buffer.role == Role::constant && buffer.id.slot == 0;
  if (buffer.id.kind != BufferId::Kind::tensor || buffer.id.slot != 0) return false;
  const Tensor& tensor = workload.graph[buffer.id.tensor()];
  if (tensor.is_constant()) {
    return buffer.role == Role::constant && buffer.size <= tensor.data.size();
  }
  return buffer.role == Role::input && workload.rules.external_inputs && !tensor.is_variable &&
         buffer.id.subgraph == workload.entry && buffer.size == tensor.size() &&
         std::ranges::count(workload.graph.subgraphs[workload.entry].inputs, buffer.id.index) != 0;
}

bool is_declared_well(const Workload& workload, const Program& program, BufferIndex index) {
  const Buffer& buffer = program.buffers[index];
  if (!names_something(workload, buffer.id) || buffer.size == 0 || buffer.size >= kMostBytes ||
      !std::has_single_bit(buffer.alignment)) {
    return false;
  }
  if (!program.is_planned(index)) return may_lie_outside(workload, buffer);
  if (buffer.id.kind == BufferId::Kind::weights && buffer.id.slot != 1) return false;
  return index == 0 || program.buffers[index - 1].id < buffer.id;
}

/// Emitted C keeps the top row of a sliding ring in a variable that its one Slide or Save
/// declares.
bool slides_each_ring_once(const Loop& loop) {
  std::set<BufferIndex> rings;
  for (const View& ring : sliding_rings(loop)) {
    if (!rings.insert(ring.buffer).second) return false;
  }
  const auto has_slide = [&](const View& view) {
    return !view.slides || rings.contains(view.buffer);
  };
  return std::ranges::all_of(statements_of_kind<Read>(loop.body), has_slide,
                             [](const Read* read) { return read->to; }) &&
         std::ranges::all_of(statements_of_kind<Write>(loop.body), has_slide,
                             [](const Write* write) { return write->from; }) &&
         std::ranges::all_of(statements_of_kind<Call>(loop.body), [&](const Call* call) {
           return std::ranges::all_of(call->inputs, has_slide) &&
                  std::ranges::all_of(call->outputs, has_slide);
         });
}

class FormCheck {
 public:
  FormCheck(const Workload& workload, const Program& program, SubgraphId subgraph)
      : workload_(workload), program_(program), subgraph_(subgraph) {}

  bool holds(const Block& block, Scope scope) const {
    return std::ranges::all_of(block, [&](const Statement& statement) {
      return std::visit([&](const auto& one) { return holds(one, scope); }, statement.is);
    });
  }

  bool holds(const Procedure& procedure) const {
    const Subgraph& subgraph = workload_.graph.subgraphs[subgraph_];
    return procedure.inputs.size() == subgraph.inputs.size() && are_known(procedure.inputs) &&
           procedure.outputs.size() == subgraph.outputs.size() && are_known(procedure.outputs) &&
           holds(procedure.body, Scope::procedure);
  }

 private:
  /// The caller's scratch is one block for all steps, so only its own step may name a part of it.
  bool is_callers_scratch(BufferIndex buffer) const {
    return buffer < program_.buffers.size() && !program_.is_planned(buffer) &&
           program_.buffers[buffer].role == Role::scratch;
  }
  bool has_own_scratch(const Step& step) const {
    for (std::int32_t slot = 0; slot < std::ssize(step.scratch); ++slot) {
      const BufferIndex buffer = step.scratch[slot];
      const BufferId own{BufferId::Kind::scratch, step.op.subgraph, step.op.op, slot};
      if (is_callers_scratch(buffer) ? program_.buffers[buffer].id != own : !is_known(buffer)) {
        return false;
      }
    }
    return true;
  }

  bool exists(BufferIndex buffer) const {
    return buffer < program_.buffers.size() && !is_callers_scratch(buffer);
  }
  bool is_known(BufferIndex buffer) const { return buffer == kNoBuffer || exists(buffer); }
  bool is_known(const View& view) const {
    if (view.is_split() || view.first_row != 0) return false;
    if (!view.is_ring()) return is_known(view.buffer);
    return exists(view.buffer) && view.ring_rows >= 0 && (!view.slides || view.ring_rows == 0) &&
           view.row_bytes <= program_.buffers[view.buffer].size;
  }
  template <class Item>
  bool are_known(const std::vector<Item>& items) const {
    return std::ranges::all_of(items, [&](const Item& item) { return is_known(item); });
  }

  /// Only a call in a band may take a split tensor.
  bool are_operands(const std::vector<View>& views, bool may_be_split) const {
    return std::ranges::all_of(views, [&](View view) {
      if (!may_be_split || !view.is_split()) return is_known(view);
      const View::Tail tail = std::exchange(view.tail, {});
      return !view.is_ring() && is_known(view) && program_.is_planned(view.buffer) &&
             program_.is_planned(tail.buffer) && tail.first_row >= 0;
    });
  }

  bool is_step(const Step& step, bool inlined, bool in_band = false) const {
    const auto& operators = workload_.graph.subgraphs[subgraph_].operators;
    return step.op.subgraph == subgraph_ && step.op.op >= 0 && step.op.op < std::ssize(operators) &&
           is_run_by_host(operators[step.op.op]) == inlined && are_operands(step.inputs, in_band) &&
           are_operands(step.outputs, in_band) && has_own_scratch(step) &&
           are_known(step.persistent) && is_known(step.accumulator) && has_own_weights(step) &&
           has_well_formed_tiles(workload_, program_, step);
  }
  bool has_own_weights(const Step& step) const {
    return step.weights == kNoBuffer ||
           (program_.is_planned(step.weights) &&
            program_.buffers[step.weights].id == BufferId::of_copied_weights(step.op));
  }
  static bool moves_bytes(Scope scope) {
    return scope == Scope::procedure || scope == Scope::inline_step;
  }

  bool holds(const Call& call, Scope scope) const {
    const bool is_whole = scope == Scope::procedure && call.accumulator == kNoBuffer &&
                          std::ranges::none_of(call.inputs, &View::is_ring) &&
                          std::ranges::none_of(call.outputs, &View::is_ring);
    return (is_whole || (scope == Scope::band && !call.channel)) &&
           is_step(call, false, scope == Scope::band) &&
           call.channel.has_value() == workload_.kernel(call.op).is_asynchronous;
  }
  bool holds(const Inline& step, Scope scope) const {
    return scope == Scope::procedure && is_step(step, true) && holds(step.body, Scope::inline_step);
  }
  bool holds(const Copy& copy, Scope scope) const {
    if (!exists(copy.from) || !exists(copy.to)) return false;
    const bool is_seam = scope == Scope::band && !copy.channel;
    if (copy.skipped >= (is_seam ? program_.buffers[copy.from].size : 1)) return false;
    const BufferId from = program_.buffers[copy.from].id;
    const BufferId to = program_.buffers[copy.to].id;
    if (from.kind != BufferId::Kind::weights && to.kind != BufferId::Kind::weights)
      return moves_bytes(scope) || is_seam;
    // Only the hooks reach a block of weights.
    return (scope == Scope::procedure || scope == Scope::band) && copy.channel == kWeightsChannel &&
           from == BufferId::of_weights(to.op()) && to == BufferId::of_copied_weights(to.op());
  }
  static bool holds(const Wait& /*wait*/, Scope scope) {
    return moves_bytes(scope) || scope == Scope::band;
  }
  bool holds(const Fill& fill, Scope scope) const {
    return scope == Scope::setup && exists(fill.buffer) &&
           fill.data.size() <= program_.buffers[fill.buffer].size;
  }
  bool holds(const Read& read, Scope scope) const {
    return scope == Scope::band && subgraph_ == workload_.entry && read.to.exists() &&
           is_known(read.to) && read.input < workload_.graph.subgraphs[subgraph_].inputs.size();
  }
  bool holds(const Write& write, Scope scope) const {
    return scope == Scope::band && subgraph_ == workload_.entry && write.from.exists() &&
           is_known(write.from) &&
           write.output < workload_.graph.subgraphs[subgraph_].outputs.size();
  }
  bool holds(const Slide& slide, Scope scope) const {
    return scope == Scope::band && slide.ring.slides && is_known(slide.ring) &&
           slide.kept_rows >= 0 && slide.kept_rows <= limits::kTiledRows;
  }
  bool holds(const SavedRows& rows, Scope scope) const {
    const auto has_room = [&](BufferIndex buffer) {
      return exists(buffer) && std::cmp_less_equal(rows.kept_rows, program_.buffers[buffer].size /
                                                                       rows.ring.row_bytes);
    };
    return scope == Scope::band && rows.ring.slides && is_known(rows.ring) &&
           rows.ring.row_bytes != 0 && rows.kept_rows >= 1 &&
           rows.kept_rows <= limits::kTiledRows && has_room(rows.ring.buffer) &&
           has_room(rows.store);
  }
  bool holds(const Band& band, Scope scope) const {
    const auto in_range = [](std::int64_t rows) { return rows >= 1 && rows <= limits::kTiledRows; };
    return scope == Scope::loop && in_range(band.pace.rows) && in_range(band.pace.ticks) &&
           in_range(band.pace.height) && band.pace.start >= -limits::kTicks &&
           band.pace.start <= limits::kTicks && in_range(band.pace.burst) && band.pace.lead >= 0 &&
           band.pace.lead < band.pace.burst && holds(band.body, Scope::band);
  }
  bool holds(const Loop& loop, Scope scope) const {
    return scope == Scope::procedure && loop.turns >= 1 && loop.turns <= limits::kTicks &&
           loop.ticks_per_turn >= 1 && loop.ticks_per_turn <= limits::kTiledRows &&
           are_known(loop.locals) && holds(loop.body, Scope::loop) &&
           !statements_of_kind<Call>(loop.body).empty() && slides_each_ring_once(loop);
  }
  bool holds(const Run& run, Scope scope) const {
    return scope == Scope::inline_step && program_.procedures.contains(run.subgraph);
  }
  bool holds(const If& branch, Scope scope) const {
    return scope == Scope::inline_step && is_known(branch.condition) && holds(branch.then, scope) &&
           holds(branch.otherwise, scope);
  }
  bool holds(const While& loop, Scope scope) const {
    return scope == Scope::inline_step && is_known(loop.condition) && holds(loop.test, scope) &&
           holds(loop.body, scope);
  }
  bool holds(const Once& once, Scope scope) const {
    return scope == Scope::inline_step && holds(once.body, scope);
  }

  const Workload& workload_;
  const Program& program_;
  SubgraphId subgraph_;
};

}  // namespace

bool is_well_formed(const Workload& workload, const Program& program, const Placement& placement,
                    Faults& faults) {
  const std::size_t before = faults.found();
  const auto is_in_range = [&](const Address& at) {
    return at.memory < placement.memories.size() && at.offset < kMostBytes;
  };
  if (program.planned_count > program.buffers.size() ||
      placement.addresses.size() != program.planned_count ||
      placement.memories.size() > workload.profile.memories.size() ||
      !std::ranges::all_of(placement.addresses, is_in_range)) {
    faults.corruption("a buffer has no address");
  }
  for (BufferIndex index = 0; index < program.buffers.size(); ++index) {
    if (is_declared_well(workload, program, index)) continue;
    faults.corruption("buffer ", index, " of the program is malformed");
  }
  if (program.entry != workload.entry || !program.procedures.contains(program.entry) ||
      !FormCheck(workload, program, workload.entry).holds(program.setup, Scope::setup)) {
    faults.corruption("the program's entry or setup is malformed");
  }
  std::vector<bool> reachable(workload.graph.subgraphs.size());
  for (const SubgraphId id : workload.reachable) reachable[id] = true;
  for (const auto& [id, procedure] : program.procedures) {
    if (id < 0 || id >= std::ssize(reachable) || !reachable[id] ||
        !FormCheck(workload, program, id).holds(procedure)) {
      faults.corruption("the procedure of subgraph ", id, " is malformed");
    }
  }
  return faults.found() == before;
}

void check_addresses(const Workload& workload, const Program& program, const Placement& placement,
                     Faults& faults) {
  for (std::size_t memory = 0; memory < placement.memories.size(); ++memory) {
    const auto [arena_bytes, total_bytes] = placement.memories[memory];
    if (arena_bytes <= total_bytes) continue;
    faults.corruption("memory ", in_quotes(workload.profile.memories[memory].name),
                      " has an arena of ", counted(arena_bytes, "byte"), ", but only ",
                      grouped(total_bytes), " in all");
  }
  for (BufferIndex index = 0; index < program.planned_count; ++index) {
    const Buffer& buffer = program.buffers[index];
    const auto [memory, offset] = placement[index];
    const MemoryUse& use = placement.memories[memory];
    const std::uint64_t limit = buffer.in_arena ? use.arena_bytes : use.total_bytes;
    const std::uint64_t end =
        offset + buffer.size + (workload.runtime.holds_over_reads ? buffer.over_read : 0);
    if (end > std::min(limit, use.total_bytes)) {
      faults.corruption(describe(workload, buffer.id), " reaches byte ", grouped(end),
                        ", past the end at ", grouped(std::min(limit, use.total_bytes)));
    }
    // Other models may share the arena, and a reset clears what follows it.
    if (!buffer.in_arena && offset < use.arena_bytes) {
      faults.corruption(describe(workload, buffer.id), " is at offset ", grouped(offset),
                        ", but belongs after the arena");
    }
    if (buffer.pinned && offset != *buffer.pinned) {
      faults.corruption("the plan moves ", describe(workload, buffer.id), ", which the model pins");
    }
    if (offset % buffer.alignment != 0 && !buffer.pinned) {
      faults.add(Fault::Kind::alignment, describe(workload, buffer.id), " is at offset ",
                 grouped(offset), ", which is not a multiple of ", buffer.alignment);
    }
  }
}

}  // namespace toolkit
