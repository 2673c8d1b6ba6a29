#include "core/packages/sketch.hpp"

#include "core/base/text.hpp"
#include "core/firmware/quantize_helpers.hpp"

namespace toolkit {
namespace {

constexpr const char* kReadValue =
    R"(// Returns one element of an input, as a real number. Put your sensor's data here.
static float readValue(int input, size_t element) {
  (void)input;
  (void)element;
  return 0.0f;
}

)";

constexpr const char* kShowStatus = R"(static void showStatus(const char* what, int status) {
  Serial.print(what);
  if (status == 0) {
    Serial.println(": OK");
  } else {
    Serial.print(": failed with status ");
    Serial.println(status);
  }
}

)";

constexpr int kMostValuesShown = 16;

/// The sketch's arenas have the names of the header's parameters.
std::string arena_arguments(const SharedInterface& shared) {
  return pass(shared.memory_parameters(""));
}

/// Returns a loop that fills `bytes` at `values` with the input's elements from `first` on.
std::string fill_loop(const ModelInterface& model, std::size_t input, const std::string& values,
                      const std::string& bytes, const std::string& first) {
  const Port& port = model.inputs[input];
  const char* const type = c_type(port.tensor->type);
  const std::string convert =
      quantize_helper(model.shared, port).empty() ? cat("(", type, ")") : port.name + "_quantize";
  return cat("for (size_t i = 0; i < ", bytes, " / sizeof(", type, "); ++i) {\n  ", values,
             "[i] = ", convert, "(readValue(", input, ", ", first, "i));\n}\n");
}

std::string row_source(const ModelInterface& model) {
  std::string body;
  for (std::size_t i = 0; i < model.inputs.size(); ++i) {
    const Port& port = model.inputs[i];
    if (port.supply != Port::Supply::rows) continue;
    const char* const type = c_type(port.tensor->type);
    const std::string bytes = port.macro + "_ROW_BYTES";
    body += cat("if (input == ", i, ") {\n  const size_t first = row * (", bytes, " / sizeof(",
                type, "));\n",
                indented(fill_loop(model, i, cat("static_cast<", type, "*>(destination)"), bytes,
                                   "first + ")),
                "}\n");
  }
  if (body.empty()) return "";
  return cat("static int giveRow_", model.model.name,
             "(void*, int input, int row, void* destination) {\n", indented(body + "return 0;\n"),
             "}\n\n");
}

std::string fill_inputs(const ModelInterface& model) {
  std::string text;
  for (std::size_t i = 0; i < model.inputs.size(); ++i) {
    const Port& port = model.inputs[i];
    std::string values = cat(port.name, "(", arena_arguments(model.shared), ")");
    if (port.supply == Port::Supply::external) {
      const char* const type = c_type(port.tensor->type);
      values = cat("input_", i);
      text +=
          cat("alignas(", port.macro, "_ALIGNMENT) static ", type, " ", values, "[(", port.macro,
              "_BYTES + ", port.macro, "_OVER_READ_BYTES) / sizeof(", type, ") + 1];\n");
    }
    if (port.supply != Port::Supply::rows && port.tensor->size() != 0)
      text += fill_loop(model, i, values, port.macro + "_BYTES", "");
  }
  return text;
}

std::string invoke_arguments(const ModelInterface& model) {
  std::vector<std::string> arguments;
  for (const auto& [type, name] : model.invoke_parameters("")) {
    if (name == "rows") {
      arguments.push_back("giveRow_" + model.model.name);
    } else if (name == "sink") {
      arguments.emplace_back("takeRow");
    } else {
      arguments.push_back(name == "hook" || name == "context" || name == "sink_context" ||
                                  name == "hook_context"
                              ? "NULL"
                              : name);
    }
  }
  return join(arguments, ", ");
}

std::string show_outputs(const ModelInterface& model) {
  std::string text;
  for (std::size_t i = 0; i < model.outputs.size(); ++i) {
    const Port& port = model.outputs[i];
    if (port.supply == Port::Supply::rows || port.tensor->size() == 0) continue;
    std::string value = cat(port.name, "(", arena_arguments(model.shared), ")[i]");
    if (!dequantize_helper(model.shared, port).empty()) {
      value = cat(port.name, "_dequantize(", value, "), 4");
    } else {
      value = port.tensor->type == ElementType::float32 ? cat(value, ", 4") : cat("(long)", value);
    }
    text += cat("Serial.print(\"  output ", i, ":\");\nfor (size_t i = 0; i < ", port.macro,
                "_BYTES / sizeof(", c_type(port.tensor->type), ") && i < ", kMostValuesShown,
                "; ++i) {\n  Serial.print(\" \");\n  Serial.print(", value,
                ");\n}\nSerial.println();\n");
  }
  return text;
}

