#include <cfloat>

#include "plugins/portable/kernels/layers/tkp_recurrent.h"
#include "plugins/portable/operators/hybrid.hpp"
#include "plugins/portable/operators/layer_parts.hpp"

namespace toolkit::plugins::portable {
namespace {

sdk::Tensor checked_input(const sdk::Operator& op, std::size_t index, Types types,
                          const Extents& shape) {
  const std::string what = "input " + std::to_string(index);
  require(op.has_input(index), what + " is missing");
  const sdk::Tensor tensor = op.input(index);
  require_type(tensor, types, what);
  expect_shape(tensor, shape);
  require(tensor.elements() > 0, what + " is empty");
  require_features(tensor);
  return tensor;
}

sdk::Tensor checked_state(const sdk::Operator& op, std::size_t index, Types types,
                          const Extents& shape) {
  const sdk::Tensor state = checked_input(op, index, types, shape);
  expect(state.is_variable(), "its state must be a variable tensor");
  return state;
}

LayerPointer build_svdf(const sdk::Operator& op, const sdk::Values& /*values*/,
                        sdk::Kernel& /*kernel*/) {
  const tk_type type = op.input(0).type();
  const bool is_real = type == TK_FLOAT32;
  const std::int64_t batches = op.input(0).dim(0);
  const std::int64_t filters = op.input(1).dim(0);
  const std::int64_t depth = op.input(1).dim(1);
  const std::int64_t memory = op.input(2).dim(1);
  const std::int64_t rank = op.options().integer("rank");
  expect(rank > 0 && filters % rank == 0, "its rank must divide the number of filters");
  const sdk::Tensor input = checked_input(op, 0, {type}, {batches, depth});
  const Types weights = is_hybrid(op) ? kHybridBytes : Types{type};
  const sdk::Tensor by_feature = checked_input(op, 1, weights, {filters, depth});
  const sdk::Tensor by_time =
      checked_input(op, 2, is_real ? weights : Types{TK_INT8, TK_INT16}, {filters, memory});
  if (op.has_input(3)) checked_input(op, 3, {is_real ? TK_FLOAT32 : TK_INT32}, {filters / rank});
  const sdk::Tensor state =
      checked_state(op, 4, {is_real ? type : by_time.type()}, {batches, filters * memory});
  expect_shape(op.output(), {batches, filters / rank});
  require_features(op.output());

  const auto sized = [&](auto layer) {
    TKP_SET(layer, batches, batches);
    TKP_SET(layer, depth, depth);
    TKP_SET(layer, units, filters / rank);
    TKP_SET(layer, rank, rank);
    TKP_SET(layer, memory, memory);
    if (is_real) {
      TKP_SET(layer, real_least, real_activation_range(op).first);
      TKP_SET(layer, real_most, real_activation_range(op).second);
    }
    return layer;
  };
  if (is_hybrid(op)) {
    auto layer =
        TKP_LAYER_OF(op, "tkp_hybrid_recurrent.c", tkp_hybrid_svdf_params, tkp_hybrid_svdf);
    TKP_SET(layer, is_asymmetric, quantizes_asymmetrically(op) ? 1 : 0);
    TKP_SET(layer, feature_scale, hybrid_scales(by_feature, 1).front());
    TKP_SET(layer, time_scale, hybrid_scales(by_time, 1).front());
    return sized(std::move(layer));
  }
  const auto function =
      kernel_for<tkp_svdf_params>(state, {{TK_FLOAT32, TKP_KERNEL(tkp_svdf_f32)},
                                          {TK_INT8, TKP_KERNEL(tkp_svdf_s8)},
                                          {TK_INT16, TKP_KERNEL(tkp_svdf_s8_state16)}});
  auto layer = sized(TKP_LAYER(op, "tkp_recurrent.c", tkp_svdf_params, function));
  if (is_real) return layer;
  // As in TFLM and LiteRT, the ratios are taken in float, and a ReLU is left to the output's range.
  constexpr std::int64_t kRelu = 1;
  require(op.options().integer("fused_activation_function") <= kRelu,
          "the int8 kernel takes no activation but a ReLU", "apply it as an operator of its own");
  const auto to_state = checked_factor(input.scale() * by_feature.scale() / state.scale());
  const auto to_output = checked_factor(state.scale() * by_time.scale() / op.output().scale());
  TKP_SET(layer, input_offset, -input.zero_point());
  TKP_SET(layer, state_zero_point, state.zero_point());
  TKP_SET(layer, state_multiplier, to_state.multiplier);
  TKP_SET(layer, state_shift, to_state.shift);
  TKP_SET(layer, output_offset, op.output().zero_point());
  TKP_SET(layer, output_multiplier, to_output.multiplier);
  TKP_SET(layer, output_shift, to_output.shift);
  return layer;
}

void require_plain_lstm(const sdk::Operator& op) {
  constexpr std::int64_t kTanh = 4;
  require(op.options().integer("fused_activation_function") == kTanh,
          "its activation must be TANH");
  require(op.has_input(TKP_LSTM_INPUT_WEIGHTS), "it couples its input and forget gates");
  for (const std::size_t index : {9, 10, 11, 16, 17, 20, 21, 22, 23}) {
    require(!op.has_input(index), "it has peepholes, a projection or layer normalisation");
  }
}

void set_lstm_quantization(LayerOf<tkp_lstm_params>* layer, const sdk::Operator& op, double clip) {
  const sdk::Tensor input = op.input(0);
  const sdk::Tensor hidden = op.input(TKP_LSTM_HIDDEN);
  require(hidden.scale() == op.output().scale() && hidden.zero_point() == op.output().zero_point(),
          "its hidden state and its output must be quantised alike");
  require(op.input(TKP_LSTM_CELL).zero_point() == 0, "its cell state must have zero point 0");
  Extents offsets;
  Extents multipliers;
  Extents shifts;
  for (int matrix = 0; matrix < 2 * TKP_LSTM_GATES; ++matrix) {
    const sdk::Tensor weights = op.input(TKP_LSTM_INPUT_WEIGHTS + matrix);
    const float scale = (matrix < TKP_LSTM_GATES ? input : hidden).scale() * weights.scale();
    const sdk::FixedPoint factor = checked_factor(scale * 0x1p12, 14);
    offsets.push_back(-weights.zero_point());
    multipliers.push_back(factor.multiplier);
    shifts.push_back(factor.shift);
  }
  TKP_SET(layer, input_offset, -input.zero_point());
  TKP_SET(layer, hidden_zero_point, hidden.zero_point());
  TKP_SET(layer, filter_offsets, offsets);
  TKP_SET(layer, multipliers, multipliers);
  TKP_SET(layer, shifts, shifts);

  const double cell_scale = op.input(TKP_LSTM_CELL).scale();
  const std::int64_t cell_bits = std::lround(-std::log2(cell_scale));
  require(cell_bits >= 0 && cell_bits <= 24 &&
              std::abs(std::log2(cell_scale) + static_cast<double>(cell_bits)) < 1e-3,
          "the scale of its cell state must be a power of two, from 2^-24 to 1");
  const auto limit =
      static_cast<std::int64_t>(clip > 0 ? std::min(clip / cell_scale, 32767.0) : 32767);
  const sdk::FixedPoint to_cell = checked_factor(0x1p-30 / cell_scale);
  const sdk::FixedPoint to_hidden = checked_factor(0x1p-30 / hidden.scale());
  TKP_SET(layer, cell_bits, cell_bits);
  TKP_SET(layer, cell_multiplier, to_cell.multiplier);
  TKP_SET(layer, cell_shift, to_cell.shift);
  TKP_SET(layer, cell_least, clip > 0 ? -limit : INT16_MIN);
  TKP_SET(layer, cell_most, limit);
  TKP_SET(layer, hidden_multiplier, to_hidden.multiplier);
  TKP_SET(layer, hidden_shift, to_hidden.shift);
}

auto hybrid_lstm_layer(const sdk::Operator& op, sdk::Kernel& kernel) {
  auto layer = TKP_LAYER_OF(op, "tkp_hybrid_recurrent.c", tkp_hybrid_lstm_params, tkp_hybrid_lstm);
  std::vector<float> scales(std::size_t{2} * TKP_LSTM_GATES);
  for (std::size_t matrix = 0; matrix < scales.size(); ++matrix)
    scales[matrix] = hybrid_scales(op.input(TKP_LSTM_INPUT_WEIGHTS + matrix), 1).front();
  TKP_SET(layer, scales, std::move(scales));
  TKP_SET(layer, is_asymmetric, quantizes_asymmetrically(op) ? 1 : 0);
  kernel.buffers.push_back({"quantized_input", static_cast<std::uint64_t>(op.input(0).dim(2))});
  return layer;
}

LayerPointer build_lstm(const sdk::Operator& op, const sdk::Values& /*values*/,
                        sdk::Kernel& kernel) {
  require_plain_lstm(op);
  const sdk::Tensor input = op.input(0);
  const bool is_real = input.type() == TK_FLOAT32;
  const bool time_major = op.options().flag("time_major");
  const std::int64_t batches = input.dim(time_major ? 1 : 0);
  const std::int64_t depth = input.dim(2);
  const std::int64_t units = op.input(TKP_LSTM_INPUT_WEIGHTS).dim(0);
  const Types weights = is_hybrid(op) ? kHybridBytes : Types{is_real ? TK_FLOAT32 : TK_INT8};
  const tk_type integer_bias = input.type() == TK_INT8 ? TK_INT32 : TK_INT64;
  checked_input(op, 0, {input.type()}, {input.dim(0), input.dim(1), depth});
  for (int gate = 0; gate < TKP_LSTM_GATES; ++gate) {
    checked_input(op, TKP_LSTM_INPUT_WEIGHTS + gate, weights, {units, depth});
    checked_input(op, TKP_LSTM_STATE_WEIGHTS + gate, weights, {units, units});
    checked_input(op, TKP_LSTM_BIASES + gate, {is_real ? TK_FLOAT32 : integer_bias}, {units});
  }
  checked_state(op, TKP_LSTM_HIDDEN, {input.type()}, {batches, units});
  checked_state(op, TKP_LSTM_CELL, {is_real ? TK_FLOAT32 : TK_INT16}, {batches, units});
  expect_shape(op.output(), {input.dim(0), input.dim(1), units});

  const double clip = op.options().real("cell_clip");
  const auto sized = [&](auto layer) {
    TKP_SET(layer, batches, batches);
    TKP_SET(layer, steps, input.dim(time_major ? 0 : 1));
    TKP_SET(layer, depth, depth);
    TKP_SET(layer, units, units);
    TKP_SET(layer, time_major, time_major ? 1 : 0);
    if (is_real) {
      TKP_SET(layer, real_cell_limit,
              clip > 0 && clip < FLT_MAX ? static_cast<float>(clip) : FLT_MAX);
    }
    return layer;
  };
  if (is_hybrid(op)) return sized(hybrid_lstm_layer(op, kernel));
  const auto function = kernel_for<tkp_lstm_params>(input, {{TK_FLOAT32, TKP_KERNEL(tkp_lstm_f32)},
                                                            {TK_INT8, TKP_KERNEL(tkp_lstm_s8)},
                                                            {TK_INT16, TKP_KERNEL(tkp_lstm_s16)}});
  auto layer = sized(TKP_LAYER(op, "tkp_recurrent.c", tkp_lstm_params, function));
  if (!is_real) set_lstm_quantization(layer.get(), op, clip);
  return layer;
}

constexpr Record kRecurrentRecords[] = {
    built<build_svdf>("SVDF", "T....>T", {TK_FLOAT32, TK_INT8}),
    built<build_lstm>("UNIDIRECTIONAL_SEQUENCE_LSTM", "T.*>T", {TK_FLOAT32, TK_INT8, TK_INT16}),
};

}  // namespace

std::span<const Record> recurrent_records() { return kRecurrentRecords; }

}  // namespace toolkit::plugins::portable
