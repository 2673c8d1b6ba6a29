#include "plugins/tuned/thumb/thumb.hpp"

#include <algorithm>

#include "plugins/tuned/thumb/emit.hpp"
#include "plugins/tuned/thumb/shape.hpp"

namespace toolkit::plugins::tuned {
namespace {

constexpr std::int64_t kMostUnrolledTaps = 64;

std::optional<sdk::Kernel> choose_thumb(const sdk::Operator& op, const Setting& setting,
                                        sdk::Kernel kernel) {
  if (setting.instructions >= InstructionSet::dsp) return {};
  const std::optional<Layer> layer = byte_layer_of(op);
  if (!layer) return {};
  const ThumbShape shape(*layer, op, false);
  if (shape.is_filter() && (shape.taps() > kMostUnrolledTaps ||
                            shape.window.input_channels != shape.window.output_channels)) {
    return {};
  }
  describe_kernel(shape, op, kernel);
  kernel.name.insert(std::string_view("tkt_").size(), "thumb_");
  if (const std::int64_t bytes = shape.scratch_bytes(); bytes > 0)
    kernel.buffers.push_back({"window", static_cast<std::uint64_t>(bytes), TK_SCRATCH, 8});
  return kernel;
}

void count_thumb(const Emission& emission, costs::Work& work) {
  const ThumbShape shape(layer_of(emission.op), emission.op, emission.by_rows());
  const auto& [batches, window_rows, columns, inputs, channels] = shape.window;
  const std::int64_t rows = batches * window_rows.output;
  const std::int64_t pixels = rows * columns.output;
  const std::int64_t inner = inner_outputs(columns).count();
  // After a ReLU, a negative sum is not rescaled.
  const bool rescales_all =
      emission.values.integer("activation_min") < emission.values.integer("output_offset");
  work.kernel = shape.function();
  work.count("pixels", pixels);
  work.count("outputs", pixels * channels);
  work.count("signed_outputs", rescales_all ? pixels * channels : 0);
  work.stream(channels * (shape.products + (shape.shares_factor ? 4 : 12)), pixels);
  if (!shape.is_dense_by_rows) work.count("rows", rows);
  if (shape.is_filter() || shape.form == Layer::Form::conv)
    work.count("window_rows", rows * window_rows.taps);

  if (shape.is_filter()) {
    const std::int64_t inner_rows = batches * inner_outputs(window_rows).count();
    const std::int64_t aims = pixels - inner_rows * std::max<std::int64_t>(inner - 1, 0);
    work.count("products", pixels * channels * shape.products);
    work.count("unsigned_products", shape.is_signed ? 0 : pixels * channels * shape.products);
    work.count("aims", aims);
    work.count("aimed_rows", aims * window_rows.taps);
    work.count("aimed_taps", aims * shape.taps());
    return;
  }
  if (shape.form == Layer::Form::conv) {
    const std::int64_t whole = columns.dilation == 1 ? rows * inner : 0;
    const std::int64_t pieces = whole * window_rows.taps + (pixels - whole) * shape.taps();
    work.count("pixel_rows", pixels * window_rows.taps);
    work.count("gathered_pieces", shape.gathers ? pieces : 0);
    work.count("gathered_bytes", shape.gathers ? pixels * shape.products : 0);
  }
  const std::int64_t values = pixels * shape.products;
  const std::int64_t runs = values / shape.run;
  const std::int64_t groups = (channels + 4) / 8;
  work.count("inputs", values);
  work.count("runs", runs);
  work.count("groups", (shape.is_dense_by_rows ? runs : pixels) * groups);
  work.count("group_runs", runs * groups);
  work.count("turns", values / shape.unroll() * groups);
  work.count("group_inputs", values * groups);
  work.count("signed_inputs", shape.is_signed ? values * groups : 0);
  work.count("words", values * (channels / 4));
  work.count("lone_runs", runs * (channels % 4));
  work.count("lone_products", values * (channels % 4));
}

}  // namespace

const Family kThumb{choose_thumb, emit_thumb, count_thumb, "thumb"};

}  // namespace toolkit::plugins::tuned
