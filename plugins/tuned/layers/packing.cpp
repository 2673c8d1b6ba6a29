#include "plugins/tuned/layers/packing.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace toolkit::plugins::tuned {
namespace {

/// These are a layer's constants, with the zero point taken from the weights.
struct Matrix {
  std::int64_t depth = 0;
  bool is_unsigned = false;
  OutputRange range{};
  std::vector<std::int16_t> weights;
  std::vector<Channel> channels;

  std::int64_t height() const { return std::ssize(channels); }
  std::int64_t at(std::int64_t channel, std::int64_t k) const {
    return weights[channel * depth + k];
  }
};

Matrix matrix_of(const Layer& layer, const sdk::Operator& op, const sdk::Values& values,
                 std::int64_t repeats = 1) {
  const LayerConstants constants(layer, op, values);
  Matrix matrix{layer.products,
                constants.is_unsigned(),
                {values.integer("output_offset"), values.integer("activation_min"),
                 values.integer("activation_max")},
                {},
                {}};
  matrix.weights.resize(repeats * layer.window.output_channels * layer.products);
  const std::int64_t least_input = matrix.is_unsigned ? 0 : INT8_MIN;
  for (std::int64_t i = 0; i < repeats * layer.window.output_channels; ++i) {
    const std::int64_t source = i % layer.window.output_channels;
    Channel channel{constants.bias(source), 0, 0, constants.multiplier(source),
                    constants.left_shift(source) - constants.right_shift(source)};
    std::int64_t sum = 0;
    std::int64_t magnitude = 0;
    for (std::int64_t k = 0; k < layer.products; ++k) {
      const std::int64_t weight = constants.weight(source, k) - constants.weight_zero_point();
      matrix.weights[i * layer.products + k] = static_cast<std::int16_t>(weight);
      sum += weight;
      magnitude += std::abs(weight);
    }
    channel.least_sum = sum * least_input + 255 * ((sum - magnitude) / 2);
    channel.most_sum = sum * least_input + 255 * ((sum + magnitude) / 2);
    matrix.channels.push_back(channel);
  }
  return matrix;
}

/// Only -128 above a negative weight does not fit a halfword.
bool can_mix_weights(const Matrix& matrix, std::int64_t skew) {
  for (std::int64_t odd = 1; odd < matrix.height(); odd += 2) {
    for (std::int64_t k = 0; k < matrix.depth; ++k) {
      if (matrix.at(odd, k) - skew == INT8_MIN && matrix.at(odd - 1, k) < skew) return false;
    }
  }
  return true;
}

/// It returns what to take from each weight so that it fits a byte, and can be mixed if possible.
std::int64_t skew_of(const Matrix& matrix) {
  const auto [least, most] = std::ranges::minmax(matrix.weights);
  const bool fits = least >= INT8_MIN && most <= INT8_MAX;
  if (fits && (most - least == 255 || can_mix_weights(matrix, 0))) return 0;
  return most - INT8_MAX;
}

/// Widening puts each whole block of a run in the order 0, 2, 1, 3.
void reorder_blocks(std::span<std::int64_t> run) {
  for (std::size_t at = 0; at + kBlockInputs <= run.size(); at += kBlockInputs)
    std::swap(run[at + 1], run[at + 2]);
}

/// It lists a matrix's columns in the order in which its loop meets their inputs.
std::vector<std::int64_t> order_of(const Traversal& traversal) {
  std::vector<std::int64_t> order(traversal.products);
  std::iota(order.begin(), order.end(), 0);
  if (traversal.form == Layer::Form::conv) {
    const auto& [batches, rows, columns, inputs, outputs] = traversal.window;
    for (std::int64_t run = 0; run < rows.taps * columns.taps; ++run) {
      const auto channels = std::span(order).subspan(run * inputs, inputs);
      const std::int64_t tap = run % rows.taps * columns.taps + run / rows.taps;
      std::iota(channels.begin(), channels.end(), tap * inputs);
      if (traversal.pairs && GatherLoop{false, true, inputs}.moves_words())
        reorder_blocks(channels);
    }
  }
  if (traversal.form != Layer::Form::conv || !traversal.pairs) reorder_blocks(order);
  return order;
}

class MatrixPacker {
 public:
  MatrixPacker(const Matrix& matrix, std::int64_t depth) : matrix_(matrix) {
    packing.skew = skew_of(matrix);
    packing.loop = {.numbers = {.is_unsigned = matrix.is_unsigned,
                                .mixed = can_mix_weights(matrix, packing.skew)},
                    .depth = depth,
                    .channels = matrix.height(),
                    .skewed = packing.skew != 0};
  }

  /// A word has two inputs' weights of two channels. A last odd input has one for all four.
  void put_group(std::int64_t first, std::span<const std::int64_t> order) {
    for (std::size_t i = 0; i + 1 < order.size(); i += 2) {
      for (std::int64_t even = first; even < group_end(first); even += 2) {
        put_halfword(even, order[i]);
        put_halfword(even, order[i + 1]);
      }
    }
    if (order.size() % 2 != 0) {
      put_halfword(first, order.back());
      put_halfword(first + 2, order.back());
    }
  }

  std::int64_t group_end(std::int64_t first) const {
    return std::min(first + kGroupChannels, matrix_.height());
  }

  Packing<ProductsLoop> packing;

 private:
  void put_halfword(std::int64_t even, std::int64_t k) {
    const auto stored = [&](std::int64_t channel) {
      return channel < matrix_.height() ? matrix_.at(channel, k) - packing.skew : 0;
    };
    const std::int64_t low = packing.loop.numbers.mixed ? stored(even) : stored(even) & 0xff;
    packing.table.put(256 * stored(even + 1) + low, 2);
  }

