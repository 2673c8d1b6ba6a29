#include "core/search/cascade_overlap.hpp"

#include <algorithm>
#include <vector>

#include "core/base/checked.hpp"

namespace toolkit {
namespace {

bool is_expendable(TensorId input, std::span<const RowSource* const> sources,
                   const WholeTensors& whole) {
  if (whole.freed_bytes(input) == 0) return false;
  const auto same_bytes = [&](TensorId other) {
    return whole.storage[other] == whole.storage[input];
  };
  return std::ranges::none_of(sources, [&](const RowSource* source) {
    return source->output == input ||
           std::ranges::any_of(source->access.whole_inputs, same_bytes) ||
           std::ranges::any_of(source->access.row_inputs,
                               [&](TensorId other) { return other != input && same_bytes(other); });
  });
}

}  // namespace

std::uint64_t choose_overlap(const Workload& workload, const CascadeDesign& design,
                             std::span<const RowSource* const> sources, const WholeTensors& whole,
                             Cascade& cascade) {
  std::vector<TensorId> inputs;
  for (const RowSource* source : sources) {
    for (const TensorId input : source->access.row_inputs) {
      if (is_expendable(input, sources, whole) && std::ranges::count(inputs, input) == 0)
        inputs.push_back(input);
    }
  }
  std::uint64_t best = 0;
  for (std::size_t writer = 0; writer < sources.size(); ++writer) {
    const std::uint64_t size = whole.output_bytes[writer];
    if (size == 0 || sources[writer]->access.accumulates) continue;
    for (const TensorId input : inputs) {
      const std::uint64_t row_size = row_bytes(workload.graph[TensorRef{workload.entry, input}]);
      const std::uint64_t distance =
          align_up(design.overlap_distance(cascade.ticks_per_turn, writer, input, row_size),
                   workload.granule());
      const std::uint64_t saved =
          std::min(size - std::min(size, distance), whole.freed_bytes(input));
      if (saved > best) cascade.overlap = {sources[writer]->output, input, distance};
      best = std::max(best, saved);
    }
  }
  return best;
}

}  // namespace toolkit
