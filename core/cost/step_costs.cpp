// This defines StepCosts, of cost.hpp.
#include <algorithm>

#include "core/base/checked.hpp"
#include "core/cost/copy_costs.hpp"
#include "core/cost/cost.hpp"
#include "core/cost/cycles.hpp"
#include "core/graph/geometry.hpp"

namespace toolkit {
namespace {

constexpr std::uint64_t kUntimedCall = 300;

}  // namespace

StepCosts::Time StepCosts::time_of(std::optional<OperatorRef> op, bool by_rows) const {
  if (!op) return {0, workload_.has_costs ? host_.move : kUntimedCall};
  const Time time = time_in_kernel(*op, by_rows);
  if (weights_ == Weights::in_ram || !workload_.has_stored_weights(*op)) return time;
  const std::uint64_t fetch = CopyCosts(workload_).weights(*op).total();
  return {checked_add(time.cycles, fetch), time.call_cycles + fetch};
}

bool StepCosts::reads_weights_in_ram(OperatorRef op) const {
  return weights_ == Weights::in_ram ? workload_.kernel(op).weights.has_value()
                                     : workload_.has_stored_weights(op);
}

StepCosts::Time StepCosts::time_in_kernel(OperatorRef op, bool by_rows) const {
  const KernelChoice& kernel = workload_.kernel(op);
  const bool is_faster = reads_weights_in_ram(op) && kernel.weights->cost;
  if (const auto& known = is_faster ? kernel.weights->cost : kernel.cost) {
    const CallCost& call = by_rows ? known->by_rows : known->whole;
    return {call.cycles, call.call_cycles};
  }
  const Subgraph& subgraph = workload_.graph.subgraphs[op.subgraph];
  std::uint64_t cost = checked_add(kUntimedCall, count_macs(subgraph, workload_.graph[op]));
  for (const TensorId output : workload_.graph[op].outputs)
    cost = checked_add(cost, subgraph.tensors[output].elements());
  return {cost, kUntimedCall};
}

std::uint64_t StepCosts::whole(OperatorRef op) const {
  return time_of(op, false).cycles + host_.step;
}

std::uint64_t StepCosts::on_device(OperatorRef op) const {
  if (!workload_.kernel(op).is_asynchronous) return 0;
  const Time time = time_of(op, false);
  return time.cycles - std::min(time.cycles, time.call_cycles);
}

std::uint64_t StepCosts::move(std::uint64_t bytes) const {
  if (workload_.has_costs && (bytes == 1 || bytes == 4)) return kCyclesForLoneByte / 2;
  // The C library moves single bytes unless both ends are aligned, which an odd size suggests.
  if (workload_.has_costs && bytes % 4 != 0) return host_.move + bytes * kCyclesForLoneByte;
  return bytes == 0 ? 0 : host_.move + scaled(bytes, host_.moved_byte);
}

std::uint64_t StepCosts::constant_bytes(OperatorRef op) const {
  constexpr std::uint64_t kBytesPerScale = 4;  // Kernels keep a multiplier for each.
  std::uint64_t bytes = 0;
  for (const TensorId input : workload_.graph[op].inputs) {
    if (input == kNoTensor) continue;
    const Tensor& tensor = workload_.graph[TensorRef{op.subgraph, input}];
    if (tensor.is_constant())
      bytes += tensor.size() + kBytesPerScale * tensor.quantization.scales.size();
  }
  return bytes;
}

/// A kernel's own figures take constants that fit a large cache to stay there between its calls.
/// The other stages of a cascade drive them out.
std::uint64_t StepCosts::cache_refill(OperatorRef op, std::uint64_t loop_constants) const {
  constexpr std::uint64_t kLargeCache = 4096;
  const Flash& flash = workload_.profile.flash;
  if (flash.data_cache < kLargeCache || loop_constants <= flash.data_cache) return 0;
  if (reads_weights_in_ram(op)) return 0;
  const std::uint64_t bytes = constant_bytes(op);
  return bytes > flash.data_cache ? 0 : bytes / flash.line_bytes * flash.wait_states;
}

BandCost StepCosts::moves(const Pace& pace, std::int64_t turns, std::int32_t ticks_per_turn,
                          std::uint64_t bytes) const {
  const std::uint64_t once = move(bytes);
  return {
      checked_add(checked_multiply(runs_of(pace, ticks_per_turn), once), turns * host_.band_turn),
      once + host_.band_turn};
}

BandCost StepCosts::band(std::optional<OperatorRef> op, const Pace& pace, std::int64_t turns,
                         std::int32_t ticks_per_turn, std::uint64_t slid_bytes,
                         std::uint64_t loop_constants) const {
  const std::uint64_t calls = runs_of(pace, ticks_per_turn);
  const Time time = time_of(op, true);
  const std::uint64_t further_call =
      time.call_cycles + move(slid_bytes) + (op ? cache_refill(*op, loop_constants) : 0);
  const std::int32_t most_rows = pace.most_rows_in(ticks_per_turn);
  const std::uint64_t in_rows = time.cycles - std::min(time.cycles, time.call_cycles);
  return {checked_add(time.cycles, (calls - 1) * further_call + calls * host_.band_call +
                                       turns * host_.band_turn),
          scaled(in_rows, static_cast<double>(most_rows) / std::max(pace.height, 1)) +
              further_call + host_.band_call + host_.band_turn};
}

}  // namespace toolkit
