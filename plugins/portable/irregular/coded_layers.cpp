// These operators read weights that stay compressed in flash.
#include <algorithm>
#include <array>
#include <optional>

#include "plugins/portable/irregular/irregular.hpp"
#include "plugins/portable/kernels/irregular/tkp_bcq.h"
#include "plugins/portable/kernels/irregular/tkp_decompress.h"
#include "plugins/portable/operators/layer_parts.hpp"

namespace toolkit::plugins::portable {
namespace {

/// The scales are input `first`, the signs follow them, and the clusters are the last input.
auto bcq_layer(const sdk::Operator& op, NamedKernel<tkp_bcq_params> function, std::size_t first,
               std::int64_t columns) {
  const sdk::Tensor listed = op.input(op.input_count() - 1);
  const sdk::Tensor signs = op.input(first + 1);
  expect_shape(listed, {listed.dim(0), 2});
  const Extents clusters = listed.integers();
  const std::int64_t planes = op.input(first).elements();
  std::int64_t rows = 0;
  std::int64_t planes_left = planes;
  for (std::size_t i = 0; i < clusters.size() && planes_left >= 0; i += 2) {
    expect(clusters[i] > 0 && clusters[i + 1] >= 0, "a cluster has no bits, or a negative size");
    rows += clusters[i + 1];
    planes_left -= clusters[i] * clusters[i + 1];
  }
  expect(planes_left == 0, "the clusters do not have one scale for each bit of each row");
  expect(columns > 0, "its hidden size is not positive");
  const std::int64_t words = (columns + 31) / 32;
  expect_shape(signs, {planes, words});
  auto layer = TKP_LAYER(op, "tkp_bcq.c", tkp_bcq_params, function);
  TKP_SET(layer, rows, rows);
  TKP_SET(layer, columns, columns);
  TKP_SET(layer, clusters, narrowed(clusters));
  TKP_SET(layer, words, words);
  layer->unread_inputs = {op.input_count() - 1};
  return layer;
}

/// This makes the kernel's fields for one output of TFLM_DECODE.
class Decoding {
 public:
  Decoding(const sdk::Operator& op, std::size_t index) : output_(op.output(index)) {
    const sdk::Tensor codes = op.input(2 * index);
    const sdk::Tensor table = op.input(2 * index + 1);
    require(codes.is_constant() && table.is_constant(), "its inputs must be constants");
    require_type(output_, kNumbers | Types{TK_BOOL}, "an output");
    expect(table.size() >= header_.size(), "a table lacks its header");
    std::copy_n(static_cast<const std::uint8_t*>(table.raw().data), header_.size(),
                header_.begin());
    require(header_[kMethod] <= TKP_CODED_PRUNED && header_[kVersion] == 1 &&
                header_[kMethodVersion] == 1,
            "the compression of output " + std::to_string(index) + " is of an unknown kind",
            "compress the model with TFLM's own tool");
    table_bytes_ = static_cast<std::int64_t>(table.size() - header_.size());
    fields[TKP_CODED_METHOD] = header_[kMethod];
    fields[TKP_CODED_ELEMENTS] = fields[TKP_CODED_RUN] = output_.elements();
    fields[TKP_CODED_ELEMENT_BYTES] = bytes_per_element(output_);
    fields[TKP_CODED_CODE_BYTES] = static_cast<std::int64_t>(codes.size());
    fields[TKP_CODED_ENTRIES] = table_bytes_ / bytes_per_element(output_);
    fields[TKP_CODED_CHANNELS] = 1;
    std::int64_t least_bits = 1;
    if (header_[kMethod] == TKP_CODED_LOOKUP) {
      read_lookup();
      least_bits = fields[TKP_CODED_BITS];
    } else if (header_[kMethod] == TKP_CODED_HUFFMAN) {
      read_huffman();
    } else {
      read_pruning();
    }
    expect(output_.elements() * least_bits <= 8 * fields[TKP_CODED_CODE_BYTES],
           "there are too few codes for an output");
  }

  std::array<std::int64_t, TKP_CODED_FIELDS> fields{};
  std::vector<std::int8_t> zero_points;

 private:
  /// These are places in the header.
  enum { kMethod = 0, kVersion = 1, kMethodVersion = 4, kSizes = 5, kStride = 6 };

  void use_channels_of(std::int64_t axis) {
    const Extents shape = extents_of(output_);
    const std::size_t index = axis_index(axis, shape.size());
    fields[TKP_CODED_CHANNELS] = shape[index];
    fields[TKP_CODED_RUN] = elements_of(shape, index + 1);
  }

  /// Older files have 0 for the header's axis, and a table for each scale.
  std::optional<std::int64_t> axis_of_tables(std::int64_t tables) const {
    constexpr int kNoAxis = 15;
    const int named = header_[kSizes] >> 4;
    if (tables <= 1) return {};
    if (named != 0 && named != kNoAxis) return named;
    if (output_.scales().size() > 1) return output_.raw().quantized_axis;
    if (named == 0 && output_.rank() != 0 && output_.dim(0) == tables) return 0;
    return {};
  }

