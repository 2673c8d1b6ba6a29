// This is what TensorFlow Lite Micro needs in its arena besides the planned head. It is an
// estimate, since struct sizes vary with TFLM's version and build; it errs on the high side.
#pragma once

#include <cstdint>

#include "core/runtimes/runtime.hpp"

namespace toolkit {

/// `kernels` covers every subgraph, since TFLM prepares even those that never run.
/// With state in whole 16-byte units, an aligned arena of
/// max(head, temporary_bytes) + persistent_bytes + state is enough.
Bookkeeping estimate_tflm_bookkeeping(const Graph& graph, const KernelChoices& kernels,
                                      std::uint32_t pointer_bytes);

RecordSizes tflm_record_sizes(const Profile& profile);

}  // namespace toolkit
