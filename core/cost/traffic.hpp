#pragma once

#include <cstdint>
#include <vector>

#include "core/program/program.hpp"
#include "core/program/workload.hpp"

namespace toolkit {

struct Traffic {
  BufferIndex buffer = kNoBuffer;
  std::uint64_t bytes = 0;
};

/// Estimates in how many turns a band has rows.
std::uint64_t runs_of(const Pace& pace, std::int32_t ticks_per_turn);

/// Returns null unless the band is a save or a restore.
const SavedRows* saved_rows_of(const Band& band);

/// Estimates the bytes that a step reads from and writes to each of its planned buffers.
std::vector<Traffic> step_traffic(const Workload& workload, const Program& program,
                                  const Step& step);

/// For each planned buffer, an estimate of the bytes read from it and written to it in one run.
std::vector<std::uint64_t> buffer_traffic(const Workload& workload, const Program& program);

}  // namespace toolkit
