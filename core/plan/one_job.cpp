#include "core/plan/one_job.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/formats/luci_nodes.hpp"

namespace toolkit {
namespace {

constexpr std::size_t kItemsInWarning = 20;

void warn_of(Job& job, const std::string& what, std::vector<std::string> items) {
  if (items.empty()) return;
  if (items.size() > kItemsInWarning) {
    items[kItemsInWarning - 1] = cat("and ", items.size() - kItemsInWarning + 1, " more");
    items.resize(kItemsInWarning);
  }
  job.warnings.push_back(cat(what, ":\n  ", join(items, "\n  ")));
}

bool is_four_bit(const Tensor& tensor) {
  return tensor.type == ElementType::int4 || tensor.type == ElementType::uint4;
}

/// What luci-interpreter allocates for the operator without reading an offset for it; or null.
const char* unplannable_part(const Subgraph& subgraph, const Operator& op) {
  constexpr const char* kTemporaries = "its temporaries";
  switch (op.code) {
    case OpCode::MEAN:
    case OpCode::REDUCE_MAX:
    case OpCode::REDUCE_PROD:
    case OpCode::SUM:
    case OpCode::SVDF:
    case OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM:
      return kTemporaries;
    case OpCode::TRANSPOSE_CONV:
      return subgraph.tensors[op.outputs.front()].type != ElementType::float32 ? kTemporaries
                                                                               : nullptr;
    case OpCode::FULLY_CONNECTED:
      return is_four_bit(subgraph.tensors[op.inputs[1]]) ? kTemporaries : nullptr;
    default:
      return nullptr;
  }
}

void warn_of_unplannable_operators(Job& job, const LuciGraph& luci) {
  const Subgraph& subgraph = job.graph.subgraphs.front();
  std::vector<std::string> items;
  for (const OperatorId id : luci.post_order()) {
    const Operator& op = subgraph.operators[id];
    const char* part =
        job.runtime == Runtime::luci_interpreter ? unplannable_part(subgraph, op) : nullptr;
    if (!op.callees().empty()) part = "the tensors of its subgraphs";
    if (part != nullptr) items.push_back(cat(describe(job.graph, OperatorRef{0, id}), ": ", part));
  }
  warn_of(job,
          cat("no table makes this model safe in a static arena, since ",
              traits_of(job.runtime).name, " reads no offset for these"),
          items);
}

void warn_of_unreachable_nodes(Job& job, const LuciGraph& luci) {
  std::vector<std::string> items;
  for (const LuciNode& node : luci.unreachable) {
    if (node.kind == LuciNode::Kind::op) {
      items.push_back(describe(job.graph, OperatorRef{0, node.op}));
    } else if (node.tensor != kNoTensor) {
      items.push_back(describe(job.graph, TensorRef{0, node.tensor}));
    }
  }
  warn_of(job,
          "no output depends on these, so the table has no entry for them; in a static arena "
          "such a tensor starts at offset -1, so remove them from the model",
          items);
}

/// A plugin whose answers hold for luci-interpreter's own kernels says so in its library's name.
void warn_of_other_kernels(Job& job) {
  const std::string runtime = traits_of(job.runtime).name;
  const std::string& plugin = job.profile.plugins.front().name;
  if (job.kernel_libraries.at(plugin).starts_with(runtime)) return;
  job.warnings.push_back(cat("today's ", runtime, " has only its Linux kernels, which need other ",
                             "scratch than those of plugin ", in_quotes(plugin)));
}

/// A tensor without an entry is written from offset -1 on. Holding offset 0 for it spares the rest.
void pin_tensors_without_entry(Job& job, const LuciGraph& luci) {
  const Subgraph& subgraph = job.graph.subgraphs.front();
  std::vector<bool> has_entry(subgraph.tensors.size());
  for (const LuciNode& node : luci.nodes) {
    if (node.tensor != kNoTensor) has_entry[node.tensor] = true;
  }
  const auto pin = [&](const std::vector<TensorId>& ids) {
    for (const TensorId id : ids) {
      if (id != kNoTensor && !has_entry[id]) job.pinned[{0, id}] = 0;
    }
  };
  if (!job.rules.external_inputs) pin(subgraph.inputs);
  for (const OperatorId op : luci.post_order()) {
    pin(subgraph.operators[op].inputs);
    pin(subgraph.operators[op].outputs);
  }
}

void add_shape_constants(Job& job, const LuciGraph& luci) {
  for (const LuciNode& node : luci.nodes) {
    if (node.kind != LuciNode::Kind::shape) continue;
    const std::size_t rank =
        job.graph[OperatorRef{0, node.op}].options.integers("new_shape").size();
    std::vector<BufferRequest>& kept = job.kernels.front()[node.op].persistent;
    kept.insert(kept.begin(), {"shape", rank * sizeof(std::int32_t), alignof(std::int32_t)});
  }
}

}  // namespace

void fit_job_to_one(Job& job) {
  const LuciGraph luci = luci_graph(job.graph.subgraphs.front());
  // luci-interpreter obeys a table's order only in subgraph 0, and only if every node has an
  // entry. onert-micro's table has no order, and numbers its slots by the post-order.
  if (job.runtime == Runtime::onert_micro || !luci.unreachable.empty() ||
      job.reachable.size() > 1) {
    job.fixed_order = stored_order(job.graph);
    for (const SubgraphId id : job.reachable) {
      (*job.fixed_order)[id] = luci_graph(job.graph.subgraphs[id]).post_order();
    }
  }
  for (std::vector<KernelChoice>& kernels : job.kernels) {
    for (KernelChoice& kernel : kernels) {
      for (OperandNeeds& input : kernel.inputs) input.sharing = 0;
    }
  }
  if (job.rules.split_arenas) {
    job.profile.memories = {job.profile.memories.front(), {"input"}, {"output"}};
  }
  pin_tensors_without_entry(job, luci);
  if (job.runtime == Runtime::luci_interpreter) {
    add_shape_constants(job, luci);
    warn_of_other_kernels(job);
  }
  warn_of_unplannable_operators(job, luci);
  warn_of_unreachable_nodes(job, luci);
}

void fit_buffers_to_one(const Job& job, std::vector<Buffer>& buffers) {
  const bool for_luci = job.runtime == Runtime::luci_interpreter;
  for (Buffer& buffer : buffers) {
    if (buffer.id.subgraph != 0) {
      buffer.in_arena = false;  // the table cannot mention it
    } else if (job.rules.split_arenas && !buffer.pinned &&
               (buffer.role == Role::input || buffer.role == Role::output)) {
      buffer.in_arena = false;
      buffer.memory = buffer.role == Role::input ? kInputArena : kOutputArena;
    } else if (for_luci && buffer.id == shape_buffer(buffer.id.index) &&
               job.graph[buffer.id.op()].code == OpCode::RESHAPE) {
      buffer.role = Role::constant;
      buffer.in_arena = true;
    }
    if (for_luci && buffer.id.kind == BufferId::Kind::tensor) {
      const Tensor& tensor = job.graph[buffer.id.tensor()];
      if (is_four_bit(tensor)) buffer.size = tensor.elements();  // luci unpacks to a byte each
    }
  }
}

}  // namespace toolkit
