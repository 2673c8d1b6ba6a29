#include "core/rewrite/counts.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "core/graph/about.hpp"
#include "core/rewrite/counted_reads.hpp"
#include "core/shapes/room.hpp"

namespace toolkit {
namespace {

Bytes little_endian(std::int64_t value, ElementType type) {
  std::vector<std::uint8_t> bytes(traits_of(type).block_bytes);
  for (std::size_t i = 0; i < std::min(bytes.size(), sizeof value); ++i)
    bytes[i] = static_cast<std::uint8_t>(value >> (8 * i));
  return Bytes(std::move(bytes));
}

/// Returns the bits of one element.
std::int64_t stored_filler(Filler filler, const Tensor& tensor) {
  if (filler == Filler::zero_bytes) return 0;
  if (tensor.type == ElementType::float32) {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    if (filler == Filler::zero) return 0;
    if (filler == Filler::one) return std::bit_cast<std::int32_t>(1.0F);
    return std::bit_cast<std::int32_t>(filler == Filler::lowest ? -kInfinity : kInfinity);
  }
  const std::vector<std::int64_t>& points = tensor.quantization.zero_points;
  const std::int64_t zero = points.empty() ? 0 : points[0];
  if (filler == Filler::zero) return zero;
  if (filler == Filler::one) return zero + 1;
  const bool is_lowest = filler == Filler::lowest;
  if (tensor.type == ElementType::boolean) return is_lowest ? 0 : 1;
  if (tensor.type == ElementType::uint8 || tensor.type == ElementType::uint32)
    return is_lowest ? 0 : -1;
  const std::uint32_t bytes = std::clamp(traits_of(tensor.type).block_bytes, 1U, 8U);
  return (is_lowest ? INT64_MIN : INT64_MAX) >> (64 - 8 * bytes);
}

class CountAdder {
 public:
  CountAdder(Graph& graph, SubgraphId id, KnownValues& values)
      : graph_(graph), id_(id), subgraph_(graph.subgraphs[id]), values_(values) {}

  std::size_t run(bool is_entry) {
    std::size_t sources = 0;
    for (OperatorRef ref{id_, 0}; ref.op < std::ssize(subgraph_.operators); ++ref.op) {
      about(graph_, ref, [&] {
        Operator op = graph_[ref];
        const auto room = room_of({subgraph_, op, values_});
        carry_counts(op);
        if (room) add_count(op, *room);
        sources += room ? 1 : 0;
        operators_.push_back(std::move(op));
      });
    }
    for (std::size_t i = 0, own = subgraph_.outputs.size(); i < own; ++i) {
      if (!is_counted(subgraph_.outputs[i])) continue;
      if (!is_entry) throw InputError(cause(subgraph_.outputs[i]), ", so no call can return it");
      publish_count(i);
    }
    for (const auto& entry : counted_) tensor(entry.first).shape_signature.clear();
    subgraph_.operators = std::move(operators_);
    return sources;
  }

  bool is_counted(TensorId id) const { return counted_.contains(id); }

  std::string cause(TensorId id) const {
    return cat("the size of ", describe(graph_, TensorRef{id_, id}), " along axis ",
               counted_.at(id).axis, " depends on the data");
  }

 private:
  struct Counted {
    TensorId count = kNoTensor;
    std::size_t axis = 0;
    std::optional<std::int64_t> held;  // The unused entries are known to hold these bits.
  };

  Tensor& tensor(TensorId id) { return subgraph_.tensors[id]; }

  TensorId add_tensor(Tensor made) {
    made.origin = {};
    subgraph_.tensors.push_back(std::move(made));
    values_.emplace_back();
    return static_cast<TensorId>(subgraph_.tensors.size() - 1);
  }

  TensorId add_constant(std::string name, ElementType type, std::int64_t value) {
    return add_tensor(
        {.name = std::move(name), .type = type, .shape = {1}, .data = little_endian(value, type)});
  }

