#pragma once

#include <cstdint>
#include <vector>

#include "core/program/program.hpp"
#include "core/program/workload.hpp"

namespace toolkit {

struct Traffic {
  BufferIndex buffer = kNoBuffer;
  std::uint64_t bytes = 0;
  std::uint32_t passes = 1;  // This guesses how often a kernel reads them, for its time alone.
};

/// Estimates in how many turns a band has rows.
std::uint64_t runs_of(const Pace& pace, std::int32_t ticks_per_turn);

/// Returns null unless the band is a save or a restore.
const SavedRows* saved_rows_of(const Band& band);

/// Counts the bytes that an operator's definition reads of its first input: a window's, once for
/// each tap that falls on them. It names no buffer.
Traffic first_input_traffic(const Workload& workload, OperatorRef op);

/// Counts the bytes of tiles and weights that one run copies.
std::uint64_t copied_bytes(const Program& program);

/// Counts the bytes that a step's kernel reads from and writes to each of its planned buffers.
std::vector<Traffic> step_traffic(const Workload& workload, const Program& program,
                                  const Step& step);

/// For each planned buffer, the bytes that kernels and copies read and write there in one run.
std::vector<std::uint64_t> buffer_traffic(const Workload& workload, const Program& program);

}  // namespace toolkit
