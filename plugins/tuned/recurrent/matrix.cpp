#include "plugins/tuned/recurrent/matrix.hpp"

#include <algorithm>
#include <cstdlib>

#include "toolkit/support/c_text.hpp"

namespace toolkit::plugins::tuned {

bool are_constants(const sdk::Operator& op, const std::vector<std::size_t>& inputs) {
  return std::ranges::all_of(
      inputs, [&](std::size_t i) { return !op.has_input(i) || op.input(i).is_constant(); });
}

std::string factor_text(std::int32_t multiplier, std::int32_t shift) {
  const std::int32_t right = std::max(-shift, 0);
  return braced({std::to_string(std::max(shift, 0)), std::to_string(multiplier),
                 std::to_string(right), std::to_string(1 << right)});
}

void ship_recurrent_loops(InstructionSet instructions, const sdk::Emitter& out) {
  const bool is_mve = instructions == InstructionSet::mve;
  ship({"tkt_recurrent.h", is_mve ? "tkt_recurrent_mve.h" : "tkt_recurrent_dsp.h"}, out);
}

void count_four_rows(std::int64_t times, std::int64_t depth, InstructionSet instructions,
                     costs::Work& work) {
  if (instructions == InstructionSet::mve) {
    work.count("blocks", times * ((depth + 15) / 16));
  } else {
    work.count("blocks", times * (depth / 4));
    work.count("single_inputs", times * (depth % 4));
  }
}

Matrix::Matrix(const sdk::Tensor& weights, std::vector<std::int64_t> biases,
               std::int64_t zero_point)
    : depth_(weights.dim(1)), weights_(weights.values<std::int8_t>()), biases_(std::move(biases)) {
  biases_.resize(weights.dim(0));
  const std::int8_t* weight = weights_.data();
  for (std::int64_t& bias : biases_) {
    std::int64_t magnitude = 0;
    for (std::int64_t k = 0; k < depth_; ++k, ++weight) {
      bias -= zero_point * *weight;
      magnitude += std::abs(*weight);
    }
    largest_sum_ = std::max(largest_sum_, std::abs(bias) + 128 * magnitude);
  }
}

bool Matrix::can_rescale(std::int32_t shift) const {
  return is_factor_shift(shift) && largest_sum_ < (1 << 30 >> std::max(shift, 0));
}

void Matrix::pack(std::int64_t first, InstructionSet instructions, PackedWords& table) const {
  const std::int64_t rows = std::ssize(biases_);
  const std::int64_t end = first + kRowsTogether;
  for (std::int64_t row = first; row < end; ++row) table.put(row < rows ? biases_[row] : 0, 4);
  for (std::int64_t start = 0; start < depth_;) {
    const std::int64_t dsp_run = depth_ - start >= 4 ? 4 : 1;
    const std::int64_t run = instructions == InstructionSet::mve ? depth_ : dsp_run;
    for (std::int64_t row = first; row < end; ++row) {
      for (std::int64_t k = start; k < start + run; ++k)
        table.put(row < rows ? weights_[row * depth_ + k] : 0, 1);
    }
    start += run;
  }
}

}  // namespace toolkit::plugins::tuned
