#include "core/shapes/shape_inference.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "core/graph/about.hpp"
#include "core/graph/control_flow.hpp"
#include "core/graph/validate.hpp"
#include "core/shapes/custom_shapes.hpp"
#include "core/shapes/operator_rules.hpp"
#include "core/shapes/room.hpp"
#include "core/shapes/shape_rules.hpp"
#include "core/shapes/signal_shapes.hpp"

namespace toolkit {
namespace {

/// This limits the sum of all the values that are worked out ahead.
constexpr std::uint64_t kMostKnownBytes = 64 << 20;

bool differ_only_by_ones(Shape a, Shape b) {
  std::erase(a, 1);
  std::erase(b, 1);
  return a == b;
}

/// Converters store 1 for an extent that they do not know, and old ones do not mark it.
bool may_be_placeholder(const Shape& stored, const Shape& inferred) {
  return differ_only_by_ones(stored, {}) ||
         std::ranges::equal(stored, inferred, [](auto a, auto b) { return a == b || a == 1; });
}

/// Nothing else bounds the output of these, so a placeholder there would pass for a size.
bool takes_size_from_operand(OpCode code) {
  using enum OpCode;
  return code == FILL || code == BROADCAST_TO || code == TRANSPOSE_CONV ||
         code == CONV_3D_TRANSPOSE;
}

Shape narrowed(const Extents& extents) {
  for (const std::int64_t extent : extents) {
    if (extent < 0 || extent > INT32_MAX) {
      throw InputError("its inputs and options give a dimension of ", extent);
    }
  }
  return {extents.begin(), extents.end()};
}

/// Where a rule leaves an extent open, the file's holds if the file calls it fixed.
std::optional<Shape> completed(Extents extents, const Tensor& stored) {
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] != kUnknownExtent) continue;
    if (extents.size() != stored.shape.size() || is_free(stored, axis)) return {};
    extents[axis] = stored.shape[axis];
  }
  return narrowed(extents);
}

class ShapeInference {
 public:
  ShapeInference(Graph& graph, const ShapeRequest& request)
      : graph_(graph),
        request_(request),
        callers_(graph.subgraphs.size()),
        visited_(graph.subgraphs.size()) {
    for (const Subgraph& subgraph : graph.subgraphs) {
      result_.values.emplace_back(subgraph.tensors.size());
      changed_.emplace_back(subgraph.tensors.size());
      for (const Operator& op : subgraph.operators) {
        for (const SubgraphId callee : op.callees()) ++callers_[callee];
      }
    }
  }

  InferredShapes run() {
    std::vector<SubgraphId> roots{request_.entry};
    for (SubgraphId id = 0; id < std::ssize(graph_.subgraphs); ++id) {
      if (id != request_.entry && callers_[id] == 0) roots.push_back(id);
    }
    for (const Signature& signature : graph_.signatures) ++callers_[signature.subgraph];
    check_input_names(graph_, roots, request_.inputs);
    for (const SubgraphId root : roots) {
      strict_ = request_.needed == ShapesNeeded::everywhere ||
                (request_.needed == ShapesNeeded::from_entry && root == request_.entry);
      const std::vector<Shape> shapes =
          shapes_of_inputs(graph_, root, request_.entry, request_.inputs, strict_);
      for (std::size_t i = 0; i < shapes.size(); ++i) {
        assign({root, graph_.subgraphs[root].inputs[i]}, shapes[i]);
      }
      visit(root);
    }
    drop_sizeless_marks();
    return std::move(result_);
  }

 private:
  struct Variable {
    Shape shape;
    bool changed = false;
  };

  Bytes& value(TensorRef ref) { return result_.values[ref.subgraph][ref.tensor]; }
  bool is_changed(TensorRef ref) const { return changed_[ref.subgraph][ref.tensor]; }

