#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

#include "plugins/reference/tflm.hpp"
#include "plugins/reference/tflm_record.hpp"

namespace toolkit::plugins::tflm {
namespace {

bool is_int8(const sdk::Operator& op) { return op.input(0).type() == TK_INT8; }
bool is_int16(const sdk::Operator& op) { return op.input(0).type() == TK_INT16; }

/// It returns the input's scale over the output's.
double rescaling(const sdk::Operator& op) {
  return double{op.input(0).scale()} / op.output().scale();
}

double widest(const sdk::Operator& op, std::size_t input = 0) {
  return static_cast<double>(widest_offset(op.input(input)));
}

void single_scales(const sdk::Operator& op, Memory& /*memory*/) { require_single_scales(op); }

void require_plain_int32(const sdk::Operator& op) {
  require(op.output().type() != TK_INT32 ||
              (op.input(0).scales().empty() && op.input(1).scales().empty() &&
               (op.name() != "SUB" || op.output().scales().empty())),
          "int32 operands must not be quantised", "quantise to int8 or int16");
}

/// Sums are taken in a finer scale, from which the kernel can only scale down.
void require_coarser_output(const sdk::Operator& op, double input_scale) {
  require(2 * input_scale / op.output().scale() < (is_int16(op) ? 0x1p15 : 0x1p20) * (1 - 1e-6),
          "the output's scale is so small beside the inputs' that TFLM aborts", kQuantiseAgain);
}

void add_or_sub(const sdk::Operator& op, Memory& /*memory*/) {
  require_plain_int32(op);
  if (op.name() == "ADD" && op.output().type() == TK_INT32) require_no_activation(op);
  if (!has_quantized_type(op.output())) return;
  require_single_scales(op);
  require_coarser_output(op, std::max(op.input(0).scale(), op.input(1).scale()));
}

void mul(const sdk::Operator& op, Memory& /*memory*/) {
  if (!has_quantized_type(op.output())) return;
  require_single_scales(op);
  require_symmetric_int16(op);
  require_rescalable(widest(op) * widest(op, 1), rescaling(op) * op.input(1).scale());
}

/// It returns the distances from the zero point of the values that an int8 operand can have.
std::vector<std::int64_t> offsets_of(const sdk::Tensor& tensor) {
  std::vector<std::int64_t> offsets(256);
  std::iota(offsets.begin(), offsets.end(), INT8_MIN);
  if (tensor.is_constant()) {
    const auto values = tensor.values<std::int8_t>();
    offsets.assign(values.begin(), values.end());
  }
  for (std::int64_t& offset : offsets) offset -= tensor.zero_point();
  return offsets;
}

/// The kernel shifts a quotient right by the dividend's spare bits and the divisor's exponent, less
/// the factor's exponent. That must come to 0..31 bits.
void div(const sdk::Operator& op, Memory& /*memory*/) {
  require_plain_int32(op);
  if (!is_int8(op)) return;
  require_single_scales(op);
  const auto bits = [](std::int64_t x) {
    return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(x < 0 ? -x : x)));
  };
  int dividend_bits = 8;
  int divisor_bits = 1;
  for (const std::int64_t a : offsets_of(op.input(0))) {
    dividend_bits = std::min(dividend_bits, a == 0 ? 0 : bits(std::abs(a) - 1));
  }
  for (const std::int64_t b : offsets_of(op.input(1))) {
    divisor_bits = std::max(divisor_bits, bits(b));
  }
  int exponent = 0;
  std::frexp(rescaling(op) / op.input(1).scale(), &exponent);
  require(exponent + dividend_bits >= divisor_bits - 1 && exponent <= 23,
          "at these scales TFLM's int8 kernel shifts by more than 31 bits, and gives wrong values",
          kKeepInFloat);
}