  TensorId add_count_for(TensorId id) {
    return add_tensor(
        {.name = tensor(id).name + "/count", .type = ElementType::int32, .shape = {1}});
  }

  /// Builtin operators that count have other names, so that no plugin takes them for its own.
  void add_count(Operator& op, const Room& room) {
    using enum OpCode;
    const TensorId count = add_count_for(op.outputs[0]);
    const bool counts_itself =
        op.code == WHERE || op.code == UNIQUE || op.code == RANGE || op.code == SEGMENT_SUM;
    for (std::size_t i = 0; i < room.outputs; ++i) counted_[op.outputs[i]] = {count, room.axis};
    if (counts_itself) {
      counted_.at(op.outputs[0]).held = 0;
      op = {.inputs = op.inputs, .outputs = op.outputs, .custom_name = "COUNTED_" + op.name()};
      op.outputs.push_back(count);
      return;
    }
    // The others have an operand that gives the count. They fill their room instead.
    TensorId& size = op.inputs[op.code == TOPK_V2 ? 1 : 2];
    Operator take{.inputs = {size}, .outputs = {count}, .custom_name = "TAKE_COUNT"};
    take.options.set("room", room.extent);
    std::int64_t whole = room.extent;
    if (op.code == SLICE) take.options.set("may_be_all", std::int64_t{1});
    if (op.code == STRIDED_SLICE) {
      whole = tensor(op.inputs[0]).shape[0];
      take.options.set("is_end", std::int64_t{1});
      take.options.set("first", whole - room.extent);
    }
    operators_.push_back(std::move(take));
    if (op.code == NON_MAX_SUPPRESSION_V4 || op.code == NON_MAX_SUPPRESSION_V5) return;
    size = add_constant(tensor(size).name + "/room", ElementType::int32, whole);
  }

  /// Returns a tensor like `id` with its unused entries filled. With a `limit`, the run fails
  /// unless the used ones are below that count, and `id` need not be counted.
  TensorId filled(TensorId id, Filler filler, TensorId limit = kNoTensor) {
    const Counted counted = is_counted(id) ? counted_.at(id) : Counted{};
    const std::int64_t value = stored_filler(filler, tensor(id));
    if (counted.held == value && limit == kNoTensor) return id;
    const TensorId result = add_tensor({.name = tensor(id).name + "/filled",
                                        .type = tensor(id).type,
                                        .shape = tensor(id).shape,
                                        .quantization = tensor(id).quantization});
    const TensorId constant = add_constant(tensor(id).name + "/filler", tensor(id).type, value);
    Operator fill{.inputs = {id, constant, counted.count, limit},
                  .outputs = {result},
                  .custom_name = "FILL_ROOM"};
    fill.options.set("axis", static_cast<std::int64_t>(counted.axis));
    operators_.push_back(std::move(fill));
    if (is_counted(id)) counted_[result] = {counted.count, counted.axis, value};
    return result;
  }

  TensorId multiplied(TensorId count, std::int64_t factor, TensorId owner) {
    if (factor == 1) return count;
    const TensorId product = add_count_for(owner);
    const TensorId constant =
        add_constant(tensor(owner).name + "/factor", ElementType::int32, factor);
    operators_.push_back({.code = OpCode::MUL, .inputs = {count, constant}, .outputs = {product}});
    return product;
  }

  /// A GATHER along the counted axis picks used entries only, once its indices are checked.
  bool picks_entries(const Operator& op) {
    if (op.code != OpCode::GATHER || !is_counted(op.inputs[0])) return false;
    const std::size_t axis =
        axis_among(op.options.integer("axis"), tensor(op.inputs[0]).shape.size());
    return axis == counted_.at(op.inputs[0]).axis;
  }

  /// Zeros pass through a conversion. Filling before it leaves it at the edge, for --io-type.
  bool converts_output(const Operator& op) {
    return (op.code == OpCode::DEQUANTIZE || op.code == OpCode::QUANTIZE) &&
           tensor(op.inputs[0]).quantization.scales.size() == 1 &&
           std::ranges::count(subgraph_.outputs, op.outputs[0]) != 0;
  }

