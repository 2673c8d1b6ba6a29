#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/run/cascade_loop.hpp"

namespace toolkit {

/// Runs a native plan through its plugins. All memory is allocated by the constructor.
class Executor {
 public:
  /// `job` and `layout` must outlive it. Throws a TargetError that lists the operators which no
  /// plugin can execute.
  Executor(const Job& job, const Layout& layout, const Target& target);

  /// Fill every input before each run: a run may overwrite them, unless the plan keeps inputs.
  Span input(std::size_t index) const { return entry_.inputs[index]; }
  /// Valid until an input is filled again.
  Span output(std::size_t index) const { return entry_.outputs[index]; }

  /// Streamed inputs then come from `supplier`, instead of from input().
  void supply_rows(RowSupplier supplier) { supplier_ = std::move(supplier); }

  /// A run then throws an InputError when its WHILE loops, together, would pass this many turns.
  void limit_iterations(std::uint64_t most) { iteration_limit_ = most; }
  std::uint64_t iteration_limit() const { return iteration_limit_; }

  void invoke(RunObserver* observer = nullptr);
  /// Returns all state to what it was before the first run.
  void reset();

  Storage& storage() { return storage_; }
  /// The plugins whose kernels cannot run here, and for which others stand in.
  const std::set<std::string>& substituted_plugins() const { return substituted_; }

 private:
  struct Node;
  /// One call of a subgraph.
  struct Body {
    SubgraphId subgraph = 0;
    std::vector<Span> inputs;
    std::vector<Span> outputs;
    std::vector<Node> nodes;
  };
  struct Node {
    std::size_t step = 0;
    OpCode code = OpCode::CUSTOM;
    KernelCall* kernel = nullptr;  // null: the executor runs it by itself, with what follows
    std::vector<Span> inputs;
    std::vector<Span> outputs;
    std::vector<Body> callees;
    std::optional<CascadeLoop> loop;  // in place of all the above
  };

  Body build_body(SubgraphId id, std::size_t& step, const Target& target);
  Node build_node(OperatorRef ref, std::size_t& step, const Target& target);
  void join_cascades();
  std::vector<Span> spans_of(SubgraphId id, const std::vector<TensorId>& tensors);
  void run(Body& body);
  void run(Node& node);
  void run_control_flow(Node& node);

  const Job& job_;
  const Layout& layout_;
  Storage storage_;
  std::map<OperatorRef, KernelCall> kernels_;
  std::set<std::string> substituted_;
  std::vector<bool> initialised_;  // by subgraph: CALL_ONCE has run it
  Body entry_;
  RowSupplier supplier_;
  RunObserver* observer_ = nullptr;
  std::uint64_t iteration_limit_ = UINT64_MAX;
  std::uint64_t iterations_ = 0;  // in this run
};

}  // namespace toolkit
