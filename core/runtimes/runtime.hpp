// A runtime executes a plan. Each runtime is one value: its rules, and what only code can say of
// it. Outside this folder, code asks the value and never which runtime it is.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/formats/model_file.hpp"
#include "core/plan/plan.hpp"
#include "core/plan/stored_plan.hpp"
#include "core/rewrite/rewrite.hpp"

namespace toolkit {

enum class PlacedBy { nobody_yet, plan, runtime };

/// A runtime keeps so many bytes for each operator and each tensor, beside what kernels keep.
struct RecordSizes {
  std::uint64_t of_operator = 0;
  std::uint64_t of_tensor = 0;
};

/// Any function may be null, but for those of a runtime with a `file_format`.
struct RuntimeParts {
  /// It reads its plan from a model file of this format.
  std::optional<Format> file_format;
  /// This profile describes the kernels that it has by default.
  const char* default_profile = "mcu";
  /// Reports call it this, and say this of the bytes that follow its arena.
  const char* title = "";
  const char* beside_arena = "state";
  const char* beside_arena_note = "";
  /// This ends the message about operators that it cannot run.
  const char* unsupported_advice = "";

  /// Changes what it would misread in the graph. Under `as_stored` it must be left as it is.
  void (*mend)(Rewritten& state, const ModelFile& model, const RewriteSettings& settings,
               bool as_stored) = nullptr;
  /// Once the kernels are chosen, adds its order, its demands on buffers and its bookkeeping.
  void (*fit)(Workload& workload, const Target& target) = nullptr;
  /// Throws a TargetError if it could not allocate the workload.
  void (*check)(const Workload& workload) = nullptr;
  /// Its own planner, which places scratch and whatever else has no offset, around the rest.
  void (*place_own)(const Lowering& lowering, const std::vector<PlacedBy>& placed_by,
                    Placement& placement) = nullptr;

  /// Returns the plan, as the metadata that it reads.
  Metadata (*plan_table)(const Plan& plan) = nullptr;
  /// Does what it would with the buffers that a model file's plan does not mention.
  void (*place_the_rest)(const Workload& workload, const StoredPlan& stored, Lowering& lowering,
                         std::vector<PlacedBy>& placed_by, Placement& placement) = nullptr;

  /// Only a runtime that has this takes tiles as operators of its model.
  RecordSizes (*record_sizes)(const Profile& profile) = nullptr;
};

struct Runtime : RuntimeRules, RuntimeParts {};

extern const Runtime kNative;
extern const Runtime kTflm;
extern const Runtime kLuciInterpreter;
extern const Runtime kOnertMicro;

std::span<const Runtime* const> known_runtimes();
std::vector<std::string> runtime_names();

/// `rules` must be those of a known runtime.
const Runtime& runtime_of(const RuntimeRules& rules);
inline const Runtime& runtime_of(const Workload& workload) { return runtime_of(workload.runtime); }

/// Returns the runtime that a model of this format is planned for, unless another is named.
const Runtime& default_runtime_for(Format format);

/// Throws a UsageError for rules that the runtime cannot follow, and sets those that it implies.
Rules fit_rules(const RuntimeRules& runtime, Rules rules, SubgraphId entry);

/// These throw a TargetError with the cause and the remedy.
void check_runtime_can_allocate(const Workload& workload);
void check_runtime_can_address(const Workload& workload, std::uint64_t arena_bytes);

}  // namespace toolkit
