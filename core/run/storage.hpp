// This is the memory of one run: exactly the plan's arenas, and whatever the plan leaves outside
// them.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/program/placement.hpp"

namespace toolkit {

using Span = std::span<std::uint8_t>;

class Storage {
 public:
  Storage(const Workload& workload, const Program& program, const Placement& placement);

  Span memory(std::size_t index) const { return memories_[index]; }
  /// It is empty for kNoBuffer.
  Span bytes_of(BufferIndex buffer) const { return buffer == kNoBuffer ? Span() : spans_[buffer]; }

  /// Returns the row at the start of the view's buffer.
  std::int32_t top_of(const View& view) const {
    return view.slides ? tops_[view.buffer] : view.first_row;
  }
  Span row_of(const View& view, std::int32_t row) const {
    return bytes_of(view.buffer).subspan(view.offset_of(row, top_of(view)), view.row_bytes);
  }
  /// Carries the statement out, before the rows from `done` are written.
  void slide_ring(const Slide& statement, std::int32_t done);
  /// Carries the statement out, once `done` rows exist.
  void save_rows(const Save& statement, std::int32_t done);
  void rewind_ring(const View& ring) { tops_[ring.buffer] = 0; }

  /// Returns bytes outside the plan, that last as long as this does.
  Span allocate(std::uint64_t size, std::uint32_t alignment, std::uint32_t over_read);

 private:
  struct Free {
    std::align_val_t alignment;
    void operator()(std::uint8_t* block) const { ::operator delete(block, alignment); }
  };

  Span constant(const Tensor& tensor, const Buffer& buffer);

  std::vector<std::unique_ptr<std::uint8_t, Free>> blocks_;
  std::vector<Span> memories_;
  std::vector<Span> spans_;  // These two have an entry for each buffer.
  std::vector<std::int32_t> tops_;
};

}  // namespace toolkit
