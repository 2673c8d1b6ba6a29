#include <algorithm>
#include <bit>

#include "plugins/portable/emit/emit.hpp"
#include "plugins/tuned/weighted/constants.hpp"
#include "plugins/tuned/wide/geometry.hpp"
#include "plugins/tuned/wide/int16_factors.hpp"
#include "plugins/tuned/wide/wide.hpp"
#include "toolkit/support/c_text.hpp"
#include "toolkit/support/types.hpp"

namespace toolkit::plugins::tuned {
namespace {

/// This is TKT_S16_SLICE. Every unrolled turn divides it.
constexpr std::int64_t kSliceProducts = 480;
/// These are TKT_S16_TILE, and the channels of one pass of tkt_s16_multiply_deep.
constexpr std::int64_t kTileChannels = 32;
constexpr std::int64_t kDeepTileChannels = 8;

constexpr const char* kDenseRowsWork = "tkt_dense_rows_s16";

/// It says how the loops divide a layer up.
struct Int16Tiling {
  Int16Tiling(const Layer& of, const Setting& setting)
      : layer(of), has_vectors(setting.instructions == InstructionSet::mve) {}

  bool is_filter() const { return layer.form == Layer::Form::depthwise; }
  /// The loops read this many inputs at a time.
  std::int64_t chunk() const { return has_vectors ? 8 : 4; }
  std::int64_t lanes() const {
    const std::int64_t channels = layer.window.output_channels;
    return is_filter() ? chunk() : channels <= 2 ? channels : chunk() / 2;
  }
  std::int64_t lane_bits() const { return std::countr_zero(static_cast<std::uint64_t>(lanes())); }
  std::int64_t padded_channels() const { return round_up(layer.window.output_channels, lanes()); }
  /// A dense layer that runs by rows pads each row on its own.
  std::int64_t parts() const {
    return layer.form == Layer::Form::dense ? layer.window.rows.taps : 1;
  }
  std::int64_t part_depth() const { return round_up(layer.products / parts(), chunk()); }
  std::int64_t unroll() const {
    if (!is_filter()) return largest_divisor(part_depth() / chunk(), 4);
    return largest_divisor(layer.window.columns.taps, 5);
  }
  /// A pixel takes this much of a tile. Helium's products store four sums for any group.
  std::int64_t sum_step() const {
    return std::min(round_up(padded_channels(), has_vectors ? 4 : 2), kTileChannels);
  }
  bool shares_tiles() const { return 2 * sum_step() <= kTileChannels; }
  std::int64_t pixels() const {
    return layer.window.batches * layer.window.rows.output * layer.window.columns.output;
  }