  void assign(TensorRef ref, const Shape& shape) {
    Tensor& tensor = graph_.subgraphs[ref.subgraph].tensors[ref.tensor];
    if (tensor.shape == shape) return;
    tensor.shape = shape;
    if (tensor.shape_signature.size() != shape.size()) tensor.shape_signature.clear();
    about(graph_, ref, [&] { check_tensor(tensor); });
    if (!is_changed(ref)) ++result_.changed;
    changed_[ref.subgraph][ref.tensor] = true;
  }

  /// What still has no size is empty or never runs. A file may store -1 for it, which no runtime
  /// can allocate, so it counts as changed.
  void drop_sizeless_marks() {
    for (SubgraphId id = 0; id < std::ssize(graph_.subgraphs); ++id) {
      std::vector<Tensor>& tensors = graph_.subgraphs[id].tensors;
      for (TensorId index = 0; index < std::ssize(tensors); ++index) {
        if (!tensors[index].is_dynamic() || tensors[index].elements() != 0) continue;
        tensors[index].shape_signature.clear();
        if (!is_changed({id, index})) ++result_.changed;
      }
    }
  }

  void visit(SubgraphId id) {
    if (visited_[id]) return;
    visited_[id] = true;
    for (OperatorId op = 0; op < std::ssize(graph_.subgraphs[id].operators); ++op) {
      const OperatorRef ref{id, op};
      if (graph_[ref].callees().empty()) {
        about(graph_, ref, [&] { infer(ref); });
      } else {
        infer_call(ref);
      }
    }
  }

  template <class Test>
  bool any_input(OperatorRef ref, Test test) const {
    return std::ranges::any_of(graph_[ref].inputs, [&](TensorId id) {
      return id != kNoTensor && test(TensorRef{ref.subgraph, id});
    });
  }

  /// Returns whether the converter may not have known what this operator gets.
  bool has_open_input(OperatorRef ref) {
    return any_input(ref, [&](TensorRef input) {
      return is_changed(input) || graph_[input].is_dynamic() || !value(input).empty();
    });
  }

  void infer(OperatorRef ref) {
    const Operator& op = graph_[ref];
    if (is_run_by_host(op)) {
      infer_resource(ref);
      return;
    }
    const ShapeQuery query(graph_.subgraphs[ref.subgraph], op, result_.values[ref.subgraph]);
    if (const auto output =
            request_.custom_rule ? request_.custom_rule(ref, query) : std::nullopt) {
      assign({ref.subgraph, op.outputs[0]}, output->shape);
      value({ref.subgraph, op.outputs[0]}) = output->value;
      return;
    }
    ShapeRule* const rule = shape_rule_of(op.code);
    if (rule == nullptr) {
      if (!infer_custom(ref, query)) keep_opaque_outputs(ref);
      return;
    }
    OutputShapes shapes = rule(query);
    const auto room = request_.gives_room && strict_ ? room_of(query) : std::nullopt;
    if (room) give_room(*room, shapes);
    const bool open = room || has_open_input(ref);
    bool checked = false;
    bool all_inferred = true;
    for (std::size_t i = 0; i < op.outputs.size(); ++i) {
      const TensorRef output{ref.subgraph, op.outputs[i]};
      const Tensor& stored = graph_[output];
      const auto shape = i < shapes.size() ? completed(shapes[i], stored) : std::nullopt;
      if (!shape) {
        all_inferred = false;
        if (stored.is_dynamic() || i < shapes.size() || takes_size_from_operand(op.code)) {
          lacks_size(output, "depends on values that only the run gives");
        }
        continue;
      }
      if (*shape != stored.shape && !open && !stored.is_dynamic() &&
          !may_be_placeholder(stored.shape, *shape)) {
        if (!std::exchange(checked, true)) check_operand_shapes(graph_, ref);
        check_may_overrule(op, output, *shape);
      }
      assign(output, *shape);
    }
    check_operand_shapes(graph_, ref);
    if (all_inferred && !room) work_out_values(ref, query);
  }

