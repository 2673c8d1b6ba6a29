#include <iostream>

#include "apps/flags/planning_flags.hpp"
#include "apps/toolkit/command.hpp"
#include "core/driver/rewrite_model.hpp"

namespace toolkit {
namespace {

ExitCode run_rewrite(const Arguments& arguments) {
  const std::string path = arguments.operand("MODEL");
  const std::string output = arguments.required("output");
  const Rules rules{.channels_last_edges = arguments.choice("io-layout", {"nhwc"}).has_value(),
                    .logits = arguments.has("logits"),
                    .int8_edges = arguments.choice("io-type", {"int8"}).has_value(),
                    .input_shapes = input_shapes_from(arguments),
                    .from = arguments.all("from"),
                    .to = arguments.all("to")};
  std::cout << rewrite_model({.model = path,
                              .output = output,
                              .rules = rules,
                              .profile = arguments.text("target-profile"),
                              .plugin_folders = arguments.all("plugin-path")});
  return kDone;
}

}  // namespace

Command rewrite_command() {
  return {"rewrite",
          "Write a model with the same results and fewer transposes, pads and constant operators",
          "MODEL -o MODEL [FLAGS]",
          {"rewrite model.tflite -o clean.tflite",
           "rewrite model.tflite -o clean.tflite --io-layout nhwc --logits",
           "rewrite model.tflite -o backbone.tflite --to features"},
          {{"output,o", "FILE", "the new model, in the same format; .tflite for ONNX"},
           {"io-layout", "nhwc", "drop the transposes at the inputs and outputs", false, {"nhwc"}},
           {"io-type", "int8", "drop the conversions at the inputs and outputs", false, {"int8"}},
           {"logits", "", "drop a final softmax"},
           {"target-profile", "PROFILE", "whose arena must not grow; mcu, or linux for .circle"},
           input_shape_flag(),
           from_flag(),
           to_flag(),
           plugin_path_flag()},
          run_rewrite};
}

}  // namespace toolkit
