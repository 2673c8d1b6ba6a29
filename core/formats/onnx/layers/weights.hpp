// What the layers with weights share. They suit float32 and quantised values alike.
#pragma once

#include "core/formats/onnx/values/builder.hpp"

namespace toolkit::onnx::layers {

/// The weights have the outputs along their first axis. The bias may be absent.
struct Weighting {
  Value weights;
  Value bias;
  std::int64_t activation = 0;
};

/// Swaps the last two axes.
Value with_matrices_transposed(Builder& builder, const Value& matrices);

/// Throws unless both are float32, or both quantised.
void check_layer_types(const Value& input, const Value& weights);

/// Returns the bias as TFLite takes it: zeros if it is absent, and in a quantised layer int32 with
/// the scales of the products. One with other scales is refused.
Value bias_for(Builder& builder, const Value& input, const Value& weights, Value bias,
               std::int64_t channels);

/// Adds a FULLY_CONNECTED over the last axis, with `weights` of [units, inputs]. Where that axis is
/// a flattened image, constant weights take the order in which the image is held.
Value dense(Builder& builder, Value input, Value weights, const Value& bias,
            std::int64_t activation = 0, const std::optional<Encoding>& result = {});

/// Multiplies as NumPy's matmul does.
Value matrix_product(Builder& builder, const Value& left, const Value& right,
                     const std::optional<Encoding>& result = {});

}  // namespace toolkit::onnx::layers
