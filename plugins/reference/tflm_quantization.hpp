// This is what TFLM's kernels assume of scales and zero points, mostly without checking it.
#pragma once

#include <cstdint>
#include <string>

#include "toolkit/operator.hpp"

namespace toolkit::plugins::tflm {

// These remedies end the reasons for a refusal.
inline constexpr const char* kQuantiseAgain = "quantise the model again with LiteRT's converter";
inline constexpr const char* kKeepInFloat = "keep this operator in float32";
inline constexpr const char* kRequantiseApart = "rescale in a QUANTIZE of its own";

/// It tells whether the type is one of quantised features: int8, uint8 or int16.
bool has_quantized_type(const sdk::Tensor& tensor);

/// It returns the most steps that a value of such a tensor can lie from its zero point.
std::int64_t widest_offset(const sdk::Tensor& tensor);

/// It takes a tensor of such a type. The kernels read only the first scale, or 0 if there is none.
void require_single_scale(const sdk::Tensor& tensor, const std::string& which);
/// It requires the same for every operand.
void require_single_scales(const sdk::Operator& op);

void require_same_quantization(const sdk::Tensor& a, const sdk::Tensor& b,
                               const std::string& which);

/// This is for kernels whose operands are all features.
void require_symmetric_int16(const sdk::Operator& op);

/// This is for an output whose scale is built into the kernel. `tolerance` is a share of the scale.
void require_output_scale(const sdk::Operator& op, std::int64_t steps, std::int64_t zero_point,
                          float tolerance = 0.001F);

/// The kernels shift a value left by the factor's exponent before they multiply, in 32 bits.
void require_rescalable(double largest, double factor);

/// This is for a 32-bit sum of `count` values up to `largest`.
void require_summable(std::int64_t count, std::int64_t largest);

}  // namespace toolkit::plugins::tflm
