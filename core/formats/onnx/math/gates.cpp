#include "core/formats/onnx/math/gates.hpp"

#include <cmath>
#include <numbers>

#include "core/formats/onnx/math/term.hpp"
#include "core/formats/onnx/nodes/activation.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"

namespace toolkit::onnx::math {
namespace {

/// It is one input of a node, times a number.
struct Multiple {
  Node reader;
  std::size_t input = 0;
  double factor = 1;

  std::string_view name() const { return reader.input_name(input); }
  std::optional<Node> producer() const { return reader.producer(input); }
};

/// The activation of `x` is x times the gate times `x.factor`.
struct Gate {
  OpCode activation;
  Multiple x;
};

std::optional<double> number_at(Node& node, std::size_t input) {
  const auto constant = node.known_input(input);
  return constant ? only_number(*constant) : std::nullopt;
}

/// Returns the other operand of a node that multiplies or divides by a number.
std::optional<Multiple> as_multiple(Node node) {
  if (node.input_count() != 2) return {};
  if (const auto divisor = node.is("Div") ? number_at(node, 1) : std::nullopt)
    return Multiple{node, 0, 1 / *divisor};
  for (std::size_t i = 0; i < 2 && node.is("Mul"); ++i) {
    if (const auto factor = number_at(node, i)) return Multiple{node, 1 - i, *factor};
  }
  return {};
}

/// Goes back through one multiplication by a number, if there is one.
Multiple unscaled(const Multiple& operand) {
  const auto producer = operand.producer();
  auto earlier = producer ? as_multiple(*producer) : std::nullopt;
  if (!earlier) return operand;
  earlier->factor *= operand.factor;
  return *earlier;
}

/// Returns the other operand of a node that adds this number.
std::optional<Multiple> without_addend(std::optional<Node> node, double addend) {
  if (!node || !(node->is("Add") || node->is("Sum")) || node->input_count() != 2) return {};
  for (std::size_t i = 0; i < 2; ++i) {
    if (number_at(*node, i) == addend) return Multiple{*node, 1 - i};
  }
  return {};
}

std::optional<Gate> gate_from(std::optional<Node> node) {
  if (!node) return {};
  if (node->is("HardSigmoid")) {
    if (!is_close(node->real("alpha", 0), 1.0 / 6) || node->real("beta", 0.5) != 0.5) return {};
    return Gate{OpCode::HARD_SWISH, {*node}};
  }
  if (const auto range = clamp_range(*node); range && range->activation() == kFusedRelu6) {
    const auto x = without_addend(node->producer(0), 3);
    if (!x) return {};
    return Gate{OpCode::HARD_SWISH, {x->reader, x->input, 1.0 / 6}};
  }
  const auto addend = without_addend(node, 1);
  const auto erf = addend ? addend->producer() : std::nullopt;
  if (!erf || !erf->is("Erf")) return {};
  const Multiple x = unscaled({*erf});
  if (!is_close(x.factor, 1 / std::numbers::sqrt2)) return {};
  return Gate{OpCode::GELU, {x.reader, x.input, 0.5}};
}

/// The activation must equal `product` times `factor`.
std::optional<Gate> gate_in(const Node& product, double factor) {
  if (!product.is("Mul") || product.input_count() != 2) return {};
  for (std::size_t side = 0; side < 2; ++side) {
    const Multiple gated = unscaled({product, side});
    auto gate = gate_from(gated.producer());
    if (!gate) continue;
    Multiple x{product, 1 - side};
    if (x.name() != gate->x.name()) x = unscaled(x);
    if (x.name() == gate->x.name() && is_close(factor * gated.factor * x.factor, gate->x.factor))
      return gate;
  }
  return {};
}

}  // namespace

std::optional<Value> spelled_activation(Node& node) {
  const auto scaled = as_multiple(node);
  const auto product = scaled ? scaled->producer() : node;
  auto gate = product ? gate_in(*product, scaled ? scaled->factor : 1) : std::nullopt;
  if (!gate) return {};
  const Value x = gate->x.reader.input(gate->x.input);
  if (!x.is_computed()) return {};
  Options options;
  if (gate->activation == OpCode::GELU) options.set("approximate", 0);
  return elementwise(node.builder(), gate->activation, {x}, options);
}

}  // namespace toolkit::onnx::math
