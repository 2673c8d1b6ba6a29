// Where a tensor's rows lie in a buffer. The host works out an address in a ring nowhere else.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/graph/row_range.hpp"
#include "core/program/buffer.hpp"

namespace toolkit {

/// A tensor in a buffer: whole, or the few rows of it that are needed at a time.
struct View {
  BufferIndex buffer = kNoBuffer;  // An absent or empty tensor has none.
  std::uint64_t row_bytes = 0;     // It is 0 for a tensor that is never taken by rows.
  std::int32_t ring_rows = 0;      // Rows wrap round after so many; 0 is never.
  bool slides = false;             // Slide or Save statements move its rows towards its start.
  std::int32_t first_row = 0;  // It lies at the buffer's start. Only part_for() gives any but 0.
  /// A split tensor has only its first rows in `buffer`.
  struct Tail {
    BufferIndex buffer = kNoBuffer;
    std::int32_t first_row = 0;
    std::int32_t switch_row = 0;  // A band that starts here or later takes the tail.
    bool operator==(const Tail&) const = default;
  };
  Tail tail;

  bool is_split() const { return tail.buffer != kNoBuffer; }
  /// Returns the view, not split, that a call on these rows is given.
  View part_for(RowRange band) const {
    if (!is_split()) return *this;
    if (band.first < tail.switch_row) return {buffer, row_bytes};
    return {.buffer = tail.buffer, .row_bytes = row_bytes, .first_row = tail.first_row};
  }
  bool exists() const { return buffer != kNoBuffer; }
  bool is_ring() const { return ring_rows != 0 || slides; }

  /// `top` is the row at the buffer's start, which is `first_row` unless the view slides.
  std::uint64_t offset_of(std::int32_t row, std::int32_t top) const {
    return (ring_rows == 0 ? row - top : (row - top) % ring_rows) * row_bytes;
  }
  bool operator==(const View&) const = default;
};

/// What one slide does: `size` bytes move from `offset` to the buffer's start, where row `top`
/// then lies.
struct SlideMove {
  std::int32_t top = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Keeps the last `kept_rows` of the `done` rows that exist.
inline SlideMove slide(const View& ring, std::int32_t kept_rows, std::int32_t top,
                       std::int32_t done) {
  const std::int32_t next = std::max(done - kept_rows, 0);
  if (next <= top) return {next};
  return {next, ring.offset_of(next, top), kept_rows * ring.row_bytes};
}

/// Does as slide(), but for rows that leave the buffer, and so move even from its start.
inline SlideMove save(const View& ring, std::int32_t kept_rows, std::int32_t top,
                      std::int32_t done) {
  const std::int32_t next = std::max(done - kept_rows, 0);
  return {next, ring.offset_of(next, top), kept_rows * ring.row_bytes};
}

}  // namespace toolkit