  void carry_counts(Operator& op) {
    const bool picks = picks_entries(op);
    if (picks) {
      op.inputs[1] = filled(op.inputs[1], Filler::zero_bytes, counted_.at(op.inputs[0]).count);
    }
    std::map<std::size_t, std::size_t> axes;
    TensorId first = kNoTensor;
    for (std::size_t slot = picks ? 1 : 0; slot < op.inputs.size(); ++slot) {
      const TensorId input = op.inputs[slot];
      if (!is_counted(input)) continue;
      if (first == kNoTensor) first = input;
      if (counted_.at(input).count != counted_.at(first).count) {
        throw InputError(cause(input), ", and may differ from that of ",
                         describe(graph_, TensorRef{id_, first}));
      }
      axes[slot] = counted_.at(input).axis;
    }
    if (axes.empty()) return;
    const auto read = read_of_counted(subgraph_, op, values_, axes);
    if (!read) {
      throw InputError(cause(first), ", and this operator would take its unused room for data; ",
                       "end the model before it with --to, or mask the values and keep their size");
    }
    for (const auto& [slot, filler] : read->fillers)
      op.inputs[slot] = filled(op.inputs[slot], filler);
    std::optional<std::int64_t> held;
    if (op.kind().access == Access::view) held = counted_.at(first).held;
    if (converts_output(op)) {
      op.inputs[0] = filled(op.inputs[0], Filler::zero);
      held = stored_filler(Filler::zero, tensor(op.outputs[0]));
    }
    for (std::size_t i = 0; i < read->outputs.size(); ++i) {
      const auto [axis, factor] = read->outputs[i];
      const TensorId count = multiplied(counted_.at(first).count, factor, op.outputs[i]);
      counted_[op.outputs[i]] = {count, axis, held};
    }
  }

  void publish_count(std::size_t index) {
    const TensorId given = subgraph_.outputs[index];
    const TensorId output = subgraph_.outputs[index] = filled(given, Filler::zero);
    if (output != given) {
      tensor(output).name = std::exchange(tensor(given).name, tensor(given).name + "/unfilled");
      std::swap(tensor(output).origin, tensor(given).origin);
    }
    TensorId count = counted_.at(given).count;
    if (std::ranges::count(subgraph_.outputs, count) != 0) {
      Operator copy{.code = OpCode::RESHAPE, .inputs = {count}};
      copy.options.set("new_shape", std::vector<std::int64_t>{1});
      copy.outputs = {count = add_count_for(output)};
      operators_.push_back(std::move(copy));
    }
    tensor(count).name = tensor(output).name + "/count";
    subgraph_.outputs.push_back(count);
    for (Signature& signature : graph_.signatures) {
      const auto named = std::ranges::find(signature.outputs, given, &SignatureTensor::tensor);
      if (signature.subgraph != id_ || named == signature.outputs.end()) continue;
      named->tensor = output;
      signature.outputs.push_back({named->name + "/count", count});
    }
  }

  Graph& graph_;
  SubgraphId id_;
  Subgraph& subgraph_;
  KnownValues& values_;
  std::map<TensorId, Counted> counted_;
  std::vector<Operator> operators_;  // They replace the subgraph's at the end.
};

}  // namespace

std::size_t add_counts(Graph& graph, SubgraphId entry, std::vector<KnownValues>& values,
                       const std::vector<TensorId>& new_inputs) {
  std::size_t sources = 0;
  for (const SubgraphId id : reachable_subgraphs(graph, entry)) {
    CountAdder adder(graph, id, values[id]);
    sources += adder.run(id == entry);
    for (const TensorId input : new_inputs) {
      if (id != entry || !adder.is_counted(input)) continue;
      throw UsageError("--from: ", adder.cause(input), ", so it cannot be an input");
    }
  }
  return sources;
}

}  // namespace toolkit
