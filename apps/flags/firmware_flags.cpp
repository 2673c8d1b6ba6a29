#include "apps/flags/firmware_flags.hpp"

#include "core/base/text.hpp"

namespace toolkit {

std::vector<Flag> firmware_flags() {
  return {
      {"name", "NAME", "of the files, and the prefix of the C names; default: the model's"},
      {"package", "KIND",
       "lay the folder out for " + join(package_names(), ", ") + "; default: cmake", false,
       package_names()},
      in_group(FlagGroup::firmware,
               {"caller-arena", "", "every function takes the arena from its caller"}),
      in_group(FlagGroup::firmware,
               {"hook", "", "a run calls your function between kernels, to yield or to stop"}),
      in_group(FlagGroup::firmware,
               {"cycles-main", "", "add a main that prints each step's cycles on a real board"}),
      in_group(
          FlagGroup::firmware,
          {"self-test", "", "add a function that checks every step of known runs on the device"}),
      in_group(FlagGroup::firmware,
               {"input", "FILE...", "the self-test's input, as for run; default: made up", true})};
}

FirmwareRequest read_firmware_request(const Arguments& arguments) {
  return with_names(
      {.models = arguments.operands,
       .options = {.caller_arena = arguments.has("caller-arena"),
                   .hook = arguments.has("hook"),
                   .cycles_main = arguments.has("cycles-main")},
       .self_test = arguments.has("self-test"),
       .test_inputs = arguments.all("input"),
       .package = static_cast<Package>(arguments.choice("package", package_names()).value_or(0))},
      arguments.text("name"));
}

}  // namespace toolkit
