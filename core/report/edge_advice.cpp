#include "core/report/edge_advice.hpp"

#include "core/base/text.hpp"
#include "core/passes/passes.hpp"
#include "core/plan/occupancy.hpp"

namespace toolkit {

std::string edge_type_advice(const Plan& plan) {
  const Workload& workload = plan.workload;
  if (!workload.pinned.empty()) return "";
  Subgraph changed = workload.graph.subgraphs[workload.entry];
  if (Editor editor(changed); make_edges_int8(editor, {}) == 0) return "";

  const Peak peak = find_peak(plan);
  std::uint64_t float_bytes = 0;
  for (const BufferIndex index : peak.alive) {
    const Buffer& buffer = plan.program.buffers[index];
    if (buffer.id.kind == BufferId::Kind::tensor && buffer.id.subgraph == workload.entry &&
        changed.tensors[buffer.id.index].size() < workload.graph[buffer.id.tensor()].size()) {
      float_bytes += buffer.size;
    }
  }
  if (float_bytes == 0 || float_bytes < peak.bytes / 4) return "";
  return cat("Float inputs or outputs take ", counted(float_bytes, "byte"),
             " there. With --io-type int8", workload.rules.rewrite ? "" : " --rewrite",
             " they take a quarter of that.\n");
}

}  // namespace toolkit
