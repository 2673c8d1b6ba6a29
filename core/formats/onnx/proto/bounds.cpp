#include "core/formats/onnx/proto/bounds.hpp"

#include <algorithm>

#include "core/base/checked.hpp"
#include "core/base/limits.hpp"

namespace toolkit::onnx {

void check_shape(const Extents& shape) {
  if (shape.size() > limits::kRank)
    throw InputError("a tensor's rank is ", shape.size(), "; the limit is ", limits::kRank);
  std::uint64_t elements = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0 || extent > INT32_MAX) throw InputError("a tensor has a dimension of ", extent);
    // An empty tensor's other extents count too, since strides are their products.
    const auto factor = static_cast<std::uint64_t>(std::max<std::int64_t>(extent, 1));
    if (elements > limits::kBufferBytes / factor) {
      throw InputError("a tensor of [", join(shape, ","), "] is larger than the limit of ",
                       grouped(limits::kBufferBytes), " bytes");
    }
    elements *= factor;
  }
}

void Budget::add_file(std::uint64_t bytes) {
  read_ = checked_add(read_, bytes);
  if (read_ <= limits::kModelBytes) return;
  is_passed_ = true;
  throw InputError("with its weights, the model is larger than the limit of ",
                   grouped(limits::kModelBytes), " bytes");
}

void Budget::spend(std::uint64_t bytes) {
  constexpr std::uint64_t kForAnyModel = 64 << 20;
  constexpr std::uint64_t kPerByteRead = 32;
  const std::uint64_t limit = kForAnyModel + kPerByteRead * read_;
  if (bytes <= limit - spent_) {
    spent_ += bytes;
    return;
  }
  is_passed_ = true;
  throw InputError("unpacking the model and folding its constants takes more than the limit of ",
                   grouped(limit), " bytes");
}

void Budget::check_nodes(std::size_t count) {
  if (count <= limits::kOperators) return;
  is_passed_ = true;
  throw InputError("the model has more nodes than the limit of ", grouped(limits::kOperators));
}

void Budget::check_nesting(std::size_t depth) {
  if (depth <= limits::kNesting) return;
  is_passed_ = true;
  throw InputError("subgraphs and functions are nested deeper than the limit of ",
                   limits::kNesting);
}

}  // namespace toolkit::onnx
