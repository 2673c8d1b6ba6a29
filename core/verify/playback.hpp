// The state of a program that the verifier plays: its labels, and the value that each tensor has.
#pragma once

#include <map>
#include <vector>

#include "core/verify/labels.hpp"

namespace toolkit {

class Playback {
 public:
  /// All must outlive it.
  Playback(const Workload& played_workload, const Program& played_program,
           const Placement& placement);

  /// A handle's value is that of its variable.
  Value& value_of(TensorRef tensor);
  Value& value_of(BufferId id);

  /// The view's buffer, if the tensor takes bytes and all of them fit there. Reports if they do
  /// not fit.
  BufferIndex whole(TensorRef tensor, const View& view);
  /// The same for anything of `size` bytes.
  BufferIndex room_for(BufferId id, std::uint64_t size, BufferIndex buffer);

  /// These pass over kNoBuffer.
  void read(BufferIndex buffer, Value value, const Actor& reader);
  /// Returns the new value.
  Value write(BufferIndex buffer, const Actor& writer);

  /// Reports unless the step has the operands and requests that its operator and kernel call for,
  /// with their alignment, over-read and memory. Returns whether the lists match. `band_rows` are
  /// those of this call, or 0 if it is whole.
  bool check_claims(const Step& step, std::int32_t band_rows = 0);
  /// Labels the step's scratch and tiles, and returns each buffer with its value.
  std::vector<std::pair<BufferIndex, Value>> write_scratch(const Step& step);
  void read_persistent(const Step& step);

  const Workload& workload;
  const Program& program;
  const std::vector<SubgraphId> once_callees;  // They are in the order of their flags.
  const BufferIndex once_flags;
  Faults faults;
  Labels labels;

 private:
  void check_what_it_keeps(const Step& step);
  void check_channels(const Step& step, TensorId id, std::uint32_t multiple);
  void check_needs(const Step& step, BufferIndex buffer, std::uint32_t alignment,
                   std::uint32_t over_read);
  void check_memory(const Step& step, BufferIndex buffer, tk_memories allowed);

  std::vector<std::vector<Value>> tensors_;
  std::map<BufferId, Value> others_;
};

}  // namespace toolkit
