#include "core/firmware/self_test.hpp"

#include <cstring>

#include "core/base/text.hpp"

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

/// Its sums are those of ProbeRecorder, in known_runs.cpp. @WRONG_STEP stands for that macro.
constexpr std::string_view kChecker =
    R"(/* Follows a run, and compares every `stride`th probe of each kind with the host's. The sums go on
 * in between, so they cover every byte. */
typedef struct {
  tk_prober prober;
  uint32_t stride;
  const uint16_t* known_checksums; /* their upper halves */
  uint32_t integer_probes;
  const float* known_sums;
  uint32_t float_probes;

  uint32_t checksum, integers_seen, floats_seen;
  double sum, tolerance;
} tk_checker;

static int tk_integers_agree(tk_checker* self) {
  const uint32_t at = self->integers_seen++;
  if (at >= self->integer_probes) return 0;
  if (self->integers_seen % self->stride != 0 && self->integers_seen != self->integer_probes) return 1;
  return self->checksum >> 16 == self->known_checksums[at / self->stride];
}

static int tk_floats_agree(tk_checker* self) {
  const uint32_t at = self->floats_seen++;
  if (at >= self->float_probes) return 0;
  if (self->floats_seen % self->stride != 0 && self->floats_seen != self->float_probes) return 1;
  const double error = self->sum - (double)self->known_sums[at / self->stride];
  const int agree = error <= self->tolerance && -error <= self->tolerance;
  self->sum = self->tolerance = 0;
  return agree;
}

static int tk_look(tk_prober* prober, int step, int is_float, const uint8_t* bytes,
                   size_t row_bytes, int32_t rows, int32_t first, int32_t end) {
  tk_checker* const self = (tk_checker*)(void*)prober;
  for (int32_t row = first; row < end; ++row) {
    const uint8_t* const from = bytes + (size_t)tk_ring_slot(row, 0, rows) * row_bytes;
    if (is_float) {
      for (size_t i = 0; i < row_bytes / sizeof(float); ++i) {
        float value;
        memcpy(&value, from + i * sizeof value, sizeof value);
        const float size = value < 0 ? -value : value;
        if (!(size < 1e25f)) continue;
        self->sum += (double)value * (int)(4 + i % 7);
        self->tolerance += (double)(1e-3f * size + 1e-6f);
      }
    } else {
      uint32_t checksum = self->checksum;
      for (size_t i = 0; i < row_bytes; ++i) checksum = (checksum ^ from[i]) * 16777619u;
      self->checksum = checksum;
    }
  }
  return (is_float ? tk_floats_agree(self) : tk_integers_agree(self)) ? 0 : @WRONG_STEP + step;
}

)";

/// Bounds the flash that the known sums take.
constexpr std::size_t kMostComparisons = 4096;

template <class T>
Constant table_of(const char* role, ElementType type, const std::vector<T>& values) {
  std::vector<std::uint8_t> bytes(values.size() * sizeof(T));
  if (!values.empty()) std::memcpy(bytes.data(), values.data(), bytes.size());
  return {.role = role, .type = type, .data = Bytes(std::move(bytes))};
}

std::string checker_definition(const KnownRuns& known, ConstantPool& constants) {
  const std::size_t stride =
      1 + std::max(known.checksums.size(), known.float_sums.size()) / kMostComparisons;
  std::vector<std::uint16_t> checksums((known.checksums.size() + stride - 1) / stride);
  for (std::size_t i = 0; i < known.checksums.size(); ++i)
    checksums[i / stride] = static_cast<std::uint16_t>(known.checksums[i] >> 16U);
  std::vector<double> sums((known.float_sums.size() + stride - 1) / stride);
  for (std::size_t i = 0; i < known.float_sums.size(); ++i) sums[i / stride] += known.float_sums[i];
  std::vector<float> rounded(sums.size());
  std::ranges::transform(sums, rounded.begin(), [](double sum) { return static_cast<float>(sum); });

  const std::string& integers =
      constants.add(table_of("known_checksums", ElementType::uint16, checksums));
  const std::string& floats = constants.add(table_of("known_sums", ElementType::float32, rounded));
  return cat("tk_checker checker = {{tk_look}, ", stride, ", ", integers, ", ",
             known.checksums.size(), ", ", floats, ", ", known.float_sums.size(),
             ", 2166136261u, 0, 0, 0, 0};\n");
}

/// This says how the known inputs reach a run, whose number is in the variable `run`.
struct Feeding {
  std::string row_source;  // It is a function, if any input is streamed.
  std::string copies;
  std::vector<std::string> arguments;
};

