#include <algorithm>
#include <cmath>

#include "plugins/portable/emit/work.hpp"
#include "plugins/portable/kernels/custom/tkp_custom.h"

namespace toolkit::plugins::portable {
namespace {

/// The time depends on the data. This is for scores in no order, of which enough pass the
/// threshold, and for boxes that seldom suppress each other.
void count_detection(const tkp_detect_params& p, const Counting& c) {
  const bool is_regular = c.is("tkp_detect_regular");
  const double anchors = p.anchor_count;
  const double wanted = std::min<double>(p.most_per_class, anchors);
  const double batch = p.batch;
  double boxes = wanted;
  // Anchor i enters the batch with the chance batch / i, and passes half of it on average.
  double moves = batch * batch * (0.25 + 0.5 * std::log(std::max(anchors / batch, 1.0)));
  // A later class meets the bar that the earlier ones have set, once they fill the outputs.
  for (std::int32_t earlier = 1; is_regular && earlier < std::min(p.classes, 1000); ++earlier) {
    const double share = p.most_boxes / (earlier + 1.0);
    const bool is_full = earlier * wanted >= p.most_boxes;
    boxes += std::min(wanted, share);
    moves += is_full ? share * share / 4 : moves / earlier;
  }
  c.work.kernel += p.scores.type == TKP_ENCODED_F32 ? "_f32" : "_8";
  c.work.count("scores", anchors * p.classes);
  if (!is_regular) c.work.count("anchors", anchors);
  if (!is_regular) c.work.count("labels", boxes * p.rows_per_box * p.classes);
  c.work.count("moves", moves);
  c.work.count("boxes", boxes);
  c.work.count("pairs", boxes * (is_regular ? p.most_boxes : boxes - 1) / 2);
  c.work.count("rows", 1.0 * p.most_boxes * p.rows_per_box);
}

void count_indexed_pool(const tkp_indexed_pool_params& p, const Counting& c) {
  const tkp_window& window = p.window;
  const double pixels = 1.0 * window.batches * window.rows.output * window.columns.output;
  const double values = pixels * window.input_channels;
  c.work.count("pixels", pixels);
  c.work.count("values", values);
  if (!c.is("tkp_unpool")) c.work.count("lines", values * window.rows.taps);
  c.work.count("taps", values * window.rows.taps * window.columns.taps);
}

void count_shift(const tkp_shift_in_params& p, const Counting& c) {
  c.work.count("moved_bytes", 1.0 * p.batches * p.kept_bytes);
  count_copies(p.batches, p.row_bytes, c.work);
}

}  // namespace

void count_custom_work(const Counting& counting) {
  counting.with(count_detection);
  counting.with(count_indexed_pool);
  counting.with(count_shift);
}

}  // namespace toolkit::plugins::portable
