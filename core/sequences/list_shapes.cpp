#include "core/sequences/list_shapes.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <cstring>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/edit/permutation.hpp"
#include "core/graph/about.hpp"
#include "core/graph/validate.hpp"
#include "core/shapes/flex.hpp"

namespace toolkit {
namespace {

struct ListSignature {
  std::size_t inputs;
  bool reads_list;   // It is input 0.
  bool writes_list;  // It is the output.
};

ListSignature signature_of(ListOperation operation) {
  switch (operation) {
    case ListOperation::reserve:      // The items' shape, and the length.
    case ListOperation::from_tensor:  // The tensor, and the items' shape.
      return {2, false, true};
    case ListOperation::get_item:  // The list, the index, and the items' shape.
      return {3, true, false};
    case ListOperation::set_item:  // The list, the index, and the item.
      return {3, true, true};
    case ListOperation::stack:  // The list, and the items' shape.
      return {2, true, false};
    case ListOperation::length:
      break;
  }
  return {1, true, false};
}

struct ListForm {
  std::optional<std::int64_t> length;
  std::optional<Tensor> item;
  std::optional<Extents> declared_item;  // Here -1 is any extent.
};

/// Old converters store a list as an int32 scalar, so only its uses tell what is one.
class ListShapes {
 public:
  explicit ListShapes(Graph& graph) : graph_(graph) {
    std::size_t count = 0;
    for (const Subgraph& subgraph : graph.subgraphs) {
      first_numbers_.push_back(std::exchange(count, count + subgraph.tensors.size()));
    }
    sets_ = boost::disjoint_sets_with_storage<>(count);
    each_operator([&](OperatorRef ref) { unite_operands(ref); });
    each_operator([&](OperatorRef ref) { declare_lists(ref); });
    each_operator([&](OperatorRef ref) { check_uses(ref); });
    check_edges();
  }

  std::optional<CustomOutput> output_of(OperatorRef ref, const ShapeQuery& query) {
    const std::optional<ListOperation> operation = list_operation_of(query.op());
    if (!operation) return {};
    const bool reads = signature_of(*operation).reads_list;
    ListForm& list = *find({ref.subgraph, (reads ? query.op().inputs : query.op().outputs)[0]});
    if (reads && !list.length) throw InputError("no operator makes its list");
    CustomOutput output{.shape = query.output().shape};
    switch (*operation) {
      case ListOperation::reserve:
        set_length(list, query.integer(1));
        if (query.input(0).shape.size() == 1) list.declared_item = query.integers(0);
        break;
      case ListOperation::from_tensor:
        set_length(list, query.shape_of_least_rank(0, 1)[0]);
        set_item(list, query.input(0), without_first(query.input(0).shape));
        break;
      case ListOperation::set_item:
        check_index(query);
        set_item(list, query.input(2), query.input(2).shape);
        break;
      case ListOperation::get_item:
        check_index(query);
        output.shape = read_item(list, query.output(), query.output().shape);
        break;
      case ListOperation::stack:
        output.shape = whole(list, read_item(list, query.output(), without_first(output.shape)));
        break;
      case ListOperation::length:
        if (query.output().type != ElementType::int32) throw InputError("it must give an int32");
        output = {{}, bytes_of_length(*list.length)};
    }
    return output;
  }

  void make_lists_plain() {
    each_tensor([&](TensorRef ref) {
      const ListForm* list = find(ref);
      if (list == nullptr) return;
      about(graph_, ref, [&] {
        if (!list->length) throw InputError("no operator makes this list");
        // What the file says of a variant does not hold for a plain tensor, so it loses its origin.
        Tensor plain = list->item.value_or(Tensor{});
        plain.name = graph_[ref].name;
        plain.shape = whole(*list, plain.shape);
        check_tensor(plain);
        graph_.subgraphs[ref.subgraph].tensors[ref.tensor] = std::move(plain);
      });
    });
  }

 private:
  template <class Visit>
  void each_operator(Visit visit) const {
    for (SubgraphId id = 0; id < std::ssize(graph_.subgraphs); ++id) {
      for (OperatorRef ref{id, 0}; ref.op < std::ssize(graph_.subgraphs[id].operators); ++ref.op)
        about(graph_, ref, [&] { visit(ref); });
    }
  }

