#include "core/firmware/cycles_main.hpp"

#include "core/base/text.hpp"

namespace toolkit {
namespace {

constexpr const char* kCounter = R"(static struct {
  uint64_t cycles;
  int wrapped; /* SysTick tells that it did, but not how often. */
} tk_steps[TK_STEPS], *tk_step;
static int tk_is_timing;
static uint32_t tk_start;

#if defined(__riscv)

#ifdef ESP_PLATFORM
/* Some of Espressif's cores have a counter of their own in place of mcycle. */
#include "esp_cpu.h"
#define TK_COUNTER_NAME "esp_cpu_get_cycle_count"
static uint32_t tk_now(void) { return esp_cpu_get_cycle_count(); }
#else
#define TK_COUNTER_NAME "mcycle"
static uint32_t tk_now(void) {
  uint32_t now;
  /* This is csrr of mcycle, in a form that needs no Zicsr in -march. */
  __asm__ volatile(".insn i 0x73, 2, %0, zero, 0xB00 - 0x1000" : "=r"(now));
  return now;
}
#endif

static void tk_start_counter(void) {}
static void tk_stop_counter(void) {}

static void tk_begin_call(int step) {
  tk_step = &tk_steps[step];
  tk_start = tk_now();
}

static void tk_end_call(void) { tk_step->cycles += tk_now() - tk_start; }

#elif defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'

#define TK_COUNTER_NAME (tk_has_dwt ? "DWT" : "SysTick")
#define TK_DEMCR (*(volatile uint32_t*)0xE000EDFCu)
#define TK_DWT_CTRL (*(volatile uint32_t*)0xE0001000u)
#define TK_DWT_CYCCNT (*(volatile uint32_t*)0xE0001004u)
#define TK_DWT_LAR (*(volatile uint32_t*)0xE0001FB0u)
#define TK_SYST_CSR (*(volatile uint32_t*)0xE000E010u)
#define TK_SYST_RVR (*(volatile uint32_t*)0xE000E014u)
#define TK_SYST_CVR (*(volatile uint32_t*)0xE000E018u)
#define TK_SYST_PERIOD 0x1000000u

static int tk_has_dwt;
static uint32_t tk_saved_control, tk_saved_reload;

static void tk_start_counter(void) {
#if __ARM_ARCH_ISA_THUMB >= 2
  TK_DEMCR |= 1u << 24;
  TK_DWT_LAR = 0xC5ACCE55u; /* A Cortex-M7 needs this key. */
  TK_DWT_CTRL |= 1u;
  tk_start = TK_DWT_CYCCNT;
  for (int tries = 0; tries < 16; ++tries) tk_has_dwt = TK_DWT_CYCCNT != tk_start;
#endif
  if (tk_has_dwt) return;
  tk_saved_control = TK_SYST_CSR;
  tk_saved_reload = TK_SYST_RVR;
  TK_SYST_CSR = 0;
  TK_SYST_RVR = TK_SYST_PERIOD - 1;
  TK_SYST_CVR = 0;
  TK_SYST_CSR = 5u; /* It counts the core's clock, and does not interrupt. */
}

static void tk_stop_counter(void) {
  if (tk_has_dwt) return;
  TK_SYST_CSR = 0;
  TK_SYST_RVR = tk_saved_reload;
  TK_SYST_CVR = 0;
  TK_SYST_CSR = tk_saved_control;
}

static void tk_begin_call(int step) {
  tk_step = &tk_steps[step];
  if (tk_has_dwt) {
    tk_start = TK_DWT_CYCCNT;
  } else {
    TK_SYST_CVR = 0;
  }
}

static void tk_end_call(void) {
  if (tk_has_dwt) {
    tk_step->cycles += TK_DWT_CYCCNT - tk_start;
    return;
  }
  const int wrapped = (TK_SYST_CSR & 1u << 16) != 0;
  tk_step->cycles += (0 - TK_SYST_CVR) % TK_SYST_PERIOD + (wrapped ? TK_SYST_PERIOD : 0);
  tk_step->wrapped |= wrapped;
}

#else
#error "This file reads the cycle counter of a Cortex-M or of a RISC-V core"
#endif

static void tk_print_row(uint64_t cycles, int wrapped, const char* label) {
  char digits[] = "              ";
  int at = 12;
  do {
    digits[--at] = (char)('0' + cycles % 10);
    cycles /= 10;
  } while (cycles != 0 && at > 1);
  if (wrapped) digits[--at] = '>';
  TK_PRINT(digits);
  TK_PRINT(label);
  TK_PRINT("\n");
}

/* The first run sets up the state and fills the caches, so the second is printed. */
static int tk_time_model(int (*run)(void), const char* name, const char* const* labels) {
  int status = 0;
  tk_start_counter();
  tk_is_timing = 1;
  for (int runs = 0; runs < 2 && status == 0; ++runs) {
    memset(tk_steps, 0, sizeof tk_steps);
    status = run();
  }
  tk_is_timing = 0;
  tk_stop_counter();
  TK_PRINT(name);
  TK_PRINT(status != 0 ? ": the run failed\n" : ", by ");
  if (status != 0) return status;
  TK_PRINT(TK_COUNTER_NAME);
  TK_PRINT("\n      cycles  step\n");
  uint64_t total = 0;
  int wrapped = 0;
  for (int step = 0; labels[step] != NULL; ++step) {
    tk_print_row(tk_steps[step].cycles, tk_steps[step].wrapped, labels[step]);
    total += tk_steps[step].cycles;
    wrapped |= tk_steps[step].wrapped;
  }
  tk_print_row(total, wrapped, "in all steps");
  return 0;
}

)";

