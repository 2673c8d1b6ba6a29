// What a native plan does only once after a reset.
//
// State that is all zeros means "just reset", so firmware needs no call at start-up. The plan has a
// variable of flags for this: byte 0 says that state has its first values, and each subgraph of
// once_subgraphs() has one of the next.
#pragma once

#include <vector>

#include "core/plan/buffers.hpp"

namespace toolkit {

struct FirstValue {
  Bytes data;  // if it is empty, every byte is `fill`
  std::uint8_t fill = 0;

  bool is_zero() const { return data.empty() && fill == 0; }
};

/// Of a variable or a constant; zeros for anything else, and for a variable that the caller fills.
FirstValue first_value(const Job& job, BufferId id);

/// Those that CALL_ONCE runs.
std::vector<SubgraphId> once_subgraphs(const Job& job);

/// Adds the flags to the job's variables, if anything happens only once.
void add_once_flags(Job& job, const Target& target);
/// Null if the plan needs none.
const Buffer* find_once_flags(const Job& job, const Layout& layout);

}  // namespace toolkit
