#include "core/run/executor.hpp"

#include <algorithm>
#include <cstring>

#include "core/base/error.hpp"
#include "core/graph/control_flow.hpp"

namespace toolkit {
namespace {

void check_executable(const Job& job, const Target& target) {
  const std::string lines = operators_without(
      job, "can only plan it",
      [&](const std::string& plugin) { return target.executor(plugin).functions != nullptr; });
  if (!lines.empty()) throw TargetError("these operators cannot be executed:", lines);
}

/// A variable's first read may come before its largest assignment, so the sizes may differ.
void copy(Span from, Span to) {
  const std::size_t size = std::min(from.size(), to.size());
  if (size != 0 && from.data() != to.data()) std::memmove(to.data(), from.data(), size);
}

void copy(std::span<const Span> from, std::span<const Span> to) {
  for (std::size_t i = 0; i < to.size(); ++i) copy(from[i], to[i]);
}

}  // namespace

Executor::Executor(const Job& job, const Layout& layout, const Target& target)
    : job_(job), layout_(layout), storage_(job, layout), initialised_(job.graph.subgraphs.size()) {
  check_executable(job, target);
  std::size_t step = 0;
  entry_ = build_body(job.entry, step, target);
  join_cascades();
  reset();
}

/// Replaces the stages' nodes by their loops.
void Executor::join_cascades() {
  std::vector<Node> nodes;
  auto cascade = layout_.cascades.begin();
  for (std::size_t at = 0; at < entry_.nodes.size();) {
    if (cascade == layout_.cascades.end() ||
        cascade->stages.front().op != layout_.schedule.order[job_.entry][at]) {
      nodes.push_back(std::move(entry_.nodes[at++]));
      continue;
    }
    const std::size_t first_step = entry_.nodes[at].step;
    std::vector<KernelCall*> kernels(cascade->stages.size());
    for (KernelCall*& kernel : kernels) kernel = entry_.nodes[at++].kernel;
    nodes.emplace_back().loop.emplace(job_, *cascade, storage_, std::move(kernels), first_step);
    // The whole image stays on the caller's side, as it would in a camera.
    const std::vector<TensorId>& inputs = job_.graph.subgraphs[job_.entry].inputs;
    for (const Stream& stream : cascade++->streams) {
      entry_.inputs[std::ranges::find(inputs, stream.tensor) - inputs.begin()] =
          storage_.allocate(job_.graph[TensorRef{job_.entry, stream.tensor}].size(), 1, 0);
    }
  }
  entry_.nodes = std::move(nodes);
  supplier_ = [this](std::size_t index, std::int32_t row, Span destination) {
    copy(input(index).subspan(row * destination.size(), destination.size()), destination);
  };
}

void Executor::reset() {
  storage_.reset_state();
  initialised_.assign(initialised_.size(), false);
}

void Executor::invoke(RunObserver* observer) {
  observer_ = observer;
  iterations_ = 0;
  run(entry_);
}

std::vector<Span> Executor::spans_of(SubgraphId id, const std::vector<TensorId>& tensors) {
  std::vector<Span> spans;
  spans.reserve(tensors.size());
  for (const TensorId tensor : tensors) {
    const auto handle = job_.resources.handles.find({id, tensor});
    if (handle != job_.resources.handles.end()) {  // it stands for its variable's bytes
      spans.push_back(storage_.request(
          {BufferId::Kind::resource, 0, static_cast<std::int32_t>(handle->second)}, {}));
    } else {
      spans.push_back(tensor == kNoTensor ? Span() : storage_.tensor({id, tensor}));
    }
  }
  return spans;
}

Executor::Body Executor::build_body(SubgraphId id, std::size_t& step, const Target& target) {
  const Subgraph& subgraph = job_.graph.subgraphs[id];
  Body body{id, spans_of(id, subgraph.inputs), spans_of(id, subgraph.outputs)};
  for (const OperatorId op : layout_.schedule.order[id]) {
    body.nodes.push_back(build_node({id, op}, step, target));
  }
  return body;
}

Executor::Node Executor::build_node(OperatorRef ref, std::size_t& step, const Target& target) {
  const Operator& op = job_.graph[ref];
  Node node{step++, op.code};
  if (!is_run_by_host(op)) {
    node.kernel = &kernels_.try_emplace(ref, job_, target, storage_, ref).first->second;
    if (node.kernel->is_substitute()) substituted_.insert(job_.kernel(ref).plugin);
    return node;
  }
  node.inputs = spans_of(ref.subgraph, op.inputs);
  node.outputs = spans_of(ref.subgraph, op.outputs);
  for (const SubgraphId callee : op.callees())
    node.callees.push_back(build_body(callee, step, target));
  return node;
}

void Executor::run(Body& body) {
  for (Node& node : body.nodes) run(node);
}

void Executor::run(Node& node) {
  if (node.loop) {
    node.loop->run(supplier_, observer_);
    return;
  }
  if (!node.callees.empty()) {
    run_control_flow(node);
    return;
  }
  if (observer_ != nullptr) observer_->before(node.step, {});
  if (node.kernel != nullptr) node.kernel->invoke();
  if (node.code == OpCode::READ_VARIABLE) copy(node.inputs[0], node.outputs[0]);
  if (node.code == OpCode::ASSIGN_VARIABLE) copy(node.inputs[1], node.inputs[0]);
  if (observer_ != nullptr) observer_->after(node.step, {});
}

void Executor::run_control_flow(Node& node) {
  const auto call = [&](Body& body, std::span<const Span> arguments) -> const auto& {
    copy(arguments, body.inputs);
    run(body);
    return body.outputs;
  };
  if (node.code == OpCode::IF) {
    Body& branch = node.callees[node.inputs[0][0] != 0 ? 0 : 1];
    copy(call(branch, std::span(node.inputs).subspan(1)), node.outputs);
  } else if (node.code == OpCode::WHILE) {
    copy(node.inputs, node.outputs);
    while (call(node.callees[0], node.outputs)[0][0] != 0) {
      if (iterations_++ == iteration_limit_) {
        throw InputError(describe(job_.graph, layout_.schedule.steps[node.step]),
                         " was stopped at the limit of ", counted(iteration_limit_, "iteration"));
      }
      copy(call(node.callees[1], node.outputs), node.outputs);
    }
  } else if (!initialised_[node.callees[0].subgraph]) {
    run(node.callees[0]);
    initialised_[node.callees[0].subgraph] = true;
  }
}

}  // namespace toolkit
