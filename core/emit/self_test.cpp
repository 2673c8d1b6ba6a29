#include "core/emit/self_test.hpp"

#include <cstring>
#include <random>

#include "core/base/text.hpp"
#include "core/run/executor.hpp"

namespace toolkit {
namespace {

constexpr const char* kCompareFloats =
    R"(/* Libraries of mathematics differ in the last bits. NaN equals NaN. */
static int tk_floats_differ(const float* found, const float* expected, size_t count) {
  float largest = 0;
  for (size_t i = 0; i < count; ++i) {
    const float size = expected[i] < 0 ? -expected[i] : expected[i];
    if (size > largest && size - size == 0) largest = size;
  }
  for (size_t i = 0; i < count; ++i) {
    const float error = found[i] - expected[i];
    if (found[i] == expected[i] || (found[i] != found[i] && expected[i] != expected[i])) continue;
    if (!(error <= 1e-4f * largest && -error <= 1e-4f * largest)) return 1;
  }
  return 0;
}

)";

/// As tk_checksum below: FNV-1a.
std::uint32_t step_checksum(Span bytes) {
  std::uint32_t sum = 2166136261U;
  for (const std::uint8_t byte : bytes) sum = (sum ^ byte) * 16777619U;
  return sum;
}

constexpr const char* kChecksum =
    R"(static inline uint32_t tk_checksum(const uint8_t* bytes, size_t size) {
  uint32_t sum = 2166136261u;
  for (size_t i = 0; i < size; ++i) sum = (sum ^ bytes[i]) * 16777619u;
  return sum;
}
)";

class ChecksumRecorder final : public RunObserver {
 public:
  ChecksumRecorder(const Plan& plan, Storage& storage, KnownRun& known)
      : plan_(plan), storage_(storage), known_(known) {}

  void before(std::size_t /*step*/, RowRange /*rows*/) override {}

  /// In a cascade, the last call's checksum stays.
  void after(std::size_t step, RowRange /*rows*/) override {
    const OperatorRef op = plan_.layout.schedule.steps[step];
    for (const TensorId output : plan_.job.graph[op].outputs) {
      const TensorRef ref{op.subgraph, output};
      const Buffer* buffer = plan_.layout.find(BufferId::of(ref));
      const auto is_ring = [&](const Cascade& loop) { return loop.ring_of(output) != nullptr; };
      if (op.subgraph == plan_.job.entry && buffer != nullptr &&
          plan_.job.graph[ref].type != ElementType::float32 &&
          std::ranges::none_of(plan_.layout.cascades, is_ring)) {
        known_.checksums[output] = step_checksum(storage_.bytes_of(*buffer));
      }
    }
  }

 private:
  const Plan& plan_;
  Storage& storage_;
  KnownRun& known_;
};

Bytes made_up_value(const Tensor& tensor, std::mt19937& random) {
  std::vector<std::uint8_t> bytes(tensor.size());
  if (tensor.type == ElementType::float32) {
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(float)) {
      const float value = static_cast<float>(random() % 256) / 256;
      std::memcpy(&bytes[at], &value, sizeof value);
    }
  } else if (!tensor.quantization.scales.empty() && traits_of(tensor.type).block_bytes <= 2) {
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
  }
  return Bytes(std::move(bytes));
}

