#include <cmath>

#include "plugins/common/svdf.hpp"
#include "plugins/common/tflm_record.hpp"

namespace toolkit::plugins::tflm {
namespace {

constexpr Types kI4{TK_INT4};

/// The types that a kernel takes beside quantised features.
struct Parameters {
  Types int8_weights;
  Types int16_bias;
};

void require_parameters(const sdk::Operator& op, std::size_t bias, const Parameters& allowed) {
  const tk_type type = op.output().type();
  const auto pick = [&](Types for_int8, Types for_int16) {
    if (type == TK_FLOAT32) return kF32;
    return type == TK_INT8 ? for_int8 : for_int16;
  };
  require_type(op.input(1), pick(allowed.int8_weights, kI8), "the weights");
  if (op.has_input(bias)) require_type(op.input(bias), pick(kI32, allowed.int16_bias), "the bias");
}

void require_channel_scales(const sdk::Tensor& weights, std::int64_t channels) {
  const auto count = std::ssize(weights.scales());
  const int axis = weights.raw().quantized_axis;
  const bool per_channel =
      count == channels && axis >= 0 && axis < weights.rank() && weights.dim(axis) == count;
  require(count == 1 || per_channel, "the weights need one scale, or one for each output channel");
}

void keep_requantizers(std::int64_t channels, Memory& memory) {
  memory.keep("multipliers", product({4, channels}));
  memory.keep("shifts", product({4, channels}));
}

/// Convolutions allocate these arrays even for float32.
void per_channel(const sdk::Operator& op, std::size_t features, int channel_axis, Memory& memory) {
  const sdk::Tensor weights = op.input(1);
  require(op.input(features).rank() == 4 && weights.rank() == 4 && op.output().rank() == 4,
          "input, weights and output must have 4 dimensions");
  const std::int64_t channels = weights.dim(channel_axis);
  if (op.output().type() != TK_FLOAT32) {
    require(!op.input(features).scales().empty(), "the input must be quantised");
    require_channel_scales(weights, channels);
  }
  keep_requantizers(channels, memory);
}

void unpack_int4(const sdk::Operator& op, Memory& memory) {
  if (op.input(1).type() == TK_INT4) memory.scratch("unpacked_weights", op.input(1).elements());
}

void conv(const sdk::Operator& op, Memory& memory) {
  require_parameters(op, 2, {kI8 | kI4, kI32 | kI64});
  per_channel(op, 0, 0, memory);
  unpack_int4(op, memory);
}

void depthwise(const sdk::Operator& op, Memory& memory) {
  require_parameters(op, 2, {kI8 | kI4, kI64});
  per_channel(op, 0, 3, memory);
  require(op.input(0).dim(3) * op.options().integer("depth_multiplier") == op.output().dim(3),
          "depth_multiplier must be the ratio of output to input channels");
  unpack_int4(op, memory);
}

void transpose_conv(const sdk::Operator& op, Memory& memory) {
  require_parameters(op, 3, {kI8, kI16 | kI64});
  per_channel(op, 2, 0, memory);
  const tk_type type = op.output().type();
  if (type == TK_FLOAT32) return;
  memory.scratch("accumulators", product({type == TK_INT8 ? 4 : 8, op.output().elements()}));
  if (op.has_input(3) && op.input(3).type() == TK_INT16) {
    memory.scratch("wide_bias", product({8, op.input(3).elements()}));
  }
}

void fully_connected(const sdk::Operator& op, Memory& memory) {
  require_parameters(op, 2, {kI8 | kI4, kI32 | kI64});
  const sdk::Tensor weights = op.input(1);
  if (weights.type() == TK_FLOAT32) return;
  if (weights.scales().size() > 1) {
    require(weights.type() != TK_INT4, "int4 weights must have a single scale");
    require_channel_scales(weights, weights.dim(0));
    keep_requantizers(weights.dim(0), memory);
  } else if (op.has_input(2)) {
    const double expected = double{op.input(0).scale()} * weights.scale();
    require(std::abs(expected - op.input(2).scale()) / op.output().scale() <= 0.02,
            "the bias scale must be the input scale times the weight scale");
  }
  unpack_int4(op, memory);
}

void keep_transposed(const std::string& side, const sdk::Tensor& operand, Memory& memory) {
  memory.keep(side + "_tensor", 3 * memory.pointer());
  memory.keep(side + "_shape", shape_bytes(operand));
  memory.keep(side + "_transposed", operand.size());
}

void batch_matmul(const sdk::Operator& op, Memory& memory) {
  require(op.input(0).rank() >= 2 && op.input(1).rank() >= 2,
          "both inputs need 2 dimensions or more");
  symmetric_int16(op, memory);
  if (op.output().type() != TK_FLOAT32) memory.keep("quantization", 28);
  if (op.options().flag("adj_x")) keep_transposed("left", op.input(0), memory);
  if (!op.options().flag("adj_y")) keep_transposed("right", op.input(1), memory);
  copies_shape(op, memory);
}

void svdf(const sdk::Operator& op, Memory& memory) {
  require(op.has_input(4) && op.input(4).is_variable(), "its state must be a variable tensor");
  const sdk::Tensor time_weights = op.input(2);
  const sdk::Tensor state = op.input(4);
  const bool quantised = op.output().type() == TK_INT8;
  require_type(op.input(1), {op.output().type()}, "the feature weights");
  require_type(time_weights, quantised ? kI8 | kI16 : kF32, "the time weights");
  require_type(state, {time_weights.type()}, "the state");
  if (op.has_input(3)) require_type(op.input(3), quantised ? kI32 : kF32, "the bias");
  if (quantised) {
    require(op.has_input(3), "the int8 kernel needs a bias");
    require(std::abs(op.input(3).scale() - state.scale() * time_weights.scale()) < 1e-5F,
            "the bias scale must be the state scale times the time weights' scale");
  }
  for (const sdk::Buffer& buffer : svdf_scratch(op)) memory.scratch(buffer.role, buffer.size);
}

void lstm(const sdk::Operator& op, Memory& memory) {
  require(op.input_count() == 24, "TFLM takes only the form with 24 inputs");
  for (const std::size_t i : {9, 10, 11, 16, 17, 20, 21, 22, 23}) {
    require(!op.has_input(i), "TFLM has no peephole, projection or layer normalisation");
  }
  require(op.has_input(1) && op.has_input(5) && op.has_input(12), "TFLM needs an input gate");
  const tk_type type = op.output().type();
  const bool real = type == TK_FLOAT32;
  const Types integer_bias = type == TK_INT8 ? kI32 : kI64;
  for (std::size_t i = 1; i <= 8; ++i) require_type(op.input(i), real ? kF32 : kI8, "the weights");
  for (std::size_t i = 12; i <= 15; ++i) {
    require_type(op.input(i), real ? kF32 : integer_bias, "the biases");
  }
  const sdk::Tensor cell = op.input(19);
  require(op.input(18).is_variable() && cell.is_variable(), "its states must be variable tensors");
  require_type(op.input(18), {type}, "the hidden state");
  require_type(cell, real ? kF32 : kI16, "the cell state");
  for (int i = 0; i < 4; ++i) memory.scratch("gate" + std::to_string(i), cell.size());
}

void pool(const sdk::Operator& op, Memory& /*memory*/) {
  const sdk::Tensor input = op.input(0);
  if (input.type() == TK_FLOAT32) return;
  require(std::abs(input.scale() - op.output().scale()) <= 1e-6 &&
              input.zero_point() == op.output().zero_point(),
          "input and output must have the same scale and zero point");
}

using enum Sharing;

constexpr Record kLayerRecords[] = {
    {"AVERAGE_POOL_2D", "T>T", kUsual, 40, 32, window, pool},
    {"BATCH_MATMUL", "TT>T", kUsual, 3, {16, 32}, none, batch_matmul, 5},
    {"CONV_2D", "T..>T", kUsual, 28, {56, 80}, window, conv},
    {"DEPTHWISE_CONV_2D", "T..>T", kUsual, 28, {56, 80}, window, depthwise},
    {"FULLY_CONNECTED", "T..>T", kUsual, 16, {48, 96}, none, fully_connected},
    {"L2_POOL_2D", "T>T", kF32, 40, 0, window, copies_shape},
    {"MAX_POOL_2D", "T>T", kUsual, 40, 32, window, pool},
    {"SVDF", "T....>T", kF32 | kI8, 12, 36, none, svdf},
    {"TRANSPOSE_CONV", "..T.>T", kUsual, 20, {72, 88}, none, transpose_conv},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", "T.*>T", kUsual, 16, 688, none, lstm},
};

}  // namespace

std::span<const Record> layer_records() { return kLayerRecords; }

}  // namespace toolkit::plugins::tflm
