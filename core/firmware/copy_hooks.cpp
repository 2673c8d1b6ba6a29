#include "core/firmware/copy_hooks.hpp"

#include "core/base/error.hpp"

namespace toolkit {
namespace {

std::string start_hook(const SharedInterface& shared) {
  return cat("int ", shared.name,
             "_copy_start(int channel, void* to, const void* from, size_t offset, size_t size)");
}

std::string wait_hook(const SharedInterface& shared) {
  return cat("int ", shared.name, "_copy_wait(int channel)");
}

}  // namespace

std::string copy_hook_declarations(const SharedInterface& shared, const Profile& profile) {
  if (profile.memories.size() == 1 && !profile.copies.storage) return "";
  const std::string who =
      profile.copies.storage ? cat("You define them. Where `from` is NULL, `offset`\n * counts in ",
                                   shared.name, "_weights.bin.")
                             : "They use memcpy unless you define them.";
  return cat(
      "/* Tiles and weights are copied through these two. ", who,
      "\n * The first starts to copy `size` bytes that lie `offset` after `from`. The second "
      "returns\n * when all copies on the channel are done, if there are any. Until then the "
      "run leaves the\n * cache lines at `to` alone. Any result but 0 ends the run. */\n",
      start_hook(shared), ";\n", wait_hook(shared), ";\n#define ", shared.macro,
      "_TILE_CHANNEL 0\n#define ", shared.macro, "_WEIGHT_CHANNEL 1\n#define ", shared.macro,
      "_CACHE_LINE ", profile.copies.cache_line, "\n\n");
}

std::string default_copy_hooks(const SharedInterface& shared, const Profile& profile) {
  if (profile.copies.storage) return "";
  return cat("/* Where the linker has no weak symbols, define this macro to use your own. */\n",
             "#ifndef ", shared.macro, "_OWN_COPY_HOOKS\n__attribute__((weak)) ",
             start_hook(shared),
             " {\n  (void)channel;\n  memcpy(to, (const uint8_t*)from + offset, size);\n"
             "  return 0;\n}\n\n__attribute__((weak)) ",
             wait_hook(shared), " {\n  (void)channel;\n  return 0;\n}\n#endif\n\n");
}

void check_storage(const Profile& profile, std::uint64_t bytes) {
  const std::optional<WeightStorage>& storage = profile.copies.storage;
  if (const std::uint64_t over = storage ? excess(bytes, storage->size) : 0; over != 0) {
    throw TargetError("the weights need ", counted(bytes, "byte"), " of the storage of ",
                      printable(profile.name), ": ", grouped(over), " too many");
  }
}

}  // namespace toolkit
