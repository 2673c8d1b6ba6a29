// Reads .wav files of PCM or float samples.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/base/bytes.hpp"

namespace toolkit {

struct Wav {
  std::uint32_t sample_rate = 0;  // It is in Hz.
  std::size_t channels = 1;
  std::size_t sample_bytes = 2;
  bool is_float = false;
  bool is_cut_short = false;        // The header promises more samples than the file has.
  std::size_t uncounted_bytes = 0;  // They follow the samples, and may be more of them.
  Bytes data;                       // The channels are interleaved.

  /// Returns the samples in each channel. A parsed file has at least one.
  std::size_t length() const { return data.size() / (channels * sample_bytes); }
  /// Full scale is from -1 to 1. Only floats go beyond, and they may be infinite or NaN.
  double sample(std::size_t index, std::size_t channel) const;
};

/// Throws an InputError that says what the file is instead, or what is wrong with it.
Wav parse_wav(const Bytes& file);

}  // namespace toolkit
