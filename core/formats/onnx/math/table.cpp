#include "core/formats/onnx/math/table.hpp"

namespace toolkit::onnx::math {
namespace {

template <OpCode Code>
Values as_unary(Node& node) {
  return {one_operator(node, Code, node.input(0))};
}

template <OpCode Code>
Values as_test(Node& node) {
  return {operate(Code, Term(node, 0), Term(node, 1)).value()};
}

template <Function Apply>
Values of_numbers(Node& node) {
  return {Apply(Term(node, 0)).value()};
}

template <Function Apply>
Values of_reals(Node& node) {
  if (const Value x = node.input(0); !is_real_type(x.type)) require_type(x, {});
  return of_numbers<Apply>(node);
}

template <Values Convert(Node&, OpCode), OpCode Code>
Values with_code(Node& node) {
  return Convert(node, Code);
}

}  // namespace

OperatorTable table() {
  using enum OpCode;
  // clang-format off
  static constexpr OperatorEntry kEntries[] = {
      {"Abs", as_unary<ABS>},
      {"Acos", of_reals<acos>},
      {"Acosh", of_reals<acosh>},
      {"Add", add},
      {"And", as_test<LOGICAL_AND>},
      {"ArgMax", with_code<convert_position, ARG_MAX>},
      {"ArgMin", with_code<convert_position, ARG_MIN>},
      {"Asin", of_reals<asin>},
      {"Asinh", of_reals<asinh>},
      {"Atan", of_reals<atan>},
      {"Atanh", of_reals<atanh>},
      {"BitShift", shift_bits},
      {"BitwiseAnd", bitwise_and},
      {"BitwiseNot", bitwise_not},
      {"BitwiseOr", bitwise_or},
      {"BitwiseXor", bitwise_xor},
      {"Cast", cast_to},
      {"CastLike", cast_like},
      {"Ceil", as_unary<CEIL>},
      {"Celu", celu},
      {"Clip", clip},
      {"Cos", as_unary<COS>},
      {"Cosh", of_reals<cosh>},
      {"CumProd", cumulative_product},
      {"CumSum", cumulative_sum},
      {"Div", divide},
      {"Elu", elu},
      {"Equal", equal},
      {"Erf", of_reals<erf>},
      {"Exp", as_unary<EXP>},
      {"Expm1", of_reals<expm1>},
      {"Floor", as_unary<FLOOR>},
      {"GeGLU", gated_gelu},
      {"Gelu", gelu},
      {"Greater", as_test<GREATER>},
      {"GreaterOrEqual", as_test<GREATER_EQUAL>},
      {"HardSigmoid", hard_sigmoid},
      {"HardSwish", as_unary<HARD_SWISH>},
      {"Hardmax", hardmax},
      {"IsInf", is_infinite},
      {"IsNaN", of_reals<is_nan>},
      {"LeakyRelu", leaky_relu},
      {"Less", as_test<LESS>},
      {"LessOrEqual", as_test<LESS_EQUAL>},
      {"Log", as_unary<LOG>},
      {"Log1p", of_reals<log1p>},
      {"LogCumSumExp", cumulative_log_sum_exp},
      {"LogSoftmax", with_code<convert_softmax, LOG_SOFTMAX>},
      {"Max", maximum},
      {"Mean", mean},
      {"Min", minimum},
      {"Mish", of_reals<mish>},
      {"Mod", modulo},
      {"Mul", multiply},
      {"Neg", as_unary<NEG>},
      {"NegativeLogLikelihoodLoss", negative_log_likelihood},
      {"Not", logical_not},
      {"Or", as_test<LOGICAL_OR>},
      {"PRelu", parametric_relu},
      {"Pow", power},
      {"Reciprocal", of_reals<reciprocal>},
      {"ReduceL1", reduce_l1},
      {"ReduceL2", reduce_l2},
      {"ReduceLogSum", reduce_log_sum},
      {"ReduceLogSumExp", reduce_log_sum_exp},
      {"ReduceMax", with_code<convert_reduction, REDUCE_MAX>},
      {"ReduceMean", with_code<convert_reduction, MEAN>},
      {"ReduceMin", with_code<convert_reduction, REDUCE_MIN>},
      {"ReduceProd", with_code<convert_reduction, REDUCE_PROD>},
      {"ReduceSum", with_code<convert_reduction, SUM>},
      {"ReduceSumSquare", reduce_sum_square},
      {"Relu", relu},
      {"Round", as_unary<ROUND>},
      {"Selu", selu},
      {"Shrink", shrink},
      {"Sigmoid", as_unary<LOGISTIC>},
      {"Sign", of_numbers<sign>},
      {"Sin", as_unary<SIN>},
      {"Sinh", of_reals<sinh>},
      {"Softmax", with_code<convert_softmax, SOFTMAX>},
      {"SoftmaxCrossEntropyLoss", softmax_cross_entropy},
      {"Softplus", of_reals<softplus>},
      {"Softsign", of_reals<softsign>},
      {"Sqrt", as_unary<SQRT>},
      {"Sub", subtract},
      {"Sum", sum},
      {"SwiGLU", gated_swish},
      {"Swish", swish},
      {"Tan", of_reals<tan>},
      {"Tanh", as_unary<TANH>},
      {"ThresholdedRelu", thresholded_relu},
      {"Where", where},
      {"Xor", as_test<NOT_EQUAL>},
  };
  // clang-format on
  return kEntries;
}

}  // namespace toolkit::onnx::math