  template <class Visit>
  void each_tensor(Visit visit) const {
    for (SubgraphId id = 0; id < std::ssize(graph_.subgraphs); ++id) {
      for (TensorId tensor = 0; tensor < std::ssize(graph_.subgraphs[id].tensors); ++tensor)
        visit(TensorRef{id, tensor});
    }
  }

  std::size_t set_of(TensorRef ref) {
    return sets_.find_set(first_numbers_[ref.subgraph] + ref.tensor);
  }

  ListForm* find(TensorRef ref) {
    const auto found = ref.tensor == kNoTensor ? lists_.end() : lists_.find(set_of(ref));
    return found == lists_.end() ? nullptr : &found->second;
  }

  void unite(SubgraphId one, std::span<const TensorId> these, SubgraphId other,
             std::span<const TensorId> those) {
    for (std::size_t i = 0; i < std::min(these.size(), those.size()); ++i) {
      if (these[i] != kNoTensor)
        sets_.union_set(set_of({one, these[i]}), set_of({other, those[i]}));
    }
  }

  void unite_operands(OperatorRef ref) {
    const Operator& op = graph_[ref];
    const std::span inputs(op.inputs);
    if (list_operation_of(op) == ListOperation::set_item) {
      unite(ref.subgraph, inputs, ref.subgraph, op.outputs);
    }
    if (op.code != OpCode::IF && op.code != OpCode::WHILE) return;
    const bool is_loop = op.code == OpCode::WHILE;
    if (is_loop) unite(ref.subgraph, inputs, ref.subgraph, op.outputs);
    const std::vector<SubgraphId> callees = op.callees();
    for (std::size_t i = 0; i < callees.size(); ++i) {
      const Subgraph& callee = graph_.subgraphs[callees[i]];
      unite(ref.subgraph, inputs.subspan(is_loop ? 0 : 1), callees[i], callee.inputs);
      if (!is_loop || i == 1) unite(ref.subgraph, op.outputs, callees[i], callee.outputs);
    }
  }

  void declare_lists(OperatorRef ref) {
    const Operator& op = graph_[ref];
    const std::optional<ListOperation> operation = list_operation_of(op);
    if (!operation) return;
    const ListSignature signature = signature_of(*operation);
    if (op.inputs.size() != signature.inputs || op.outputs.size() != 1 ||
        std::ranges::count(op.inputs, kNoTensor) != 0) {
      throw InputError("it must have ", counted(signature.inputs, "input"), " and 1 output");
    }
    lists_.try_emplace(set_of({ref.subgraph, (signature.reads_list ? op.inputs : op.outputs)[0]}));
  }

  void check_uses(OperatorRef ref) {
    const Operator& op = graph_[ref];
    const std::optional<ListOperation> operation = list_operation_of(op);
    const ListSignature signature = operation ? signature_of(*operation) : ListSignature{};
    const bool passes_lists = op.code == OpCode::IF || op.code == OpCode::WHILE;
    const auto check = [&](const std::vector<TensorId>& operands, bool first_is_list) {
      for (std::size_t i = 0; i < operands.size(); ++i) {
        const TensorRef operand{ref.subgraph, operands[i]};
        if (find(operand) == nullptr) continue;
        if (graph_[operand].is_constant() || graph_[operand].is_variable) {
          throw InputError(describe(graph_, operand), " is a list that the file stores");
        }
        if (passes_lists || (i == 0 && first_is_list)) continue;
        throw InputError(describe(graph_, operand),
                         " is a tensor list, and this use of one has no plain form");
      }
    };
    check(op.inputs, signature.reads_list);
    check(op.outputs, signature.writes_list);
  }

