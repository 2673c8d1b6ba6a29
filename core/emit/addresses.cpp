#include "core/emit/addresses.hpp"

#include "core/base/text.hpp"
#include "core/plan/first_run.hpp"

namespace toolkit {
namespace {

Place place_in(const Block& block, bool is_parameter, std::uint64_t offset, std::uint64_t size) {
  return {cat("(", is_parameter ? "(uint8_t*)" : "", block.address, " + ", offset, ")"), size,
          true};
}

}  // namespace

Place Addresses::of(const Buffer& buffer) const {
  const Block& block = interface_.shared.blocks[buffer.memory];
  const std::uint64_t shift = buffer.in_arena ? 0 : block.region.state_shifts[interface_.index];
  return place_in(block, interface_.shared.caller_arena, buffer.offset + shift, buffer.size);
}

Place Addresses::of(BufferId id) const {
  if (const Buffer* buffer = interface_.layout().find(id)) return of(*buffer);
  const Job& job = interface_.job();
  if (id.kind != BufferId::Kind::scratch) return {};
  const KernelChoice& kernel = job.kernel(id.op());
  if (kernel.scratch[id.slot].size == 0) return {};
  return place_in(interface_.shared.blocks.back(), interface_.shared.caller_arena,
                  external_scratch_offsets(job, kernel)[id.slot], kernel.scratch[id.slot].size);
}

Place Addresses::of(TensorRef ref, const OperandNeeds& needs) const {
  if (ref.tensor == kNoTensor) return {};
  const Job& job = interface_.job();
  if (const auto handle = job.resources.handles.find(ref); handle != job.resources.handles.end()) {
    return of(BufferId{BufferId::Kind::resource, 0, static_cast<std::int32_t>(handle->second)});
  }
  if (const Buffer* buffer = interface_.layout().find(BufferId::of(ref))) return of(*buffer);
  if (job.graph[ref].is_constant()) {
    const Bytes data = first_value(job, BufferId::of(ref)).data;
    return {in_flash(ref, data, needs), data.size()};
  }
  const auto input = std::ranges::find(interface_.inputs, ref.tensor, &Port::id);
  if (ref.subgraph != job.entry || input == interface_.inputs.end() ||
      input->supply != Port::Supply::external) {
    return {};
  }
  return {cat("tk_input_", input - interface_.inputs.begin()), job.graph[ref].size()};
}

const std::string& Addresses::in_flash(TensorRef ref, const Bytes& data,
                                       const OperandNeeds& needs) const {
  const Job& job = interface_.job();
  const Tensor& tensor = job.graph[ref];
  return constants_.add({.role = "tensor",
                         .description = cat(type_and_shape(tensor), " ", tensor.name),
                         .type = tensor.type,
                         .data = data,
                         .alignment = std::max(needs.alignment, job.granule()),
                         .over_read = needs.over_read});
}

}  // namespace toolkit
