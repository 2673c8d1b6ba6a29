#include "core/graph/validate.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/limits.hpp"
#include "core/graph/about.hpp"

namespace toolkit {
namespace {

/// Only tensors that take RAM need this. One that nothing uses may be of any type.
void check_size_is_known(const Tensor& tensor) {
  if (tensor.is_constant() || tensor.type == ElementType::resource) return;
  if (traits_of(tensor.type).block_bytes == 0) {
    throw InputError("its size cannot be known: type ", traits_of(tensor.type).name,
                     " has no fixed size");
  }
}

void check_ids(const std::vector<TensorId>& ids, const Subgraph& subgraph, const char* what,
               TensorId least = 0) {
  for (const TensorId id : ids) {
    if (id < least || id >= std::ssize(subgraph.tensors)) {
      throw InputError(what, " refers to tensor ", id, ", but the subgraph has ",
                       counted(subgraph.tensors.size(), "tensor"));
    }
  }
}

void check_operands(const Graph& graph, const Subgraph& subgraph, const Operator& op) {
  check_ids(op.inputs, subgraph, "an input", kNoTensor);
  check_ids(op.outputs, subgraph, "an output");
  check_ids(op.intermediates, subgraph, "an intermediate");
  if (op.code == OpCode::GROUP && !op.is_group()) throw InputError("no operator has its code");
  const OperatorKind kind = op.kind();
  for (std::size_t i = 0; i < kind.required_inputs; ++i) {
    if (i >= op.inputs.size() || op.inputs[i] == kNoTensor) {
      throw InputError("input ", i, " is missing");
    }
  }
  if (op.outputs.empty() && (kind.purity == Purity::pure || op.code == OpCode::VAR_HANDLE ||
                             op.code == OpCode::READ_VARIABLE)) {
    throw InputError("it has no output");
  }
  for (const SubgraphId callee : op.callees()) {
    if (callee < 0 || callee >= std::ssize(graph.subgraphs)) {
      throw InputError("it calls subgraph ", callee, ", but the model has ",
                       counted(graph.subgraphs.size(), "subgraph"));
    }
  }
}

/// Vela may spread a concatenation over several of its operators, which each write a part.
bool is_joined_by_npu(const Subgraph& subgraph, TensorId tensor) {
  return std::ranges::count(subgraph.inputs, tensor) == 0 &&
         std::ranges::all_of(subgraph.operators, [&](const Operator& op) {
           return std::ranges::count(op.outputs, tensor) <= (op.custom_name == "ethos-u" ? 1 : 0);
         });
}

void check_data_flow(const Graph& graph, SubgraphId id, bool allows_lists) {
  const Subgraph& subgraph = graph.subgraphs[id];
  const std::vector<OperatorId> producer = producers(subgraph);
  std::vector<bool> written(subgraph.tensors.size());
  std::vector<bool> used(subgraph.tensors.size());
  for (const TensorId input : subgraph.inputs) written[input] = used[input] = true;
  for (const TensorId output : subgraph.outputs) used[output] = true;

  for (OperatorId op = 0; op < std::ssize(subgraph.operators); ++op) {
    const auto fail = [&](const char* verb, TensorId tensor, const std::string& why) {
      throw InputError(describe(graph, OperatorRef{id, op}), verb,
                       describe(graph, TensorRef{id, tensor}), why);
    };
    for (const TensorId input : subgraph.operators[op].inputs) {
      if (input == kNoTensor) continue;
      used[input] = true;
      if (producer[input] >= op && !written[input] && !subgraph.tensors[input].is_variable) {
        fail(" reads ", input,
             cat(" before operator ", producer[input], " writes it: a cycle, or a wrong order"));
      }
    }
    for (const TensorId output : subgraph.operators[op].outputs) {
      if (subgraph.tensors[output].is_constant()) fail(" writes ", output, ", a constant");
      if (written[output] && !is_joined_by_npu(subgraph, output))
        fail(" writes ", output, ", which is an input or has another producer");
      written[output] = used[output] = true;
    }
  }
  for (TensorId tensor = 0; tensor < std::ssize(subgraph.tensors); ++tensor) {
    if (!used[tensor]) continue;
    if (allows_lists && subgraph.tensors[tensor].type == ElementType::variant) continue;
    about(graph, TensorRef{id, tensor}, [&] { check_size_is_known(subgraph.tensors[tensor]); });
  }
}

void check_signature(const Graph& graph, const Signature& signature) {
  if (signature.subgraph < 0 || signature.subgraph >= std::ssize(graph.subgraphs)) {
    throw InputError("there is no subgraph ", signature.subgraph);
  }
  for (const auto* side : {&signature.inputs, &signature.outputs}) {
    for (const SignatureTensor& entry : *side) {
      check_ids({entry.tensor}, graph.subgraphs[signature.subgraph], "it");
    }
  }
}

}  // namespace

void check_tensor(const Tensor& tensor) {
  if (tensor.shape.size() > limits::kRank) {
    throw InputError("its rank is ", tensor.shape.size(), "; the limit is ", limits::kRank);
  }
  if (std::ranges::any_of(tensor.shape, [](std::int32_t extent) { return extent < 0; })) {
    throw InputError("its size cannot be known: ", type_and_shape(tensor),
                     " has a negative dimension");
  }
  if (tensor.size() > limits::kBufferBytes) {
    throw InputError(type_and_shape(tensor), " is larger than the limit of ",
                     grouped(limits::kBufferBytes), " bytes");
  }
  if (!tensor.data.empty() && !tensor.sparsity && !tensor.encoded &&
      tensor.data.size() < tensor.size()) {
    throw InputError(type_and_shape(tensor), " needs ", counted(tensor.size(), "byte"),
                     ", but its buffer has ", grouped(tensor.data.size()));
  }
}

void check_counts(std::size_t subgraphs, std::size_t operators, std::size_t tensors) {
  if (subgraphs == 0) throw InputError("the model has no subgraph");
  const auto at_most = [](std::size_t count, std::size_t limit, const char* noun) {
    if (count > limit) throw InputError(counted(count, noun), "; the limit is ", grouped(limit));
  };
  at_most(subgraphs, limits::kSubgraphs, "subgraph");
  at_most(operators, limits::kOperators, "operator");
  at_most(tensors, limits::kTensors, "tensor");
}

void validate(const Graph& graph, bool allows_lists) {
  for (SubgraphId id = 0; id < std::ssize(graph.subgraphs); ++id) {
    const Subgraph& subgraph = graph.subgraphs[id];
    with_context(cat("subgraph ", id), [&] {
      check_ids(subgraph.inputs, subgraph, "an input");
      check_ids(subgraph.outputs, subgraph, "an output");
    });
    for (TensorId tensor = 0; tensor < std::ssize(subgraph.tensors); ++tensor) {
      about(graph, TensorRef{id, tensor}, [&] { check_tensor(subgraph.tensors[tensor]); });
    }
    for (OperatorId op = 0; op < std::ssize(subgraph.operators); ++op) {
      about(graph, OperatorRef{id, op},
            [&] { check_operands(graph, subgraph, subgraph.operators[op]); });
    }
    check_data_flow(graph, id, allows_lists);
  }
  std::vector<bool> walked(graph.subgraphs.size());
  for (SubgraphId id = 0; id < std::ssize(graph.subgraphs); ++id) {
    if (walked[id]) continue;
    for (const SubgraphId callee : reachable_subgraphs(graph, id)) walked[callee] = true;
  }
  for (const Signature& signature : graph.signatures) {
    with_context("signature " + in_quotes(signature.name),
                 [&] { check_signature(graph, signature); });
  }
}

}  // namespace toolkit
