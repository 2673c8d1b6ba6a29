#include "core/runtimes/runtime.hpp"

#include <algorithm>

#include "core/base/error.hpp"

namespace toolkit {
namespace {

constexpr const Runtime* kRuntimes[] = {&kNative, &kTflm, &kLuciInterpreter, &kOnertMicro};

TargetError too_large(const Workload& workload, const std::string& what, std::uint64_t bytes) {
  return TargetError(what, " takes ", counted(bytes, "byte"), ", but ", runtime_of(workload).title,
                     " counts only to ", (workload.runtime.most_bytes + 1) >> 30,
                     " GiB; make the model's tensors smaller, or use --runtime native");
}

}  // namespace

std::span<const Runtime* const> known_runtimes() { return kRuntimes; }

std::vector<std::string> runtime_names() {
  std::vector<std::string> names;
  for (const Runtime* runtime : kRuntimes) names.emplace_back(runtime->name);
  return names;
}

const Runtime& runtime_of(const RuntimeRules& rules) {
  return **std::ranges::find_if(kRuntimes, [&](const Runtime* known) { return *known == rules; });
}

const Runtime& default_runtime_for(Format format) {
  return **std::ranges::find(kRuntimes, std::optional(format), &Runtime::file_format);
}

Rules fit_rules(const RuntimeRules& runtime, Rules rules, SubgraphId entry) {
  using enum RuntimeRules::Constants;
  const auto refuse = [&](bool refused, const char* flag, const char* why) {
    if (refused) throw UsageError(flag, " cannot be used: ", runtime.name, " ", why);
  };
  if (int{rules.keep_inputs} + int{rules.external_inputs} + int{rules.stream_input} > 1) {
    throw UsageError("--keep-inputs, --external-inputs and --stream-input exclude each other");
  }
  if (rules.hop != 0 && rules.streams()) {
    throw UsageError("--hop excludes --stream-input and --stream-output: each hop takes its new ",
                     "frames whole, and gives whole outputs");
  }
  refuse(rules.hop != 0 && !runtime.takes_any_graph, "--hop",
         "runs whole windows; use --runtime native");
  refuse(rules.stream_input && !runtime.tiles, "--stream-input", "takes inputs whole");
  refuse(rules.stream_output && !runtime.tiles, "--stream-output", "gives outputs whole");
  refuse(rules.writes_tiles && runtime_of(runtime).record_sizes == nullptr, "--tile",
         runtime.tiles ? "runs tiles in loops, and needs no flag for them; --tile writes them into "
                         "a .tflite, for --runtime tflm"
                       : "gets no tiles; --tile writes them into a .tflite, for --runtime tflm");
  refuse(entry != 0 && !runtime.takes_any_entry, "--signature", "runs only the first subgraph");
  refuse(rules.external_inputs && !runtime.takes_callers_memory, "--external-inputs",
         "keeps inputs in its arena");
  refuse(rules.external_scratch && !runtime.takes_callers_memory, "--external-scratch",
         "keeps scratch in its arena");
  refuse(rules.constants_in_arena && runtime.constants_in_arena == never, "--constants-in-arena",
         "reads constants from the model");
  refuse(rules.overlap && !runtime.shares, "--overlap", "keeps operands apart");
  refuse(rules.split_arenas && !runtime.splits_arenas, "split mode", "has one arena");
  if (runtime.constants_in_arena == always) rules.constants_in_arena = true;
  if (runtime.overlaps_by_default) rules.overlap = true;
  return rules;
}

void check_runtime_can_allocate(const Workload& workload) {
  const Graph& graph = workload.graph;
  for (TensorRef ref; ref.subgraph < std::ssize(graph.subgraphs); ++ref.subgraph) {
    for (ref.tensor = 0; ref.tensor < std::ssize(graph.subgraphs[ref.subgraph].tensors);
         ++ref.tensor) {
      if (graph[ref].size() <= workload.runtime.most_bytes) continue;
      throw too_large(workload, describe(graph, ref), graph[ref].size());
    }
  }
  if (const auto check = runtime_of(workload).check) check(workload);
}

void check_runtime_can_address(const Workload& workload, std::uint64_t arena_bytes) {
  if (arena_bytes > workload.runtime.most_bytes) {
    throw too_large(workload, "the arena", arena_bytes);
  }
}

}  // namespace toolkit
