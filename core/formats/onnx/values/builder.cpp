#include "core/formats/onnx/values/builder.hpp"

#include <algorithm>
#include <ranges>

#include "core/base/error.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/refusal.hpp"
#include "core/graph/validate.hpp"
#include "core/shapes/operator_rules.hpp"
#include "core/shapes/shape_rules.hpp"

namespace toolkit::onnx {
namespace {

/// TFLM's and LiteRT's TRANSPOSE take no more.
constexpr std::size_t kMostTransposedAxes = 5;

Shape stored_shape(const Extents& shape) {
  check_shape(shape);
  return {shape.begin(), shape.end()};
}

std::string key_of(const Quantization& quantization) {
  if (quantization.scales.empty()) return {};
  std::string key = std::to_string(quantization.axis);
  const auto add = [&](const auto& numbers) {
    key.append(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof numbers[0]);
  };
  add(quantization.scales);
  add(quantization.zero_points);
  return key;
}

/// Returns the axis of `shape` along which the value's scales run.
std::int32_t scaled_axis_in(const Extents& shape, const Value& value) {
  const std::size_t old = axis_among(value.quantization.axis, value.rank());
  const std::int64_t outer = product_of(std::span(value.shape).first(old));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == value.shape[old] && product_of(std::span(shape).first(axis)) == outer)
      return static_cast<std::int32_t>(axis);
  }
  throw Refusal("it reshapes the axis along which a tensor is quantised");
}

}  // namespace

Builder::Builder(Construction& construction, std::string_view name)
    : construction_(construction),
      id_(static_cast<SubgraphId>(construction.graph.subgraphs.size())) {
  check_counts(id_ + 1, 0, 0);
  construction.budget.spend(name.size());
  construction.graph.subgraphs.push_back({.name = std::string(name)});
}

void Builder::reserve(const Extents& shape, std::size_t bytes_each) const {
  check_shape(shape);
  construction_.budget.spend(product_of(shape) * bytes_each);
}

Value Builder::reshape(Value value, Extents shape) const {
  check_shape(shape);
  if (product_of(shape) != value.elements())
    throw InputError(type_and_shape(value), " cannot take the shape [", join(shape, ","), "]");
  if (value.quantization.scales.size() > 1) value.quantization.axis = scaled_axis_in(shape, value);
  value.shape = std::move(shape);
  return value;
}

Value Builder::transpose(Value value, const Permutation& p) {
  if (!std::ranges::is_permutation(p, identity_permutation(value.rank())))
    throw InputError("[", join(p, ","), "] is no order of the axes of ", type_and_shape(value));
  if (std::ranges::is_sorted(p)) return value;
  if (value.is_computed()) {
    auto axes = runs_by_axis(value.runs, value.shape);
    if (!axes) {
      value.tensor = rearranged(value);
      axes = runs_by_axis({}, value.shape);
    }
    value.runs = joined(permuted(*axes, p));
  } else if (const Shape shape = stored_shape(value.shape);
             value.elements() != 0 && moves_bytes(shape, p)) {
    const std::tuple key(static_cast<const void*>(value.data->data()), value.type, value.shape, p);
    auto& made = construction_.transposed_constants;
    if (!made.contains(key)) {
      reserve(value.shape, element_bytes(value.type));
      const Tensor source{.type = value.type, .shape = shape, .data = *value.data};
      made[key] = {source.data, permuted(source, p).data};
    }
    value.data = made[key].second;
  }
  if (value.quantization.scales.size() > 1) {
    const std::size_t axis = axis_among(value.quantization.axis, value.rank());
    value.quantization.axis = static_cast<std::int32_t>(inverse(p)[axis]);
  }
  value.shape = permuted(value.shape, p);
  return value;
}

Value Builder::add(OpCode code, const Values& inputs, Options options,
                   const std::optional<Encoding>& result) {
  return add_with_results(code, inputs, std::move(options),
                          {result ? *result : inputs.at(0).encoding()})[0];
}

Values Builder::add_with_results(OpCode code, const Values& inputs, Options options,
                                 const std::vector<Encoding>& results, const OutputShapes& shapes) {
  // Plain integers may lie in tensors that have scales. All of one type then get the same, so
  // that the operator rescales nothing.
  std::map<ElementType, Quantization> shared;
  for (const Value& input : inputs) {
    if (input.is_computed() && !input.is_quantized() && is_narrow(input.type))
      shared.try_emplace(input.type, scales_of(input));
  }
  const auto in_tensor = [&](Encoding encoding) {
    if (encoding.quantization.scales.empty()) encoding.quantization = shared[encoding.type];
    return encoding;
  };

  Operator op{.code = code, .options = std::move(options)};
  for (const Value& input : inputs) {
    op.inputs.push_back(
        input.is_absent() ? kNoTensor : tensor_of(input, in_tensor(input.encoding()).quantization));
  }
  std::vector<Encoding> encodings(results.size());
  std::ranges::transform(results, encodings.begin(), in_tensor);
  Values values;
  for (const TensorId id : append(std::move(op), encodings, shapes))
    values.push_back(value_of(id, results[values.size()].quantization));
  return values;
}

