#include "core/shapes/custom_shapes.hpp"

#include <flatbuffers/flexbuffers.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/graph/geometry.hpp"

namespace toolkit {
namespace {

using MaybeShapes = std::optional<OutputShapes>;

bool has_operands(const ShapeQuery& query, const std::vector<std::size_t>& ranks,
                  std::size_t outputs) {
  if (query.op().inputs.size() != ranks.size() || query.op().outputs.size() != outputs)
    return false;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    if (!query.has_input(i) || query.input(i).shape.size() != ranks[i]) return false;
  }
  return true;
}

MaybeShapes detections(const ShapeQuery& query) {
  if (!has_operands(query, {3, 3, 2}, 4)) return {};
  const std::int64_t boxes = flex_integer(query.op(), "max_detections").value_or(0);
  const std::int64_t classes = flex_integer(query.op(), "max_classes_per_detection").value_or(0);
  if (std::min(boxes, classes) < 1 || std::max(boxes, classes) > INT32_MAX) return {};
  const std::int64_t rows = boxes * classes;
  return OutputShapes{{1, rows, 4}, {1, rows}, {1, rows}, {1}};
}

/// Under SAME padding several output sizes suit one input. LiteRT takes the file's, and MediaPipe
/// works one out, which serves where the file's is none of them.
MaybeShapes transposed_with_bias(const ShapeQuery& query) {
  const auto options = struct_options(query.op(), 2);
  if (!options || !has_operands(query, {4, 4, 1}, 1)) return {};
  const Extents image = query.shape(0);
  const Extents filter = query.shape(1);
  if (product_of(image) == 0) return {};
  Extents shape{image[0], 0, 0, filter[0]};
  const Shape& stored = query.output().shape;
  bool stored_suits = options->same_padding && stored.size() == 4 && !query.output().is_dynamic();
  for (const std::size_t axis : {1, 2}) {
    const std::int64_t stride = options->sizes[2 - axis];
    const std::int64_t last = image[axis] - 1;
    shape[axis] = last * stride + (options->same_padding ? std::min(filter[axis], last % stride + 1)
                                                         : filter[axis]);
    stored_suits = stored_suits && (stored[axis] + stride - 1) / stride == image[axis];
  }
  if (stored_suits) std::copy_n(stored.begin() + 1, 2, shape.begin() + 1);
  return OutputShapes{shape};
}

MaybeShapes pooled_with_indices(const ShapeQuery& query) {
  const auto options = struct_options(query.op(), 4);
  if (!options || !has_operands(query, {4}, 2)) return {};
  Extents shape = query.shape(0);
  for (const std::size_t axis : {1, 2}) {
    shape[axis] = window_outputs(shape[axis], options->sizes[4 - axis], options->sizes[2 - axis], 1,
                                 options->same_padding);
  }
  return OutputShapes{shape, shape};
}

/// LiteRT has another operator of this name, whose indices are integers.
MaybeShapes unpooled(const ShapeQuery& query) {
  const auto options = struct_options(query.op(), 4);
  if (!options || !has_operands(query, {4, 4}, 1) || query.input(1).type != ElementType::float32)
    return {};
  Extents shape = query.shape(0);
  for (const std::size_t axis : {1, 2}) shape[axis] *= options->sizes[4 - axis];
  return OutputShapes{shape};
}

}  // namespace

std::optional<std::int64_t> flex_integer(const Operator& op, const char* key) {
  // The copy is aligned, and `visited` keeps a crafted buffer from taking exponential time.
  const std::vector bytes(op.custom_options.span().begin(), op.custom_options.span().end());
  std::vector<std::uint8_t> visited;
  if (bytes.empty() || !flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &visited)) return {};
  const flexbuffers::Reference value = flexbuffers::GetRoot(bytes).AsMap()[key];
  return value.IsIntOrUint() || value.IsBool() ? std::optional(value.AsInt64()) : std::nullopt;
}

std::optional<StructOptions> struct_options(const Operator& op, std::size_t sizes) {
  constexpr std::int32_t kSame = 1;
  constexpr std::int32_t kValid = 2;
  std::vector<std::int32_t> words(1 + sizes);
  if (op.custom_options.size() < words.size() * sizeof words[0]) return {};
  std::memcpy(words.data(), op.custom_options.data(), words.size() * sizeof words[0]);
  if (words[0] > kValid || std::ranges::min(words) < 1) return {};
  return StructOptions{words[0] == kSame, {words.begin() + 1, words.end()}};
}

std::optional<OutputShapes> custom_output_shapes(const ShapeQuery& query) {
  if (query.op().code != OpCode::CUSTOM) return {};
  const std::string& name = query.op().custom_name;
  if (name == kDetection) return detections(query);
  if (name == kTransposeWithBias) return transposed_with_bias(query);
  if (name == "MaxPoolingWithArgmax2D") return pooled_with_indices(query);
  if (name == "MaxUnpooling2D") return unpooled(query);
  return {};
}

}  // namespace toolkit
