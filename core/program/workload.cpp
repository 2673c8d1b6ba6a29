#include "core/program/workload.hpp"

#include "core/base/error.hpp"

namespace toolkit {
namespace {

std::string role_of(const Workload& workload, BufferId id) {
  if (id.kind == BufferId::Kind::accumulator) return "accumulator";
  if (id.kind == BufferId::Kind::tiles) return "tiles";
  if (id.kind == BufferId::Kind::weights) return id.slot == 0 ? "weights" : "copied weights";
  const KernelChoice& kernel = workload.kernel(id.op());
  return (id.kind == BufferId::Kind::scratch ? kernel.scratch : kernel.persistent)[id.slot].role;
}

}  // namespace

SubgraphId entry_of(const Graph& graph, const std::string& signature) {
  if (signature.empty()) return 0;
  std::vector<std::string> names;
  for (const Signature& known : graph.signatures) {
    if (known.name == signature) return known.subgraph;
    names.push_back(known.name);
  }
  throw UsageError("the model has no signature ", in_quotes(signature),
                   suggestion(signature, names));
}

std::string name_of(const Workload& workload, BufferId id) {
  if (id.kind == BufferId::Kind::resource) return workload.resources.variables[id.index].name;
  if (id.kind != BufferId::Kind::tensor) {
    return workload.graph[id.op()].name() + "#" + std::to_string(id.index) + "/" +
           role_of(workload, id);
  }
  const std::string& name = workload.graph[id.tensor()].name;
  return (name.empty() ? "tensor#" + std::to_string(id.index) : name) +
         (id.holds_saved_rows() ? "/saved" : "") +
         (id == BufferId::of_tail(id.tensor()) ? "/tail" : "");
}

std::string describe(const Workload& workload, BufferId id) {
  if (id == BufferId::of_tail(id.tensor()))
    return "the tail of " + describe(workload.graph, id.tensor());
  if (id.holds_saved_rows()) return "the store of " + describe(workload.graph, id.tensor());
  if (id.kind == BufferId::Kind::tensor) return describe(workload.graph, id.tensor());
  if (id.kind == BufferId::Kind::resource) return "variable " + in_quotes(name_of(workload, id));
  return cat(id.kind == BufferId::Kind::scratch ? "scratch " : "buffer ",
             in_quotes(role_of(workload, id)), " of ", describe(workload.graph, id.op()));
}

}  // namespace toolkit
