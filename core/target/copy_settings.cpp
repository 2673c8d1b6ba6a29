#include "core/target/copy_settings.hpp"

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace toolkit {
namespace {

constexpr std::int64_t kMostStartCycles = 100'000'000;
constexpr double kMostCyclesPerByte = 100'000;

WeightStorage read_storage(const JsonReader& json, WeightStorage storage) {
  json.allow_keys({"size", "start_cycles", "cycles_per_byte"});
  if (const auto size = json.find("size")) storage.size = size->size();
  if (const auto cycles = json.find("start_cycles"))
    storage.start_cycles = cycles->integer(0, kMostStartCycles);
  if (const auto cycles = json.find("cycles_per_byte")) {
    storage.cycles_per_byte = cycles->number();
    if (storage.cycles_per_byte <= 0 || storage.cycles_per_byte > kMostCyclesPerByte)
      cycles->fail("must be above 0, and at most 100,000");
  }
  return storage;
}

void read_pin(const JsonReader& profile, const std::string& key,
              const std::vector<std::string>& memories, std::string& pin) {
  const auto given = profile.find(key);
  if (given) pin = given->is_null() ? "" : given->text();
  if (pin.empty() || std::ranges::count(memories, pin) != 0) return;
  if (given) given->fail(cat("there is no memory ", in_quotes(pin), suggestion(pin, memories)));
  profile.fail(cat("the base profile's ", key, " is ", in_quotes(pin),
                   ", which is gone; name another, or give null"));
}

}  // namespace

CopySettings read_copy_settings(const JsonReader& profile, CopySettings base,
                                const std::vector<std::string>& memories) {
  if (const auto line = profile.find("cache_line")) {
    base.cache_line = static_cast<std::uint32_t>(line->integer(1, limits::kAlignment));
    if (!std::has_single_bit(base.cache_line)) line->fail("must be a power of two");
  }
  if (const auto dma = profile.find("dma")) base.has_dma = dma->boolean();
  read_pin(profile, "input_memory", memories, base.input_memory);
  read_pin(profile, "output_memory", memories, base.output_memory);
  if (const auto storage = profile.find("storage")) {
    if (storage->is_null()) {
      base.storage.reset();
    } else {
      base.storage = read_storage(*storage, base.storage.value_or(WeightStorage()));
    }
  }
  return base;
}

void add_copy_settings(const CopySettings& settings, nlohmann::ordered_json& profile) {
  if (settings.cache_line != 1) profile["cache_line"] = settings.cache_line;
  if (settings.has_dma) profile["dma"] = true;
  if (!settings.input_memory.empty()) profile["input_memory"] = settings.input_memory;
  if (!settings.output_memory.empty()) profile["output_memory"] = settings.output_memory;
  if (!settings.storage) return;
  if (settings.storage->size) profile["storage"]["size"] = *settings.storage->size;
  profile["storage"]["start_cycles"] = settings.storage->start_cycles;
  profile["storage"]["cycles_per_byte"] = settings.storage->cycles_per_byte;
}

}  // namespace toolkit
