// Operators with windows or weights.
#pragma once

#include "core/formats/onnx/nodes/node.hpp"

namespace toolkit::onnx::layers {

OperatorTable table();

// These are in convolution.cpp and transposed_convolution.cpp.
Converter conv, conv_transpose;

// These are in pools.cpp.
Converter average_pool, global_average_pool, global_lp_pool, global_max_pool, lp_pool, max_pool;

// These are in resize.cpp.
Converter resize, upsample;

// These are in normalisation.cpp.
Converter batch_normalization, group_normalization, instance_normalization, layer_normalization,
    local_response_normalization, lp_normalization, mean_variance_normalization, rms_normalization;

// These are in products.cpp and einsum.cpp.
Converter einsum, gemm, mat_mul;

}  // namespace toolkit::onnx::layers
