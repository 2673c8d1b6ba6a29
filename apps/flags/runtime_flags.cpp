#include "apps/flags/runtime_flags.hpp"

#include "core/base/error.hpp"
#include "core/base/files.hpp"

namespace toolkit {
namespace {

std::optional<Runtime> named_runtime(const Arguments& arguments) {
  const auto index = arguments.choice("runtime", runtime_names());
  return index ? std::optional(*known_runtimes()[*index]) : std::nullopt;
}

}  // namespace

Flag runtime_flag() {
  return {"runtime", "NAME", "who executes the plan: " + join(runtime_names(), ", "), false,
          runtime_names()};
}

Runtime runtime_for_plan(const Arguments& arguments) {
  std::optional<Runtime> runtime = named_runtime(arguments);
  if (const auto output = arguments.text("output")) {
    const std::string extension = lowercase_extension(*output);
    if (!runtime && extension == ".tflite") runtime = kTflm;
    if (!runtime && extension == ".circle") runtime = kLuciInterpreter;
    if (!runtime) throw UsageError("-o needs a name that ends in .tflite or .circle, or --runtime");
    if (runtime == kNative) throw UsageError("a native plan is written with --json, not -o");
    if (extension == ".onnx" || extension == (runtime == kTflm ? ".circle" : ".tflite")) {
      throw UsageError(runtime->name, " does not read ", extension, " files");
    }
  }
  if (arguments.has("header")) {
    if (runtime.value_or(kTflm) != kTflm) throw UsageError("--header is for tflm");
    return kTflm;
  }
  return runtime.value_or(kNative);
}

Runtime runtime_for_build(const Arguments& arguments, const std::set<OutputKind>& outputs) {
  const std::pair<OutputKind, const Runtime&> implied_runtimes[] = {
      {OutputKind::c, kNative},
      {OutputKind::tflite, kTflm},
      {OutputKind::header, kTflm},
      {OutputKind::circle, kLuciInterpreter}};
  std::optional<Runtime> runtime = named_runtime(arguments);
  for (const auto& [kind, implied] : implied_runtimes) {
    if (!outputs.contains(kind)) continue;
    if (!runtime) runtime = implied;
    if (runtime == implied || (kind == OutputKind::circle && runtime == kOnertMicro)) continue;
    throw UsageError("the output ", in_quotes(output_kind_names()[static_cast<std::size_t>(kind)]),
                     " is not for the runtime ", runtime->name,
                     "; list the target twice, under two names");
  }
  return runtime.value_or(kNative);
}

Runtime runtime_for_circle(const Arguments& arguments) {
  return arguments.choice("runtime", {kLuciInterpreter.name, kOnertMicro.name}) == 1
             ? kOnertMicro
             : kLuciInterpreter;
}

}  // namespace toolkit