void squared_difference(const sdk::Operator& op, Memory& /*memory*/) {
  if (!has_quantized_type(op.output())) return;
  require_single_scales(op);
  require_symmetric_int16(op);
  const double unit =
      2.0 * std::max(op.input(0).scale(), op.input(1).scale()) / (is_int8(op) ? 128 : 1);
  const double gap =
      (widest(op) * op.input(0).scale() + widest(op, 1) * op.input(1).scale()) / unit;
  require_rescalable(gap * gap, unit * unit / op.output().scale());
}

void compare(const sdk::Operator& op, Memory& /*memory*/) {
  require(!is_int16(op), "TFLM rescales int16 inputs by factors that it never sets", kKeepInFloat);
  if (!is_int8(op)) return;
  require_single_scales(op);
  require(op.input(0).scale() < 1 && op.input(1).scale() < 1,
          "int8 inputs must have scales between 0 and 1", kKeepInFloat);
}

/// This is for kernels that multiply a value by the ratio of the scales.
void require_plain_rescaling(const sdk::Operator& op, double slope = 1) {
  if (!has_quantized_type(op.input(0))) return;
  require_single_scales(op);
  require_rescalable(widest(op), rescaling(op) * std::max(std::abs(slope), 1.0));
}

void relu(const sdk::Operator& op, Memory& /*memory*/) {
  require_symmetric_int16(op);
  require_plain_rescaling(op);
}

void relu6(const sdk::Operator& op, Memory& /*memory*/) {
  require_single_scales(op);
  require_same_quantization(op.input(0), op.output(), "TFLM only clamps, so input and output");
}

void leaky_relu(const sdk::Operator& op, Memory& /*memory*/) {
  require_plain_rescaling(op, op.options().real("alpha"));
}

void abs(const sdk::Operator& op, Memory& memory) {
  if (!is_int16(op) || !op.input(0).scales().empty()) relu(op, memory);
}

/// The kernel scales down from a root with 20 bits of fraction.
void rsqrt(const sdk::Operator& op, Memory& /*memory*/) {
  if (!is_int8(op)) return;
  require_single_scales(op);
  const double factor = 1 / (std::sqrt(op.input(0).scale()) * op.output().scale());
  require(factor >= 0x1p-12, "the output's scale is so large that TFLM aborts", kQuantiseAgain);
  require_rescalable(0x1p20, factor / 0x1p20);
}

/// ADD_N and CUMSUM sum with 19 bits of fraction.
void require_fine_sum(const sdk::Operator& op, std::int64_t count) {
  require_single_scales(op);
  require(op.input(0).zero_point() == 0,
          "TFLM's int8 sum is off by the input's zero point, unless that is 0", kKeepInFloat);
  require_coarser_output(op, op.input(0).scale());
  require_summable(count, widest_offset(op.input(0)) << 19);
}

void add_n(const sdk::Operator& op, Memory& memory) {
  for (std::size_t i = 1; i < op.input_count(); ++i) {
    require(std::ranges::equal(op.input(0).shape(), op.input(i).shape()),
            "the inputs must have the same shape", "use ADD, which broadcasts");
    if (is_int8(op)) require_same_quantization(op.input(0), op.input(i), "the inputs");
  }
  if (is_int8(op)) {
    require_fine_sum(op, static_cast<std::int64_t>(op.input_count()));
    memory.keep(kTflmOpDataRole, 40);
  }
  memory.scratch("input_pointers", memory.pointer() * op.input_count());
}

void cast(const sdk::Operator& op, Memory& /*memory*/) {
  require_type(op.output(), kUsual | kI32 | Types{TK_UINT32}, "the output");
}

void quantize(const sdk::Operator& op, Memory& /*memory*/) {
  const sdk::Tensor input = op.input(0);
  Types results = kI8 | kI16;
  if (is_int8(op)) results = results | kU8 | kI32;
  if (is_int16(op)) results = results | kI32;
  if (input.type() == TK_UINT8) results = kI8;
  require_type(op.output(), results, "from " + input.type_name() + ", the output");
  require(op.output().scales().size() == 1 &&
              (input.type() == TK_FLOAT32 || input.scales().size() == 1),
          "TFLM takes exactly one scale for each side", "quantise it with a single scale");
  require_plain_rescaling(op);
}

