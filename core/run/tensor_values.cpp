#include "core/run/tensor_values.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>

#include "core/base/error.hpp"

namespace toolkit {
namespace {

struct Interval {
  Number least = 0;
  Number most = 0;
  bool holds(Number value) const { return value >= least && value <= most; }
};

template <class T>
constexpr Interval kValuesOf{std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};

std::optional<Interval> integers_of(ElementType type) {
  constexpr std::pair<ElementType, Interval> kTypes[] = {
      {ElementType::boolean, {0, 1}},
      {ElementType::int8, kValuesOf<std::int8_t>},
      {ElementType::uint8, kValuesOf<std::uint8_t>},
      {ElementType::int16, kValuesOf<std::int16_t>},
      {ElementType::uint16, kValuesOf<std::uint16_t>},
      {ElementType::int32, kValuesOf<std::int32_t>},
      {ElementType::uint32, kValuesOf<std::uint32_t>},
      {ElementType::int64, kValuesOf<std::int64_t>},
      {ElementType::uint64, kValuesOf<std::uint64_t>}};
  for (const auto& [known, values] : kTypes) {
    if (known == type) return values;
  }
  return {};
}

template <class T>
T load_element(const Bytes& data, std::size_t index) {
  T value;
  std::memcpy(&value, data.data() + index * sizeof(T), sizeof(T));
  return value;
}

Number from_half(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  Number size = std::ldexp(exponent == 0 ? fraction : fraction + 1024, std::max(exponent, 1) - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 != 0 ? -size : size;
}

/// Appends the low `width` bytes; the host is little-endian, as the models are.
template <class T>
void append_element(std::vector<std::uint8_t>& bytes, T value, std::size_t width = sizeof(T)) {
  bytes.resize(bytes.size() + width);
  std::memcpy(bytes.data() + bytes.size() - width, &value, width);
}

void append_integer(std::vector<std::uint8_t>& bytes, ElementType type, Number value) {
  const std::uint64_t bits = value < 0
                                 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                                 : static_cast<std::uint64_t>(value);
  append_element(bytes, bits, traits_of(type).block_bytes);
}

/// Returns which scale an element has. The index may run on through several values of the tensor.
std::size_t scale_index(const Tensor& tensor, std::size_t element) {
  const Quantization& quantization = tensor.quantization;
  if (quantization.scales.size() == 1) return 0;
  for (auto axis = std::ssize(tensor.shape) - 1; axis > std::max(quantization.axis, 0); --axis) {
    element /= tensor.shape[axis];
  }
  return element % quantization.scales.size();
}

std::size_t count_of(ElementType type, const Bytes& data) {
  return data.size() / traits_of(type).block_bytes;
}

Bytes to_float32(ElementType type, const Bytes& data) {
  std::vector<std::uint8_t> bytes;
  for (std::size_t i = 0; i < count_of(type, data); ++i) {
    const Number value = number_at(type, data, i);
    if (std::isfinite(value) && std::abs(value) > std::numeric_limits<float>::max()) {
      throw InputError("element ", i, " is ", value, ", which float32 cannot hold");
    }
    append_element(bytes, static_cast<float>(value));
  }
  return Bytes(std::move(bytes));
}

Bytes to_integers(ElementType wanted, Interval values, ElementType type, const Bytes& data) {
  std::vector<std::uint8_t> bytes;
  for (std::size_t i = 0; i < count_of(type, data); ++i) {
    const Number value = number_at(type, data, i);
    if (!values.holds(value) || value != std::trunc(value)) {
      throw InputError("element ", i, " is ", value, ", which ", traits_of(wanted).name,
                       " cannot hold");
    }
    append_integer(bytes, wanted, value);
  }
  return Bytes(std::move(bytes));
}

Bytes quantize_floats(const Tensor& tensor, Interval stored, const Bytes& floats,
                      std::vector<std::string>& warnings) {
  const auto& [scales, zero_points, axis] = tensor.quantization;
  const Interval pixels_or_stored{stored.least, std::max<Number>(stored.most, 255)};
  const std::size_t count = count_of(ElementType::float32, floats);
  std::vector<std::uint8_t> bytes;
  std::size_t clamped = 0;
  bool looks_stored = true;
  for (std::size_t i = 0; i < count; ++i) {
    const auto real = load_element<float>(floats, i);
    if (std::isnan(real)) throw InputError("element ", i, " is not a number");
    const std::size_t channel = scale_index(tensor, i);
    const Number value =
        std::round(real / scales[channel]) + static_cast<Number>(zero_points[channel]);
    // A range such as -1 to 1 often ends one step past what is stored.
    if (value < stored.least - 1 || value > stored.most + 1) ++clamped;
    looks_stored = looks_stored && real == std::trunc(real) && pixels_or_stored.holds(real);
    append_integer(bytes, tensor.type, std::clamp(value, stored.least, stored.most));
  }
  if (clamped == 0) return Bytes(std::move(bytes));

  const auto real = [&](Number value) {
    const Quantization& first = tensor.quantization;
    return cat(static_cast<float>((value - first.zero_points[0]) * first.scales[0]));
  };
  const std::string outside =
      cat(grouped(clamped), " of ", counted(count, "value"), " lie outside the range of ",
          in_quotes(tensor.name),
          scales.size() == 1 ? cat(", ", real(stored.least), " to ", real(stored.most)) : "");
  if (looks_stored) {
    throw InputError(outside, ", and all are whole numbers. Scale pixels as in training; save ",
                     "values that are already quantised as ", traits_of(tensor.type).name);
  }
  warnings.push_back(outside + ", and were clamped");
  return Bytes(std::move(bytes));
}

/// Returns whether the tensor takes sound as whole numbers at full scale, and not from -1 to 1.
bool takes_pcm(const Tensor& tensor) {
  if (tensor.type == ElementType::float32) return false;
  const std::optional<Interval> stored = integers_of(tensor.type);
  if (!stored || tensor.type == ElementType::boolean || traits_of(tensor.type).block_bytes > 4)
    throw InputError("samples need an input of float32, or of integers of 8 to 32 bits");
  if (!is_quantized(tensor)) return true;
  const float scale = tensor.quantization.scales[0];
  const auto zero_point = static_cast<Number>(tensor.quantization.zero_points[0]);
  if (tensor.type == ElementType::int16 && scale == 1 && zero_point == 0) return true;
  // A range that was calibrated on sound may have some headroom.
  constexpr Number kWidest = 4;
  const Interval real{(stored->least - zero_point) * scale, (stored->most - zero_point) * scale};
  if (real.least < 0 && real.most > 0 && std::max(-real.least, real.most) <= kWidest) return false;
  throw InputError("its range is ", static_cast<float>(real.least), " to ",
                   static_cast<float>(real.most), ", where samples are from -1 to 1. If it takes ",
                   "features, run their front end first; otherwise scale the samples as in ",
                   "training, and save them as a .npy");
}

}  // namespace

bool is_floating(ElementType type) {
  return type == ElementType::float16 || type == ElementType::float32 ||
         type == ElementType::float64;
}

bool is_number(ElementType type) { return is_floating(type) || integers_of(type); }

bool is_quantized(const Tensor& tensor) {
  const std::vector<float>& scales = tensor.quantization.scales;
  return tensor.type != ElementType::boolean && integers_of(tensor.type) && !scales.empty() &&
         std::ranges::all_of(scales, [](float scale) { return scale > 0 && std::isfinite(scale); });
}

Number number_at(ElementType type, const Bytes& data, std::size_t index) {
  if (type == ElementType::float16) return from_half(load_element<std::uint16_t>(data, index));
  if (type == ElementType::float32) return load_element<float>(data, index);
  if (type == ElementType::float64) return load_element<double>(data, index);
  const std::size_t width = traits_of(type).block_bytes;
  std::uint64_t bits = 0;
  std::memcpy(&bits, data.data() + index * width, width);
  const Interval values = integers_of(type).value_or(Interval{});
  const auto value = static_cast<Number>(bits);
  return values.least < 0 && value > values.most ? value + 2 * values.least : value;
}

Bytes convert_for(const Tensor& tensor, ElementType type, const Bytes& data,
                  std::vector<std::string>& warnings) {
  const std::optional<Interval> integers = integers_of(tensor.type);
  if (!is_number(type) || (!integers && tensor.type != ElementType::float32)) {
    throw InputError("save it as ", traits_of(tensor.type).name);
  }
  if (integers && !is_quantized(tensor)) return to_integers(tensor.type, *integers, type, data);
  if (!is_floating(type)) {
    throw InputError(integers ? cat("these integers may be real values or quantised ones. Save ",
                                    "real values as floats, or quantised ones as ",
                                    traits_of(tensor.type).name)
                              : "integers, such as pixels, may need scaling. Scale them as in "
                                "training, and save them as floats");
  }
  const Bytes floats = to_float32(type, data);
  return integers ? quantize_floats(tensor, *integers, floats, warnings) : floats;
}

Bytes convert_sound_for(const Tensor& tensor, const Wav& wav, std::size_t length,
                        std::size_t channels, std::vector<std::string>& warnings) {
  const bool is_pcm = takes_pcm(tensor);
  const Interval stored = integers_of(tensor.type).value_or(Interval{});
  const Number full_scale = (stored.most - stored.least + 1) / 2;
  const std::size_t mixed = wav.channels / channels;
  std::vector<std::uint8_t> bytes;
  std::size_t beyond = 0;
  for (std::size_t i = 0; i < length * channels; ++i) {
    const std::size_t index = i / channels;
    double real = 0;
    for (std::size_t part = 0; part < mixed && index < wav.length(); ++part)
      real += wav.sample(index, i % channels + part);
    real /= static_cast<double>(mixed);
    if (!(std::abs(real) <= std::numeric_limits<float>::max()))
      throw InputError("sample ", grouped(index), " is ", real);
    if (std::abs(real) > 1) ++beyond;
    if (!is_pcm) {
      append_element(bytes, static_cast<float>(real));
      continue;
    }
    const Number value = std::round(real * full_scale) + stored.least + full_scale;
    append_integer(bytes, tensor.type, std::clamp(value, stored.least, stored.most));
  }
  if (beyond != 0) {
    warnings.push_back(cat(grouped(beyond), " of ", counted(length * channels, "sample"),
                           " lie outside -1 to 1", is_pcm ? ", and were clamped" : ""));
  }
  const Bytes samples(std::move(bytes));
  return is_pcm || !is_quantized(tensor) ? samples
                                         : quantize_floats(tensor, stored, samples, warnings);
}

Bytes dequantize(const Tensor& tensor, const Bytes& data) {
  const Quantization& quantization = tensor.quantization;
  std::vector<std::uint8_t> bytes;
  for (std::size_t i = 0; i < count_of(tensor.type, data); ++i) {
    const std::size_t channel = scale_index(tensor, i);
    const Number steps = number_at(tensor.type, data, i) - quantization.zero_points[channel];
    append_element(bytes, static_cast<float>(steps * quantization.scales[channel]));
  }
  return Bytes(std::move(bytes));
}

}  // namespace toolkit
