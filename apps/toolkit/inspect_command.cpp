#include <iostream>

#include "apps/toolkit/command.hpp"
#include "core/report/inspection.hpp"

namespace toolkit {
namespace {

ExitCode run_inspect(const Arguments& arguments) {
  const std::filesystem::path path = arguments.operand("MODEL");
  std::cout << inspect_model(read_model(path), path.filename().string(), arguments.has("verbose"));
  return kDone;
}

}  // namespace

Command inspect_command() {
  return {"inspect",
          "Show a model's inputs, outputs, operators, metadata and stored plan",
          "MODEL [--verbose]",
          {"inspect model.tflite", "inspect planned.tflite --verbose"},
          {{"verbose,v", "", "list every operator and tensor, with planned offsets"}},
          run_inspect};
}

}  // namespace toolkit
