#include "plugins/tuned/thumb/shape.hpp"

#include <algorithm>

#include "plugins/tuned/weighted/constants.hpp"
#include "toolkit/support/types.hpp"

namespace toolkit::plugins::tuned {
namespace {

/// The plain C may be built for a core with pointers of 64 bits, and scratch must hold them too.
constexpr std::int64_t kWidestPointer = 8;
/// This is TKT_THUMB_ROOM.
constexpr std::int64_t kRoomPointers = 56;
/// A run of fewer inputs costs more to start than to copy.
constexpr std::int64_t kShortestRun = 8;

/// It counts the bytes of a window's pointers and gathered inputs.
std::int64_t window_bytes(const ThumbShape& shape, bool gathers, std::int64_t pointer) {
  return pointer * shape.window.rows.taps + (gathers ? shape.products : pointer * shape.taps());
}

bool fits_the_room(const ThumbShape& shape, bool gathers) {
  return window_bytes(shape, gathers, 4) <= 4 * kRoomPointers;
}

}  // namespace

ThumbShape::ThumbShape(const Layer& layer, const sdk::Operator& op, bool by_rows)
    : Layer(layer),
      is_signed(op.input(0).type() == TK_INT8),
      shares_factor(op.input(1).scales().size() == 1),
      is_dense_by_rows(by_rows && form == Form::dense),
      gathers(form == Form::conv && window.input_channels < kShortestRun &&
              (fits_the_room(*this, true) || !fits_the_room(*this, false))),
      run(gathers ? products : window.input_channels) {
  if (is_dense_by_rows) run /= op.input(0).dim(1);
}

/// A branch of Thumb-1 reaches back over four inputs' products.
std::int64_t ThumbShape::unroll() const { return largest_divisor(run, 4); }

std::int64_t ThumbShape::scratch_bytes() const {
  return fits_the_room(*this, gathers) ? 0 : window_bytes(*this, gathers, kWidestPointer);
}

const char* ThumbShape::function() const {
  if (is_dense_by_rows) return "tkt_thumb_dense_rows";
  if (form == Form::conv) return "tkt_thumb_conv";
  return is_filter() ? "tkt_thumb_depthwise" : "tkt_thumb_pointwise";
}

}  // namespace toolkit::plugins::tuned