  /// Converters do not know these operators, so the shapes that they store count for nothing. A
  /// plan that was made for the file as it is keeps them.
  bool infer_custom(OperatorRef ref, const ShapeQuery& query) {
    if (request_.needed == ShapesNeeded::nowhere) return false;
    auto shapes = custom_output_shapes(query);
    if (!shapes) shapes = signal_output_shapes(query);
    for (std::size_t i = 0; shapes && i < shapes->size(); ++i)
      assign({ref.subgraph, graph_[ref].outputs[i]}, narrowed((*shapes)[i]));
    return shapes.has_value();
  }

  /// A file that fixes one size and computes another is damaged, and either may be the wrong one.
  /// But TRANSPOSE_CONV has its operand only to say how large the output is.
  void check_may_overrule(const Operator& op, TensorRef output, const Shape& shape) const {
    const Tensor& stored = graph_[output];
    if (op.code == OpCode::TRANSPOSE_CONV || Tensor{.shape = shape}.elements() == stored.elements())
      return;
    throw InputError(describe(graph_, output), " is ", type_and_shape(stored),
                     ", but the inputs and options give [", join(shape, ","), "]");
  }

  void work_out_values(OperatorRef ref, const ShapeQuery& query) {
    const std::vector<TensorId>& outputs = graph_[ref].outputs;
    std::uint64_t bytes = 0;
    for (const TensorId id : outputs) bytes += graph_[TensorRef{ref.subgraph, id}].size();
    if (known_bytes_ + bytes > kMostKnownBytes) return;
    const auto values = values_ahead(query, request_.evaluate);
    if (!values) return;
    known_bytes_ += bytes;
    for (std::size_t i = 0; i < values->size(); ++i)
      value({ref.subgraph, outputs[i]}) = (*values)[i];
  }

  void lacks_size(TensorRef ref, const char* why) const {
    if (!strict_) return;
    throw InputError("the size of ", describe(graph_, ref), " cannot be known: it ", why,
                     ", and a plan needs fixed sizes");
  }

  /// Without a rule, the file's sizes hold for the inputs that the file stores, with a batch of 1.
  void keep_opaque_outputs(OperatorRef ref) {
    const bool resized = any_input(ref, [&](TensorRef input) { return is_changed(input); });
    for (const TensorId id : graph_[ref].outputs) {
      const Tensor& output = graph_[TensorRef{ref.subgraph, id}];
      if (!output.is_dynamic() || (!resized && !has_free_extent(output) && output.size() != 0))
        continue;
      lacks_size({ref.subgraph, id}, "is dynamic and Toolkit has no shape rule for this operator");
    }
  }

  /// A handle's value is the name of its variable.
  void infer_resource(OperatorRef ref) {
    const Operator& op = graph_[ref];
    if (op.code == OpCode::VAR_HANDLE) {
      const TensorRef handle{ref.subgraph, op.outputs[0]};
      if (graph_[handle].type != ElementType::resource) return;
      const std::pair name(op.options.text("container"), op.options.text("shared_name"));
      const std::size_t number = numbers_.try_emplace(name, numbers_.size()).first->second;
      value(handle) = bytes_of(std::to_string(number));
      return;
    }
    const bool reads = op.code == OpCode::READ_VARIABLE;
    const TensorRef held{ref.subgraph, reads ? op.outputs[0] : op.inputs[1]};
    const TensorRef handle{ref.subgraph, op.inputs[0]};
    const bool traced = graph_[handle].type == ElementType::resource && !value(handle).empty();
    const auto found = traced ? variables_.find(value(handle).text()) : variables_.end();
    if (found == variables_.end()) {
      if (reads) keep_opaque_outputs(ref);
      if (traced) variables_[value(handle).text()] = {graph_[held].shape, is_changed(held)};
      return;
    }
    const Variable& variable = found->second;
    if (reads && graph_[held].is_dynamic()) assign(held, variable.shape);
    if ((is_changed(held) || variable.changed) &&
        !differ_only_by_ones(graph_[held].shape, variable.shape)) {
      throw InputError(describe(graph_, held), " is ", type_and_shape(graph_[held]),
                       ", but elsewhere the variable is [", join(variable.shape, ","), "]");
    }
  }

