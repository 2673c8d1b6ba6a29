#include "core/shapes/signal_shapes.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "core/shapes/custom_shapes.hpp"

namespace toolkit {
namespace {

struct SignalShapes {
  OutputShapes outputs;
  std::optional<std::int64_t> history;  // So many elements of the input's type outlast a run.
  bool has_counter = false;
};

/// A product that is too large for an extent stays too large, without overflowing.
std::int64_t bounded_product(std::int64_t a, std::int64_t b) {
  constexpr std::int64_t kTooLarge = std::int64_t{1} << 31;
  return std::min(a, kTooLarge) * std::min(b, kTooLarge);
}

std::optional<SignalShapes> signal_shapes(const ShapeQuery& query) {
  const Operator& op = query.op();
  std::string_view name = op.custom_name;
  if (op.code != OpCode::CUSTOM || !name.starts_with("Signal") || !query.has_input(0) ||
      query.input(0).shape.empty() || query.input(0).elements() == 0 || op.outputs.empty()) {
    return {};
  }
  name.remove_prefix(std::string_view("Signal").size());

  bool has_options = true;
  const auto option = [&](const char* key, std::int64_t least = 1) {
    const std::int64_t value = flex_integer(op, key).value_or(-1);
    has_options = has_options && value >= least && value <= INT32_MAX;
    return has_options ? value : 1;
  };
  const Extents input = query.shape(0);
  const std::int64_t length = input.back();
  const std::int64_t streams = product_of(input) / length;
  const auto ending_in = [&](const Extents& last, std::size_t replaced = 1) {
    Extents shape(input.begin(), input.end() - static_cast<std::ptrdiff_t>(replaced));
    shape.insert(shape.end(), last.begin(), last.end());
    return shape;
  };

  SignalShapes shapes;
  if (name == "Window" || name == "PCAN" || name == "FilterBankLog" ||
      name == "FilterBankSquareRoot") {
    shapes = {{input}};
  } else if (name == "FftAutoScale") {
    shapes = {{input, {}}};
  } else if (name == "Rfft" || name == "Irfft") {
    shapes = {{ending_in({option("fft_length") + (name == "Rfft" ? 2 : 0)})}};
  } else if (name == "Energy") {
    // TFLM takes an output of any size that holds the bins.
    const Tensor& stored = query.output();
    if (!stored.is_dynamic() && stored.shape.size() == 1 && stored.shape[0] >= option("end_index"))
      return {};
    shapes = {{ending_in({length / 2})}};
  } else if (name == "FilterBank") {
    shapes = {{{option("num_channels")}}};
  } else if (name == "FilterBankSpectralSubtraction") {
    shapes = {{input, input}, product_of(input)};
  } else if (name == "Delay") {
    shapes = {{input}, bounded_product(streams, option("delay_length", 0)), true};
  } else if (name == "Framer") {
    const std::int64_t size = option("frame_size");
    const std::int64_t step = option("frame_step");
    const bool prefills = flex_integer(op, "prefill").value_or(0) != 0;
    const std::int64_t kept = prefills ? size - step : (size - 1) / step * step;
    shapes = {{ending_in({length / step, size}), {}}, bounded_product(streams, kept), true};
  } else if (name == "Stacker") {
    const std::int64_t kept =
        option("stacker_left_context", 0) + option("stacker_right_context", 0);
    const std::int64_t history = bounded_product(kept, product_of(input));
    shapes = {{{history + product_of(input)}, {}}, history, true};
  } else if (name == "OverlapAdd" && input.size() >= 2) {
    const std::int64_t frames = input[input.size() - 2];
    const std::int64_t step = option("frame_step");
    shapes = {{ending_in({frames * step}, 2)}, bounded_product(streams / frames, length - step)};
  }
  if (!has_options || shapes.outputs.size() != op.outputs.size()) return {};
  return shapes;
}

}  // namespace

std::optional<OutputShapes> signal_output_shapes(const ShapeQuery& query) {
  auto shapes = signal_shapes(query);
  if (!shapes) return {};
  for (std::size_t i = 0; i < shapes->outputs.size(); ++i) {
    const Tensor& stored = query.subgraph().tensors[query.op().outputs[i]];
    std::int64_t elements = 1;
    for (const std::int64_t extent : shapes->outputs[i])
      elements = bounded_product(elements, extent);
    if (!stored.is_dynamic() && std::cmp_equal(stored.elements(), elements) &&
        (!stored.shape.empty() || shapes->outputs[i].empty())) {
      shapes->outputs[i].assign(stored.shape.begin(), stored.shape.end());
    }
  }
  return shapes->outputs;
}

std::vector<Tensor> signal_state(const ShapeQuery& query) {
  const auto shapes = signal_shapes(query);
  if (!shapes || !shapes->history || query.op().inputs.size() != 1) return {};
  if (*shapes->history > INT32_MAX) return {};
  const auto variable = [&](const char* role, ElementType type, std::int64_t elements) {
    return Tensor{.name = query.output().name + "/" + role,
                  .type = type,
                  .shape = {static_cast<std::int32_t>(std::max<std::int64_t>(elements, 1))},
                  .is_variable = true};
  };
  std::vector state{variable("history", query.input(0).type, *shapes->history)};
  if (shapes->has_counter) state.push_back(variable("counter", ElementType::int32, 1));
  return state;
}

}  // namespace toolkit
