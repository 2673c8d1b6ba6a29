#include "core/runtimes/digests.hpp"

#include <algorithm>
#include <bit>

#include "core/base/digest.hpp"
#include "core/graph/fingerprint.hpp"
#include "core/rewrite/state_access.hpp"

namespace toolkit {
namespace {

void add_unordered(std::vector<std::uint64_t> values, Digest& digest) {
  std::ranges::sort(values);
  digest.add_all(values);
}

Digest start_with(const Operator& op) {
  Digest digest;
  digest.add(static_cast<std::int64_t>(op.code));
  digest.add_all(op.inputs);
  digest.add_all(op.outputs);
  return digest;
}

/// Zero and empty values are left out, so that a field which the schema gains changes nothing for
/// the files that lack it.
void add_options(const Options& options, Digest& digest) {
  std::vector<std::uint64_t> values;
  for (const auto& [name, value] : options.entries) {
    Digest one;
    one.add_all(name);
    const bool is_set = std::visit(
        [&]<class T>(const T& content) {
          if constexpr (std::is_arithmetic_v<T>) {
            one.add(std::bit_cast<std::int64_t>(content));
          } else {
            one.add_all(content);
          }
          return content != T{};
        },
        value);
    if (is_set) values.push_back(one.value());
  }
  add_unordered(std::move(values), digest);
}

void add_tensor(const Tensor& tensor, Digest& digest) {
  digest.add_all(tensor.name);
  digest.add_all(tensor.shape_signature);
  digest.add(tensor.quantization.axis);
  digest.add(tensor.encoded ? 1 : 0);
  digest.add(static_cast<std::int64_t>(tensor.layout));
  if (tensor.padding_channels != 0) digest.add(tensor.padding_channels);
  if (!tensor.sparsity) return;
  digest.add_all(tensor.sparsity->traversal_order);
  digest.add_all(tensor.sparsity->block_map);
  for (const SparseDimension& dimension : tensor.sparsity->dimensions) {
    digest.add(dimension.compressed ? 1 : 0);
    digest.add(dimension.dense_size);
    digest.add_all(dimension.segments);
    digest.add_all(dimension.indices);
  }
}

/// An operator's digest includes that of the last writer of each variable that it uses.
std::vector<std::uint64_t> operator_digests(const Subgraph& subgraph,
                                            const std::vector<StateAccess>& accesses) {
  std::vector<std::uint64_t> digests;
  std::map<std::size_t, std::uint64_t> last_writers;
  for (const Operator& op : subgraph.operators) {
    Digest digest = start_with(op);
    digest.add(op.version);
    digest.add_all(op.intermediates);
    add_options(op.options, digest);
    const StateAccess& access = accesses[digests.size()];
    std::vector<std::uint64_t> writers;
    for (const States* states : {&access.reads, &access.writes}) {
      for (const std::size_t state : *states) writers.push_back(last_writers[state]);
    }
    add_unordered(std::move(writers), digest);
    digests.push_back(digest.value());
    for (const std::size_t state : access.writes) last_writers[state] = digest.value();
  }
  return digests;
}

std::string digest_of(const Graph& graph, bool with_order) {
  Digest digest;
  digest.add_all(fingerprint(graph));
  StateAccesses accesses(graph);
  for (SubgraphId id = 0; id < std::ssize(graph.subgraphs); ++id) {
    const Subgraph& subgraph = graph.subgraphs[id];
    for (const Tensor& tensor : subgraph.tensors) add_tensor(tensor, digest);
    std::vector<std::uint64_t> operators = operator_digests(subgraph, accesses.of_operators(id));
    if (!with_order) std::ranges::sort(operators);
    digest.add_all(operators);
  }
  for (const Signature& signature : graph.signatures) {
    digest.add_all(signature.name);
    digest.add(signature.subgraph);
    for (const auto* side : {&signature.inputs, &signature.outputs}) {
      digest.add(std::ssize(*side));
      for (const SignatureTensor& entry : *side) {
        digest.add_all(entry.name);
        digest.add(entry.tensor);
      }
    }
  }
  return digest.text();
}

void add_claims(const Operator& op, KernelChoice kernel, Digest& digest) {
  // A slice in its input and general rows only widen the search's choice. No older plan has them.
  if (op.code == OpCode::SLICE || op.code == OpCode::STRIDED_SLICE) {
    for (OperandNeeds& output : kernel.outputs) output.sharing = 0;
  }
  if (kernel.takes_general_rows) {
    kernel.rows = TK_ROWS_WHOLE;
    kernel.accumulator_size = 0;
  }
  const auto add = [&](auto... numbers) { (digest.add(static_cast<std::int64_t>(numbers)), ...); };
  digest.add_all(kernel.plugin);
  digest.add_all(kernel.kernel);
  add(kernel.rows, kernel.accumulator_size);
  // What the ABI gained later counts only where it is used, so that older plans keep their digest.
  if (kernel.variant != 0) add(kernel.variant);
  for (const auto* side : {&kernel.inputs, &kernel.outputs}) {
    for (const OperandNeeds& needs : *side) {
      add(needs.alignment, needs.over_read, needs.layout, needs.sharing, needs.overlap_distance,
          needs.flags);
      if (needs.channel_multiple > 1) add(needs.channel_multiple);
    }
  }
  for (const auto* requests : {&kernel.scratch, &kernel.persistent}) {
    add(requests->size());
    for (const BufferRequest& request : *requests) {
      add(request.size, request.alignment, request.over_read);
      if (request.depends_on_band()) add(request.band_size, request.band_row_size);
    }
  }
  // These are left out where they are not used, so that older plans keep their digests.
  if (kernel.needs_memories()) digest.add_all(kernel.memory_masks());
  if (kernel.is_asynchronous) add(TK_KERNEL_ASYNCHRONOUS);
}

}  // namespace

std::string model_digest(const Graph& graph) { return digest_of(graph, false); }

std::string ordered_digest(const Graph& graph) { return digest_of(graph, true); }

std::string kernels_digest(const Workload& workload) {
  Digest digest;
  for (SubgraphId id = 0; id < std::ssize(workload.kernels); ++id) {
    std::vector<std::uint64_t> operators;
    for (OperatorRef ref{id, 0}; ref.op < std::ssize(workload.kernels[id]); ++ref.op) {
      Digest one = start_with(workload.graph[ref]);
      add_claims(workload.graph[ref], workload.kernel(ref), one);
      operators.push_back(one.value());
    }
    add_unordered(std::move(operators), digest);
  }
  return digest.text();
}

}  // namespace toolkit
