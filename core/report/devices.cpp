#include "core/report/devices.hpp"

#include "core/base/text.hpp"
#include "core/lower/memory_needs.hpp"
#include "core/report/table.hpp"

namespace toolkit {

std::string device_calls(const Plan& plan) {
  std::vector<Row> rows;
  for (std::size_t step = 0; step < plan.timeline.steps.size(); ++step) {
    const KernelChoice& kernel = plan.workload.kernel(plan.timeline.steps[step]);
    if (!kernel.is_asynchronous) continue;
    const std::size_t last = last_step_before_wait(plan, step);
    const std::string meanwhile =
        last == step + 1 ? cat("runs step ", last) : cat("runs steps ", step + 1, " to ", last);
    rows.push_back({cat("step ", step), cat(kernel.plugin, ":", kernel.kernel),
                    cat("the CPU ", last == step ? "waits" : meanwhile + " meanwhile")});
  }
  return rows.empty() ? "" : "\nOn a device:\n" + format_table("lll", first_rows(rows));
}

std::string overflows_by_need(const Plan& plan) {
  const std::vector<Memory>& memories = plan.workload.profile.memories;
  std::vector<const Buffer*> largest(memories.size());
  for (BufferIndex index = 0; index < plan.program.planned_count; ++index) {
    const Buffer& buffer = plan.program.buffers[index];
    const Buffer*& known = largest[plan.placement[index].memory];
    if (buffer.memories && (known == nullptr || buffer.size > known->size)) known = &buffer;
  }
  std::string lines;
  for (std::size_t i = 0; i < memories.size(); ++i) {
    const std::uint64_t over = excess(plan.totals.memories[i].ram_bytes, memories[i].capacity());
    if (over == 0 || largest[i] == nullptr) continue;
    lines += cat(in_quotes(memories[i].name), " is ", counted(over, "byte"), " short. It holds ",
                 describe(plan.workload, largest[i]->id), " (", grouped(largest[i]->size),
                 "), since ", memory_needs_of(plan.workload, largest[i]->id).front(), ".\n");
  }
  return lines;
}

}  // namespace toolkit