  Layer layer;
  bool has_vectors;
};

std::vector<std::int8_t> packed_filter(const Int16Tiling& tiling, const sdk::Operator& op) {
  const auto weights = op.input(1).values<std::int8_t>();
  const Layer& layer = tiling.layer;
  std::vector<std::int8_t> packed;
  for (std::int64_t first = 0; first < tiling.padded_channels(); first += tiling.lanes()) {
    for (std::int64_t tap = 0; tap < layer.products; ++tap) {
      for (std::int64_t channel = first; channel < first + tiling.lanes(); ++channel) {
        const bool exists = channel < layer.window.output_channels;
        packed.push_back(exists ? weights[weight_index(layer, op, channel, tap)] : std::int8_t{0});
      }
    }
  }
  return packed;
}

std::vector<std::int8_t> packed_matrix(const Int16Tiling& tiling, const sdk::Operator& op) {
  const auto weights = op.input(1).values<std::int8_t>();
  const Layer& layer = tiling.layer;
  const std::int64_t part_products = layer.products / tiling.parts();
  const std::int64_t part_depth = tiling.part_depth();
  // SXTB16 takes every other byte.
  const std::vector<std::int64_t> order = tiling.has_vectors
                                              ? std::vector<std::int64_t>{0, 1, 2, 3, 4, 5, 6, 7}
                                              : std::vector<std::int64_t>{0, 2, 1, 3};
  std::vector<std::int8_t> packed;
  for (std::int64_t first = 0; first < tiling.padded_channels(); first += tiling.lanes()) {
    for (std::int64_t start = 0; start < tiling.parts() * part_depth; start += tiling.chunk()) {
      for (std::int64_t channel = first; channel < first + tiling.lanes(); ++channel) {
        for (const std::int64_t i : order) {
          const std::int64_t within = start % part_depth + i;
          const std::int64_t k = start / part_depth * part_products + within;
          const bool exists = channel < layer.window.output_channels && within < part_products;
          packed.push_back(exists ? weights[weight_index(layer, op, channel, k)] : std::int8_t{0});
        }
      }
    }
  }
  return packed;
}

std::string int16_loop(const Emission& emission, const Int16Tiling& tiling, const char* kind,
                       const std::vector<std::int64_t>& traits) {
  const std::string core = tiling.has_vectors ? "TKT_S16_MVE_" : "TKT_S16_DSP_";
  return instantiate_loop(core + kind, traits, emission.out);
}

void set_filter(const Emission& emission, const Int16Tiling& tiling, Params& params) {
  const Window& window = tiling.layer.window;
  if (inner_outputs(window.columns).count() != window.columns.output) {
    // Round sizes let layers share one table.
    const auto bytes = static_cast<std::size_t>(round_up(2 * tiling.padded_channels(), 128));
    params.set("window.blank", emission.out.table("blank", std::vector<std::int8_t>(bytes), 4));
  }
  params.set("packed", emission.out.table("packed", packed_filter(tiling, emission.op), 4));
  params.set("lane_bits", tiling.lane_bits());
  params.set("filter", int16_loop(emission, tiling, "FILTER", {tiling.unroll()}));
}

void set_matrix(const Emission& emission, const Int16Tiling& tiling, Params& params) {
  const auto loop = [&](std::int64_t pixels, bool is_used) {
    if (!is_used) return std::string("NULL");
    return int16_loop(emission, tiling, "PRODUCTS", {pixels, tiling.lanes(), tiling.unroll()});
  };
  const std::int64_t width = tiling.layer.window.columns.output;
  params.set("matrix.packed", emission.out.table("packed", packed_matrix(tiling, emission.op), 4));
  params.set("matrix.depth", tiling.parts() * tiling.part_depth());
  params.set("matrix.channels", tiling.layer.window.output_channels);
  params.set("matrix.lane_bits", tiling.lane_bits());
  params.set("matrix.loops", braced({loop(1, width % 2 != 0), loop(2, width > 1)}));
}

std::optional<sdk::Kernel> choose_int16_layer(const sdk::Operator& op, const Setting& setting,
                                              sdk::Kernel kernel) {
  const std::optional<Layer> layer = wide_layer_of(op, setting, TK_INT16, TK_INT8);
  if (!layer || op.input(1).zero_point() != 0) return {};
  const Int16Tiling tiling(*layer, setting);
  const auto add_scratch = [&](const char* role, std::int64_t size) {
    kernel.buffers.push_back({role, static_cast<std::uint64_t>(size), TK_SCRATCH, 4});
  };
  std::int64_t over_read = 0;
  if (tiling.is_filter()) {
    if (layer->products > kSliceProducts) return {};
    add_scratch("taps", 4 * (layer->products + 1));
    over_read = tiling.padded_channels() - layer->window.output_channels;
  } else if (layer->form == Layer::Form::conv) {
    add_scratch("patches", std::min<std::int64_t>(tiling.pixels(), 2) * 2 * tiling.part_depth());
  }
  // A window of one row or one column may be read in place.
  if (!tiling.is_filter() && std::min(layer->window.rows.taps, layer->window.columns.taps) == 1) {
    over_read = tiling.part_depth() - layer->products;
    if (kernel.rows == TK_ROWS_ACCUMULATE) {
      const std::int64_t row = layer->products / op.input(0).dim(1);
      over_read = std::max(over_read, round_up(row, tiling.chunk()) - row);
    }
    lengthen_trail(2 * layer->window.output_channels, kernel);
  }
  kernel.inputs[0].over_read = static_cast<std::uint32_t>(2 * over_read);
  describe_kernel(*layer, op, kernel);
  kernel.name += "_s16";
  return kernel;
}

void emit_int16_layer(const Emission& emission) {
  const Int16Tiling tiling(layer_to_emit(emission), emission.setting);
  const Layer& layer = tiling.layer;
  const Int16Factors factors(layer, emission);
  const bool accumulates = layer.form == Layer::Form::dense && emission.by_rows();
  const std::string function = tiling.is_filter() ? "tkt_s16_depthwise"
                               : accumulates      ? "tkt_s16_dense_rows"
                                                  : "tkt_s16_layer";
  portable::ship("tkp_math.h", emission.out);
  ship({"tkt_layer.h", "tkt_span.h", "tkt_s16.h",
        tiling.has_vectors ? "tkt_s16_mve.h" : "tkt_s16_dsp.h", function + ".c"},
       emission.out);
  Params params;
  if (!accumulates) {
    set_window_in_bytes(layer.window, 2, params);
    params.set("sum_step", tiling.sum_step());
  }
  (tiling.is_filter() ? set_filter : set_matrix)(emission, tiling, params);
  factors.set(tiling.is_filter() ? "scaling" : "matrix.scaling", params);
  if (accumulates) {
    params.set("rows", tiling.parts());
    params.set("row_size", layer.window.input_channels);
    params.set("is_deep", factors.is_deep() ? 1 : 0);
  } else if (!tiling.is_filter()) {
    params.set("multiply", factors.is_deep()       ? "tkt_s16_multiply_deep"
                           : tiling.shares_tiles() ? "tkt_s16_multiply_narrow"
                                                   : "tkt_s16_multiply");
    if (layer.form == Layer::Form::conv) {
      params.set("gather",
                 layer.window.columns.dilation == 1 ? "tkt_s16_gather" : "tkt_s16_gather_any");
    }
  }
  write_call(emission, function, params, {1, 2});
}

void count_rescaling(const Int16Factors& factors, const Int16Tiling& tiling, costs::Work& work) {
  const std::int64_t channels =
      round_up(tiling.layer.window.output_channels, tiling.has_vectors ? 4 : 1);
  const std::int64_t outputs = factors.is_deep() ? 0 : tiling.pixels() * channels;
  const std::int64_t tiles = round_up(channels, kTileChannels) / kTileChannels;
  const std::int64_t width = tiling.layer.window.columns.output;
  const std::int64_t together =
      std::max<std::int64_t>(kTileChannels / tiling.sum_step(), tiling.is_filter() ? 1 : 2);
  work.count("pixel_tiles", tiling.pixels() * tiles);
  work.count("rescalings",
             tiling.pixels() / width * tiles * (round_up(width, together) / together));
  work.count("outputs", outputs);
  work.count("narrow_outputs", factors.is_narrow() ? outputs : 0);
  // A dense layer that runs by rows has too few outputs for its clamp to matter.
  if (!tiling.has_vectors && work.kernel != kDenseRowsWork)
    work.count("clamped_outputs", factors.clamp() == 2 ? outputs : 0);
  work.count("exact_outputs", tiling.pixels() * factors.exact_channels());
  work.stream(8 * channels, tiling.pixels());
}

void count_int16_filter(const Emission& emission, const Int16Tiling& tiling, costs::Work& work) {
  const auto& [batches, rows, columns, inputs, outputs] = tiling.layer.window;
  const std::int64_t groups = tiling.padded_channels() / tiling.lanes();
  const std::int64_t row_taps = batches * all_taps_inside(rows) * columns.taps;
  const std::int64_t aims =
      columns.output - std::max<std::int64_t>(inner_outputs(columns).count() - 1, 0);
  work.count("rows", batches * rows.output);
  work.count("aims", batches * rows.output * aims);
  work.count("aimed_taps", row_taps * aims);
  work.count("groups", tiling.pixels() * groups);
  work.count("taps", row_taps * columns.output * groups);
  work.count("turns", row_taps * columns.output * groups / tiling.unroll());
  work.stream(emission.op.input(1).size(), tiling.pixels());
}

void count_gathering(const Int16Tiling& tiling, costs::Work& work) {
  const auto& [batches, rows, columns, inputs, outputs] = tiling.layer.window;
  const std::int64_t images = tiling.layer.form == Layer::Form::conv ? batches : 0;
  const std::int64_t patches = images * rows.output * columns.output;
  const std::int64_t whole = images * inner_outputs(rows).count() * inner_outputs(columns).count();
  const std::int64_t quick = columns.dilation == 1 ? whole : 0;
  const std::int64_t in_place = rows.taps == 1 ? quick : 0;
  const std::int64_t runs = columns.dilation == 1 ? columns.output : all_taps_inside(columns);
  const std::int64_t taps = images * all_taps_inside(rows) * all_taps_inside(columns);
  work.count("patches", patches);
  work.count("slow_patches", patches - quick);
  work.count("copies", images * all_taps_inside(rows) * runs - in_place);
  work.count("copied_inputs", (taps - in_place * columns.taps) * inputs);
  work.count("cleared_inputs", (patches - whole) * tiling.layer.products);
}

void count_int16_matrix(const Emission& emission, const Int16Tiling& tiling, bool is_deep,
                        costs::Work& work) {
  const auto& [batches, rows, columns, inputs, outputs] = tiling.layer.window;
  const bool accumulates = tiling.layer.form == Layer::Form::dense && emission.by_rows();
  const std::int64_t passes = batches * rows.output * ((columns.output + 1) / 2);
  const std::int64_t groups = tiling.padded_channels() / tiling.lanes();
  const std::int64_t chunks = groups * tiling.parts() * tiling.part_depth() / tiling.chunk();
  const bool has_slices = is_deep || accumulates;
  const std::int64_t slices =
      has_slices ? tiling.parts() * (round_up(tiling.part_depth(), kSliceProducts) / kSliceProducts)
                 : 1;
  const std::int64_t tile = is_deep && !accumulates ? kDeepTileChannels : kTileChannels;
  work.kernel = accumulates ? kDenseRowsWork : "tkt_conv_s16";
  work.count("tiles", passes * slices * (round_up(outputs, tile) / tile));
  work.count("groups", passes * slices * groups);
  work.count("turns", passes * chunks / tiling.unroll());
  work.count("weight_chunks", passes * chunks * tiling.lanes());
  work.count("input_chunks", tiling.pixels() * chunks);
  work.count("slice_sums", has_slices ? tiling.pixels() * slices * outputs : 0);
  work.stream(chunks * tiling.lanes() * tiling.chunk(), passes);
  if (accumulates) return;
  work.count("product_chunks", tiling.pixels() * chunks * tiling.lanes());
  work.count("rows", batches * rows.output);
  work.count("pixels", tiling.pixels());
  count_gathering(tiling, work);
}

void count_int16_layer(const Emission& emission, costs::Work& work) {
  const Int16Tiling tiling(layer_to_emit(emission), emission.setting);
  const Int16Factors factors(tiling.layer, emission);
  if (tiling.is_filter()) {
    count_int16_filter(emission, tiling, work);
  } else {
    count_int16_matrix(emission, tiling, factors.is_deep(), work);
  }
  count_rescaling(factors, tiling, work);
}

}  // namespace

const Family kInt16Layers{choose_int16_layer, emit_int16_layer, count_int16_layer, "wide"};

}  // namespace toolkit::plugins::tuned
