#include <array>
#include <bit>
#include <cmath>
#include <map>

#include "plugins/portable/operators/elementwise.hpp"

namespace toolkit::plugins::portable {
namespace {

using sdk::Kernel;
using sdk::Operator;
using sdk::Tensor;
using sdk::Values;

constexpr Types kRealOrInt32{TK_FLOAT32, TK_INT32};

/// These are one operator's kernels. The record's types say which exist.
struct ByType {
  MapKernel f32, s8, u8, s16, s32, s64;

  MapKernel of(tk_type type) const {
    if (type == TK_INT8) return s8;
    if (type == TK_UINT8) return u8;
    if (type == TK_INT16) return s16;
    if (type == TK_INT32) return s32;
    return type == TK_INT64 ? s64 : f32;
  }
};

#define TKP_ALL_TYPES(name)                                                                       \
  ByType {                                                                                        \
    TKP_KERNEL(name##_f32), TKP_KERNEL(name##_s8), TKP_KERNEL(name##_u8), TKP_KERNEL(name##_s16), \
        TKP_KERNEL(name##_s32), TKP_KERNEL(name##_s64)                                            \
  }

MapLayer binary_layer(const Operator& op, Kernel& kernel) {
  static const std::map<std::string_view, ByType> kernels = {
      {"ADD", TKP_ALL_TYPES(tkp_add)},
      {"SUB", TKP_ALL_TYPES(tkp_sub)},
      {"MUL", TKP_ALL_TYPES(tkp_mul)},
      {"MAXIMUM", TKP_ALL_TYPES(tkp_max)},
      {"MINIMUM", TKP_ALL_TYPES(tkp_min)},
      {"DIV",
       {TKP_KERNEL(tkp_div_f32), TKP_KERNEL(tkp_div_s8), TKP_KERNEL(tkp_div_u8),
        TKP_KERNEL(tkp_div_s16), TKP_KERNEL(tkp_div_s32)}},
      {"FLOOR_DIV", {.f32 = TKP_KERNEL(tkp_floor_div_f32), .s32 = TKP_KERNEL(tkp_floor_div_s32)}},
      {"FLOOR_MOD", {.f32 = TKP_KERNEL(tkp_floor_mod_f32), .s32 = TKP_KERNEL(tkp_floor_mod_s32)}},
      {"POW", {TKP_KERNEL(tkp_pow_f32)}},
      {"PRELU",
       {TKP_KERNEL(tkp_prelu_f32), TKP_KERNEL(tkp_prelu_s8), TKP_KERNEL(tkp_prelu_u8),
        TKP_KERNEL(tkp_prelu_s16)}},
      {"SQUARED_DIFFERENCE",
       {TKP_KERNEL(tkp_squared_difference_f32),
        TKP_KERNEL(tkp_squared_difference_s8),
        {},
        TKP_KERNEL(tkp_squared_difference_s16),
        TKP_KERNEL(tkp_squared_difference_s32)}},
  };
  return map_layer(op, kernels.at(op.name()).of(op.input(0).type()), kernel);
}

void set_second_offset(const Operator& op, const MapLayer& layer) {
  require_one_scale(op.input(1));
  TKP_SET(layer, second.offset, -op.input(1).zero_point());
}

void set_activation(const Operator& op, const MapLayer& layer) {
  const auto [least, most] = real_activation_range(op);
  set_limits(op, layer, least, most);
}

LayerPointer build_plain(const Operator& op, const Values&, Kernel& kernel) {
  return binary_layer(op, kernel);
}

/// It builds ADD, SUB and MUL, whose factors the host prepares.
LayerPointer build_arithmetic(const Operator& op, const Values& values, Kernel& kernel) {
  MapLayer layer = binary_layer(op, kernel);
  if (kQuantised.has(op.output().type())) {
    const auto factor = [&](const std::string& name) {
      return sdk::FixedPoint{static_cast<std::int32_t>(values.integer(name + "_multiplier")),
                             static_cast<std::int32_t>(values.integer(name + "_shift"))};
    };
    set_offsets(op, layer);
    set_second_offset(op, layer);
    TKP_SET(layer, left_shift, values.integer("left_shift"));
    TKP_SET_FACTOR(layer, first, factor("input1"));
    TKP_SET_FACTOR(layer, second, factor("input2"));
    TKP_SET_FACTOR(layer, output, factor("output"));
  }
  set_activation(op, layer);
  return layer;
}

LayerPointer build_division(const Operator& op, const Values&, Kernel& kernel) {
  MapLayer layer = binary_layer(op, kernel);
  if (kQuantised.has(op.output().type())) {
    set_second_offset(op, layer);
    set_offsets(op, layer);
    // TFLM takes the ratio in float. Only LiteRT has int16, and takes it in double.
    const float dividend = op.input(0).scale();
    const float divisor = op.input(1).scale();
    const float result = op.output().scale();
    TKP_SET_FACTOR(
        layer, output,
        checked_factor(op.output().type() == TK_INT16 ? dividend / (double{divisor} * result)
                                                      : dividend / (divisor * result)));
  }
  set_activation(op, layer);
  return layer;
}

LayerPointer build_squared_difference(const Operator& op, const Values&, Kernel& kernel) {
  MapLayer layer = binary_layer(op, kernel);
  if (!kQuantised.has(op.output().type())) return layer;
  const int left_shift = op.output().type() == TK_INT8 ? 7 : 0;
  const double common = 2.0 * std::max(op.input(0).scale(), op.input(1).scale());
  set_second_offset(op, layer);
  set_rescaling(op, layer, common * common / std::ldexp(op.output().scale(), 2 * left_shift));
  TKP_SET(layer, left_shift, left_shift);
  TKP_SET_FACTOR(layer, first, checked_factor(op.input(0).scale() / common));
  TKP_SET_FACTOR(layer, second, checked_factor(op.input(1).scale() / common));
  return layer;
}

LayerPointer build_prelu(const Operator& op, const Values&, Kernel& kernel) {
  const tk_type type = op.output().type();
  require_type(op.input(1), {type == TK_INT16 ? TK_INT8 : type}, "the slope");
  MapLayer layer = binary_layer(op, kernel);
  if (type == TK_FLOAT32) return layer;
  const double scale = op.input(0).scale();
  set_second_offset(op, layer);
  set_rescaling(op, layer, scale / op.output().scale());
  TKP_SET_FACTOR(layer, second, checked_factor(scale * op.input(1).scale() / op.output().scale()));
  return layer;
}

template <int Outcomes>
LayerPointer build_comparison(const Operator& op, const Values&, Kernel& kernel) {
  const Tensor a = op.input(0);
  const Tensor b = op.input(1);
  MapLayer layer = map_layer(op,
                             a.type() == TK_BOOL ? MapKernel TKP_KERNEL(tkp_compare_bool)
                                                 : TKP_ALL_TYPES(tkp_compare).of(a.type()),
                             kernel);
  TKP_SET(layer, outcomes, Outcomes);
  if (!kQuantised.has(a.type())) return layer;
  // int16 is compared as stored, as in LiteRT.
  const bool as_stored = a.type() == TK_INT16 || (a.scales().empty() && b.scales().empty());
  if (as_stored) {
    require(a.scale() == b.scale() && a.zero_point() == b.zero_point(),
            "int16 inputs must be quantised alike");
  } else {
    require_one_scale(a);
    set_second_offset(op, layer);
    TKP_SET(layer, first.offset, -a.zero_point());
    TKP_SET(layer, left_shift, 8);
  }
  TKP_SET_FACTOR(layer, first, checked_factor(as_stored ? 1 : a.scale()));
  TKP_SET_FACTOR(layer, second, checked_factor(as_stored ? 1 : b.scale()));
  return layer;
}

LayerPointer build_logical(const Operator& op, const Values&, Kernel& kernel) {
  if (op.name() == "LOGICAL_NOT") return map_layer(op, TKP_KERNEL(tkp_logical_not), kernel);
  if (op.name() == "LOGICAL_AND") return map_layer(op, TKP_KERNEL(tkp_logical_and), kernel);
  return map_layer(op, TKP_KERNEL(tkp_logical_or), kernel);
}

LayerPointer build_select(const Operator& op, const Values&, Kernel& kernel) {
  constexpr MapKernel kBySize[] = {TKP_KERNEL(tkp_select_8), TKP_KERNEL(tkp_select_16),
                                   TKP_KERNEL(tkp_select_32), TKP_KERNEL(tkp_select_64)};
  return map_layer(op, kBySize[std::countr_zero(element_bytes(op.output().type()))], kernel);
}

// They take float32, int8 and int32.
using SumKernels = std::array<NamedKernel<tkp_sum_params>, 3>;

auto sum_layer(const Operator& op, const SumKernels& kernels, std::size_t terms) {
  const Tensor input = op.input(0);
  const Tensor output = op.output();
  const tk_type type = output.type();
  auto layer = TKP_LAYER(op, "tkp_sums.c", tkp_sum_params,
                         kernels[type == TK_FLOAT32 ? 0
                                 : type == TK_INT8  ? 1
                                                    : 2]);
  for (std::size_t i = 0; i < terms; ++i) {
    expect_shape(op.input(i), extents_of(output));
    require(type != TK_INT8 || (op.input(i).scale() == input.scale() &&
                                op.input(i).zero_point() == input.zero_point()),
            "the inputs must be quantised alike");
  }
  if (type != TK_INT8) return layer;
  require_one_scale(input);
  require_one_scale(output);
  TKP_SET(layer, input_offset, -input.zero_point());
  TKP_SET(layer, output.offset, output.zero_point());
  TKP_SET_FACTOR(layer, output, checked_factor(input.scale() / (0x1p19 * output.scale())));
  return layer;
}

LayerPointer build_add_n(const Operator& op, const Values&, Kernel& kernel) {
  auto layer = sum_layer(
      op, {{TKP_KERNEL(tkp_add_n_f32), TKP_KERNEL(tkp_add_n_s8), TKP_KERNEL(tkp_add_n_s32)}},
      op.input_count());
  const std::int64_t rows = has_rows(op.output()) ? op.output().dim(1) : 1;
  if (has_rows(op.output())) kernel.rows = TK_ROWS_RING;
  TKP_SET(layer, input_count, static_cast<std::int64_t>(op.input_count()));
  TKP_SET(layer, rows, rows);
  TKP_SET(layer, run, op.output().elements() / rows);
  return layer;
}

LayerPointer build_cumsum(const Operator& op, const Values&, Kernel& kernel) {
  auto layer = sum_layer(
      op, {{TKP_KERNEL(tkp_cumsum_f32), TKP_KERNEL(tkp_cumsum_s8), TKP_KERNEL(tkp_cumsum_s32)}}, 1);
  const Extents shape = extents_of(op.output());
  expect(op.input(1).elements() == 1, "the axis must be one number");
  const std::size_t axis = axis_index(op.input(1).integers()[0], shape.size());
  if (op.output().size() != 0) kernel.inputs[0].sharing = TK_SHARE_IN_PLACE;
  TKP_SET(layer, rows, elements_of(shape, 0, axis));
  TKP_SET(layer, depth, shape[axis]);
  TKP_SET(layer, run, elements_of(shape, axis + 1));
  TKP_SET(layer, exclusive, op.options().integer("exclusive"));
  TKP_SET(layer, reverse, op.options().integer("reverse"));
  layer->unread_inputs = {1};
  return layer;
}

template <Builder build>
constexpr Record mapped(std::string_view name, std::string_view operands, Types types) {
  return built<build>(name, operands, types, Sharing::elementwise);
}

constexpr Record unary(std::string_view name, Types types) {
  return mapped<build_unary>(name, "T>T", types);
}

template <int Outcomes>
constexpr Record comparison(std::string_view name, Types types = kNumbers) {
  return built<build_comparison<Outcomes>>(name, "TT>b", types);
}

constexpr Types kSummable{TK_FLOAT32, TK_INT8, TK_INT32};

constexpr Record kElementwiseRecords[] = {
    unary("ABS", kFeatures | Types{TK_INT32}),
    mapped<build_arithmetic>("ADD", "TT>T", kNumbers),
    mapped<build_add_n>("ADD_N", "T*>T", kSummable),
    mapped<build_conversion>("CAST", "T>.", kNumbers | Types{TK_UINT32, TK_BOOL}),
    unary("CEIL", kReal),
    unary("COS", kRealOrEightBit),
    built<build_cumsum>("CUMSUM", "TI>T", kSummable),
    built<build_conversion>("DEQUANTIZE", "T>f", kQuantised | Types{TK_FLOAT16, TK_INT4}),
    mapped<build_division>("DIV", "TT>T", kRealOrInt32 | kQuantised),
    unary("ELU", kRealOrEightBit),
    comparison<TKP_EQUAL>("EQUAL", kNumbers | Types{TK_BOOL}),
    unary("EXP", kFeatures),
    unary("FLOOR", kReal),
    mapped<build_plain>("FLOOR_DIV", "TT>T", kRealOrInt32),
    mapped<build_plain>("FLOOR_MOD", "TT>T", kRealOrInt32),
    unary("GELU", kFeatures),
    comparison<TKP_GREATER>("GREATER"),
    comparison<TKP_GREATER | TKP_EQUAL>("GREATER_EQUAL"),
    unary("HARD_SWISH", kRealOrEightBit),
    unary("LEAKY_RELU", kFeatures),
    comparison<TKP_LESS>("LESS"),
    comparison<TKP_LESS | TKP_EQUAL>("LESS_EQUAL"),
    unary("LOG", kFeatures),
    mapped<build_logical>("LOGICAL_AND", "bb>b", {}),
    mapped<build_logical>("LOGICAL_NOT", "b>b", {}),
    mapped<build_logical>("LOGICAL_OR", "bb>b", {}),
    unary("LOGISTIC", kFeatures),
    mapped<build_plain>("MAXIMUM", "TT>T", kNumbers),
    mapped<build_plain>("MINIMUM", "TT>T", kNumbers),
    mapped<build_arithmetic>("MUL", "TT>T", kNumbers),
    unary("NEG", kRealOrInt32 | kQuantised),
    comparison<TKP_LESS | TKP_GREATER | TKP_UNORDERED>("NOT_EQUAL", kNumbers | Types{TK_BOOL}),
    mapped<build_plain>("POW", "TT>T", kReal),
    mapped<build_prelu>("PRELU", "T.>T", kFeatures),
    mapped<build_conversion>("QUANTIZE", "T>.", kFeatures | Types{TK_INT32}),
    unary("RELU", kFeatures),
    unary("RELU6", kFeatures),
    unary("RELU_0_TO_1", kFeatures),
    unary("RELU_N1_TO_1", kFeatures),
    unary("ROUND", kReal),
    unary("RSQRT", kFeatures),
    mapped<build_select>("SELECT", "bTT>T", kAll),
    mapped<build_select>("SELECT_V2", "bTT>T", kAll),
    unary("SIGN", kReal),
    unary("SIN", kRealOrEightBit),
    unary("SQRT", kFeatures),
    unary("SQUARE", kRealOrEightBit),
    mapped<build_squared_difference>("SQUARED_DIFFERENCE", "TT>T", kSummable | Types{TK_INT16}),
    mapped<build_arithmetic>("SUB", "TT>T", kNumbers),
    unary("TANH", kFeatures),
};

}  // namespace

std::span<const Record> elementwise_records() { return kElementwiseRecords; }

}  // namespace toolkit::plugins::portable
