// These are the keys of a profile that concern copies. docs/reference/copies.md describes them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/json_reader.hpp"

namespace toolkit {

/// The core cannot address it, so weights come from it only through the copy hooks.
struct WeightStorage {
  std::optional<std::uint64_t> size;
  std::uint64_t start_cycles = 200;  // A read takes these, whatever its length.
  double cycles_per_byte = 4;

  bool operator==(const WeightStorage&) const = default;
};

struct CopySettings {
  std::uint32_t cache_line = 1;
  bool has_dma = false;      // The firmware's hooks copy while the core goes on.
  std::string input_memory;  // These two are empty where any memory will do.
  std::string output_memory;
  std::optional<WeightStorage> storage;

  bool pins_edges() const { return !input_memory.empty() || !output_memory.empty(); }
  void unpin_edges() { input_memory = output_memory = ""; }
};

/// Applies the keys that `profile` has to `base`. It may pin to `memories`.
CopySettings read_copy_settings(const JsonReader& profile, CopySettings base,
                                const std::vector<std::string>& memories);

/// Adds the keys that differ from their defaults.
void add_copy_settings(const CopySettings& settings, nlohmann::ordered_json& profile);

}  // namespace toolkit
