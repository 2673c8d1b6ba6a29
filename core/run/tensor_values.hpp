// This converts between the numbers that users have and the bytes of a tensor.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/graph/graph.hpp"
#include "core/sound/wav.hpp"

namespace toolkit {

/// Holds every value of every type that is_number() takes.
using Number = long double;

/// Returns whether number_at() reads the type: bool, integers of whole bytes, and IEEE floats.
bool is_number(ElementType type);
bool is_floating(ElementType type);
/// Returns whether it is an integer tensor with a scale.
bool is_quantized(const Tensor& tensor);

Number number_at(ElementType type, const Bytes& data, std::size_t index);

/// Returns `data`, of another type, as the tensor stores it. Floats are quantised as QUANTIZE does
/// it, with a warning for those that are clamped. Throws an InputError where the meaning is not
/// certain.
Bytes convert_for(const Tensor& tensor, ElementType type, const Bytes& data,
                  std::vector<std::string>& warnings);

/// Returns `length` samples of the recording as the tensor stores them, with silence past its end.
/// `channels` is 1, for their mean, or the recording's own count, for all of them interleaved.
/// Throws an InputError for a tensor whose type or range is not that of sound.
Bytes convert_sound_for(const Tensor& tensor, const Wav& wav, std::size_t length,
                        std::size_t channels, std::vector<std::string>& warnings);

/// Returns the real values of a quantised tensor, as float32.
Bytes dequantize(const Tensor& tensor, const Bytes& data);

}  // namespace toolkit