std::string timed_run(const ModelInterface& model) {
  std::string run =
      cat(model.keeps_inputs() ? "" : "// A run overwrites its inputs, so fill them each time.\n",
          fill_inputs(model), "const unsigned long start = micros();\nstatus = ", model.model.name,
          "_invoke(", invoke_arguments(model), ");\nelapsed = micros() - start;\n");
  if (!model.workload().hop) return run;
  return cat("// A run takes one hop's new frames. There are outputs once the window is full.\n",
             "do {\n", indented(run), "} while (status == ", model.shared.macro, "_FILLING);\n");
}

std::string run_function(const ModelInterface& model) {
  const std::string& name = model.model.name;
  const std::string body =
      cat("int status;\nunsigned long elapsed;\n", timed_run(model), "showStatus(\"", name,
          "\", status);\nif (status != ", model.shared.macro, "_OK) return;\n", show_outputs(model),
          "Serial.print(\"  microseconds: \");\nSerial.println(elapsed);\n");
  return cat(row_source(model), "static void run_", name, "() {\n", indented(body), "}\n\n");
}

/// Until the user writes them, each fails the run.
std::string users_functions(const PackageContents& contents) {
  const std::string& name = contents.shared.name;
  std::string text;
  for (const std::string& function : contents.firmware.functions) {
    text += cat("// Compute your custom operator here, and return 0.\nint ", function,
                "(const tk_custom_call* call) {\n  (void)call;\n  return 1;\n}\n\n");
  }
  if (contents.profile().copies.storage) {
    text += cat("// Read extras/", name, "_weights.bin from your storage here, and return 0. ",
                name, ".h says how.\nint ", name,
                "_copy_start(int, void*, const void*, size_t, size_t) {\n  return 1;\n}\n\nint ",
                name, "_copy_wait(int) {\n  return 0;\n}\n\n");
  }
  return text;
}

}  // namespace

std::string example_sketch(const PackageContents& contents) {
  const SharedInterface& shared = contents.shared;
  std::string head =
      cat("// ", kEmittedMark, ", as a start for your own sketch.\n// It runs ",
          contents.description(), ", once a second.\n\n#include <", shared.name, ".h>\n\n");
  for (std::size_t i = 0; shared.caller_arena && i < shared.blocks.size(); ++i) {
    const MemoryBlock& block = shared.blocks[i];
    head += cat("alignas(", block.macro, "_ALIGNMENT) static uint8_t ", block.word, "[",
                block.macro, block.region.bytes == 0 ? "_BYTES + 1" : "_BYTES", "];\n\n");
  }
  std::string functions = users_functions(contents);
  if (std::ranges::any_of(contents.models, &ModelInterface::takes_sink)) {
    functions +=
        "// It is given each row of a streamed output. Use the row here.\n"
        "static int takeRow(void*, int output, int row, const void* source) {\n"
        "  (void)output;\n  (void)row;\n  (void)source;\n  return 0;\n}\n\n";
  }
  std::string setup = "Serial.begin(115200);\nwhile (!Serial && millis() < 3000) delay(10);\n";
  std::string loop;
  for (const ModelInterface& model : contents.models) {
    const std::string& name = model.model.name;
    functions += run_function(model);
    loop += cat("run_", name, "();\n");
    if (model.model.self_test) {
      setup += cat("showStatus(\"self-test of ", name, "\", ", name, "_self_test(",
                   arena_arguments(shared), "));\n");
    }
  }
  if (contents.prints_cycles) {
    const std::string print = cat("void ", shared.name, "_print(const char* text)");
    head += cat("extern \"C\" ", print, ";\n\n");
    functions += cat(print, " {\n  Serial.print(text);\n}\n\n");
    setup += cat(shared.name, "_print_cycles();\n");
  }
  return cat(head, words_of(functions).contains("readValue") ? kReadValue : "", kShowStatus,
             functions, "void setup() {\n", indented(setup), "}\n\nvoid loop() {\n",
             indented(loop + "delay(1000);\n"), "}\n");
}

}  // namespace toolkit