  void read_lookup() {
    const std::int64_t stride = fields[TKP_CODED_STRIDE] = header_[kStride];
    fields[TKP_CODED_BITS] = header_[kSizes] & 7;
    expect(fields[TKP_CODED_BITS] != 0, "its indices have no bits");
    const std::int64_t tables = stride == 0 ? 1 : (fields[TKP_CODED_ENTRIES] + stride - 1) / stride;
    if (const auto axis = axis_of_tables(tables)) use_channels_of(*axis);
    expect(fields[TKP_CODED_CHANNELS] <= std::max<std::int64_t>(tables, 1),
           "a channel has no look-up table");
  }

  void read_huffman() {
    const bool is_wide = (header_[kSizes] & 1) != 0;
    require_type(output_, is_wide ? Types{TK_INT8, TK_INT16} : Types{TK_INT8},
                 "an output of these Huffman codes");
    fields[TKP_CODED_ENTRY_BYTES] = is_wide ? 4 : 2;
    fields[TKP_CODED_ENTRIES] = table_bytes_ / fields[TKP_CODED_ENTRY_BYTES];
    fields[TKP_CODED_BITS] = (header_[kSizes] >> 4) + 1;
  }

  void read_pruning() {
    const auto points = output_.zero_points();
    zero_points = {static_cast<std::int8_t>(output_.zero_point())};
    require(bytes_per_element(output_) == 1 || std::ranges::count(points, 0) == std::ssize(points),
            "a pruned output of more than 8 bits must have zero points of 0");
    if (std::ranges::count(points, output_.zero_point()) == std::ssize(points)) return;
    use_channels_of(output_.raw().quantized_axis);
    expect(fields[TKP_CODED_CHANNELS] == std::ssize(points), "a channel has no zero point");
    zero_points.assign(points.begin(), points.end());
  }

  sdk::Tensor output_;
  std::array<std::uint8_t, TKP_CODED_HEADER_BYTES> header_{};
  std::int64_t table_bytes_ = 0;
};

}  // namespace

LayerPointer build_bcq_dense(const sdk::Operator& op, const sdk::Values&, sdk::Kernel&) {
  const std::int64_t columns = op.options().integer("weights_hidden_size");
  const std::int64_t count = op.input(0).dim(1);
  expect_shape(op.input(0), {columns, count});
  auto layer = bcq_layer(op, TKP_KERNEL(tkp_bcq_dense), 1, columns);
  expect_shape(op.output(), {layer->params.rows, count});
  if (op.has_input(3)) expect_shape(op.input(3), {layer->params.rows});
  const auto [least, most] = real_activation_range(op);
  TKP_SET(layer, count, count);
  TKP_SET(layer, has_bias, op.has_input(3) ? 1 : 0);
  TKP_SET(layer, least, least);
  TKP_SET(layer, most, most);
  return layer;
}

LayerPointer build_bcq_gather(const sdk::Operator& op, const sdk::Values&, sdk::Kernel&) {
  const std::int64_t columns = op.options().integer("input_hidden_size");
  const std::size_t axis = axis_index(op.options().integer("axis"), 2);
  auto layer = bcq_layer(op, TKP_KERNEL(tkp_bcq_gather), 0, columns);
  Extents shape = extents_of(op.input(2));
  shape.insert(axis == 0 ? shape.end() : shape.begin(), axis == 0 ? columns : layer->params.rows);
  expect_shape(op.output(), shape);
  TKP_SET(layer, count, op.input(2).elements());
  TKP_SET(layer, index_kind, kind_of_elements(op.input(2)));
  TKP_SET(layer, axis, static_cast<std::int64_t>(axis));
  return layer;
}

LayerPointer build_decode(const sdk::Operator& op, const sdk::Values&, sdk::Kernel&) {
  expect(op.input_count() == 2 * op.output_count(), "it needs two inputs for each output");
  Extents fields;
  std::vector<std::int8_t> zero_points;
  for (std::size_t i = 0; i < op.output_count(); ++i) {
    Decoding decoding(op, i);
    decoding.fields[TKP_CODED_ZERO_POINT] = std::ssize(zero_points);
    fields.insert(fields.end(), decoding.fields.begin(), decoding.fields.end());
    zero_points.insert(zero_points.end(), decoding.zero_points.begin(), decoding.zero_points.end());
  }
  auto layer = TKP_LAYER_OF(op, "tkp_decompress.c", tkp_decompress_params, tkp_decompress);
  TKP_SET(layer, outputs, static_cast<std::int64_t>(op.output_count()));
  TKP_SET(layer, fields, narrowed(fields));
  TKP_SET(layer, zero_points, std::move(zero_points));
  return layer;
}

void check_codes(const sdk::Operator& op, const Layer& layer) {
  std::vector<tkp_operand> inputs(op.input_count());
  for (std::size_t i = 0; i < inputs.size(); ++i)
    inputs[i].data = const_cast<void*>(op.input(i).raw().data);
  std::uint64_t largest = 0;
  for (std::size_t i = 0; i < op.output_count(); ++i)
    largest = std::max(largest, op.output(i).size());
  std::vector<std::uint8_t> discarded(largest);
  const std::vector<tkp_operand> outputs(op.output_count(), {.data = discarded.data()});
  const tkp_call call{.inputs = inputs.data(), .outputs = outputs.data()};
  expect(tkp_decompress(&dynamic_cast<const LayerOf<tkp_decompress_params>&>(layer).params,
                        &call) == 0,
         "its codes are damaged: they leave their table, or end too early");
}

}  // namespace toolkit::plugins::portable