  void check_edges() {
    std::vector<bool> is_root(graph_.subgraphs.size(), true);
    each_operator([&](OperatorRef ref) {
      for (const SubgraphId callee : graph_[ref].callees()) is_root[callee] = callee == 0;
    });
    for (const Signature& signature : graph_.signatures) is_root[signature.subgraph] = true;
    for (SubgraphId id = 0; id < std::ssize(graph_.subgraphs); ++id) {
      for (const auto* side : {&graph_.subgraphs[id].inputs, &graph_.subgraphs[id].outputs}) {
        for (const TensorId edge : *side) {
          if (!is_root[id] || find({id, edge}) == nullptr) continue;
          throw InputError(describe(graph_, TensorRef{id, edge}),
                           " is a tensor list, so it cannot ",
                           "be an input or an output; pass the stacked tensor instead");
        }
      }
    }
  }

  static void check_index(const ShapeQuery& query) {
    const Tensor& index = query.input(1);
    if (index.type != ElementType::int32 || !index.shape.empty())
      query.refuse_input(1, "must be an int32 scalar");
  }

  static void set_length(ListForm& list, std::optional<std::int64_t> length) {
    if (!length) {
      throw InputError("the list's length depends on values that only the run gives, and a plan ",
                       "needs fixed sizes");
    }
    if (*length < 1 || *length > INT32_MAX) {
      throw InputError("the list starts with ", *length, " items, and a plan needs its full ",
                       "length; give the TensorArray a size, and no dynamic_size");
    }
    if (list.length.value_or(*length) != *length) {
      throw InputError("the list has ", counted(*length, "item"), " here and ", *list.length,
                       " elsewhere, and a plan needs one length");
    }
    list.length = length;
  }

  static void set_item(ListForm& list, const Tensor& like, Shape shape) {
    Tensor item{.type = like.type, .shape = std::move(shape), .quantization = like.quantization};
    if (!can_permute(item) || traits_of(item.type).block_bytes == 0 ||
        item.quantization.scales.size() > 1) {
      throw InputError("a list of ", type_and_shape(item), " has no plain form");
    }
    if (list.item && (list.item->shape != item.shape || !same_encoding(*list.item, item))) {
      throw InputError("the list holds ", type_and_shape(item), " here and ",
                       type_and_shape(*list.item), " elsewhere, and a plan needs one shape and ",
                       "encoding for all items");
    }
    list.item = std::move(item);
  }

  /// What is read before any write is zeros, of the declared shape. The file gives the rest.
  static Shape read_item(ListForm& list, const Tensor& result, Shape stored) {
    if (!list.item && list.declared_item) {
      const Extents& declared = *list.declared_item;
      if (stored.size() != declared.size()) stored.assign(declared.size(), 1);
      for (std::size_t axis = 0; axis < declared.size(); ++axis) {
        if (declared[axis] < 0) continue;
        stored[axis] = static_cast<std::int32_t>(std::min<std::int64_t>(declared[axis], INT32_MAX));
      }
    }
    set_item(list, result, list.item ? list.item->shape : stored);
    return list.item->shape;
  }

  static Shape without_first(const Shape& shape) {
    return shape.empty() ? shape : Shape(shape.begin() + 1, shape.end());
  }

  static Shape whole(const ListForm& list, Shape item) {
    item.insert(item.begin(), static_cast<std::int32_t>(*list.length));
    return item;
  }

  static Bytes bytes_of_length(std::int64_t length) {
    const auto value = static_cast<std::int32_t>(length);
    std::vector<std::uint8_t> bytes(sizeof value);
    std::memcpy(bytes.data(), &value, sizeof value);
    return Bytes(std::move(bytes));
  }

  Graph& graph_;
  std::vector<std::size_t> first_numbers_;  // The sets number the tensors of all subgraphs.
  boost::disjoint_sets_with_storage<> sets_;
  std::map<std::size_t, ListForm> lists_;  // They are keyed by their set.
};

}  // namespace

InferredShapes infer_shapes_with_lists(Graph& graph, ShapeRequest request) {
  ListShapes lists(graph);
  request.custom_rule = [&](OperatorRef ref, const ShapeQuery& query) {
    return lists.output_of(ref, query);
  };
  InferredShapes inferred = infer_shapes(graph, request);
  lists.make_lists_plain();
  return inferred;
}

}  // namespace toolkit
