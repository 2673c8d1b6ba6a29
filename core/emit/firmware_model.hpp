// This is what the emitter is given.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/plan/plan.hpp"

namespace toolkit {

/// These runs follow each other after a reset.
struct KnownRuns {
  struct Input {
    Bytes values;
    std::uint64_t stride = 0;  // Each run's input starts so many bytes after the one before.
  };

  std::size_t runs = 1;
  std::vector<Input> inputs;
  std::vector<Bytes> outputs;  // They are those of the last run.
  /// With --hop, these are those of each run from the first full window on.
  std::vector<std::vector<Bytes>> window_outputs;
  /// Each probe of integers has one, in order. It covers the probe's bytes and all before them.
  std::vector<std::uint32_t> checksums;
  std::vector<double> float_sums;  // Each probe of floats has one.
};

struct FirmwareModel {
  std::string name;  // It is the prefix of its functions.
  std::string file;  // Comments name it.
  const Plan* plan = nullptr;
  std::optional<KnownRuns> self_test;
};

struct FirmwareOptions {
  std::string name;  // It names the files, and is the prefix of what the models share.
  bool caller_arena = false;
  bool hook = false;  // If true, a run calls the firmware back after each call of a kernel.
  bool cycles_main = false;
  bool sdk_has_main = false;  // If true, the file that counts cycles defines none.
};

}  // namespace toolkit
