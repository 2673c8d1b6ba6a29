#include "core/formats/onnx/proto/data_types.hpp"

#include <map>

#include "core/base/text.hpp"

namespace toolkit::onnx {

std::optional<ElementType> element_type_of(std::int64_t data_type) {
  using enum ElementType;
  static const std::map<std::int64_t, ElementType> types{
      {1, float32}, {2, uint8},   {3, int8},    {4, uint16},    {5, int16},
      {6, int32},   {7, int64},   {9, boolean}, {10, float16},  {11, float64},
      {12, uint32}, {13, uint64}, {21, uint4},  {16, bfloat16}, {22, int4}};
  const auto found = types.find(data_type);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

std::string data_type_name(std::int64_t data_type) {
  if (const auto type = element_type_of(data_type)) return traits_of(*type).name;
  static const std::map<std::int64_t, const char*> names{
      {8, "string"},          {14, "complex64"},  {15, "complex128"},     {17, "float8e4m3fn"},
      {18, "float8e4m3fnuz"}, {19, "float8e5m2"}, {20, "float8e5m2fnuz"}, {23, "float4e2m1"},
      {24, "float8e8m0"},     {25, "uint2"},      {26, "int2"},           {27, "float6e2m3"},
      {28, "float6e3m2"}};
  const auto found = names.find(data_type);
  return found == names.end() ? cat("number ", data_type) : found->second;
}

}  // namespace toolkit::onnx
