// The operands and options of TFLM's Signal operators must fit each other so, whoever runs them.
// Each function declines an operator whose kernel would leave its operands.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "plugins/options/custom_options.hpp"

namespace toolkit::plugins {

inline std::int64_t signed_product(std::initializer_list<std::int64_t> factors) {
  return static_cast<std::int64_t>(product(factors));
}

/// It returns how many signals run side by side: the product of all but the last `inner`
/// dimensions.
inline std::int64_t streams(const sdk::Tensor& input, int inner) {
  require(input.rank() >= inner && input.elements() > 0,
          "the input is empty or has too few dimensions");
  std::int64_t count = 1;
  for (int axis = 0; axis + inner < input.rank(); ++axis) count *= input.dim(axis);
  return count;
}

inline void require_size(const sdk::Tensor& tensor, std::int64_t elements,
                         const std::string& which) {
  require(tensor.elements() == elements,
          which + " must have " + std::to_string(elements) + " elements",
          "export it with fixed shapes");
}

inline std::int64_t energy_end(const sdk::Operator& op, const CustomOptions& options) {
  const std::int64_t end = options.count("end_index", 0);
  require(end <= std::min(op.input(0).elements() / 2, op.output().elements()),
          "end_index lies past the end of an operand");
  return end;
}

/// It returns the elements of a stacker's output.
inline std::int64_t stacked_size(const sdk::Operator& op, const CustomOptions& options) {
  const std::int64_t frames =
      options.count("stacker_left_context", 0) + 1 + options.count("stacker_right_context", 0);
  const std::int64_t size = signed_product({frames, options.count("num_channels")});
  require(options.count("stacker_step") <= frames, "stacker_step must not exceed the frames");
  require_size(op.input(0), options.count("num_channels"), "the input");
  require_size(op.output(), size, "the output");
  return size;
}

inline std::int64_t overlap_step(const sdk::Operator& op) {
  const sdk::Tensor input = op.input(0);
  const std::int64_t count = streams(input, 2);
  const std::int64_t step = CustomOptions(op).count("frame_step");
  require(step <= input.dim(-1), "frame_step must not exceed the size of a frame");
  require_size(op.output(), count * input.dim(-2) * step, "the output");
  return step;
}

/// It checks the bands too, where they are constants.
inline std::int64_t filter_bank_channels(const sdk::Operator& op) {
  const std::int64_t channels = CustomOptions(op).count("num_channels");
  require_size(op.output(), channels, "the output");
  std::vector<std::vector<std::int16_t>> tables;
  for (const std::size_t i : {3, 4, 5}) {
    const sdk::Tensor table = op.input(i);
    require(table.elements() > channels, "inputs 3 to 5 must have num_channels + 1 elements");
    if (table.is_constant() && !table.is_sparse()) tables.push_back(table.values<std::int16_t>());
  }
  const std::int64_t weights = std::min(op.input(1).elements(), op.input(2).elements());
  for (std::size_t band = 0; tables.size() == 3 && std::cmp_less_equal(band, channels); ++band) {
    const std::int64_t width = tables[2][band];
    const auto fits = [&](std::int64_t first, std::int64_t size) {
      return width <= 0 || (first >= 0 && first + width <= size);
    };
    require(fits(tables[0][band], op.input(0).elements()) && fits(tables[1][band], weights),
            "band " + std::to_string(band) + " lies outside the spectrum or the weights");
  }
  return channels;
}

inline std::int64_t denoised_channels(const sdk::Operator& op, const CustomOptions& options) {
  const std::int64_t channels = options.count("num_channels");
  for (const sdk::Tensor& operand : {op.input(0), op.output(0), op.output(1)})
    require_size(operand, channels, "each operand");
  return channels;
}

/// The noise of PCAN may be in any of 32 octaves, and chooses a place in the table of gains.
inline void require_noise_and_gains(const sdk::Operator& op) {
  require_size(op.input(1), op.input(0).elements(), "the noise estimate");
  require(op.input(2).elements() >= 125, "the table of gains must have 125 elements");
}

/// It returns half of fft_length, then what each factor in turn leaves of that, down to 1.
inline std::vector<std::int64_t> fft_spans(const sdk::Operator& op, bool is_inverse) {
  const std::int64_t length = CustomOptions(op).count("fft_length");
  require(length % 2 == 0, "fft_length must be even");
  std::vector<std::int64_t> spans{length / 2};
  for (const int radix : {4, 2, 3, 5}) {
    while (spans.back() % radix == 0) spans.push_back(spans.back() / radix);
  }
  require(length > 2 && spans.back() == 1,
          "TFLM's FFT needs a heap unless fft_length is above 2 and has no prime factor above 5",
          "use a power of two");
  const std::int64_t frames = streams(op.input(0), 1);
  if (is_inverse) {
    require(op.input(0).dim(-1) == length + 2, "a spectrum must have fft_length + 2 values");
  } else {
    require(op.input(0).dim(-1) <= length, "a frame must not be longer than fft_length");
  }
  require_size(op.output(), signed_product({frames, is_inverse ? length : length + 2}),
               "the output");
  return spans;
}

}  // namespace toolkit::plugins
