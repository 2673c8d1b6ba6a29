#include "core/measure/harness.hpp"

#include "core/base/text.hpp"

namespace toolkit {
namespace {

/// It calls nothing of the C library, whose functions would count as the model's.
constexpr const char* kCopyRow =
    R"(static int copy_row(void* to, const void* from, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) ((uint8_t*)to)[i] = ((const uint8_t*)from)[i];
  return 0;
}

)";

/// The storage is a part of the constants' memory that only these read.
constexpr const char* kStorageHooks =
    R"(__asm__(".pushsection .rig_storage, \"a\"\nstorage: .incbin \"net_weights.bin\"\n.popsection");
extern const uint8_t storage[];

int net_copy_start(int channel, void* to, const void* from, size_t offset, size_t size) {
  const uint8_t* const source = (from != NULL ? (const uint8_t*)from : storage) + offset;
  (void)channel;
  for (size_t i = 0; i < size; ++i) ((uint8_t*)to)[i] = source[i];
  return 0;
}

int net_copy_wait(int channel) {
  (void)channel;
  return 0;
}

)";

std::string place_of_output(const ModelInterface& model, std::size_t index) {
  const bool is_ours = model.outputs[index].supply == Port::Supply::rows;
  return is_ours ? cat("output_", index) : cat("net_output(", index, ")");
}

/// Returns a function that collects the streamed outputs, and their arrays.
std::string row_collector(const ModelInterface& model) {
  std::string arrays;
  std::string body = "(void)context;\n";
  for (std::size_t i = 0; i < model.outputs.size(); ++i) {
    const Port& port = model.outputs[i];
    if (port.supply != Port::Supply::rows) continue;
    const std::string place = place_of_output(model, i);
    arrays += cat("static uint8_t ", place, "[", port.macro, "_BYTES];\n\n");
    body += cat("if (output == ", i, ") return copy_row(", place, " + row * ", port.macro,
                "_ROW_BYTES, from, ", port.macro, "_ROW_BYTES);\n");
  }
  return cat(arrays,
             "static int take_row(void* context, int output, int row, const void* from) {\n",
             indented(body + "return 1;\n"), "}\n\n");
}

}  // namespace

std::string harness_source(const ModelInterface& model, const KnownRuns& known) {
  std::string text = "#include \"net.h\"\n#include \"rig.h\"\n\n";
  if (model.workload().profile.copies.storage) text += kStorageHooks;
  std::string reads;
  std::string rows;
  std::vector<std::string> arguments;
  for (std::size_t i = 0; i < model.inputs.size(); ++i) {
    const Port& port = model.inputs[i];
    const bool is_ours = port.supply != Port::Supply::arena;
    const std::string place = is_ours ? cat("input_", i) : cat("net_input(", i, ")");
    reads += cat("rig_read(", place, ", ", port.macro, "_BYTES);\n");
    if (!is_ours) continue;
    const OperandNeeds needs = input_needs(model.plan(), port.id);
    text += cat("__attribute__((aligned(", std::max<std::uint64_t>(needs.alignment, 8),
                "))) static uint8_t ", place, "[", port.macro, "_BYTES + ", needs.over_read + 1,
                "];\n\n");
    if (port.supply == Port::Supply::external) {
      arguments.push_back("(const void*)" + place);
    } else {
      rows += cat("if (input == ", i, ") return copy_row(to, ", place, " + row * ", port.macro,
                  "_ROW_BYTES, ", port.macro, "_ROW_BYTES);\n");
    }
  }
  if (!rows.empty() || model.takes_sink()) text += kCopyRow;
  if (!rows.empty()) {
    text += cat("static int give_row(void* context, int input, int row, void* to) {\n",
                indented("(void)context;\n" + rows + "return 1;\n"), "}\n\n");
    arguments.insert(arguments.end(), {"give_row", "NULL"});
  }
  if (model.takes_sink()) {
    text += row_collector(model);
    arguments.insert(arguments.end(), {"take_row", "NULL"});
  }
  if (!arguments.empty())
    text += cat("static int invoke(void) { return net_invoke(", join(arguments, ", "), "); }\n\n");

  const bool slides = model.workload().hop.has_value();
  std::string writes;
  for (std::size_t i = 0; i < model.outputs.size(); ++i)
    writes +=
        cat("rig_write(", place_of_output(model, i), ", ", model.outputs[i].macro, "_BYTES);\n");
  const std::string run = cat(
      reads, "const int expected = ", slides ? "run + 1 < NET_HOPS_TO_FILL ? NET_FILLING : " : "",
      "NET_OK;\n", "if (rig_measure(", arguments.empty() ? "net_invoke" : "invoke",
      ") != expected) {\n",
      "  rig_print(\"the model's run returned an error\\n\");\n  return 1;\n}\n",
      slides ? "if (expected != NET_OK) continue;\n" + writes : "");
  // Firmware calls push, so the image holds it, although its copy is not timed.
  const char* const links =
      slides ? "void (*volatile push)(void) = (void (*)(void))net_push;\n(void)push;\n" : "";
  const std::string body = cat(links, "net_reset();\nfor (int run = 0; run < ", known.runs,
                               "; ++run) {\n", indented(run), "}\n", slides ? "" : writes);
  return cat(text, "int main(void) {\n", indented(body + "return 0;\n"), "}\n");
}

std::string harness_input(const ModelInterface& model, const KnownRuns& known) {
  std::string bytes;
  for (std::size_t run = 0; run < known.runs; ++run) {
    for (std::size_t i = 0; i < model.inputs.size(); ++i) {
      const auto& [values, stride] = known.inputs[i];
      bytes += values.text().substr(run * stride, model.inputs[i].tensor->size());
    }
  }
  return bytes;
}

}  // namespace toolkit
