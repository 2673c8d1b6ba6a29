// This writes the C that takes tiles and weights through the copy hooks.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/emit/kernel_step.hpp"

namespace toolkit {

/// Returns whether its C calls the hooks.
bool uses_copy_hooks(const Program& program);

class CopyWriter {
 public:
  /// All must outlive it.
  CopyWriter(const ModelInterface& model, const Target& target, const Addresses& addresses,
             Supplies& supplies);

  /// Does as write_kernel, and also for a call with tiles or copied weights. The statements of one
  /// with tiles return the run's statuses.
  KernelText kernel(const Call& call, bool in_band);

  /// The copy is one of weights.
  std::string start(const Copy& copy);
  /// It is empty unless the wait is for weights.
  std::string wait(const Wait& wait) const;

  /// Returns the statements of a function that returns `run`, and leaves no copy under way.
  std::string run_to_rest(const std::string& run) const;

 private:
  struct Written {
    KernelText text;
    std::string block;  // These bytes are copied to the call's buffer of weights.
  };

  const Written& written(const Call& call, bool in_band);
  std::string write_tile_kernel(const Call& call, const Workload& part);
  std::string move_weights(const Call& call, std::vector<KernelText>& texts) const;
  KernelText walk_tiles(const Call& call, bool in_band, const std::vector<KernelText>& parts);
  std::string unless_failed(const std::string& call) const;

  const ModelInterface& model_;
  const Program& program_;
  const Target& target_;
  const Addresses& addresses_;
  Supplies& supplies_;
  /// By its buffer of weights: a call, and whether it stands in a band.
  std::map<BufferIndex, std::pair<const Call*, bool>> readers_;
  std::map<const Call*, Written> written_;
};

}  // namespace toolkit
