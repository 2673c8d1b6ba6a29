// Moves what follows a CIRCULAR_BUFFER that ends some runs into an IF.
#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "core/rewrite/custom_operators.hpp"
#include "core/shapes/custom_shapes.hpp"

namespace toolkit {
namespace {

/// Each gate nests a subgraph, and at least doubles the runs between two results.
constexpr std::size_t kMostGates = 16;

/// Gives the cycles of each buffer in the order of the file. Where the file states none, TFLM goes
/// by the buffer's shape and place.
class BufferCycles {
 public:
  std::int64_t next(const Operator& op, const Shape& slots) {
    if (const std::int64_t stated = flex_integer(op, "cycles_max").value_or(0); stated > 0)
      return std::min<std::int64_t>(stated, INT32_MAX);
    const bool is_fifth = ++unstated_ == 5 && slots[2] == 2 && slots[3] == 96;
    if (slots[1] != 5 && slots[1] != 13 && slots[1] != 25 && !is_fifth) return 2;
    unstated_ = 0;
    return 1;
  }

 private:
  int unstated_ = 0;
};

/// This is the option of a buffer that never ends a run. No file has it.
constexpr const char* kUngated = "every_run";

TensorId append_tensor(Subgraph& subgraph, Tensor tensor) {
  subgraph.tensors.push_back(std::move(tensor));
  return static_cast<TensorId>(subgraph.tensors.size() - 1);
}

/// Returns a tensor for the same values in another subgraph, or passed to one.
Tensor as_argument(Tensor tensor) {
  tensor.is_variable = false;
  tensor.data = {};
  tensor.origin = {};
  return tensor;
}

/// Appends the operators that count runs. Returns a bool that is true in every `cycles`th.
TensorId count_runs(Subgraph& subgraph, const std::string& name, std::int64_t cycles) {
  const auto number = [&](const char* role, ElementType type = ElementType::int32) {
    return append_tensor(subgraph, {.name = name + "/" + role, .type = type, .shape = {1}});
  };
  const TensorId runs = number("runs");
  const TensorId next = number("next");
  const TensorId is_due = number("is_due", ElementType::boolean);
  subgraph.tensors[runs].is_variable = true;
  Editor editor(subgraph);
  const auto add = [&](OpCode code, TensorId from, std::int64_t operand, TensorId to) {
    const TensorId constant = editor.add_integers(name + "/" + name_of(code), {operand});
    editor.insert_before(kNoOperator, {.code = code, .inputs = {from, constant}, .outputs = {to}});
  };
  add(OpCode::ADD, runs, 1, next);
  add(OpCode::FLOOR_MOD, next, cycles, runs);
  add(OpCode::EQUAL, runs, 0, is_due);
  return is_due;
}

/// Splits the entry at each gate in turn. All the new subgraphs number their tensors as it does.
class Gates {
 public:
  Gates(Graph& graph, SubgraphId entry) : graph_(graph), open_(entry) {}

  /// `buffer` counts in the entry as it was. Returns false, with nothing changed, if later
  /// operators share other state with earlier ones than the rows of circular buffers.
  bool add(OperatorId buffer, std::int64_t cycles) {
    const std::size_t end = buffer + 1 - moved_;
    Subgraph head = graph_.subgraphs[open_];
    if (end == head.operators.size()) return true;
    Subgraph tail{.name = head.name, .tensors = head.tensors};
    tail.operators.assign(head.operators.begin() + std::ptrdiff_t(end), head.operators.end());
    head.operators.resize(end);
    const auto passed = passed_between(head, tail);
    if (!passed) return false;

    const std::string name = head.tensors[head.operators.back().outputs[0]].name;
    Operator branch{.code = OpCode::IF, .inputs = *passed};
    for (const TensorId id : tail.inputs = *passed)
      tail.tensors[id] = as_argument(tail.tensors[id]);
    Subgraph skip{.name = head.name};
    for (const TensorId id : *passed)
      skip.inputs.push_back(append_tensor(skip, as_argument(head.tensors[id])));
    hold_results(head, tail, skip, branch);

    branch.inputs.insert(branch.inputs.begin(), count_runs(head, name, cycles));
    branch.options.set("then_subgraph_index", std::ssize(graph_.subgraphs));
    branch.options.set("else_subgraph_index", std::ssize(graph_.subgraphs) + 1);
    head.operators.push_back(std::move(branch));
    for (Tensor& tensor : tail.tensors) tensor.origin = {};
    for (Operator& op : tail.operators) op.origin = {};
    graph_.subgraphs[open_] = std::move(head);
    open_ = static_cast<SubgraphId>(graph_.subgraphs.size());
    graph_.subgraphs.push_back(std::move(tail));
    graph_.subgraphs.push_back(std::move(skip));
    moved_ += end;
    return true;
  }

