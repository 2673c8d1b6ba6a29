#include "core/run/storage.hpp"

#include <algorithm>
#include <cstring>

#include "core/base/error.hpp"
#include "core/base/limits.hpp"

namespace toolkit {

Storage::Storage(const Workload& workload, const Program& program, const Placement& placement)
    : tops_(program.buffers.size()) {
  std::uint32_t alignment = workload.granule();
  std::uint32_t over_read = 0;
  for (const Buffer& buffer : program.planned()) {
    alignment = std::max(alignment, buffer.alignment);
    if (!workload.runtime.holds_over_reads) over_read = std::max(over_read, buffer.over_read);
  }
  for (const MemoryUse& use : placement.memories) {
    memories_.push_back(allocate(use.total_bytes, alignment, over_read));
  }
  for (const Buffer& buffer : program.buffers) {
    if (const BufferIndex index = spans_.size(); program.is_planned(index)) {
      const auto [memory, offset] = placement[index];
      spans_.push_back(memories_[memory].subspan(offset, buffer.size));
    } else if (buffer.role == Role::constant && buffer.id.kind == BufferId::Kind::tensor) {
      spans_.push_back(constant(workload.graph[buffer.id.tensor()], buffer));
    } else {
      // Kernels here read the model's own weights, so a block of them only takes its room.
      std::ranges::fill(
          spans_.emplace_back(allocate(buffer.size, buffer.alignment, buffer.over_read)), 0);
    }
  }
}

Span Storage::allocate(std::uint64_t size, std::uint32_t alignment, std::uint32_t over_read) {
  if (size > limits::kRunBytes) {
    throw InputError("running it takes ", counted(size, "byte"), "; the limit is ",
                     grouped(limits::kRunBytes));
  }
  const std::align_val_t aligned{std::max<std::size_t>(alignment, alignof(std::max_align_t))};
  blocks_.emplace_back(static_cast<std::uint8_t*>(::operator new(size + over_read, aligned)),
                       Free{aligned});
  return {blocks_.back().get(), size};
}

/// Weights are read where the file has them, if that suits their kernels.
Span Storage::constant(const Tensor& tensor, const Buffer& buffer) {
  if (reinterpret_cast<std::uintptr_t>(tensor.data.data()) % buffer.alignment == 0 &&
      tensor.data.readable_past_end() >= buffer.over_read) {
    return {const_cast<std::uint8_t*>(tensor.data.data()), buffer.size};
  }
  const Span copy = allocate(tensor.data.size(), buffer.alignment, buffer.over_read);
  std::ranges::copy(tensor.data.span(), copy.begin());
  return copy.first(buffer.size);
}

void Storage::slide_ring(const Slide& statement, std::int32_t done) {
  std::int32_t& top = tops_[statement.ring.buffer];
  const SlideMove move = slide(statement.ring, statement.kept_rows, top, done);
  const Span bytes = bytes_of(statement.ring.buffer);
  if (move.size != 0) std::memmove(bytes.data(), bytes.data() + move.offset, move.size);
  top = move.top;
}

void Storage::save_rows(const Save& statement, std::int32_t done) {
  std::int32_t& top = tops_[statement.ring.buffer];
  const SlideMove move = save(statement.ring, statement.kept_rows, top, done);
  std::memmove(bytes_of(statement.store).data(),
               bytes_of(statement.ring.buffer).data() + move.offset, move.size);
  top = move.top;
}

}  // namespace toolkit
