#include "core/verify/playback.hpp"

#include "core/program/first_value.hpp"

namespace toolkit {

Playback::Playback(const Workload& played_workload, const Program& played_program,
                   const Placement& placement)
    : workload(played_workload),
      program(played_program),
      once_callees(once_subgraphs(workload)),
      once_flags(find_once_flags(workload, program)),
      labels(workload, program, placement, faults) {
  for (const Subgraph& subgraph : workload.graph.subgraphs) {
    tensors_.emplace_back(subgraph.tensors.size(), kUnwritten);
  }
}

Value& Playback::value_of(TensorRef tensor) {
  const auto handle = workload.resources.handles.find(tensor);
  if (handle == workload.resources.handles.end()) return tensors_[tensor.subgraph][tensor.tensor];
  return others_[BufferId::of_variable(handle->second)];
}

Value& Playback::value_of(BufferId id) {
  return id.kind == BufferId::Kind::tensor ? value_of(id.tensor()) : others_[id];
}

BufferIndex Playback::room_for(BufferId id, std::uint64_t size, BufferIndex buffer) {
  if (size == 0) return kNoBuffer;
  if (buffer != kNoBuffer && program.buffers[buffer].size >= size) return buffer;
  faults.corruption(describe(workload, id), " has no room for its ", counted(size, "byte"));
  return kNoBuffer;
}

BufferIndex Playback::whole(TensorRef tensor, const View& view) {
  if (tensor.tensor == kNoTensor) return kNoBuffer;
  const Tensor& content = workload.graph[tensor];
  const bool packed = content.sparsity || content.encoded;
  return room_for(BufferId::of(tensor), packed ? content.data.size() : content.size(),
                  view.is_ring() ? kNoBuffer : view.buffer);
}

void Playback::read(BufferIndex buffer, Value value, const Actor& reader) {
  if (buffer != kNoBuffer) labels.expect(labels.whole(buffer), value, reader);
}

Value Playback::write(BufferIndex buffer, const Actor& writer) {
  const Value value = labels.new_value();
  if (buffer != kNoBuffer) labels.write(labels.whole(buffer), value, writer);
  return value;
}

void Playback::check_needs(const Step& step, BufferIndex buffer, std::uint32_t alignment,
                           std::uint32_t over_read) {
  if (buffer == kNoBuffer) return;
  if (program.buffers[buffer].alignment < alignment ||
      program.buffers[buffer].pinned.value_or(0) % std::max(alignment, 1U) != 0) {
    faults.add(Fault::Kind::alignment, labels.name(buffer), " lacks the alignment of ", alignment,
               " that ", describe(workload.graph, step.op), " needs");
  }
  if (program.buffers[buffer].over_read < over_read) {
    faults.corruption(labels.name(buffer), " lacks the ", counted(over_read, "byte"), " that ",
                      describe(workload.graph, step.op), " reads past its end");
  }
}

void Playback::check_memory(const Step& step, BufferIndex buffer, tk_memories allowed) {
  if (buffer == kNoBuffer || allowed == 0) return;
  const std::size_t memory = labels.address_of(buffer).memory;
  if (program.is_planned(buffer) && has_memory(allowed, memory)) return;
  faults.corruption(labels.name(buffer), " lies ",
                    program.is_planned(buffer)
                        ? "in " + in_quotes(workload.profile.memories[memory].name)
                        : "outside the plan's RAM",
                    ", but ", describe(workload.graph, step.op), " needs it in ",
                    memory_names(workload.profile, allowed));
}

void Playback::check_channels(const Step& step, TensorId id, std::uint32_t multiple) {
  if (multiple <= 1) return;
  const TensorRef ref{step.op.subgraph, id};
  const Tensor& tensor = workload.graph[ref];
  const std::size_t axis =
      tensor.layout == TensorLayout::channels_first ? 1 : tensor.shape.size() - 1;
  if (!tensor.shape.empty() && tensor.shape[axis] % multiple == 0) return;
  faults.corruption(describe(workload.graph, ref), " lacks the channels in multiples of ", multiple,
                    " that ", describe(workload.graph, step.op), " needs");
}

/// A kernel is set up before any statement runs: in what it keeps, and from its constants.
void Playback::check_what_it_keeps(const Step& step) {
  const auto expect_own = [&](BufferIndex buffer, BufferId id) {
    if (buffer == kNoBuffer || program.buffers[buffer].id == id) return;
    faults.corruption(describe(workload.graph, step.op), " is set up with ", describe(workload, id),
                      ", but is given it outside its own buffer");
  };
  for (std::int32_t slot = 0; slot < std::ssize(step.persistent); ++slot) {
    expect_own(step.persistent[slot],
               {BufferId::Kind::persistent, step.op.subgraph, step.op.op, slot});
  }
  const KernelChoice& kernel = workload.kernel(step.op);
  for (std::size_t slot = 0; slot < step.inputs.size(); ++slot) {
    const TensorRef input{step.op.subgraph, workload.graph[step.op].inputs[slot]};
    if (input.tensor == kNoTensor || !workload.graph[input].is_constant()) continue;
    if (!kernel.persistent.empty() || (kernel.inputs[slot].flags & TK_OPERAND_COPIED) != 0) {
      expect_own(step.inputs[slot].buffer, BufferId::of(input));
    }
  }
}

bool Playback::check_claims(const Step& step, std::int32_t band_rows) {
  const Operator& op = workload.graph[step.op];
  const KernelChoice& kernel = workload.kernel(step.op);
  const std::size_t kept = workload.runtime.holds_kernel_state ? 0 : kernel.persistent.size();
  if (step.inputs.size() != op.inputs.size() || step.outputs.size() != op.outputs.size() ||
      step.scratch.size() != kernel.scratch.size() || step.persistent.size() != kept) {
    faults.corruption(describe(workload.graph, step.op), " is given other operands than it has");
    return false;
  }
  const auto check_operands = [&](const std::vector<TensorId>& ids, const std::vector<View>& views,
                                  const std::vector<OperandNeeds>& needs) {
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (ids[i] == kNoTensor) {
        if (!views[i].exists()) continue;
        faults.corruption(describe(workload.graph, step.op), " is given an operand that it lacks");
        continue;
      }
      const Tensor& tensor = workload.graph[TensorRef{step.op.subgraph, ids[i]}];
      if (tensor.type == ElementType::resource) continue;
      check_channels(step, ids[i], needs[i].channel_multiple);
      check_needs(step, views[i].buffer,
                  std::max(needs[i].alignment, traits_of(tensor.type).alignment),
                  needs[i].over_read);
      if (!tensor.is_constant() || (needs[i].flags & TK_OPERAND_COPIED) == 0)
        check_memory(step, views[i].buffer, needs[i].memories);
    }
  };
  const auto check_requests = [&](BufferId::Kind kind, const std::vector<BufferIndex>& buffers,
                                  const std::vector<BufferRequest>& requests) {
    for (std::int32_t slot = 0; slot < std::ssize(buffers); ++slot) {
      const BufferRequest& request = requests[slot];
      const BufferId id{kind, step.op.subgraph, step.op.op, slot};
      const bool is_by_band = kind == BufferId::Kind::scratch && band_rows > 0 &&
                              (request.band_size != 0 || request.band_row_size != 0);
      const std::uint64_t size =
          is_by_band ? std::min(request.size, request.band_size + band_rows * request.band_row_size)
                     : request.size;
      check_needs(step, room_for(id, size, buffers[slot]), request.alignment, request.over_read);
      check_memory(step, buffers[slot], request.memories);
    }
  };
  check_operands(op.inputs, step.inputs, kernel.inputs);
  check_operands(op.outputs, step.outputs, kernel.outputs);
  check_requests(BufferId::Kind::scratch, step.scratch, kernel.scratch);
  check_requests(BufferId::Kind::persistent, step.persistent, kernel.persistent);
  if (!kernel.outputs.empty()) check_memory(step, step.accumulator, kernel.outputs[0].memories);
  check_what_it_keeps(step);
  if (const auto& loan = labels.loan(); loan && workload.kernel(loan->op).plugin == kernel.plugin) {
    faults.corruption(describe(workload.graph, step.op), " calls ", printable(kernel.plugin),
                      " before the wait for ", describe(workload.graph, loan->op));
  }
  return true;
}

std::vector<std::pair<BufferIndex, Value>> Playback::write_scratch(const Step& step) {
  std::vector<std::pair<BufferIndex, Value>> written;
  for (const BufferIndex buffer : step.scratch) {
    if (buffer != kNoBuffer) written.emplace_back(buffer, write(buffer, {step.op}));
  }
  if (step.tiles) written.emplace_back(step.tiles->buffer, write(step.tiles->buffer, {step.op}));
  return written;
}

void Playback::read_persistent(const Step& step) {
  for (std::int32_t slot = 0; slot < std::ssize(step.persistent); ++slot) {
    const BufferId id{BufferId::Kind::persistent, step.op.subgraph, step.op.op, slot};
    read(step.persistent[slot], value_of(id), {step.op});
  }
}

}  // namespace toolkit