 private:
  /// Returns what the tail reads of the head's inputs and results.
  static std::optional<std::vector<TensorId>> passed_between(const Subgraph& head,
                                                             const Subgraph& tail) {
    std::set<TensorId> known(head.inputs.begin(), head.inputs.end());
    std::set<TensorId> rows;
    for (const Operator& op : head.operators) {
      known.insert(op.inputs.begin(), op.inputs.end());
      known.insert(op.outputs.begin(), op.outputs.end());
      if (is_custom(op, kCircularBuffer)) rows.insert(op.outputs.begin(), op.outputs.end());
    }
    std::set<TensorId> passed;
    for (const Operator& op : tail.operators) {
      for (const TensorId id : op.inputs) {
        if (id == kNoTensor || !known.contains(id) || head.tensors[id].is_constant()) continue;
        if (head.tensors[id].is_variable && !rows.contains(id)) return {};
        passed.insert(id);
      }
      const auto is_known = [&](TensorId id) { return known.contains(id); };
      if (std::ranges::any_of(op.outputs, is_known)) return {};
    }
    return std::vector(passed.begin(), passed.end());
  }

  /// An output that the tail writes becomes a variable of the entry. Its last value goes down
  /// through the gates, so that whichever is shut can hand it back.
  void hold_results(Subgraph& head, Subgraph& tail, Subgraph& skip, Operator& branch) {
    const std::vector<OperatorId> producer = producers(tail);
    std::map<TensorId, TensorId> handed_down;
    for (const TensorId id : std::set(head.outputs.begin(), head.outputs.end())) {
      if (producer[id] < 0) continue;
      head.tensors[id].is_variable = moved_ == 0;
      branch.inputs.push_back(moved_ == 0 ? id : last_values_.at(id));
      branch.outputs.push_back(id);
      const Tensor last = as_argument(head.tensors[id]);
      tail.inputs.push_back(handed_down[id] = append_tensor(tail, last));
      tail.outputs.push_back(id);
      skip.inputs.push_back(append_tensor(skip, last));
      skip.outputs.push_back(skip.inputs.back());
    }
    last_values_ = std::move(handed_down);
  }

  Graph& graph_;
  SubgraphId open_;                           // It holds what follows the last gate.
  std::size_t moved_ = 0;                     // So many of the entry's operators come before that.
  std::map<TensorId, TensorId> last_values_;  // They are inputs of it, by its outputs.
};

}  // namespace

std::size_t gate_circular_buffers(Graph& graph, SubgraphId entry, const IsTaken& is_taken) {
  std::size_t count = 0;
  std::vector<std::pair<OperatorId, std::int64_t>> strided;
  BufferCycles all_cycles;
  for (SubgraphId id = 0; id < std::ssize(graph.subgraphs); ++id) {
    Subgraph& subgraph = graph.subgraphs[id];
    for (OperatorId index = 0; index < std::ssize(subgraph.operators); ++index) {
      Operator& op = subgraph.operators[index];
      if (!is_custom(op, kCircularBuffer) || op.outputs.size() != 1) continue;
      Tensor& slots = subgraph.tensors[op.outputs[0]];
      if (slots.shape.size() != 4) continue;
      const std::int64_t cycles = all_cycles.next(op, slots.shape);
      if (is_taken(subgraph, op) || (cycles > 1 && (id != entry || strided.size() == kMostGates)))
        continue;
      if (cycles > 1) strided.emplace_back(index, cycles);
      op.options.set(kUngated, std::int64_t{1});
      slots.is_variable = true;
      ++count;
    }
  }
  if (strided.empty()) return count;
  Graph gated = graph;
  Gates gates(gated, entry);
  for (const auto& [buffer, cycles] : strided) {
    if (gates.add(buffer, cycles)) continue;
    graph.subgraphs[entry].operators[buffer].options = {};  // So no kernel takes it.
    return count;
  }
  remove_unused_tensors(gated);
  graph = std::move(gated);
  return count;
}

}  // namespace toolkit