void cumsum(const sdk::Operator& op, Memory& memory) {
  if (!is_int8(op)) return;
  const sdk::Tensor input = op.input(0);
  require(input.rank() >= 1, "the input must not be a scalar");
  require_fine_sum(op, op.input(1).is_constant()
                           ? input.dim(static_cast<int>(op.input(1).integers().at(0)))
                           : std::ranges::max(input.shape()));
  memory.keep(kTflmOpDataRole, 36);
}

void hard_swish(const sdk::Operator& op, Memory& /*memory*/) {
  require_single_scales(op);
  require(!is_int8(op) || op.input(0).scale() / 128 < op.output().scale(),
          "the input scale must be less than 128 times the output scale", kQuantiseAgain);
}

void l2_normalization(const sdk::Operator& op, Memory& /*memory*/) {
  require_no_activation(op);
  if (!is_int8(op)) return;
  require_single_scales(op);
  require_output_scale(op, 128, 0);
  const std::int64_t offset = widest_offset(op.input(0));
  require(op.input(0).dim(-1) <= INT32_MAX / (offset * offset),
          "TFLM's 32-bit sum of squares can overflow on so long a row", kKeepInFloat);
}

void sigmoid(const sdk::Operator& op, Memory& /*memory*/) {
  if (!has_quantized_type(op.output())) return;
  require_single_scales(op);
  require_symmetric_int16(op);
  const float scale = op.input(0).scale();
  if (is_int16(op)) {
    require_output_scale(op, 32768, 0, 0.00069F);  // That is 0.001 in the scale's logarithm.
  } else if (op.name() == "TANH") {
    require_output_scale(op, 128, 0);
  } else {
    require_output_scale(op, 256, -128);
  }
  require(
      is_int16(op) ? scale < 32768.0 / 12288 && scale > 0x1p-30F : scale < 8 && scale >= 0x1p-28F,
      "the input's scale is outside the range of TFLM's kernel", kKeepInFloat);
}

/// The int8 kernels take differences with 26 bits of fraction, and sum in 12 whole bits.
void require_int8_exponentials(const sdk::Operator& op, double beta, std::int64_t longest,
                               const char* remedy) {
  require(beta * op.input(0).scale() > 0x1p-26,
          "TFLM aborts unless beta times the input's scale exceeds 2^-26", kKeepInFloat);
  require(op.input(0).dim(-1) <= longest,
          "TFLM's int8 kernel aborts or overflows when a row of more than " +
              std::to_string(longest) + " values is nearly flat",
          remedy);
}

void softmax(const sdk::Operator& op, Memory& memory) {
  require(op.input(0).rank() >= 1, "the input must not be a scalar");
  require_type(op.output(), is_int8(op) ? kI8 | kI16 : Types{op.input(0).type()}, "the output");
  require_single_scales(op);
  require_symmetric_int16(op);
  const double beta = op.options().real("beta");
  constexpr const char* kLogits = "drop a last softmax with --logits, or keep it in float32";
  if (is_int16(op)) {
    require_output_scale(op, 32768, 0);
    require(beta >= 0, "TFLM's int16 kernel takes no negative beta", kKeepInFloat);
    require_rescalable(65535, beta * op.input(0).scale() * 65535 / 10);
    require(op.input(0).dim(-1) <= 65536, "TFLM's 32-bit sum can overflow on so long a row",
            kLogits);
    constexpr std::uint64_t kTableBytes = 513 * sizeof(std::int16_t);
    memory.keep("exp_table", kTableBytes);
    memory.keep("reciprocal_table", kTableBytes);
  } else if (op.output().type() == TK_INT16) {
    require_output_scale(op, 65536, -32768);
    require_int8_exponentials(op, beta, 4095, kLogits);
  } else if (is_int8(op)) {
    require_output_scale(op, 256, -128, 0);
    // From a sum of 512, the last shift would be by 32 bits.
    require_int8_exponentials(op, beta, 511, kLogits);
  }
}