  /// A contradiction of fixed shapes is left for check_control_flow to name.
  void pass(TensorRef from, TensorRef to) {
    const Tensor& source = graph_[from];
    const Tensor& destination = graph_[to];
    if (destination.is_constant() || destination.type == ElementType::resource) return;
    if (is_changed(from) || source.is_dynamic() || destination.is_dynamic() ||
        source.elements() == destination.elements()) {
      assign(to, source.shape);
    }
  }

  void check_same_shape(OperatorRef call, TensorRef a, TensorRef b) const {
    if (graph_[a].type == ElementType::resource ||
        differ_only_by_ones(graph_[a].shape, graph_[b].shape)) {
      return;
    }
    throw InputError(describe(graph_, call), ": it passes ", type_and_shape(graph_[a]), " where ",
                     describe(graph_, b), " is ", type_and_shape(graph_[b]),
                     ", and a plan needs one shape for both");
  }

  void enter(OperatorRef call, SubgraphId callee) {
    const Operator& op = graph_[call];
    const std::size_t first = op.code == OpCode::IF ? 1 : 0;
    const std::vector<TensorId>& inputs = graph_.subgraphs[callee].inputs;
    for (std::size_t i = 0; i < inputs.size() && first + i < op.inputs.size(); ++i) {
      if (op.inputs[first + i] == kNoTensor) continue;
      const TensorRef from{call.subgraph, op.inputs[first + i]};
      const TensorRef to{callee, inputs[i]};
      if (visited_[callee]) {
        check_same_shape(call, from, to);
        continue;
      }
      pass(from, to);
      if (callers_[callee] == 1 && is_invariant(op, i) && graph_[from].type == graph_[to].type &&
          graph_[from].size() == graph_[to].size()) {
        const ShapeQuery query(graph_.subgraphs[call.subgraph], op, result_.values[call.subgraph]);
        value(to) = value(from).empty() ? query.value(first + i).value_or(Bytes()) : value(from);
      }
    }
    visit(callee);
  }

  /// Returns whether the callees get the same value in every turn.
  bool is_invariant(const Operator& op, std::size_t index) const {
    if (op.code != OpCode::WHILE) return true;
    const Subgraph& body = graph_.subgraphs[op.callees()[1]];
    return index < std::min(body.inputs.size(), body.outputs.size()) &&
           body.inputs[index] == body.outputs[index];
  }

  void infer_call(OperatorRef ref) {
    const Operator& op = graph_[ref];
    const std::vector<SubgraphId> callees = op.callees();
    for (const SubgraphId callee : callees) enter(ref, callee);
    if (op.code == OpCode::CALL_ONCE) return;
    const std::vector<TensorId>& results = graph_.subgraphs[callees[1]].outputs;
    for (std::size_t i = 0; i < std::min(results.size(), op.outputs.size()); ++i) {
      pass({callees[1], results[i]}, {ref.subgraph, op.outputs[i]});
    }
    check_control_flow(graph_, ref);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const TensorRef other = op.code == OpCode::IF
                                  ? TensorRef{callees[0], graph_.subgraphs[callees[0]].outputs[i]}
                                  : TensorRef{ref.subgraph, op.inputs[i]};
      check_same_shape(ref, {callees[1], results[i]}, other);
    }
  }

  Graph& graph_;
  const ShapeRequest& request_;
  InferredShapes result_;
  std::vector<std::vector<bool>> changed_;
  std::vector<std::size_t> callers_;
  std::vector<bool> visited_;
  std::map<std::pair<std::string, std::string>, std::size_t> numbers_;
  std::map<std::string_view, Variable> variables_;
  std::uint64_t known_bytes_ = 0;
  bool strict_ = true;
};

}  // namespace

InferredShapes infer_shapes(Graph& graph, const ShapeRequest& request) {
  return ShapeInference(graph, request).run();
}

}  // namespace toolkit