/// It is a byte longer, since C has no empty array.
std::string zeroed_array(const std::string& name, const std::string& bytes,
                         const std::string& alignment) {
  return cat("__attribute__((aligned(", alignment, "))) static uint8_t ", name, "[", bytes,
             " + 1];\n");
}

/// Returns a function that runs the model on zeros, and what it needs.
std::string run_on_zeros(const ModelInterface& model) {
  const std::string& name = model.model.name;
  const std::vector<Parameter> memory = model.shared.memory_parameters("tk_");
  std::vector<std::string> arguments;
  if (!memory.empty()) arguments.push_back(pass(memory));
  std::string body;
  std::string rows;
  for (std::size_t i = 0; i < model.inputs.size(); ++i) {
    const Port& port = model.inputs[i];
    if (port.supply == Port::Supply::external) {
      body += zeroed_array(cat("input_", i),
                           cat(port.macro, "_BYTES + ", port.macro, "_OVER_READ_BYTES"),
                           port.macro + "_ALIGNMENT");
      arguments.push_back(cat("(const ", c_type(port.tensor->type), "*)(const void*)input_", i));
    } else if (port.supply == Port::Supply::rows) {
      rows += cat("if (input == ", i, ") memset(destination, 0, ", port.macro, "_ROW_BYTES);\n");
    } else if (port.tensor->size() != 0) {
      body += cat("memset(", port.name, "(", pass(memory), "), 0, ", port.macro, "_BYTES);\n");
    }
  }
  std::string source;
  if (!rows.empty()) {
    source = cat("static int tk_rows_", name,
                 "(void* context, int input, int row, void* destination) {\n",
                 indented("(void)context, (void)row;\n" + rows + "return 0;\n"), "}\n\n");
    arguments.insert(arguments.end(), {"tk_rows_" + name, "NULL"});
  }
  if (model.takes_sink()) arguments.insert(arguments.end(), {"NULL", "NULL"});
  if (model.shared.hook) arguments.insert(arguments.end(), {"NULL", "NULL"});
  const std::string invoke = cat(name, "_invoke(", join(arguments, ", "), ")");
  // A hop does the same work while the window fills.
  body += model.workload().hop
              ? cat("const int status = ", invoke, ";\nreturn status == ", model.shared.macro,
                    "_FILLING ? 0 : status;\n")
              : cat("return ", invoke, ";\n");
  return cat(source, "static int tk_run_", name, "(void) {\n", indented(body), "}\n\n");
}

std::string step_labels(const ModelInterface& model) {
  const std::vector<OperatorRef>& steps = model.plan().timeline.steps;
  std::string labels;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    labels += cat("  \"", i, " ", c_word(model.workload().graph[steps[i]].name()), " ",
                  c_word(model.workload().kernel(steps[i]).kernel), "\",\n");
  }
  return cat("static const char* const tk_labels_", model.model.name, "[] = {\n", labels,
             "  NULL};\n\n");
}

}  // namespace

std::string cycles_declarations(const SharedInterface& shared) {
  return cat(
      "/* Runs each model on zeros, and prints the cycles of each step. Returns a run's "
      "status. */\n",
      "int ", shared.name, "_print_cycles(void);\n#ifndef ", shared.macro, "_TRACE\n#define ",
      shared.macro, "_TRACE\n#endif\n\n");
}

std::string cycles_main(const std::vector<ModelInterface>& models, bool with_main) {
  const SharedInterface& shared = models.front().shared;
  const std::vector<Parameter> memory = shared.memory_parameters("tk_");
  std::string definitions;
  for (std::size_t i = 0; i < memory.size(); ++i) {
    const std::string& macro = shared.blocks[i].macro;
    definitions += zeroed_array(memory[i].name, macro + "_BYTES", macro + "_ALIGNMENT") + "\n";
  }
  std::size_t most_steps = 1;
  std::string body = "int status = 0;\n";
  for (const ModelInterface& model : models) {
    const std::string& name = model.model.name;
    most_steps = std::max(most_steps, model.plan().timeline.steps.size());
    definitions += run_on_zeros(model) + step_labels(model);
    body += cat("if (status == 0) status = tk_time_model(tk_run_", name, ", \"", name,
                model.workload().hop ? ", one hop" : "", "\", tk_labels_", name, ");\n", name,
                "_reset(", pass(memory), ");\n");
  }
  const std::string weak_main =
      cat("\n/* A main of your own, which sets up the clock and the console, takes its place. */\n",
          "__attribute__((weak)) int main(void) { return ", shared.name, "_print_cycles(); }\n");
  const std::string print = shared.macro + "_PRINT";
  return cat(
      "#include <string.h>\n\n/* Define it as the name of your own function that writes a "
      "string. */\n#ifdef ",
      print, "\nvoid ", print, "(const char* text);\n#define TK_PRINT ", print,
      "\n#else\n#include <stdio.h>\n#define TK_PRINT(text) fputs(text, stdout)\n#endif\n\n",
      "#define TK_STEPS ", most_steps, "\n\n", kCounter, definitions,  //
      "void ", shared.name, "_trace(int step) {\n  if (!tk_is_timing) return;\n",
      "  if (step >= 0) tk_begin_call(step);\n  if (step < 0) tk_end_call();\n}\n\n", "int ",
      shared.name, "_print_cycles(void) {\n", indented(body + "return status;\n"), "}\n",
      with_main ? weak_main : "");
}

}  // namespace toolkit
