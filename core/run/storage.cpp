#include "core/run/storage.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/limits.hpp"
#include "core/plan/first_run.hpp"

namespace toolkit {
namespace {

/// Enough for an external input, which any operator may read later.
constexpr std::uint32_t kOutsideAlignment = 64;

}  // namespace

Storage::Storage(const Job& job, const Layout& layout) : job_(job), layout_(layout) {
  std::uint32_t alignment = job.granule();
  for (const Buffer& buffer : layout.buffers) alignment = std::max(alignment, buffer.alignment);
  for (const MemoryUse& use : layout.memories) {
    memories_.push_back(allocate(use.total_bytes, alignment, 0));
  }
  for (const Buffer& buffer : layout.buffers) {
    if (buffer.role != Role::constant) continue;
    std::copy_n(job.graph[buffer.id.tensor()].data.data(), buffer.size, bytes_of(buffer).data());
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

Span Storage::request(BufferId id, const BufferRequest& request) {
  if (const Buffer* buffer = layout_.find(id)) return bytes_of(*buffer);
  if (request.size == 0) return {};
  const auto [entry, added] = outside_.try_emplace(id);
  if (added) {
    entry->second = allocate(request.size, request.alignment, request.over_read);
    std::ranges::fill(entry->second, 0);
  }
  return entry->second;
}

Span Storage::tensor(TensorRef ref, const OperandNeeds& needs) {
  const Tensor& tensor = job_.graph[ref];
  if (!tensor.is_constant() || layout_.find(BufferId::of(ref)) != nullptr) {
    return request(BufferId::of(ref), {"", tensor.size(), kOutsideAlignment, kOutsideAlignment});
  }
  // Weights are read where the file has them, if that suits the kernel.
  const std::uint32_t alignment = std::max(needs.alignment, traits_of(tensor.type).alignment);
  if (reinterpret_cast<std::uintptr_t>(tensor.data.data()) % alignment == 0 &&
      tensor.data.readable_past_end() >= needs.over_read) {
    return {const_cast<std::uint8_t*>(tensor.data.data()), tensor.data.size()};
  }
  const Span copy = allocate(tensor.data.size(), alignment, needs.over_read);
  std::ranges::copy(tensor.data.span(), copy.begin());
  return copy;
}

void Storage::reset_state() {
  for (const Buffer& buffer : layout_.buffers) {
    if (buffer.role != Role::state || buffer.id.kind == BufferId::Kind::persistent) continue;
    const Span bytes = bytes_of(buffer);
    const FirstValue first = first_value(job_, buffer.id);
    std::ranges::fill(bytes, first.fill);
    std::ranges::copy(first.data.span(), bytes.begin());
  }
}

}  // namespace toolkit