Value Builder::add_tensor(Tensor tensor) {
  Quantization quantization = tensor.quantization;
  return value_of(new_tensor(std::move(tensor)), std::move(quantization));
}

std::optional<Permutation> Builder::order_of(const Value& value) const {
  if (!value.is_computed()) return identity_permutation(value.rank());
  return order_of_axes(value.runs, value.shape, subgraph().tensors[value.tensor].shape);
}

bool Builder::is_in_order(const Value& value) const {
  return value.runs.empty() || rearranged_.contains({value.tensor, value.runs});
}

Value Builder::in_order(const Value& value) {
  if (!value.is_computed()) return value;
  return value_of(tensor_of(value, scales_of(value)), value.quantization);
}

Value Builder::as_held(Value value) const {
  return value_of(value.tensor, std::move(value.quantization));
}

Value Builder::add_input(std::string_view name, const Encoding& encoding, const Extents& shape) {
  const TensorId id = new_tensor(
      {.type = encoding.type, .shape = stored_shape(shape), .quantization = encoding.quantization});
  rename(id, std::string(name));
  states_[id].is_edge = states_[id].is_unread_input = true;
  subgraph().inputs.push_back(id);
  return value_of(id, encoding.quantization);
}

void Builder::add_output(std::string_view name, const Value& value) {
  set_stem(std::string(name));
  const Quantization scales = scales_of(value);
  TensorId id = tensor_of(value, scales);
  if (value.is_constant() || states_[id].is_edge) id = add_reshape(id, value.shape, scales);
  rename(id, std::string(name));
  states_[id].is_edge = true;
  subgraph().outputs.push_back(id);
}

SubgraphId Builder::finish() {
  std::vector<bool> is_needed(subgraph().tensors.size());
  for (const TensorId id : subgraph().outputs) is_needed[id] = true;
  std::vector<Operator> kept;
  for (Operator& op : std::views::reverse(subgraph().operators)) {
    if (std::ranges::none_of(op.outputs, [&](TensorId id) -> bool { return is_needed[id]; }))
      continue;
    for (const TensorId id : op.inputs) {
      if (id != kNoTensor) is_needed[id] = true;
    }
    kept.push_back(std::move(op));
  }
  std::ranges::reverse(kept);
  subgraph().operators = std::move(kept);
  return id_;
}

void Builder::offer_name(const Value& value, const std::string& name) {
  if (!value.is_computed() || states_[value.tensor].is_named) return;
  const Shape& stored = subgraph().tensors[value.tensor].shape;
  const char* suffix = "";
  if (!value.runs.empty() || !std::ranges::equal(stored, value.shape))
    suffix = stored.size() == 4 && order_of(value) == Permutation{0, 2, 3, 1} ? "/nhwc" : "/held";
  rename(value.tensor, name + suffix);
}

Value Builder::isolate(const Value& value, std::string_view name) {
  const Quantization scales = scales_of(value);
  const TensorId id = add_reshape(tensor_of(value, scales), value.shape, scales);
  rename(id, std::string(name));
  states_[id].is_edge = true;
  return value_of(id, value.quantization);
}

TensorId Builder::new_tensor(Tensor tensor) {
  std::vector<Tensor>& tensors = subgraph().tensors;
  check_counts(1, subgraph().operators.size(), tensors.size() + 1);
  construction_.budget.spend(tensor.name.size() + tensor.data.size() +
                             tensor.quantization.scales.size() * sizeof(std::int64_t));
  tensors.push_back(std::move(tensor));
  states_.emplace_back();
  no_values_.emplace_back();
  return static_cast<TensorId>(tensors.size() - 1);
}

void Builder::rename(TensorId id, std::string name) {
  construction_.budget.spend(name.size());
  subgraph().tensors[id].name = std::move(name);
  states_[id].is_named = true;
}

Value Builder::value_of(TensorId id, Quantization quantization) const {
  const Tensor& tensor = subgraph().tensors[id];
  Value value{tensor.type, {tensor.shape.begin(), tensor.shape.end()}, std::move(quantization)};
  if (tensor.elements() == 0) {
    value.data.emplace();
  } else {
    value.tensor = id;
  }
  return value;
}

