#include "core/report/copies.hpp"

#include "core/base/text.hpp"
#include "core/lower/copies.hpp"

namespace toolkit {

std::vector<Row> copy_rows(const Plan& plan) {
  std::vector<Row> rows;
  if (plan.footprint.storage_bytes != 0)
    rows.push_back({"storage", grouped(plan.footprint.storage_bytes), "weights, outside flash"});
  if (const std::uint64_t bytes = plan.totals.copied_bytes; bytes != 0) {
    rows.push_back({"copies", grouped(bytes),
                    plan.workload.profile.copies.has_dma ? "in a run, timed as DMA"
                                                         : "in a run, timed without DMA"});
  }
  return rows;
}

std::string copying_steps(const Plan& plan) {
  const Workload& workload = plan.workload;
  const auto memory_of = [&](BufferId id) {
    return printable(workload.profile.memories[plan.placement[plan.program.find(id)].memory].name);
  };
  std::vector<Row> rows;
  for (std::size_t step = 0; step < plan.timeline.steps.size(); ++step) {
    const OperatorRef op = plan.timeline.steps[step];
    std::vector<std::string> copies;
    if (plan.program.find(BufferId::of_tiles(op)) != kNoBuffer) {
      const TileChoice& tiles = plan.schedule.tiles.at(op.op);
      copies.push_back(cat("tiles for ", tiles.rows, "x", tiles.columns, " outputs into ",
                           memory_of(BufferId::of_tiles(op)),
                           tiles.slots > 1 ? ", double-buffered" : ""));
    }
    if (const std::optional<Fetch> fetch = fetch_of(workload, plan.schedule, op)) {
      copies.push_back(cat(counted(workload.kernel(op).weights->size, "byte"), " of weights into ",
                           memory_of(BufferId::of_copied_weights(op)),
                           fetch == Fetch::early ? ", early" : ""));
    }
    if (const auto split = plan.schedule.splits.find(op.op);
        op.subgraph == workload.entry && split != plan.schedule.splits.end()) {
      const TensorRef output{op.subgraph, workload.graph[op].outputs[0]};
      copies.push_back(cat(counted(split->second, "row"), " of its output in ",
                           memory_of(BufferId::of(output)), ", the rest in ",
                           memory_of(BufferId::of_tail(output))));
    }
    if (!copies.empty())
      rows.push_back({cat("step ", step), workload.graph[op].name(), join(copies, "; ")});
  }
  return rows.empty() ? "" : "\nCopies and splits:\n" + format_table("lll", first_rows(rows));
}

}  // namespace toolkit
