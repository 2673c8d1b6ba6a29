#include "core/run/kernel_call.hpp"

#include "core/base/error.hpp"
#include "core/graph/control_flow.hpp"
#include "core/quant/prepared.hpp"
#include "core/target/abi_operator.hpp"

namespace toolkit {

std::string operators_without(const Workload& workload, const char* lack,
                              const std::function<bool(const std::string& plugin)>& is_able) {
  constexpr std::size_t kMostLines = 20;
  std::string lines;
  std::size_t count = 0;
  for (const SubgraphId id : workload.reachable) {
    for (OperatorId op = 0; op < std::ssize(workload.kernels[id]); ++op) {
      const OperatorRef ref{id, op};
      const KernelChoice& kernel = workload.kernel(ref);
      if (is_run_by_host(workload.graph[ref]) || kernel.calls_function || is_able(kernel.plugin) ||
          ++count > kMostLines) {
        continue;
      }
      std::string why =
          kernel.supported() ? cat(in_quotes(kernel.plugin), " ", lack) : kernel.reasons();
      if (kernel.plugin == kProfilePlugin)
        why = R"(the profile gives it no "function" for emitted C to call)";
      lines += cat("\n  ", describe(workload.graph, ref), ": ", why);
    }
  }
  return count > kMostLines ? cat(lines, "\n  and ", grouped(count - kMostLines), " more") : lines;
}

KernelCall::KernelCall(const Workload& workload, const Target& target, const Storage& storage,
                       const Call& call)
    : workload_(workload),
      storage_(storage),
      op_(call.op),
      executor_(target.executor(workload.kernel(call.op))),
      device_(target.device(workload.kernel(call.op)).functions) {
  if (workload.kernel(op_).calls_function) {
    throw TargetError(describe(workload.graph, op_), " is your function ",
                      workload.kernel(op_).kernel, ", which only emitted C can call");
  }
  if (call.channel && (device_ == nullptr || device_->wait == nullptr)) {
    throw TargetError(describe(workload.graph, op_), ": plugin ", workload.kernel(op_).plugin,
                      ": its kernel is asynchronous, but it has no wait");
  }
  target.start_device(workload.kernel(op_));
  for (const auto* views : {&call.inputs, &call.outputs}) {
    for (const View& view : *views) {
      if (view.slides) sliding_operands_.emplace_back(operands_.size(), &view);
      operands_.push_back(
          {sizeof(tk_operand), 0, view.ring_rows, storage.bytes_of(view.buffer).data()});
    }
  }
  for (const auto* buffers : {&call.scratch, &call.persistent}) {
    for (const BufferIndex buffer : *buffers) buffers_.push_back(storage.bytes_of(buffer).data());
  }
  operand_pointers_ = pointers_to(operands_);
  call_ = {.struct_size = sizeof(tk_call),
           .inputs = operand_pointers_.data(),
           .outputs = operand_pointers_.data() + call.inputs.size(),
           .scratch = buffers_.data(),
           .persistent = buffers_.data() + call.scratch.size(),
           .accumulator = storage.bytes_of(call.accumulator).data()};

  const Subgraph& subgraph = workload.graph.subgraphs[op_.subgraph];
  const Operator& op = workload.graph[op_];
  const Options prepared =
      with_context(describe(workload.graph, op_), [&] { return prepare_values(subgraph, op); });
  const AbiValues values(prepared);
  tk_message why{};
  if (executor_.functions->prepare(
          executor_.instance.get(),
          AbiOperator(workload.graph, op_).as_variant(workload.kernel(op_).variant), values.data(),
          values.size(), &call_, &prepared_, &why) != TK_OK) {
    fail(why);
  }
}

KernelCall::~KernelCall() { executor_.functions->release(prepared_); }

void KernelCall::invoke(RowRange rows) {
  for (const auto& [index, view] : sliding_operands_) {
    operands_[index].first_row = storage_.top_of(*view);
  }
  call_.first_row = rows.first;
  call_.end_row = rows.end;
  tk_message why;
  why.text[0] = '\0';
  if (executor_.functions->invoke(prepared_, &call_, &why) != TK_OK) fail(why);
}

void KernelCall::wait() {
  if (tk_message why{}; device_->wait(prepared_, &call_, &why) != TK_OK) fail(why);
}

void KernelCall::abandon() noexcept {
  tk_message why{};
  device_->wait(prepared_, &call_, &why);
}

void KernelCall::fail(const tk_message& why) const {
  throw InputError(describe(workload_.graph, op_), ": plugin ", workload_.kernel(op_).plugin, ": ",
                   text_of(why.text));
}

}  // namespace toolkit