std::vector<TensorId> Builder::append(Operator op, const std::vector<Encoding>& results,
                                      OutputShapes shapes) {
  for (const TensorId id : op.inputs) {
    if (id != kNoTensor) states_[id].is_unread_input = false;
  }
  for (const Encoding& result : results) {
    if (!is_run_time_type(result.type))
      throw Refusal("the type ", traits_of(result.type).name, " is supported only for constants");
    op.outputs.push_back(new_tensor({.name = stem_ + "/" + lowercase(op.kind().name),
                                     .type = result.type,
                                     .quantization = result.quantization}));
  }
  ShapeRule* const rule = shape_rule_of(op.code);
  if (shapes.empty() && rule != nullptr) shapes = rule({subgraph(), op, no_values_});
  for (std::size_t i = 0; i < op.outputs.size(); ++i) {
    if (i >= shapes.size() || std::ranges::count(shapes[i], kUnknownExtent) != 0)
      throw Refusal("the size of its result depends on values that only the run gives");
    subgraph().tensors[op.outputs[i]].shape = stored_shape(shapes[i]);
  }
  std::vector<Operator>& operators = subgraph().operators;
  operators.push_back(std::move(op));
  check_operand_shapes(construction_.graph, {id_, static_cast<OperatorId>(operators.size() - 1)});
  return operators.back().outputs;
}

Quantization Builder::scales_of(const Value& value) const {
  if (value.is_quantized() || !value.is_computed()) return value.quantization;
  return subgraph().tensors[value.tensor].quantization;
}

TensorId Builder::tensor_of(const Value& value, const Quantization& scales) {
  if (value.is_constant()) return constant_tensor(value, scales);
  // ONNX gives an integer input no scales, so the first operator that reads it decides.
  Quantization& own = subgraph().tensors[value.tensor].quantization;
  if (states_[value.tensor].is_unread_input && own.scales.empty()) own = scales;
  return view(rearranged(value), value.shape, scales);
}

TensorId Builder::constant_tensor(const Value& value, const Quantization& scales) {
  const std::tuple key(static_cast<const void*>(value.data->data()), value.type, value.shape,
                       key_of(scales));
  if (const auto found = constants_.find(key); found != constants_.end()) return found->second;
  const TensorId id =
      new_tensor({.name = value.name.empty() ? stem_ + "/constant" : std::string(value.name),
                  .type = value.type,
                  .shape = stored_shape(value.shape),
                  .quantization = scales,
                  .data = *value.data});
  return constants_[key] = id;
}

/// Returns a tensor, of any shape, that holds the value's elements in the value's order.
TensorId Builder::rearranged(const Value& value) {
  if (value.runs.empty()) return value.tensor;
  const std::pair key(value.tensor, value.runs);
  if (const auto found = rearranged_.find(key); found != rearranged_.end()) return found->second;
  Extents shape = value.shape;
  std::optional<Permutation> order = order_of(value);
  if (!order || shape.size() > kMostTransposedAxes) {
    // A TRANSPOSE that keeps an image's batch and rows can be a stage.
    Runs runs = runs_within_axes(value.runs, shape);
    if (runs.size() > kMostTransposedAxes) runs = value.runs;
    shape = extents_of(runs);
    order = order_in_memory(runs);
  }
  const Quantization scales = subgraph().tensors[value.tensor].quantization;
  const TensorId source = view(value.tensor, permuted(shape, *order), scales);
  return rearranged_[key] = add_transpose(source, inverse(*order));
}

TensorId Builder::add_transpose(TensorId source, const Permutation& p) {
  const TensorId axes = constant_tensor(int32_list(p), {});
  const Tensor& from = subgraph().tensors[source];
  return append({.code = OpCode::TRANSPOSE, .inputs = {source, axes}},
                {{from.type, from.quantization}})[0];
}

TensorId Builder::add_reshape(TensorId source, const Extents& shape, const Quantization& scales) {
  Operator op{.code = OpCode::RESHAPE, .inputs = {source}, .options = {{{"new_shape", shape}}}};
  // TFLM takes no empty tensor, so only the option gives a scalar's shape.
  if (!shape.empty()) op.inputs.push_back(constant_tensor(int32_list(shape), {}));
  return append(std::move(op), {{subgraph().tensors[source].type, scales}}, {shape})[0];
}

/// Returns a tensor with the bytes of `source`, under this shape and these scales.
TensorId Builder::view(TensorId source, const Extents& shape, const Quantization& scales) {
  const Shape from = subgraph().tensors[source].shape;
  const std::tuple key(source, shape, key_of(scales));
  const bool keeps_scales = key_of(subgraph().tensors[source].quantization) == std::get<2>(key);
  if (keeps_scales && std::ranges::equal(from, shape)) return source;
  if (const auto found = views_.find(key); found != views_.end()) return found->second;
  if (construction_.marks_layouts && keeps_scales && from.size() == 4) {
    for (const Permutation& p : {Permutation{0, 2, 3, 1}, Permutation{0, 3, 1, 2}}) {
      if (!moves_bytes(from, p) && std::ranges::equal(permuted(from, p), shape))
        return views_[key] = add_transpose(source, p);
    }
  }
  return views_[key] = add_reshape(source, shape, scales);
}

}  // namespace toolkit::onnx