Feeding feeding_of(const ModelInterface& model, const KnownRuns& known, ConstantPool& constants) {
  const std::vector<Parameter> memory = model.shared.memory_parameters("");
  Feeding feeding;
  for (const Parameter& parameter : memory) feeding.arguments.push_back(parameter.name);
  std::string rows;
  for (std::size_t i = 0; i < model.inputs.size(); ++i) {
    const Port& port = model.inputs[i];
    const auto& [values, stride] = known.inputs[i];
    Constant input{.role = "known_input", .type = port.tensor->type, .data = values};
    if (port.supply == Port::Supply::external) {
      const OperandNeeds needs = input_needs(*model.model.plan, port.id);
      input.alignment = needs.alignment;
      input.over_read = needs.over_read;
    }
    const std::string value = cat("(const uint8_t*)", constants.add(std::move(input)),
                                  stride == 0 ? "" : cat(" + run * ", stride));
    if (port.supply == Port::Supply::external) {
      feeding.arguments.push_back(
          cat("(const ", c_type(port.tensor->type), "*)(const void*)(", value, ")"));
    } else if (port.supply == Port::Supply::rows) {
      rows += cat("if (input == ", i, ") {\n  memcpy(destination, ", value, " + row * ", port.macro,
                  "_ROW_BYTES, ", port.macro, "_ROW_BYTES);\n}\n");
    } else if (!values.empty()) {
      feeding.copies += cat("memcpy(", port.name, "(", pass(memory), "), ", value, ", ", port.macro,
                            "_BYTES);\n");
    }
  }
  if (!rows.empty()) {
    const std::string name = model.model.name + "_known_rows";
    feeding.row_source =
        cat("static int ", name, "(void* context, int input, int row, void* destination) {\n",
            indented("const int run = *(const int*)context;\n(void)run;\n" + rows + "return 0;\n"),
            "}\n\n");
    feeding.arguments.insert(feeding.arguments.end(), {name, "&run"});
  }
  if (model.takes_sink()) feeding.arguments.insert(feeding.arguments.end(), {"NULL", "NULL"});
  if (model.shared.hook) feeding.arguments.insert(feeding.arguments.end(), {"NULL", "NULL"});
  feeding.arguments.emplace_back("&checker.prober");
  return feeding;
}

std::string self_test_of(const ModelInterface& model, const KnownRuns& known,
                         ConstantPool& constants) {
  const std::vector<Parameter> memory = model.shared.memory_parameters("");
  const std::string reset = cat(model.model.name, "_reset(", pass(memory), ");\n");
  const Feeding feeding = feeding_of(model, known, constants);
  std::string run = cat(feeding.copies, "status = ", model.probed_invoke(), "(",
                        join(feeding.arguments, ", "), ");\n");
  if (model.workload().hop) {
    run += cat("if (run + 1 < ", uppercase(model.model.name),
               "_HOPS_TO_FILL && status == ", model.shared.macro, "_FILLING) status = 0;\n");
  }
  std::string body =
      cat(checker_definition(known, constants), "int status = 0;\n", reset,
          "for (int run = 0; run < ", known.runs, " && status == 0; ++run) {\n", indented(run),
          "}\nint failed = checker.integers_seen != checker.integer_probes;\n",
          "failed |= checker.floats_seen != checker.float_probes;\n");
  if (!known.checksums.empty())
    body += cat("failed |= checker.checksum != ", known.checksums.back(), "u;\n");
  for (std::size_t i = 0; i < model.outputs.size(); ++i) {
    const Port& port = model.outputs[i];
    // The probes have seen each row of a streamed output.
    if (known.outputs[i].empty() || port.supply == Port::Supply::rows) continue;
    const bool real = port.tensor->type == ElementType::float32;
    body += cat("failed |= ", real ? "tk_floats_differ(" : "memcmp(", port.name, "(", pass(memory),
                "), ",
                constants.add(
                    {.role = "known_output", .type = port.tensor->type, .data = known.outputs[i]}),
                ", ", port.macro, real ? "_ELEMENTS" : "_BYTES", ") != 0;\n");
  }
  body += reset + "return status != 0 ? status : failed;\n";
  return cat(feeding.row_source, "int ", model.model.name, "_self_test(", declare(memory), ") {\n",
             indented(body), "}\n\n");
}

}  // namespace

std::string self_test_functions(const std::vector<ModelInterface>& models,
                                ConstantPool& constants) {
  std::string text(kChecker);
  text.replace(text.find('@'), 1, models.front().shared.macro + "_");
  for (const ModelInterface& model : models) {
    if (model.model.self_test) text += self_test_of(model, *model.model.self_test, constants);
  }
  return words_of(text).contains("tk_floats_differ") ? kCompareFloats + text : text;
}

}  // namespace toolkit