std::string self_test_of(const ModelInterface& model, ConstantPool& constants) {
  const std::string& name = model.model.name;
  const KnownRun& known = *model.model.self_test;
  const std::vector<Parameter> memory = model.shared.memory_parameters("");
  std::vector<std::string> arguments(memory.size());
  std::ranges::transform(memory, arguments.begin(), &Parameter::name);
  const std::string with_memory = cat("(", join(arguments, ", "), ")");

  std::string body = cat(name, "_reset", with_memory, ";\n");
  std::string rows;
  for (std::size_t i = 0; i < model.inputs.size(); ++i) {
    const Port& port = model.inputs[i];
    Constant input{.role = "known_input", .type = port.tensor->type, .data = known.inputs[i]};
    if (port.supply == Port::Supply::external) {
      const OperandNeeds needs = model.needs_of(port);
      input.alignment = needs.alignment;
      input.over_read = needs.over_read;
    }
    const std::string& value = constants.add(std::move(input));
    if (port.supply == Port::Supply::external) {
      arguments.push_back(value);
    } else if (port.supply == Port::Supply::rows) {
      rows += cat("if (input == ", i, ") {\n  memcpy(destination, (const uint8_t*)", value,
                  " + row * ", port.macro, "_ROW_BYTES, ", port.macro, "_ROW_BYTES);\n}\n");
    } else if (!known.inputs[i].empty()) {
      body += cat("memcpy(", port.name, with_memory, ", ", value, ", ", port.macro, "_BYTES);\n");
    }
  }
  std::string text;
  if (!rows.empty()) {
    text = cat("static int ", name,
               "_known_rows(void* context, int input, int row, void* destination) {\n",
               indented("(void)context;\n" + rows + "return 0;\n"), "}\n\n");
    arguments.insert(arguments.end(), {name + "_known_rows", "NULL"});
  }

  body +=
      cat("const int status = ", name, "_invoke(", join(arguments, ", "), ");\nint failed = 0;\n");
  for (std::size_t i = 0; i < model.outputs.size(); ++i) {
    const Port& port = model.outputs[i];
    if (known.outputs[i].empty()) continue;
    const bool real = port.tensor->type == ElementType::float32;
    body += cat("failed |= ", real ? "tk_floats_differ(" : "memcmp(", port.name, with_memory, ", ",
                constants.add(
                    {.role = "known_output", .type = port.tensor->type, .data = known.outputs[i]}),
                ", ", port.macro, real ? "_ELEMENTS" : "_BYTES", ") != 0;\n");
  }
  body += cat(name, "_reset", with_memory, ";\nreturn status != 0 ? status : failed;\n");
  return cat(text, "int ", name, "_self_test(", declare(memory), ") {\n", indented(body), "}\n\n");
}

}  // namespace

KnownRun make_known_run(const Plan& plan, const Target& target,
                        std::optional<std::vector<Bytes>> inputs) {
  const Subgraph& entry = plan.job.graph.subgraphs[plan.job.entry];
  Executor executor(plan.job, plan.layout, target);
  KnownRun known;
  std::mt19937 random;  // with its default seed
  for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
    known.inputs.push_back(inputs ? (*inputs)[i]
                                  : made_up_value(entry.tensors[entry.inputs[i]], random));
    std::ranges::copy(known.inputs[i].span(), executor.input(i).begin());
  }
  ChecksumRecorder recorder(plan, executor.storage(), known);
  executor.invoke(&recorder);
  for (std::size_t i = 0; i < entry.outputs.size(); ++i) {
    const Span bytes = executor.output(i).first(entry.tensors[entry.outputs[i]].size());
    known.outputs.emplace_back(std::vector(bytes.begin(), bytes.end()));
  }
  return known;
}

std::string step_check_prelude(const SharedInterface& shared) {
  const char* const head = "#define TK_CHECK(step, address, size, checksum)";
  return cat("#ifdef ", shared.macro, "_CHECK_STEPS\n", kChecksum, head,
             " \\\n  TK_TRY(tk_checksum(address, size) == (checksum) ? 0 : ", shared.macro,
             "_WRONG_STEP + (step))\n#else\n", head, " (void)(address)\n#endif\n\n");
}

std::string self_test_functions(const std::vector<ModelInterface>& models,
                                ConstantPool& constants) {
  std::string text;
  for (const ModelInterface& model : models) text += self_test_of(model, constants);
  return words_of(text).contains("tk_floats_differ") ? kCompareFloats + text : text;
}

}  // namespace toolkit
