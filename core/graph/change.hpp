#pragma once

#include <cstdint>
#include <string>

namespace toolkit {

/// Says what one kind of rewrite did to a model. A negative saving is bytes added.
struct Change {
  std::string what;  // It reads like "pads folded into convolutions".
  std::uint64_t count = 0;
  /// It counts all tensors that operators write, not the peak.
  std::int64_t activation_bytes_saved = 0;
  std::int64_t weights_bytes_saved = 0;
  std::uint64_t added_macs = 0;  // So many multiply-accumulates now run a second time.
};

}  // namespace toolkit
