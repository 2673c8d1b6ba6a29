#include "core/rewrite/custom_operators.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "core/graph/geometry.hpp"
#include "core/shapes/custom_shapes.hpp"
#include "core/shapes/signal_shapes.hpp"

namespace toolkit {
namespace {

/// Each gate nests a subgraph, and at least doubles the runs between two results.
constexpr std::size_t kMostGates = 16;

bool is_custom(const Operator& op, std::string_view name) {
  return op.code == OpCode::CUSTOM && op.custom_name == name;
}

/// The builtin's SAME padding follows from the output's size, and comes out as MediaPipe's.
bool make_builtin_transpose(Editor& editor, OperatorId id) {
  const Operator op = editor.op(id);
  if (!custom_output_shapes({editor.subgraph(), op, {}})) return false;
  const StructOptions options = *struct_options(op, 2);
  const Tensor output = editor.tensor(op.outputs[0]);
  const TensorId shape =
      editor.add_integers(output.name + "/shape", {output.shape.begin(), output.shape.end()});
  Operator builtin{.code = OpCode::TRANSPOSE_CONV,
                   .inputs = {shape, op.inputs[1], op.inputs[0], op.inputs[2]},
                   .outputs = op.outputs,
                   .origin = op.origin};
  builtin.options.set("padding", options.same_padding ? kSamePadding : kValidPadding);
  builtin.options.set("stride_w", options.sizes[0]);
  builtin.options.set("stride_h", options.sizes[1]);
  editor.replace(id, std::move(builtin));
  return true;
}

bool make_results_real(Editor& editor, OperatorId id) {
  bool changed = false;
  for (const TensorId result : editor.op(id).outputs) {
    Tensor& tensor = editor.tensor(result);
    if (tensor.type == ElementType::float32 || !editor.readers(result).empty()) continue;
    tensor.type = ElementType::float32;
    tensor.quantization = {};
    changed = true;
  }
  return changed;
}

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

std::size_t adapt_custom_operators(Graph& graph, const IsTaken& is_taken) {
  std::size_t count = 0;
  for (Subgraph& subgraph : graph.subgraphs) {
    Editor editor(subgraph);
    for (const OperatorId id : editor.operators()) {
      const bool transposes = is_custom(editor.op(id), kTransposeWithBias);
      if (!transposes && !is_custom(editor.op(id), kDetection)) continue;
      if (is_taken(editor.subgraph(), editor.op(id))) continue;
      if (transposes ? make_builtin_transpose(editor, id) : make_results_real(editor, id)) ++count;
    }
  }
  return count;
}

std::size_t add_signal_state(Graph& graph, const IsTaken& is_taken) {
  std::size_t count = 0;
  for (Subgraph& subgraph : graph.subgraphs) {
    for (Operator& op : subgraph.operators) {
      std::vector<Tensor> state = signal_state({subgraph, op, {}});
      if (state.empty() || is_taken(subgraph, op)) continue;
      for (Tensor& variable : state)
        op.inputs.push_back(append_tensor(subgraph, std::move(variable)));
      ++count;
    }
  }
  return count;
}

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

std::size_t fold_dequantize_into_detection(Editor& editor, const RewriteSettings& settings) {
  if (!settings.native || !settings.runner) return 0;
  std::size_t count = 0;
  for (const OperatorId id : editor.operators()) {
    if (!is_custom(editor.op(id), kDetection)) continue;
    // One that the profile declares expects the operands that the file gives it.
    const std::string runner = settings.runner(editor.subgraph(), editor.op(id));
    if (std::ranges::count(settings.runners, runner) == 0) continue;
    for (std::size_t slot = 0; slot < editor.op(id).inputs.size(); ++slot) {
      Operator changed = editor.op(id);
      const TensorId real = changed.inputs[slot];
      if (real == kNoTensor) continue;
      const OperatorId source = editor.producer(real, OpCode::DEQUANTIZE);
      if (source == kNoOperator || !is_pure(editor.subgraph(), editor.op(source))) continue;
      changed.inputs[slot] = editor.op(source).inputs[0];
      if (settings.runner(editor.subgraph(), changed) != runner) continue;
      editor.replace(id, std::move(changed));
      editor.erase_if_unused(real);
      ++count;
    }
  }
  return count;
}

}  // namespace toolkit
