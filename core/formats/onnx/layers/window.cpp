#include "core/formats/onnx/layers/window.hpp"

#include <algorithm>

namespace toolkit::onnx::layers {
namespace {

/// Returns the list, or `count` of the `least` that it may hold.
Extents list_of(const char* name, const std::optional<Extents>& given, std::size_t count,
                std::int64_t least) {
  Extents list = given && !given->empty() ? *given : Extents(count, least);
  if (list.size() != count) throw InputError("its ", name, " must be ", counted(count, "number"));
  for (const std::int64_t number : list) {
    if (number < least || number > INT32_MAX) throw InputError("its ", name, " include ", number);
  }
  return list;
}

Permutation channels_to_end(std::size_t rank) {
  Permutation p = identity_permutation(rank);
  if (rank > 2) std::rotate(p.begin() + 1, p.begin() + 2, p.end());
  return p;
}

}  // namespace

std::array<std::int64_t, 2> Sweep::same_pads() const {
  const std::int64_t places = (input + stride - 1) / stride;
  const std::int64_t total = std::max<std::int64_t>((places - 1) * stride + span() - input, 0);
  return {total / 2, total - total / 2};
}

bool Sweep::is_same() const {
  return pads[0] == same_pads()[0] && outputs() == (input + stride - 1) / stride;
}

WindowAttributes::WindowAttributes(Node& node)
    : auto_pad_(node.choice("auto_pad", {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"})),
      kernel_(node.integers("kernel_shape")),
      strides_(node.integers("strides")),
      dilations_(node.integers("dilations")),
      pads_(node.integers("pads")) {}

std::vector<Sweep> WindowAttributes::sweeps(const Value& image,
                                            const std::optional<Extents>& kernel) const {
  if (image.rank() < 3) throw InputError(type_and_shape(image), " has no spatial axis");
  if (!kernel && !kernel_) throw InputError("its attribute 'kernel_shape' is missing");
  if (kernel && kernel_ && kernel != kernel_)
    throw InputError("its kernel_shape is not that of its weights");
  const std::size_t count = image.rank() - 2;
  const Extents taps = list_of("kernel sizes", kernel ? kernel : kernel_, count, 1);
  const Extents strides = list_of("strides", strides_, count, 1);
  const Extents dilations = list_of("dilations", dilations_, count, 1);
  const Extents pads = list_of("pads", pads_, 2 * count, 0);
  const bool is_automatic = !auto_pad_.empty() && auto_pad_ != "NOTSET";
  if (is_automatic && std::ranges::max(pads) != 0)
    throw InputError("it has both pads and auto_pad");
  std::vector<Sweep> all;
  for (std::size_t i = 0; i < count; ++i) {
    Sweep sweep{image.shape[i + 2], taps[i], strides[i], dilations[i], {pads[i], pads[count + i]}};
    if (auto_pad_.starts_with("SAME")) sweep.pads = sweep.same_pads();
    if (auto_pad_ == "SAME_LOWER") std::swap(sweep.pads[0], sweep.pads[1]);
    if (sweep.input + sweep.pads[0] + sweep.pads[1] < sweep.span())
      throw InputError(type_and_shape(image), " is smaller than its window");
    all.push_back(sweep);
  }
  return all;
}

Value channels_last(Builder& builder, const Value& image) {
  return builder.transpose(image, channels_to_end(image.rank()));
}

Value channels_first(Builder& builder, const Value& image) {
  return builder.transpose(image, inverse(channels_to_end(image.rank())));
}

}  // namespace toolkit::onnx::layers
