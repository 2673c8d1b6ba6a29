#include "core/formats/onnx/layers/window.hpp"

#include <algorithm>

#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::layers {
namespace {

Permutation channels_to_end(std::size_t rank) {
  Permutation p = identity_permutation(rank);
  if (rank > 2) std::rotate(p.begin() + 1, p.begin() + 2, p.end());
  return p;
}

}  // namespace

Extents window_list(const char* name, const std::optional<Extents>& given, std::size_t count,
                    std::int64_t least) {
  Extents list = given && !given->empty() ? *given : Extents(count, least);
  if (list.size() != count) throw InputError("its ", name, " must be ", counted(count, "number"));
  for (const std::int64_t number : list) {
    if (number < least || number > INT32_MAX) throw InputError("its ", name, " include ", number);
  }
  return list;
}

std::array<std::int64_t, 2> Sweep::same_pads() const {
  const std::int64_t places = (input + stride - 1) / stride;
  const std::int64_t total = std::max<std::int64_t>((places - 1) * stride + span() - input, 0);
  return {total / 2, total - total / 2};
}

bool Sweep::is_same() const {
  return pads[0] == same_pads()[0] && outputs() == (input + stride - 1) / stride;
}

void Sweep::check_fits(const Value& image) const {
  if (input + pads[0] + pads[1] < span())
    throw InputError(type_and_shape(image), " is smaller than its window");
}

WindowAttributes::WindowAttributes(Node& node)
    : auto_pad_(node.choice("auto_pad", {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"})),
      kernel_(node.integers("kernel_shape")),
      strides_(node.integers("strides")),
      dilations_(node.integers("dilations")),
      pads_(node.integers("pads")) {}

std::vector<Sweep> WindowAttributes::written_sweeps(const Value& image,
                                                    const std::optional<Extents>& kernel) const {
  if (image.rank() < 3) throw InputError(type_and_shape(image), " has no spatial axis");
  if (!kernel && !kernel_) throw InputError("its attribute 'kernel_shape' is missing");
  if (kernel && kernel_ && kernel != kernel_)
    throw InputError("its kernel_shape is not that of its weights");
  const std::size_t count = image.rank() - 2;
  const Extents taps = window_list("kernel sizes", kernel ? kernel : kernel_, count, 1);
  const Extents strides = window_list("strides", strides_, count, 1);
  const Extents dilations = window_list("dilations", dilations_, count, 1);
  const Extents pads = window_list("pads", pads_, 2 * count, 0);
  const bool is_automatic = !auto_pad_.empty() && auto_pad_ != "NOTSET";
  if (is_automatic && std::ranges::max(pads) != 0)
    throw InputError("it has both pads and auto_pad");
  std::vector<Sweep> all(count);
  for (std::size_t i = 0; i < count; ++i)
    all[i] = {image.shape[i + 2], taps[i], strides[i], dilations[i], {pads[i], pads[count + i]}};
  return all;
}

std::vector<Sweep> WindowAttributes::padded_sweeps(const Value& image,
                                                   const std::optional<Extents>& kernel) const {
  std::vector<Sweep> all = written_sweeps(image, kernel);
  for (Sweep& sweep : all) {
    if (auto_pad_.starts_with("SAME")) sweep.pads = sweep.same_pads();
    if (auto_pad_ == "SAME_LOWER") std::swap(sweep.pads[0], sweep.pads[1]);
  }
  return all;
}

std::vector<Sweep> WindowAttributes::sweeps(const Value& image,
                                            const std::optional<Extents>& kernel) const {
  std::vector<Sweep> all = padded_sweeps(image, kernel);
  for (const Sweep& sweep : all) sweep.check_fits(image);
  return all;
}

Value as_one_row(const Builder& builder, const Value& sequence) {
  return builder.reshape(sequence, {sequence.shape[0], sequence.shape[1], 1, sequence.shape[2]});
}

Value without_row_axis(const Builder& builder, const Value& image) {
  return builder.reshape(image, {image.shape[0], image.shape[1], image.shape[3]});
}

std::string_view axis_letter(std::size_t axis, std::size_t count) {
  return std::string_view("dhw").substr(3 - count + axis, 1);
}

Extents spatial_extents(const Value& image) { return {image.shape.begin() + 2, image.shape.end()}; }

Value padded_for(Builder& builder, const Value& image, const std::vector<Sweep>& sweeps,
                 const Value& fill) {
  Margins margins(image.rank());
  for (std::size_t i = 0; i < sweeps.size(); ++i) margins[i + 1] = sweeps[i].pads;
  return pad(builder, builder.in_order(image), margins, fill);
}

Value channels_last(Builder& builder, const Value& image) {
  return builder.transpose(image, channels_to_end(image.rank()));
}

Value channels_first(Builder& builder, const Value& image) {
  return builder.transpose(image, inverse(channels_to_end(image.rank())));
}

}  // namespace toolkit::onnx::layers
