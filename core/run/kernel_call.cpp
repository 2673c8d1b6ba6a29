#include "core/run/kernel_call.hpp"

#include "core/base/error.hpp"
#include "core/graph/control_flow.hpp"
#include "core/quant/prepared.hpp"
#include "core/target/abi_operator.hpp"

namespace toolkit {

std::string operators_without(const Job& job, const char* lack,
                              const std::function<bool(const std::string& plugin)>& is_able) {
  constexpr std::size_t kMostLines = 20;
  std::string lines;
  std::size_t count = 0;
  for (const SubgraphId id : job.reachable) {
    for (OperatorId op = 0; op < std::ssize(job.kernels[id]); ++op) {
      const OperatorRef ref{id, op};
      const KernelChoice& kernel = job.kernel(ref);
      if (is_run_by_host(job.graph[ref]) || is_able(kernel.plugin) || ++count > kMostLines)
        continue;
      lines +=
          cat("\n  ", describe(job.graph, ref), ": ",
              kernel.supported() ? cat(in_quotes(kernel.plugin), " ", lack) : kernel.reasons());
    }
  }
  return count > kMostLines ? cat(lines, "\n  and ", grouped(count - kMostLines), " more") : lines;
}

std::int32_t wraps_after(const Ring& ring, const Tensor& tensor) {
  return !ring.slides && ring.rows < height_of(tensor) ? ring.rows : 0;
}

KernelCall::KernelCall(const Job& job, const Target& target, Storage& storage, OperatorRef ref)
    : job_(job), op_(ref), executor_(target.executor(job.kernel(ref).plugin)) {
  const Operator& op = job.graph[ref];
  const KernelChoice& kernel = job.kernel(ref);
  tensors_ = op.inputs;
  tensors_.insert(tensors_.end(), op.outputs.begin(), op.outputs.end());
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    const OperandNeeds& needs =
        i < op.inputs.size() ? kernel.inputs[i] : kernel.outputs[i - op.inputs.size()];
    operands_.push_back({sizeof(tk_operand), 0, 0,
                         tensors_[i] == kNoTensor
                             ? nullptr
                             : storage.tensor({ref.subgraph, tensors_[i]}, needs).data()});
  }
  const auto bind = [&](BufferId::Kind kind, const std::vector<BufferRequest>& requests) {
    for (std::int32_t slot = 0; slot < std::ssize(requests); ++slot) {
      buffers_.push_back(
          storage.request({kind, ref.subgraph, ref.op, slot}, requests[slot]).data());
    }
  };
  bind(BufferId::Kind::scratch, kernel.scratch);
  bind(BufferId::Kind::persistent, kernel.persistent);
  operand_pointers_ = pointers_to(operands_);
  call_ = {.struct_size = sizeof(tk_call),
           .inputs = operand_pointers_.data(),
           .outputs = operand_pointers_.data() + op.inputs.size(),
           .scratch = buffers_.data(),
           .persistent = buffers_.data() + kernel.scratch.size()};

  call_.accumulator =
      storage.request({BufferId::Kind::accumulator, ref.subgraph, ref.op}, {}).data();

  const Subgraph& subgraph = job.graph.subgraphs[ref.subgraph];
  const Options prepared =
      with_context(describe(job.graph, ref), [&] { return prepare_values(subgraph, op); });
  const AbiValues values(prepared);
  tk_message why{};
  if (executor_.functions->prepare(executor_.instance.get(), AbiOperator(subgraph, op).get(),
                                   values.data(), values.size(), &call_, &prepared_,
                                   &why) != TK_OK) {
    fail(why);
  }
}

KernelCall::~KernelCall() { executor_.functions->release(prepared_); }

void KernelCall::invoke(std::int32_t first_row, std::int32_t end_row) {
  call_.first_row = first_row;
  call_.end_row = end_row;
  tk_message why;
  why.text[0] = '\0';
  if (executor_.functions->invoke(prepared_, &call_, &why) != TK_OK) fail(why);
}

void KernelCall::fail(const tk_message& why) const {
  throw InputError(describe(job_.graph, op_), ": plugin ", job_.kernel(op_).plugin, ": ",
                   text_of(why.text));
}

}  // namespace toolkit
