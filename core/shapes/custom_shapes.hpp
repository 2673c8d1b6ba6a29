// These are the shapes and options of the custom operators that many models have.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/shapes/shape_query.hpp"

namespace toolkit {

inline constexpr std::string_view kDetection = "TFLite_Detection_PostProcess";
inline constexpr std::string_view kTransposeWithBias = "Convolution2DTransposeBias";
inline constexpr std::string_view kCircularBuffer = "CIRCULAR_BUFFER";

/// Returns a whole number or a flag of the FlexBuffers map that the operator may have for options.
std::optional<std::int64_t> flex_integer(const Operator& op, const char* key);

/// MediaPipe's operators store a C struct of int32, which starts with these.
struct StructOptions {
  bool same_padding = false;
  Extents sizes;  // They are the strides and then any filter size, each as width and height.
};

/// Returns nothing unless it has a known padding, and so many positive sizes.
std::optional<StructOptions> struct_options(const Operator& op, std::size_t sizes);

/// Returns nothing for any other operator, and for operands or options that the usual definition
/// does not take: the user may have another of that name.
std::optional<OutputShapes> custom_output_shapes(const ShapeQuery& query);

}  // namespace toolkit
