#include "core/formats/onnx/layers/table.hpp"

namespace toolkit::onnx::layers {

OperatorTable table() {
  // clang-format off
  static constexpr OperatorEntry kEntries[] = {
      {"AveragePool", average_pool},
      {"BatchNormalization", batch_normalization},
      {"Conv", conv},
      {"ConvTranspose", conv_transpose},
      {"Einsum", einsum},
      {"Gemm", gemm},
      {"GlobalAveragePool", global_average_pool},
      {"GlobalLpPool", global_lp_pool},
      {"GlobalMaxPool", global_max_pool},
      {"GroupNormalization", group_normalization},
      {"InstanceNormalization", instance_normalization},
      {"LRN", local_response_normalization},
      {"LayerNormalization", layer_normalization},
      {"LpNormalization", lp_normalization},
      {"LpPool", lp_pool},
      {"MatMul", mat_mul},
      {"MaxPool", max_pool},
      {"MeanVarianceNormalization", mean_variance_normalization},
      {"RMSNormalization", rms_normalization},
      {"Resize", resize},
      {"Upsample", upsample},
  };
  // clang-format on
  return kEntries;
}

}  // namespace toolkit::onnx::layers
