// These are the parts of the builders that are for float32 features with integer weights.
#pragma once

#include <vector>

#include "plugins/portable/kernels/hybrid/tkp_hybrid.h"
#include "plugins/portable/operators/layer_parts.hpp"

namespace toolkit::plugins::portable {

/// LiteRT reads the uint8 weights of a hybrid layer as int8.
inline constexpr Types kHybridBytes = kEightBit;
inline constexpr Types kHybridWeights = kHybridBytes | Types{TK_INT4};

/// It returns one scale, or one for each of the `channels`, and declines any other quantisation.
std::vector<float> hybrid_scales(const sdk::Tensor& weights, std::int64_t channels);

/// It returns whether LiteRT gives the operator's quantised input a zero point.
bool quantizes_asymmetrically(const sdk::Operator& op);

/// `bias_input` is 0 if there is no bias.
template <class Params>
void set_hybrid_weighting(LayerOf<Params>* layer, const sdk::Operator& op, std::size_t bias_input) {
  const std::vector<float> scales = hybrid_scales(op.input(1), op.output().dim(-1));
  const bool is_asymmetric = quantizes_asymmetrically(op);
  TKP_SET(layer, weighting.bias_input, static_cast<std::int64_t>(bias_input));
  TKP_SET(layer, weighting.is_asymmetric, is_asymmetric ? 1 : 0);
  TKP_SET(layer, weighting.is_packed, op.input(1).type() == TK_INT4 ? 1 : 0);
  TKP_SET(layer, weighting.per_channel, scales.size() > 1 ? 1 : 0);
  TKP_SET(layer, weighting.scales_in_turn, is_asymmetric && op.name() == "CONV_2D" ? 1 : 0);
  TKP_SET(layer, weighting.real_least, real_activation_range(op).first);
  TKP_SET(layer, weighting.real_most, real_activation_range(op).second);
  TKP_SET(layer, weighting.scales, scales);
}

/// It builds an EMBEDDING_LOOKUP from an integer table to float32.
LayerPointer build_hybrid_embedding(const sdk::Operator& op);
/// It builds a DEQUANTIZE of int4, or with a scale for each channel.
LayerPointer build_weight_decoding(const sdk::Operator& op);

}  // namespace toolkit::plugins::portable