  const Matrix& matrix_;
};

template <class Loop>
void adopt(const Rescaling& rescaling, Packing<Loop>& packing) {
  packing.loop.numbers.rounding = rescaling.rounding;
  packing.loop.numbers.shares_factor = rescaling.is_shared;
  if (rescaling.is_shared) packing.shared_factor = rescaling.ends;
}

void put_starts(const Rescaling& rescaling, bool mixed, std::int64_t first, std::int64_t end,
                PackedWords& table) {
  for (std::int64_t i = first; i < end; ++i)
    table.put(rescaling.starts[i] + (mixed && i % 2 != 0 ? rescaling.starts[i - 1] : 0), 4);
}

void put_ends(const Rescaling& rescaling, std::int64_t first, std::int64_t end,
              PackedWords& table) {
  if (rescaling.is_shared) return;
  const std::int64_t words = words_in_end(rescaling.rounding);
  for (std::int64_t i = first * words; i < end * words; ++i) table.put(rescaling.ends[i], 4);
}

/// Weights are halfwords. An odd last tap comes first, and then each channel's two of each pair.
void put_taps(const Matrix& matrix, std::int64_t first, std::int64_t end, PackedWords& table) {
  if (matrix.depth % 2 != 0) {
    for (const std::int64_t channel : {first, first + 2, first + 1, first + 3}) {
      if (channel == end && end == first + 1) break;
      table.put(channel < end ? matrix.at(channel, matrix.depth - 1) : 0, 2);
    }
  }
  for (std::int64_t tap = 0; tap + 1 < matrix.depth; tap += 2) {
    for (std::int64_t channel = first; channel < end; ++channel) {
      table.put(matrix.at(channel, tap), 2);
      table.put(matrix.at(channel, tap + 1), 2);
    }
  }
}

}  // namespace

Packing<ProductsLoop> pack_matrix(const Traversal& traversal, const sdk::Operator& op,
                                  const sdk::Values& values) {
  const Matrix matrix = matrix_of(traversal, op, values);
  MatrixPacker packer(matrix, matrix.depth);
  if (traversal.form == Layer::Form::conv && traversal.pairs)
    packer.packing.loop.strip_step = traversal.strip_step();
  const std::vector<std::int64_t> order = order_of(traversal);
  bool& mixed = packer.packing.loop.numbers.mixed;
  std::optional<Rescaling> rescaling =
      rescaling_of(matrix.channels, matrix.range, mixed ? Sums::mixed : Sums::plain);
  if (!rescaling) {
    mixed = false;
    rescaling = rescaling_of(matrix.channels, matrix.range, Sums::plain);
  }
  adopt(rescaling.value(), packer.packing);
  for (std::int64_t first = 0; first < matrix.height(); first += kGroupChannels) {
    put_starts(*rescaling, mixed, first, packer.group_end(first), packer.packing.table);
    packer.put_group(first, order);
    put_ends(*rescaling, first, packer.group_end(first), packer.packing.table);
  }
  return std::move(packer.packing);
}

Packing<ProductsLoop> pack_matrix_rows(const Traversal& traversal, const sdk::Operator& op,
                                       const sdk::Values& values) {
  const Matrix matrix = matrix_of(traversal, op, values);
  const std::int64_t row_size = matrix.depth / op.input(0).dim(1);
  MatrixPacker packer(matrix, row_size);
  packer.packing.loop.accumulates = true;
  for (std::int64_t odd = 1; odd < matrix.height(); odd += 2) {
    const Channel& channel = matrix.channels[odd];
    if (256 * channel.least_sum < INT32_MIN || 256 * channel.most_sum > INT32_MAX)
      packer.packing.loop.numbers.mixed = false;
  }
  std::vector<std::int64_t> order(row_size);
  for (std::int64_t k = 0; k < matrix.depth; k += row_size) {
    std::iota(order.begin(), order.end(), k);
    reorder_blocks(order);
    for (std::int64_t first = 0; first < matrix.height(); first += kGroupChannels)
      packer.put_group(first, order);
  }
  return std::move(packer.packing);
}

Packing<FilterLoop> pack_filter(const Traversal& traversal, const sdk::Operator& op,
                                const sdk::Values& values, std::int64_t pixels) {
  Matrix matrix = matrix_of(traversal, op, values, pixels);
  const std::int64_t multiplier =
      traversal.window.output_channels / traversal.window.input_channels;
  const std::int64_t fan = multiplier > 1 ? largest_divisor(multiplier, kGroupChannels) : 0;
  Packing<FilterLoop> packing;
  packing.loop = {
      {matrix.is_unsigned}, matrix.depth, matrix.height(), fan, multiplier > kGroupChannels};
  const Rescaling rescaling = rescaling_of(matrix.channels, matrix.range, Sums::scalable).value();
  adopt(rescaling, packing);
  for (std::int64_t i = 0; i < std::ssize(matrix.weights); ++i) {
    matrix.weights[i] = static_cast<std::int16_t>(matrix.weights[i] *
                                                  (1 << rescaling.scale_bits[i / matrix.depth]));
  }
  for (std::int64_t first = 0; first < matrix.height(); first += packing.loop.group()) {
    const std::int64_t end = std::min(first + packing.loop.group(), matrix.height());
    put_starts(rescaling, false, first, end, packing.table);
    put_taps(matrix, first, end, packing.table);
    if (packing.loop.lingers) packing.table.put(end % multiplier == 0 ? 1 : 0, 4);
    put_ends(rescaling, first, end, packing.table);
  }
  return packing;
}

}  // namespace toolkit::plugins::tuned
