#include "core/formats/onnx/quantised/table.hpp"

namespace toolkit::onnx::quantised {

OperatorTable table() {
  static constexpr std::string_view kMicrosoft = "com.microsoft";
  // clang-format off
  static constexpr OperatorEntry kEntries[] = {
      {"ConvInteger", conv_integer},
      {"DequantizeLinear", dequantize_linear},
      {"DynamicQuantizeLinear", dynamic_quantize_linear},
      {"MatMulInteger", mat_mul_integer},
      {"QLinearConv", linear_conv},
      {"QLinearMatMul", linear_mat_mul},
      {"QuantizeLinear", quantize_linear},
      {"DequantizeLinear", dequantize_linear, kMicrosoft},
      {"QGemm", linear_gemm, kMicrosoft},
      {"QLinearAdd", linear_binary, kMicrosoft},
      {"QLinearAveragePool", linear_pool, kMicrosoft},
      {"QLinearConcat", linear_concat, kMicrosoft},
      {"QLinearGlobalAveragePool", linear_pool, kMicrosoft},
      {"QLinearLeakyRelu", linear_unary, kMicrosoft},
      {"QLinearMul", linear_binary, kMicrosoft},
      {"QLinearSigmoid", linear_unary, kMicrosoft},
      {"QLinearSoftmax", linear_softmax, kMicrosoft},
      {"QLinearWhere", linear_where, kMicrosoft},
      {"QuantizeLinear", quantize_linear, kMicrosoft},
  };
  // clang-format on
  return kEntries;
}

}  // namespace toolkit::onnx::quantised
