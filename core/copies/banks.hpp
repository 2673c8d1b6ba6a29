// These are the memories between which a plan copies.
#pragma once

#include <cstdint>

#include "core/program/workload.hpp"

namespace toolkit {

struct Banks {
  std::size_t fast = 0;    // It is the cheapest memory.
  std::size_t slow = 0;    // What is not yet placed is taken to lie here, if not in `fast`.
  std::uint64_t room = 0;  // The arena in `fast` may grow to so many bytes.
};

}  // namespace toolkit