void log_softmax(const sdk::Operator& op, Memory& memory) {
  if (!is_int8(op)) return;
  require_single_scales(op);
  require_output_scale(op, 16, 127, 0);
  require_int8_exponentials(op, 1, 4095, kKeepInFloat);
  memory.keep(kTflmOpDataRole, memory.size_of({28, 40}));
}

void prelu(const sdk::Operator& op, Memory& /*memory*/) {
  require_type(op.input(1), op.input(0).type() == TK_FLOAT32 ? kF32 : kI8, "alpha");
  require(op.input(0).type() != TK_FLOAT32 || op.output().rank() <= 4,
          "TFLM's float32 kernel takes at most 4 dimensions",
          "merge neighbouring axes with a RESHAPE");
  if (!has_quantized_type(op.output())) return;
  require_plain_rescaling(op);
  require_rescalable(widest(op) * widest(op, 1), rescaling(op) * op.input(1).scale());
}

void reduce(const sdk::Operator& op, Memory& memory) {
  memory.scratch("position", product({4, op.input(0).rank()}));
  memory.scratch("axes", product({4, op.input(1).elements()}));
}

void mean_or_sum(const sdk::Operator& op, Memory& memory) {
  const bool mean = op.name() == "MEAN";
  if (has_quantized_type(op.output())) {
    require_single_scales(op);
    const std::int64_t count = std::max<std::int64_t>(
        op.input(0).elements() / std::max<std::int64_t>(op.output().elements(), 1), 1);
    require_summable(count, widest_offset(op.input(0)));
    const auto terms = static_cast<double>(count);
    require_rescalable(widest(op) * terms, rescaling(op) / (mean ? terms / 2 : 1));
    memory.scratch("sums", product({4, op.output().elements()}));
  } else if (mean) {
    require(op.input(1).elements() <= 4, "TFLM's float32 kernel has room for 4 axes",
            "reduce in two steps");
  }
  reduce(op, memory);
}

void extreme(const sdk::Operator& op, Memory& memory) {
  if (is_int8(op)) require_same_quantization(op.input(0), op.output(), "input and output");
  reduce(op, memory);
}

using enum Sharing;

constexpr Types kOrdered = kF32 | kI8 | kI32 | kI64;

