#include "plugins/portable/kernels/tkp_math.h"
#include "plugins/portable/kernels/tkp_normalize.h"
#include "plugins/portable/operators/layer_parts.hpp"

namespace toolkit::plugins::portable {
namespace {

constexpr const char* kLongRow = "its 32-bit sum can overflow on so long a row";
constexpr const char* kKeepInFloat = "keep this operator in float32";

using NormalizeParams = tkp_normalize_params;

std::vector<std::int32_t> exp_table(const sdk::Values& values) {
  const auto multiplier = static_cast<std::int32_t>(values.integer("input_multiplier"));
  const auto shift = static_cast<std::int32_t>(values.integer("input_shift"));
  std::vector<std::int32_t> exps;
  for (std::int32_t gap = 0; gap > -256 && gap >= values.integer("diff_min"); --gap) {
    exps.push_back(fixed_exp(tkp_rescale(gap, multiplier, shift), 5));
  }
  return exps;
}

/// These kernels write in a fixed quantisation.
void require_output(const sdk::Tensor& output, float steps_in_one, std::int64_t zero_point) {
  require(std::abs(output.scale() * steps_in_one - 1) < 0.01F && output.zero_point() == zero_point,
          "its output must have a scale of 1/" + std::to_string(std::lround(steps_in_one)) +
              " and a zero point of " + std::to_string(zero_point));
}

std::unique_ptr<LayerOf<NormalizeParams>> by_rows(const sdk::Operator& op,
                                                  NamedKernel<NormalizeParams> function) {
  const Extents shape = extents_of(op.input(0));
  expect(!shape.empty(), "its input must have at least 1 dimension");
  expect_shape(op.output(), shape);
  require_features(op.input(0));
  auto layer = TKP_LAYER(op, "tkp_normalize.c", tkp_normalize_params, function);
  TKP_SET(layer, rows, elements_of(shape, 0, shape.size() - 1));
  TKP_SET(layer, row_size, shape.back());
  return layer;
}

NamedKernel<NormalizeParams> softmax_kernel(const sdk::Operator& op) {
  const sdk::Tensor input = op.input(0);
  const sdk::Tensor output = op.output();
  if (op.name() == "LOG_SOFTMAX") {
    if (is_quantized_type(input)) require_output(output, 16, limits_of(input.type()).second);
    return kernel_for<NormalizeParams>(input, {{TK_FLOAT32, TKP_KERNEL(tkp_log_softmax_f32)},
                                               {TK_INT8, TKP_KERNEL(tkp_log_softmax_s8)},
                                               {TK_UINT8, TKP_KERNEL(tkp_log_softmax_u8)}});
  }
  if (input.type() == TK_INT8 && output.type() == TK_INT16) {
    require_output(output, 65536, INT16_MIN);
    return TKP_KERNEL(tkp_softmax_s8_to_s16);
  }
  require_type(output, {input.type()}, "the output");
  if (input.type() == TK_INT16) require_output(output, 32768, 0);
  if (kEightBit.has(input.type())) require_output(output, 256, limits_of(input.type()).first);
  return kernel_for<NormalizeParams>(input, {{TK_FLOAT32, TKP_KERNEL(tkp_softmax_f32)},
                                             {TK_INT8, TKP_KERNEL(tkp_softmax_s8)},
                                             {TK_UINT8, TKP_KERNEL(tkp_softmax_u8)},
                                             {TK_INT16, TKP_KERNEL(tkp_softmax_s16)}});
}

}  // namespace

// This is a Taylor series around -1/8 for x modulo 1/4, times a constant for each higher bit of x.
std::int32_t fixed_exp(std::int32_t x, int integer_bits) {
  if (x == 0) return INT32_MAX;
  const auto q31 = [](double real) { return static_cast<std::int32_t>(std::round(real * 0x1p31)); };
  const int quarter_bit = 29 - integer_bits;
  const std::int32_t fraction = (x & ((1 << quarter_bit) - 1)) - (1 << quarter_bit);
  const std::int32_t gap = fraction * (1 << integer_bits) + q31(0.125);
  const std::int32_t square = tkp_multiply_q31(gap, gap);
  const std::int32_t higher =
      tkp_rounding_shift(tkp_multiply_q31(square, square), 2) + tkp_multiply_q31(square, gap);
  const std::int32_t series =
      gap + tkp_rounding_shift(tkp_multiply_q31(higher, q31(1.0 / 3)) + square, 1);
  const std::int32_t centre = q31(std::exp(-0.125));
  std::int32_t result = centre + tkp_multiply_q31(centre, series);
  for (int bit = quarter_bit; bit < 31; ++bit) {
    if (((fraction - x) >> bit & 1) == 0) continue;
    result = tkp_multiply_q31(result, q31(std::exp(-std::ldexp(1, bit - quarter_bit - 2))));
  }
  return result;
}

LayerPointer build_softmax(const sdk::Operator& op, const sdk::Values& values,
                           sdk::Kernel& /*kernel*/) {
  auto layer = by_rows(op, softmax_kernel(op));
  const auto beta = static_cast<float>(op.options().real("beta"));
  expect(beta >= 0 && std::isfinite(beta), "its beta must be finite, and not negative");
  if (op.input(0).type() == TK_FLOAT32) TKP_SET(layer, beta, beta);
  // The sum saturates. That is harmless only where every share then rounds to 0.
  const bool wide = op.input(0).type() == TK_INT16;
  const bool coarse = op.name() == "SOFTMAX" && op.output().type() != TK_INT16;
  require(
      op.input(0).type() == TK_FLOAT32 || coarse || op.input(0).dim(-1) <= (wide ? 65536 : 4096),
      kLongRow, kKeepInFloat);
  if (values.find("input_multiplier") == nullptr) return layer;
  TKP_SET(layer, multiplier, values.integer("input_multiplier"));
  TKP_SET(layer, shift, values.integer("input_shift"));
  if (op.input(0).type() == TK_INT16) {
    constexpr float kSampleScale = 2.0F / 65535;
    const auto exp = [](float x) { return std::exp(x); };
    const auto reciprocal = [](float x) { return 1 / (1 + x); };
    TKP_SET(layer, exp_samples, samples_of(exp, 10.0F / 65535 * -65535, 0, kSampleScale));
    TKP_SET(layer, reciprocal_samples,
            samples_of(reciprocal, 0, 1.0F / 65535 * 65535, kSampleScale));
  } else {
    const std::vector<std::int32_t> exps = exp_table(values);
    TKP_SET(layer, exp_count, std::ssize(exps));
    TKP_SET(layer, exps, exps);
  }
  return layer;
}

LayerPointer build_l2_normalization(const sdk::Operator& op, const sdk::Values& /*values*/,
                                    sdk::Kernel& /*kernel*/) {
  const sdk::Tensor input = op.input(0);
  require(!op.options().flag("fused_activation_function"), "it has a fused activation");
  auto layer = by_rows(
      op, kernel_for<NormalizeParams>(input, {{TK_FLOAT32, TKP_KERNEL(tkp_l2_normalize_f32)},
                                              {TK_INT8, TKP_KERNEL(tkp_l2_normalize_s8)},
                                              {TK_UINT8, TKP_KERNEL(tkp_l2_normalize_u8)}}));
  if (is_quantized_type(input)) {
    require_output(op.output(), 128, limits_of(input.type()).first + 128);
    const std::int64_t widest = std::max(input.zero_point() - limits_of(input.type()).first,
                                         limits_of(input.type()).second - input.zero_point());
    require(input.dim(-1) <= INT32_MAX / (widest * widest), kLongRow, kKeepInFloat);
    TKP_SET(layer, input_offset, -input.zero_point());
  }
  return layer;
}

}  // namespace toolkit::plugins::portable
