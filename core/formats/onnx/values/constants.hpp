// Makes constants, and reads their numbers. The numbers are those stored, whatever the scales.
#pragma once

#include "core/formats/onnx/proto/model.hpp"
#include "core/formats/onnx/values/value.hpp"

namespace toolkit::onnx {

/// Throws a Refusal for one of ONNX's data types that Toolkit does not have.
ElementType supported_type(std::int64_t data_type);

/// Throws a Refusal for a type with less than a byte for each element.
std::size_t element_bytes(ElementType type);

Value constant_of(const proto::Tensor& tensor);

/// These convert as Cast does: integers wrap, and reals lose their fraction. There is a number for
/// each element.
Value integer_constant(ElementType type, Extents shape, const std::vector<std::int64_t>& numbers);
Value real_constant(ElementType type, Extents shape, const std::vector<double>& numbers);
Value scalar(ElementType type, double number);

/// Returns the form in which TFLite's operators take shapes, axes and bounds.
Value int32_list(const Extents& numbers);

/// These take a constant of any type, and throw a Refusal for a computed value.
std::vector<std::int64_t> integers_of(const Value& constant);
std::vector<double> reals_of(const Value& constant);

/// Exporters round their constants to about six digits.
bool is_close(double a, double b);

}  // namespace toolkit::onnx
