#include <algorithm>
#include <cmath>

#include "plugins/common/tflm.hpp"
#include "plugins/common/tflm_record.hpp"

namespace toolkit::plugins::tflm {
namespace {

bool is_int8(const sdk::Operator& op) { return op.input(0).type() == TK_INT8; }
bool is_int16(const sdk::Operator& op) { return op.input(0).type() == TK_INT16; }

void require_output(const sdk::Operator& op, std::int64_t steps, std::int64_t zero_point,
                    float tolerance) {
  const float error = std::abs(op.output().scale() * static_cast<float>(steps) - 1);
  require(error <= tolerance && op.output().zero_point() == zero_point,
          "the output must have scale 1/" + std::to_string(steps) + " and zero point " +
              std::to_string(zero_point));
}

void plain_int32(const sdk::Operator& op, Memory& /*memory*/) {
  require(op.output().type() != TK_INT32 ||
              (op.input(0).scales().empty() && op.input(1).scales().empty()),
          "int32 inputs must not be quantised");
}

void compare(const sdk::Operator& op, Memory& /*memory*/) {
  if (!is_int8(op)) return;
  for (const float scale : {op.input(0).scale(), op.input(1).scale()}) {
    require(scale > 0 && scale < 1, "int8 inputs must have scales between 0 and 1");
  }
}

void abs_or_rsqrt(const sdk::Operator& op, Memory& memory) {
  const bool quantised = !op.input(0).scales().empty() && !op.output().scales().empty();
  require(quantised || !is_int8(op), "int8 tensors must be quantised");
  symmetric_int16(op, memory);
}

void add_n(const sdk::Operator& op, Memory& memory) {
  for (std::size_t i = 1; i < op.input_count(); ++i) {
    require(std::ranges::equal(op.input(0).shape(), op.input(i).shape()),
            "the inputs must have the same shape");
    if (is_int8(op)) require_same_quantization(op.input(0), op.input(i), "the inputs");
  }
  if (is_int8(op)) memory.keep(kTflmOpDataRole, 40);
  memory.scratch("input_pointers", memory.pointer() * op.input_count());
}

void cast(const sdk::Operator& op, Memory& /*memory*/) {
  require_type(op.output(), kUsual | kI32 | Types{TK_UINT32}, "the output");
}

void quantize(const sdk::Operator& op, Memory& /*memory*/) {
  Types results = kI8 | kI16;
  if (is_int8(op)) results = results | kU8 | kI32;
  if (is_int16(op)) results = results | kI32;
  if (op.input(0).type() == TK_UINT8) results = kI8;
  require_type(op.output(), results, "from " + op.input(0).type_name() + ", the output");
  require(op.output().scales().size() == 1, "the output must have a single scale");
}

void cumsum(const sdk::Operator& op, Memory& memory) {
  if (is_int8(op)) memory.keep(kTflmOpDataRole, 36);
}

void hard_swish(const sdk::Operator& op, Memory& /*memory*/) {
  require(!is_int8(op) || op.input(0).scale() / 128 < op.output().scale(),
          "the input scale must be less than 128 times the output scale");
}

void l2_normalization(const sdk::Operator& op, Memory& /*memory*/) {
  require(!op.options().flag("fused_activation_function"), "it must have no fused activation");
}

void tanh(const sdk::Operator& op, Memory& memory) {
  symmetric_int16(op, memory);
  if (is_int16(op)) require_output(op, 32768, 0, 0.00069F);  // 0.001 in the scale's logarithm
}

void logistic(const sdk::Operator& op, Memory& memory) {
  require(!is_int8(op) || op.output().zero_point() == -128, "the output must have zero point -128");
  tanh(op, memory);
}

void softmax(const sdk::Operator& op, Memory& memory) {
  require(op.input(0).rank() >= 1, "the input must not be a scalar");
  require_type(op.output(), is_int8(op) ? kI8 | kI16 : Types{op.input(0).type()}, "the output");
  symmetric_int16(op, memory);
  if (is_int16(op)) {
    require_output(op, 32768, 0, 0.001F);
    constexpr std::uint64_t kTableBytes = 513 * sizeof(std::int16_t);
    memory.keep("exp_table", kTableBytes);
    memory.keep("reciprocal_table", kTableBytes);
  } else if (op.output().type() == TK_INT16) {
    require_output(op, 65536, -32768, 0.001F);
  } else if (is_int8(op)) {
    require_output(op, 256, -128, 0);
  }
}

void log_softmax(const sdk::Operator& op, Memory& memory) {
  if (!is_int8(op)) return;
  require_output(op, 16, 127, 0);
  memory.keep(kTflmOpDataRole, memory.size_of({28, 40}));
}

void prelu(const sdk::Operator& op, Memory& /*memory*/) {
  require_type(op.input(1), op.input(0).type() == TK_FLOAT32 ? kF32 : kI8, "alpha");
  require(op.input(0).type() != TK_FLOAT32 || op.output().rank() <= 4,
          "TFLM's float32 kernel takes at most 4 dimensions");
}

void reduce(const sdk::Operator& op, Memory& memory) {
  memory.scratch("position", product({4, op.input(0).rank()}));
  memory.scratch("axes", product({4, op.input(1).elements()}));
}

void mean_or_sum(const sdk::Operator& op, Memory& memory) {
  if (is_int8(op) || is_int16(op)) memory.scratch("sums", product({4, op.output().elements()}));
  reduce(op, memory);
}

void extreme(const sdk::Operator& op, Memory& memory) {
  if (is_int8(op)) require_same_quantization(op.input(0), op.output(), "input and output");
  reduce(op, memory);
}

using enum Sharing;

constexpr Types kOrdered = kF32 | kI8 | kI32 | kI64;

constexpr Record kArithmeticRecords[] = {
    {"ABS", "T>T", kUsual, 0, 28, elementwise, abs_or_rsqrt},
    {"ADD", "TT>T", kUsual | kI32, 8, 60, elementwise, plain_int32},
    {"ADD_N", "TT*>T", kF32 | kI8, 0, 0, elementwise, add_n},
    {"ARG_MAX", "Ti>i", kF32 | kI8, 4, 0},
    {"ARG_MIN", "Ti>i", kF32 | kI8, 4, 0},
    {"CAST", "T>.", kUsual | kI32 | kBool | Types{TK_UINT32}, 8, 0, elementwise, cast},
    {"CEIL", "T>T", kF32, 0, 0, elementwise},
    {"COS", "T>T", kF32, 0, 0, elementwise},
    {"CUMSUM", "Ti>T", kF32 | kI8, 2, 0, none, cumsum},
    {"DEQUANTIZE", "T>f", kI8 | kU8 | kI16, 0, 32},
    {"DIV", "TT>T", kF32 | kI8 | kI32, 4, 28, elementwise, plain_int32},
    {"ELU", "T>T", kF32 | kI8, 0, 256, elementwise},
    {"EQUAL", "TT>b", kOrdered | kBool, 0, 32, none, compare},
    {"EXP", "T>T", kF32, 0, 0, elementwise},
    {"FLOOR", "T>T", kF32, 0, 0, elementwise},
    {"FLOOR_DIV", "TT>T", kF32, 0, 0, elementwise},
    {"FLOOR_MOD", "TT>T", kF32, 0, 0, elementwise},
    {"GREATER", "TT>b", kOrdered | kI16, 0, 32, none, compare},
    {"GREATER_EQUAL", "TT>b", kOrdered, 0, 32, none, compare},
    {"HARD_SWISH", "T>T", kF32 | kI8, 0, 20, elementwise, hard_swish},
    {"L2_NORMALIZATION", "T>T", kF32 | kI8, 4, 4, elementwise, l2_normalization, 4},
    {"LEAKY_RELU", "T>T", kUsual, 4, 24, elementwise},
    {"LESS", "TT>b", kOrdered, 0, 32, none, compare},
    {"LESS_EQUAL", "TT>b", kOrdered, 0, 32, none, compare},
    {"LOG", "T>T", kF32, 0, 0, elementwise},
    {"LOGICAL_AND", "TT>T", kBool, 0, 0, elementwise},
    {"LOGICAL_NOT", "T>T", kBool, 0, 0, elementwise},
    {"LOGICAL_OR", "TT>T", kBool, 0, 0, elementwise},
    {"LOGISTIC", "T>T", kUsual, 0, 16, elementwise, logistic},
    {"LOG_SOFTMAX", "T>T", kF32 | kI8, 0, 0, elementwise, log_softmax},
    {"MAXIMUM", "TT>T", kUsual | kI32 | kI64, 0, 0, elementwise},
    {"MEAN", "Ti>T", kUsual, 1, 44, none, mean_or_sum},
    {"MINIMUM", "TT>T", kUsual | kI32 | kI64, 0, 0, elementwise},
    {"MUL", "TT>T", kUsual | kI32, 4, 36, elementwise, symmetric_int16},
    {"NEG", "T>T", kF32, 0, 0, elementwise},
    {"NOT_EQUAL", "TT>b", kOrdered | kBool, 0, 32, none, compare},
    {"PRELU", "T.>T", kUsual, 0, 28, elementwise, prelu},
    {"QUANTIZE", "T>.", kUsual | kU8 | kI32, 0, 32, elementwise, quantize},
    {"REDUCE_ALL", "Ti>T", kBool, 1, 44, none, reduce, kAnyRank},
    {"REDUCE_MAX", "Ti>T", kF32 | kI8, 1, 44, none, extreme, kAnyRank},
    {"REDUCE_MIN", "Ti>T", kF32 | kI8, 1, 44, none, extreme, kAnyRank},
    {"RELU", "T>T", kUsual, 0, 28, elementwise, symmetric_int16},
    {"RELU6", "T>T", kUsual, 0, 8, elementwise},
    {"ROUND", "T>T", kF32, 0, 0, elementwise},
    {"RSQRT", "T>T", kUsual, 0, 28, elementwise, abs_or_rsqrt},
    {"SELECT_V2", "bTT>T", kUsual, 0, 1, elementwise},
    {"SIN", "T>T", kF32, 0, 0, elementwise},
    {"SOFTMAX", "T>.", kUsual, 4, {56, 80}, elementwise, softmax},
    {"SQRT", "T>T", kF32, 0, 0, elementwise},
    {"SQUARE", "T>T", kF32, 0, 0, elementwise},
    {"SQUARED_DIFFERENCE", "TT>T", kUsual | kI32, 0, 112, elementwise, symmetric_int16},
    {"SUB", "TT>T", kUsual | kI32, 8, 52, elementwise, plain_int32},
    {"SUM", "Ti>T", kUsual, 1, 44, none, mean_or_sum, kAnyRank},
    {"TANH", "T>T", kUsual, 0, 16, elementwise, tanh},
};

}  // namespace

std::span<const Record> arithmetic_records() { return kArithmeticRecords; }

}  // namespace toolkit::plugins::tflm
