#include "core/formats/onnx/quantised/patterns.hpp"

#include <algorithm>
#include <ranges>

#include "core/formats/onnx/proto/data_types.hpp"
#include "core/formats/onnx/quantised/encodings.hpp"
#include "core/formats/onnx/quantised/forms.hpp"
#include "core/formats/onnx/quantised/operands.hpp"
#include "core/formats/onnx/values/constants.hpp"

namespace toolkit::onnx::quantised {
namespace {

bool reads_only_shape(const Node& node) { return node.is("Shape") || node.is("Size"); }

bool picks_from(Node& node, std::string_view name) {
  if (!only_picks(node, 0)) return false;
  for (std::size_t i = 1; i < node.input_count(); ++i) {
    if (node.input_name(i) == name && !only_picks(node, i)) return false;
  }
  return true;
}

/// Returns the int8 encoding that a node's results get on every path, if they agree on one.
std::optional<Encoding> encoding_ahead(const Node& start) {
  constexpr std::size_t kMostNodes = 32;  // This keeps the reader linear.
  std::optional<Encoding> found;
  std::vector<Node> way{start};
  for (std::size_t next = 0; next < way.size(); ++next) {
    for (std::size_t output = 0; output < way[next].output_count(); ++output) {
      if (way[next].is_shown(output)) return {};
      for (Node& consumer : way[next].consumers(output)) {
        if (reads_only_shape(consumer)) continue;
        if (consumer.op_type() != "QuantizeLinear") {
          if (way.size() == kMostNodes || !picks_from(consumer, way[next].output_name(output))) {
            return {};
          }
          way.push_back(std::move(consumer));
          continue;
        }
        const auto made = encoding_made_by(consumer);
        if (!made || !is_eight_bit(made->type)) return {};
        const Encoding inside = moved_to(ElementType::int8, *made);
        if (found && *found != inside) return {};
        found = inside;
      }
    }
  }
  return found;
}

/// Absorbs an Add of a row, which is how exporters write the bias of a MatMul.
Value take_row(Node& node, const Value& x, const Value& weights) {
  auto follower = node.next();
  if (!follower || !follower->is("Add") || !weights.is_constant() || weights.rank() != 2) return {};
  auto row = follower->known_input(1);
  if (!row) row = follower->known_input(0);
  const bool is_row = row && row->rank() != 0 && row->rank() <= x.rank() &&
                      row->shape.back() == weights.shape[1] && row->elements() == weights.shape[1];
  return is_row && node.absorb(*follower) ? *row : Value();
}

Value product_with_bias(IntegerLayer& layer, const Value& bias) {
  Value& x = layer.operands[0];
  Extents shape = x.shape;
  x = layer.builder().reshape(x, {product_of(std::span(shape).first(x.rank() - 1)), shape.back()});
  shape.back() = bias.elements();
  layer.operands.push_back(layer.builder().reshape(bias, {bias.elements()}));
  layer.type = "Gemm";
  return layer.builder().reshape(general_product(layer).at(0), shape);
}

/// The other inputs of these are settings, such as a Resize's scales.
bool has_one_operand(IntegerForm* form) {
  return form == view || form == picking || form == resize;
}

Values convert_reals(Node& node, IntegerForm* form) {
  IntegerLayer layer{node, node.op_type()};
  for (std::size_t i = 0; i < node.input_count(); ++i) {
    const Value plain = node.optional_input(i);
    const bool is_data = plain.type == ElementType::float32 && (i == 0 || !has_one_operand(form));
    const auto twin = is_data ? node.quantized_input(i) : std::nullopt;
    layer.operands.push_back(twin.value_or(plain));
  }
  const Value bias = node.is("MatMul") && node.input_count() == 2
                         ? take_row(node, layer.operands[0], layer.operands[1])
                         : Value();
  layer.result = encoding_ahead(node);
  Values results = bias.is_absent() ? form(layer) : Values{product_with_bias(layer, bias)};
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].is_quantized()) results[i] = give_reals(node, i, results[i]);
  }
  return results;
}

/// ONNX Runtime's QOperator form moves, pools and resizes plain integers. Their scales stay.
Values convert_integers(Node& node, IntegerForm* form, const Value& twin) {
  const ElementType type = node.input(0).type;
  const Encoding own = moved_to(type, twin.encoding());
  IntegerLayer layer{node, node.op_type(), {twin}, moved_to(ElementType::int8, own)};
  for (std::size_t i = 1; i < node.input_count(); ++i)
    layer.operands.push_back(node.optional_input(i));
  if (form == padding && node.text("mode", "constant") == "constant") {
    layer.operands.resize(std::max<std::size_t>(layer.operands.size(), 3));
    Value& fill = layer.operands[2];
    if (fill.is_absent()) fill = scalar(type, 0);
    check_same_type({node.input(0), fill});
    fill.quantization = own.quantization;
  }
  Values results = form(layer);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].is_quantized()) results[i] = give_integers(node, i, type, results[i]);
  }
  return results;
}

/// A failed attempt leaves the node as it was. Its own converter then reports whatever is wrong.
template <class Convert>
std::optional<Values> attempt(Node& node, bool is_worth_a_note, Convert convert) {
  Node trial = node;
  try {
    Values results = convert(trial);
    node = std::move(trial);
    return results;
  } catch (const Refusal& refusal) {
    if (is_worth_a_note) note_float(node, refusal.what());
  } catch (const InputError& error) {
    if (is_worth_a_note) note_float(node, error.what());
  }
  return {};
}

}  // namespace

std::optional<Values> convert_pattern(Node& node) {
  const auto indices = std::views::iota(std::size_t{0}, node.input_count());
  const auto has_twin = [&](std::size_t i) { return node.quantized_input(i).has_value(); };
  if (std::ranges::none_of(indices, has_twin) || node.op_type() == "QuantizeLinear" ||
      reads_only_shape(node)) {
    return {};
  }
  IntegerForm* const form = node.is(node.op_type()) ? form_of(node.op_type()) : nullptr;
  Node reader = node;  // What it reads does not count as read.
  bool has_reals = false;
  bool is_computed = false;
  for (const std::size_t i : indices) {
    const Value input = reader.optional_input(i);
    has_reals = has_reals || (has_twin(i) && input.type == ElementType::float32);
    is_computed = is_computed || input.is_computed();
  }
  if (has_reals) {
    return attempt(node, is_computed, [&](Node& trial) {
      if (form == nullptr) throw Refusal("Toolkit has no integer form of it");
      return convert_reals(trial, form);
    });
  }
  const auto twin = node.quantized_input(0);
  // PyTorch's older exporter casts each quantised tensor to the type that it has.
  if (twin && node.is("Cast") && element_type_of(reader.integer("to")) == reader.input(0).type)
    node.give_quantized(0, *twin);
  if (!twin || (!has_one_operand(form) && form != padding)) return {};
  return attempt(node, false, [&](Node& trial) { return convert_integers(trial, form, *twin); });
}

}  // namespace toolkit::onnx::quantised
