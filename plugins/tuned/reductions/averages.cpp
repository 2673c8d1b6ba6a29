#include "plugins/portable/emit/emit.hpp"
#include "plugins/tuned/family/call_text.hpp"
#include "plugins/tuned/family/sequence.hpp"
#include "plugins/tuned/reductions/images.hpp"
#include "plugins/tuned/reductions/reductions.hpp"

namespace toolkit::plugins::tuned {
namespace {

bool rescales_sums(const sdk::Operator& op) { return op.name() != "AVERAGE_POOL_2D"; }

std::optional<sdk::Kernel> choose_average(const sdk::Operator& op, const Setting& setting,
                                          sdk::Kernel kernel) {
  if (!kernel.name.starts_with("tkp_reduce_sum") && !kernel.name.starts_with("tkp_reduce_average"))
    return {};
  if (setting.instructions < InstructionSet::dsp || !kElementTypes.has(op.input(0).type()))
    return {};
  const std::optional<ReducedImages> layer = reduced_images(op);
  const std::int64_t most_pixels = INT32_MAX / (op.input(0).type() == TK_INT16 ? 32769 : 256);
  if (!layer || layer->rows * layer->columns > most_pixels) return {};
  kernel.name = "tkt_average";
  kernel.flags |= kWeightlessFlags;
  return kernel;
}

bool sums_bands(const Emission& emission, std::int64_t rows, std::int64_t columns) {
  return emission.by_rows() && columns == 1 && rows >= kLongSequence;
}

void emit_average(const Emission& emission) {
  const auto& [op, setting, kernel, values, call, out] = emission;
  const auto [images, rows, columns, channels, output] = reduced_images(op, values).value();
  portable::ship("tkp_math.h", out);
  ship({"tkt_elements.h", "tkt_sums.h", "tkt_average.c"}, out);
  Params params;
  params.set("loop",
             instantiate_loop("TKT_AVERAGE_IMAGE",
                              {element_trait(op.output()), rescales_sums(op) ? 1 : 0}, out));
  params.set("images", images);
  params.set("rows", rows);
  params.set("columns", columns);
  params.set("channels", channels);
  params.set("pixel_bytes", static_cast<std::int64_t>(op.output().size()) / images);
  params.set("bias", output.input_offset * rows * columns);
  params.set("multiplier", output.multiplier);
  params.set("shift", output.shift);
  params.set("offset", output.output_offset);
  params.set("least", output.least);
  params.set("most", output.most);
  write_call(emission, sums_bands(emission, rows, columns) ? "tkt_average_band" : "tkt_average",
             params, {1});
}

void count_average(const Emission& emission, costs::Work& work) {
  const sdk::Operator& op = emission.op;
  const auto [images, rows, columns, channels, output] = reduced_images(op).value();
  const std::int64_t pixels = images * rows * columns;
  if (op.output().type() == TK_INT16) work.kernel += "_s16";
  const bool in_bands = sums_bands(emission, rows, columns);
  const std::int64_t passes = emission.by_rows() ? rows : images;
  const auto count_passes = [&](const char* term, std::int64_t each) {
    in_bands ? work.each_call(term, each) : work.count(term, passes * each);
  };
  count_passes("passes", 1);
  count_passes("groups", channels / 8);
  count_passes("single_channels", channels % 8);
  work.count("turns", pixels * (channels / 8));
  work.count("singles", pixels * (channels % 8));
  work.count("outputs", images * channels);
  work.count("rescaled_outputs", rescales_sums(op) ? images * channels : 0);
}

}  // namespace

const Family kAverages{choose_average, emit_average, count_average, "reductions"};

}  // namespace toolkit::plugins::tuned