constexpr Record kArithmeticRecords[] = {
    {"ABS", "T>T", kUsual, 0, 28, elementwise, abs},
    {"ADD", "TT>T", kUsual | kI32, 8, 60, elementwise, add_or_sub},
    {"ADD_N", "TT*>T", kF32 | kI8, 0, 0, elementwise, add_n},
    {"ARG_MAX", "Ti>i", kF32 | kI8, 4, 0},
    {"ARG_MIN", "Ti>i", kF32 | kI8, 4, 0},
    {"CAST", "T>.", kUsual | kI32 | kBool | Types{TK_UINT32}, 8, 0, elementwise, cast},
    {"CEIL", "T>T", kF32, 0, 0, elementwise},
    {"COS", "T>T", kF32, 0, 0, elementwise},
    {"CUMSUM", "Ti>T", kF32 | kI8, 2, 0, none, cumsum},
    {"DEQUANTIZE", "T>f", kI8 | kU8 | kI16, 0, 32, none, single_scales},
    {"DIV", "TT>T", kF32 | kI8 | kI32, 4, 28, elementwise, div},
    {"ELU", "T>T", kF32 | kI8, 0, 256, elementwise, single_scales},
    {"EQUAL", "TT>b", kOrdered | kBool, 0, 32, none, compare},
    {"EXP", "T>T", kF32, 0, 0, elementwise},
    {"FLOOR", "T>T", kF32, 0, 0, elementwise},
    {"FLOOR_DIV", "TT>T", kF32, 0, 0, elementwise},
    {"FLOOR_MOD", "TT>T", kF32, 0, 0, elementwise},
    {"GREATER", "TT>b", kOrdered | kI16, 0, 32, none, compare},
    {"GREATER_EQUAL", "TT>b", kOrdered, 0, 32, none, compare},
    {"HARD_SWISH", "T>T", kF32 | kI8, 0, 20, elementwise, hard_swish},
    {"L2_NORMALIZATION", "T>T", kF32 | kI8, 4, 4, elementwise, l2_normalization, 4},
    {"LEAKY_RELU", "T>T", kUsual, 4, 24, elementwise, leaky_relu},
    {"LESS", "TT>b", kOrdered, 0, 32, none, compare},
    {"LESS_EQUAL", "TT>b", kOrdered, 0, 32, none, compare},
    {"LOG", "T>T", kF32, 0, 0, elementwise},
    {"LOGICAL_AND", "TT>T", kBool, 0, 0, elementwise},
    {"LOGICAL_NOT", "T>T", kBool, 0, 0, elementwise},
    {"LOGICAL_OR", "TT>T", kBool, 0, 0, elementwise},
    {"LOGISTIC", "T>T", kUsual, 0, 16, elementwise, sigmoid},
    {"LOG_SOFTMAX", "T>T", kF32 | kI8, 0, 0, elementwise, log_softmax},
    {"MAXIMUM", "TT>T", kUsual | kI32 | kI64, 0, 0, elementwise},
    {"MEAN", "Ti>T", kUsual, 1, 44, none, mean_or_sum},
    {"MINIMUM", "TT>T", kUsual | kI32 | kI64, 0, 0, elementwise},
    {"MUL", "TT>T", kUsual | kI32, 4, 36, elementwise, mul},
    {"NEG", "T>T", kF32, 0, 0, elementwise},
    {"NOT_EQUAL", "TT>b", kOrdered | kBool, 0, 32, none, compare},
    {"PRELU", "T.>T", kUsual, 0, 28, elementwise, prelu},
    {"QUANTIZE", "T>.", kUsual | kU8 | kI32, 0, 32, elementwise, quantize},
    {"REDUCE_ALL", "Ti>T", kBool, 1, 44, none, reduce, kAnyRank},
    {"REDUCE_MAX", "Ti>T", kF32 | kI8, 1, 44, none, extreme, kAnyRank},
    {"REDUCE_MIN", "Ti>T", kF32 | kI8, 1, 44, none, extreme, kAnyRank},
    {"RELU", "T>T", kUsual, 0, 28, elementwise, relu},
    {"RELU6", "T>T", kUsual, 0, 8, elementwise, relu6},
    {"ROUND", "T>T", kF32, 0, 0, elementwise},
    {"RSQRT", "T>T", kF32 | kI8, 0, 28, elementwise, rsqrt},
    {"SELECT_V2", "bTT>T", kUsual, 0, 1, elementwise},
    {"SIN", "T>T", kF32, 0, 0, elementwise},
    {"SOFTMAX", "T>.", kUsual, 4, {56, 80}, elementwise, softmax},
    {"SQRT", "T>T", kF32, 0, 0, elementwise},
    {"SQUARE", "T>T", kF32, 0, 0, elementwise},
    {"SQUARED_DIFFERENCE", "TT>T", kUsual | kI32, 0, 112, elementwise, squared_difference},
    {"SUB", "TT>T", kUsual | kI32, 8, 52, elementwise, add_or_sub},
    {"SUM", "Ti>T", kUsual, 1, 44, none, mean_or_sum, kAnyRank},
    {"TANH", "T>T", kUsual, 0, 16, elementwise, sigmoid},
};

}  // namespace

std::span<const Record> arithmetic_records() { return kArithmeticRecords; }

}  // namespace toolkit::plugins::tflm
