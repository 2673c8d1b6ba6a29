// These are functions of one tensor. For 8 bits each is a table, filled by TFLM's own arithmetic
// where TFLM has any, and otherwise from the float32 kernel, as LiteRT does.
#include <array>
#include <functional>
#include <map>

#include "plugins/portable/kernels/tkp_move.h"
#include "plugins/portable/operators/elementwise.hpp"
#include "plugins/portable/operators/hybrid.hpp"

namespace toolkit::plugins::portable {
namespace {

using sdk::Kernel;
using sdk::Operator;
using sdk::Tensor;
using sdk::Values;

/// It maps from a stored input to a stored output, which need not be clamped yet.
using Function = std::function<std::int32_t(std::int32_t)>;

MapKernel real_kernel(const Operator& op) {
  static const std::map<std::string_view, MapKernel> kernels = {
      {"ABS", TKP_KERNEL(tkp_abs_f32)},
      {"CEIL", TKP_KERNEL(tkp_ceil_f32)},
      {"COS", TKP_KERNEL(tkp_cos_f32)},
      {"ELU", TKP_KERNEL(tkp_elu_f32)},
      {"EXP", TKP_KERNEL(tkp_exp_f32)},
      {"FLOOR", TKP_KERNEL(tkp_floor_f32)},
      {"GELU", TKP_KERNEL(tkp_gelu_f32)},
      {"HARD_SWISH", TKP_KERNEL(tkp_hard_swish_f32)},
      {"LEAKY_RELU", TKP_KERNEL(tkp_leaky_relu_f32)},
      {"LOG", TKP_KERNEL(tkp_log_f32)},
      {"LOGISTIC", TKP_KERNEL(tkp_logistic_f32)},
      {"NEG", TKP_KERNEL(tkp_neg_f32)},
      {"ROUND", TKP_KERNEL(tkp_round_f32)},
      {"RSQRT", TKP_KERNEL(tkp_rsqrt_f32)},
      {"SIGN", TKP_KERNEL(tkp_sign_f32)},
      {"SIN", TKP_KERNEL(tkp_sin_f32)},
      {"SQRT", TKP_KERNEL(tkp_sqrt_f32)},
      {"SQUARE", TKP_KERNEL(tkp_square_f32)},
      {"TANH", TKP_KERNEL(tkp_tanh_f32)},
  };
  if (op.name().starts_with("RELU")) return TKP_KERNEL(tkp_relu_f32);
  if (op.name() == "GELU" && op.options().flag("approximate")) return TKP_KERNEL(tkp_gelu_tanh_f32);
  return kernels.at(op.name());
}

std::pair<float, float> relu_range(std::string_view name) {
  if (name == "RELU") return {0, INFINITY};
  return {name == "RELU_N1_TO_1" ? -1 : 0, name == "RELU6" ? 6 : 1};
}

LayerPointer table_layer(const Operator& op, const Function& function, Kernel& kernel) {
  const auto [first, last] = limits_of(op.input(0).type());
  const auto [least, most] = limits_of(op.output().type());
  std::vector<std::uint8_t> table(256);
  for (std::int32_t q = first; q <= last; ++q) {
    table[static_cast<std::uint8_t>(q)] =
        static_cast<std::uint8_t>(std::clamp(function(q), least, most));
  }
  MapLayer layer = map_layer(op, TKP_KERNEL(tkp_lookup), kernel);
  TKP_SET(layer, table, std::move(table));
  return layer;
}

std::int32_t zero_of(const Tensor& tensor) {
  return static_cast<std::int32_t>(tensor.zero_point());
}

float applied(MapKernel real, float x) {
  const tkp_map_params one{.walk = {.input_count = 1, .rows = 1, .run = 1}};
  const tkp_operand operand{&x};
  const tkp_call call{&operand, &operand};
  real.function(&one, &call);
  return x;
}

Function through_floats(const Operator& op) {
  return [op, real = real_kernel(op)](std::int32_t q) {
    const float x =
        applied(real, op.input(0).scale() * static_cast<float>(q - zero_of(op.input(0))));
    const float steps = std::round(x * (1 / op.output().scale()));
    return zero_of(op.output()) +
           static_cast<std::int32_t>(std::isnan(steps) ? -512 : std::clamp(steps, -512.0F, 512.0F));
  };
}

/// It computes x x clamp((x + 3) / 6, 0, 1) in 16-bit arithmetic.
Function hard_swish(const Operator& op) {
  const float fine_scale = op.input(0).scale() / 128;
  const sdk::FixedPoint to_output = checked_factor(fine_scale / op.output().scale());
  const sdk::FixedPoint to_gate = checked_factor(fine_scale / (3.0F / 32768));
  require(to_output.shift <= 0, "its scales are out of proportion");
  return [=](std::int32_t q) {
    const auto times = [](std::int32_t x, sdk::FixedPoint factor) {
      const auto reduced = std::min<std::int64_t>((factor.multiplier + 0x8000LL) >> 16, INT16_MAX);
      return static_cast<std::int32_t>((x * reduced + (1 << 14)) >> 15);
    };
    const auto shifted = [](std::int32_t x, std::int32_t bits) {
      return tkp_clamp(tkp_saturating_shift_left(x, bits), INT16_MIN, INT16_MAX);
    };
    const std::int32_t x = (q - zero_of(op.input(0))) * 128;
    const std::int32_t gate = to_gate.shift > 0
                                  ? shifted(times(shifted(x, to_gate.shift - 1), to_gate), 1)
                                  : tkp_rounding_shift(times(x, to_gate), -to_gate.shift);
    const std::int32_t product = ((gate + 32768) >> 1) * times(x, to_output) / 32768;
    return tkp_rounding_shift(product, -to_output.shift) + zero_of(op.output());
  };
}

/// An input that is not positive gives the greatest output.
Function inverse_root(const Operator& op) {
  constexpr std::int32_t kBits = 20;
  const sdk::FixedPoint factor =
      checked_factor(1.0 / (std::sqrt(op.input(0).scale()) * op.output().scale()));
  require(factor.shift - kBits >= -31, "its scales are out of proportion");
  return [=](std::int32_t q) {
    const std::int32_t x = q - zero_of(op.input(0));
    if (x <= 0) return INT32_MAX;
    std::int32_t shift = 0;
    const std::int32_t multiplier = tkp_inverse_sqrt(x, &shift);
    const std::int32_t root = tkp_rescale(1, multiplier, shift + kBits);
    return tkp_wrapping_add(tkp_rescale(root, factor.multiplier, factor.shift - kBits),
                            zero_of(op.output()));
  };
}

/// It computes int8 LOGISTIC and TANH, from Q4.27 to the one output scale that each allows.
Function sigmoid(const Operator& op) {
  const bool is_tanh = op.name() == "TANH";
  const sdk::FixedPoint factor = sdk::to_fixed_point(op.input(0).scale() * 0x1p27);
  const double radius = std::floor(std::ldexp(15.0, 27 - factor.shift));
  return [=](std::int32_t q) {
    const std::int32_t x = q - zero_of(op.input(0));
    if (std::abs(x) >= radius) return x > 0 ? INT8_MAX : INT8_MIN;
    const std::int32_t fixed = tkp_rescale(x, factor.multiplier, factor.shift);
    if (fixed == 0) return 0;
    const std::int32_t twice = tkp_two_over_one_plus(fixed_exp(-std::abs(fixed), is_tanh ? 5 : 4));
    if (is_tanh) {
      const std::int32_t size = tkp_saturating_shift_left(twice - (1 << 29), 2);
      return tkp_rounding_shift(fixed > 0 ? size : -size, 24);
    }
    const std::int32_t upper = tkp_saturating_shift_left(twice, 1);
    return tkp_rounding_shift(fixed > 0 ? upper : INT32_MAX - upper, 23) - 128;
  };
}

bool has_sigmoid_scale(const Operator& op) {
  const bool is_tanh = op.name() == "TANH";
  const Tensor output = op.output();
  return output.zero_point() == (is_tanh ? 0 : -128) &&
         std::abs(output.scale() * (is_tanh ? 128.0F : 256.0F) - 1) < 0.01F;
}

LayerPointer wide_sigmoid(const Operator& op, Kernel& kernel) {
  const bool is_tanh = op.name() == "TANH";
  const auto is_near = [](const Tensor& tensor, int power) {
    return std::abs(std::log2(tensor.scale()) - static_cast<float>(power)) < 1e-3F;
  };
  require(
      op.input(0).zero_point() == 0 && op.output().zero_point() == 0 && is_near(op.output(), -15),
      "int16 needs zero points of 0 and an output scale of 1/32768");
  double multiplier = op.input(0).scale() * 4096.0 * 3;
  if (is_near(op.input(0), -12)) multiplier = 3;
  if (is_tanh && is_near(op.input(0), -11)) multiplier = 6;
  require(multiplier < 65536, "the input's scale is too large");
  int shift = 0;
  for (; multiplier <= 32767.0 / 2 && shift < 30; ++shift) multiplier *= 2;
  MapLayer layer = map_layer(
      op, is_tanh ? MapKernel TKP_KERNEL(tkp_tanh_s16) : MapKernel TKP_KERNEL(tkp_logistic_s16),
      kernel);
  TKP_SET(layer, first.multiplier, static_cast<std::int64_t>(multiplier));
  TKP_SET(layer, first.shift, shift);
  return layer;
}

/// It interpolates in the samples that LiteRT takes. Where LOG and RSQRT have no value, they give
/// the output's limit.
LayerPointer wide_curve(const Operator& op, Kernel& kernel) {
  const float input_scale = op.input(0).scale();
  const float output_scale = op.output().scale();
  const auto function = [&, real = real_kernel(op)](float x) {
    if (x <= 0 && op.name() == "LOG") return INT16_MIN * output_scale;
    return x <= 0 && op.name() == "RSQRT" ? INT16_MAX * output_scale : applied(real, x);
  };
  std::vector<std::uint8_t> bytes;
  for (const std::int16_t sample :
       samples_of(function, input_scale * INT16_MIN, input_scale * INT16_MAX, output_scale)) {
    bytes.push_back(static_cast<std::uint8_t>(sample));
    bytes.push_back(static_cast<std::uint8_t>(sample >> 8));
  }
  MapLayer layer = map_layer(op, TKP_KERNEL(tkp_curve_s16), kernel);
  TKP_SET(layer, table, std::move(bytes));
  return layer;
}

LayerPointer wide_function(const Operator& op, Kernel& kernel) {
  if (op.name() == "LOGISTIC" || op.name() == "TANH") return wide_sigmoid(op, kernel);
  require_features(op.input(0));
  require_features(op.output());
  if (op.name() == "NEG") {
    MapLayer layer = map_layer(op, TKP_KERNEL(tkp_relu_s16), kernel);
    set_rescaling(op, layer, double{op.input(0).scale()} / op.output().scale());
    TKP_SET(layer, output.multiplier, -layer->params.output.multiplier);
    return layer;
  }
  if (op.name() != "SQRT") return wide_curve(op, kernel);
  MapLayer layer = map_layer(op, TKP_KERNEL(tkp_sqrt_s16), kernel);
  TKP_SET(layer, real_factor, op.input(0).scale());
  TKP_SET(layer, real_most, op.output().scale());
  return layer;
}

/// ABS, LEAKY_RELU and the RELUs get the int16 kernel, or a table of what it would compute.
LayerPointer piecewise_linear(const Operator& op, Kernel& kernel) {
  const Tensor input = op.input(0);
  const double ratio = double{input.scale()} / op.output().scale();
  MapLayer layer;
  std::int32_t (*element)(const tkp_map_params*, std::int32_t) = nullptr;
  if (op.name() == "ABS") {
    layer = map_layer(op, TKP_KERNEL(tkp_abs_s16), kernel);
    element = [](const tkp_map_params* p, std::int32_t q) { return tkp_magnitude(p, q); };
    set_rescaling(op, layer, ratio);
  } else if (op.name() == "LEAKY_RELU") {
    const auto alpha = static_cast<float>(op.options().real("alpha"));
    layer = map_layer(op, TKP_KERNEL(tkp_leaky_relu_s16), kernel);
    element = [](const tkp_map_params* p, std::int32_t q) { return tkp_leaked(p, q); };
    set_rescaling(op, layer, ratio);
    TKP_SET(layer, real_factor, alpha);
    TKP_SET_FACTOR(layer, second, checked_factor(ratio * std::abs(alpha)));
  } else {
    const auto [least, most] = relu_range(op.name());
    layer = map_layer(op, TKP_KERNEL(tkp_relu_s16), kernel);
    element = [](const tkp_map_params* p, std::int32_t q) { return tkp_requantized(p, q); };
    set_rescaling(op, layer, ratio, least, most);
  }
  if (input.type() == TK_INT16) return layer;
  return table_layer(op, std::bind_front(element, &layer->params), kernel);
}

/// It is ABS of plain int16. The limit lets 32,768 wrap round, as it does in TFLM.
LayerPointer plain_magnitude(const Operator& op, Kernel& kernel) {
  MapLayer layer = map_layer(op, TKP_KERNEL(tkp_abs_s16), kernel);
  TKP_SET_FACTOR(layer, output, checked_factor(1));
  TKP_SET(layer, most, -INT16_MIN);
  return layer;
}

std::int32_t conversion_type(const Tensor& tensor) {
  // They go in the order of TKP_AS_F32 and the rest.
  constexpr std::array<tk_type, 8> kTypes = {TK_FLOAT32, TK_BOOL,  TK_INT8,   TK_UINT8,
                                             TK_INT16,   TK_INT32, TK_UINT32, TK_INT64};
  const auto index = std::ranges::find(kTypes, tensor.type()) - kTypes.begin();
  require(index != std::ssize(kTypes), "it cannot convert to " + tensor.type_name());
  return static_cast<std::int32_t>(index);
}

LayerPointer dequantize(const Operator& op, Kernel& kernel) {
  const Tensor input = op.input(0);
  if (input.type() == TK_FLOAT16) return map_layer(op, TKP_KERNEL(tkp_dequantize_f16), kernel);
  if (input.type() == TK_INT4 || input.scales().size() > 1) return build_weight_decoding(op);
  constexpr MapKernel kKernels[] = {TKP_KERNEL(tkp_dequantize_s8), TKP_KERNEL(tkp_dequantize_u8),
                                    TKP_KERNEL(tkp_dequantize_s16)};
  require_one_scale(input);
  MapLayer layer = map_layer(op, kKernels[conversion_type(input) - TKP_AS_S8], kernel);
  TKP_SET(layer, first.offset, -input.zero_point());
  TKP_SET(layer, real_factor, input.scale());
  return layer;
}

LayerPointer quantize(const Operator& op, Kernel& kernel) {
  const Tensor output = op.output();
  constexpr MapKernel kKernels[] = {TKP_KERNEL(tkp_quantize_s8), TKP_KERNEL(tkp_quantize_u8),
                                    TKP_KERNEL(tkp_quantize_s16)};
  require_type(output, kQuantised, "the output");
  require_one_scale(output);
  MapLayer layer = map_layer(op, kKernels[conversion_type(output) - TKP_AS_S8], kernel);
  TKP_SET(layer, output.offset, output.zero_point());
  TKP_SET(layer, real_factor, output.scale());
  set_limits(op, layer, -INFINITY, INFINITY);
  return layer;
}

}  // namespace

LayerPointer build_unary(const Operator& op, const Values&, Kernel& kernel) {
  const std::string_view name = op.name();
  const tk_type type = op.output().type();
  if (type == TK_INT32) {
    return map_layer(
        op, name == "ABS" ? MapKernel TKP_KERNEL(tkp_abs_s32) : MapKernel TKP_KERNEL(tkp_neg_s32),
        kernel);
  }
  if (type == TK_FLOAT32) {
    MapLayer layer = map_layer(op, real_kernel(op), kernel);
    if (name == "LEAKY_RELU") {
      const auto alpha = static_cast<float>(op.options().real("alpha"));
      require(std::isfinite(alpha), "its alpha is not a number");
      TKP_SET(layer, real_factor, alpha);
    }
    if (name.starts_with("RELU"))
      set_limits(op, layer, relu_range(name).first, relu_range(name).second);
    return layer;
  }
  if (name == "ABS" && type == TK_INT16 && op.input(0).scales().empty() &&
      op.output().scales().empty())
    return plain_magnitude(op, kernel);
  require_one_scale(op.input(0));
  require_one_scale(op.output());
  if (name == "ABS" || name.find("RELU") != std::string_view::npos)
    return piecewise_linear(op, kernel);
  if (type == TK_INT16) return wide_function(op, kernel);
  if (name == "HARD_SWISH") return table_layer(op, hard_swish(op), kernel);
  if (name == "RSQRT") return table_layer(op, inverse_root(op), kernel);
  if ((name == "LOGISTIC" || name == "TANH") && type == TK_INT8 && has_sigmoid_scale(op))
    return table_layer(op, sigmoid(op), kernel);
  return table_layer(op, through_floats(op), kernel);
}

LayerPointer build_conversion(const Operator& op, const Values&, Kernel& kernel) {
  const Tensor input = op.input(0);
  const Tensor output = op.output();
  const bool is_cast = op.name() == "CAST";
  if (op.name() == "DEQUANTIZE") return dequantize(op, kernel);
  if (!is_cast && input.type() == TK_FLOAT32) return quantize(op, kernel);
  // A front end casts a whole spectrum to int32 and back, which changes no bit.
  if (constexpr Types kWords{TK_INT32, TK_UINT32};
      is_cast && input.type() != output.type() && kWords.has(input.type()) &&
      kWords.has(output.type()) && input.size() == output.size()) {
    auto copy = TKP_LAYER_OF(op, "tkp_move.c", tkp_copy_params, tkp_copy);
    TKP_SET(copy, bytes, static_cast<std::int64_t>(input.size()));
    return copy;
  }
  MapLayer layer = map_layer(
      op, is_cast ? MapKernel TKP_KERNEL(tkp_cast) : MapKernel TKP_KERNEL(tkp_requantize), kernel);
  TKP_SET(layer, from, conversion_type(input));
  TKP_SET(layer, to, conversion_type(output));
  if (is_cast) return layer;
  require_type(output, kQuantised | Types{TK_INT32}, "the output");
  set_rescaling(op, layer, double{input.scale()} / output.scale());
  if (!kEightBit.has(input.type()) || !kEightBit.has(output.type())) return layer;
  return table_layer(
      op, [&](std::int32_t q) { return tkp_requantized(&layer->params, q); }, kernel);
}

}  // namespace toolkit::plugins::portable
