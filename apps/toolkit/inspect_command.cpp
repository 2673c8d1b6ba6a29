#include <iostream>

#include "apps/flags/planning_flags.hpp"
#include "apps/toolkit/command.hpp"
#include "core/base/error.hpp"
#include "core/formats/reading/read_model.hpp"
#include "core/report/inspection.hpp"

namespace toolkit {
namespace {

ExitCode run_inspect(const Arguments& arguments) {
  const std::filesystem::path path = arguments.operand("MODEL");
  const ModelFile model = read_model(path, {.input_shapes = input_shapes_from(arguments)});
  if (arguments.has("input-shape") && model.converted_from.empty())
    throw UsageError("--input-shape is for an ONNX model here; this one is shown as it is stored");
  std::cout << inspect_model(model, path.filename().string(), arguments.has("verbose"));
  return kDone;
}

}  // namespace

Command inspect_command() {
  return {"inspect",
          "Show a model's inputs, outputs, operators, metadata and stored plan",
          "MODEL [FLAGS]",
          {"inspect model.tflite", "inspect planned.tflite --verbose"},
          {{"verbose,v", "", "list every operator and tensor, with planned offsets"},
           input_shape_flag()},
          run_inspect};
}

}  // namespace toolkit
