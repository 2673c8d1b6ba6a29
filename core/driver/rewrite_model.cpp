#include "core/driver/rewrite_model.hpp"

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/limits.hpp"
#include "core/base/output_guard.hpp"
#include "core/driver/pipeline.hpp"
#include "core/formats/reading/read_model.hpp"
#include "core/formats/tflm_offsets.hpp"
#include "core/formats/write_model.hpp"
#include "core/report/summary.hpp"
#include "core/report/table.hpp"
#include "core/target/profile_files.hpp"

namespace toolkit {
namespace {

void check_extension(const ModelFile& model, const std::string& output) {
  const std::string extension = lowercase_extension(output);
  if (!model.converted_from.empty() && (extension == ".circle" || extension == ".onnx"))
    throw UsageError(model.converted_from, " is converted only to .tflite; give -o such a name");
  if (extension == ".onnx" ||
      extension == (model.format == Format::circle ? ".tflite" : ".circle")) {
    throw UsageError("the model is no ", extension, " file, and formats are not converted");
  }
}

std::uint64_t count_operators(const Graph& graph) {
  std::uint64_t count = 0;
  for (const Subgraph& subgraph : graph.subgraphs) count += subgraph.operators.size();
  return count;
}

Row figures(const char* label, const ModelFile& model, const Plan& plan) {
  return {label, grouped(count_operators(model.graph)), grouped(plan.totals.arena_bytes),
          grouped(model.bytes.size())};
}

std::string dropped_metadata(const ModelFile& given, const ModelFile& written) {
  std::string lines;
  for (const Metadata& entry : given.metadata) {
    if (written.find_metadata(entry.name) != nullptr) continue;
    lines += cat("Dropped the metadata ", in_quotes(entry.name), ", made for the old graph.\n");
  }
  return lines;
}

struct Result {
  Bytes file;
  std::string report;
};

Result rewrite_file(const ModelFile& model, const Targets& targets, const Rules& rules) {
  const auto unchanged = [&](const std::string& why) {
    return Result{model.bytes,
                  cat("The model is ", model.converted_from.empty() ? "" : "otherwise ",
                      "unchanged: ", why, ".\n")};
  };
  Workload workload = prepare_workload(model, targets, rules);
  if (read_pinned_offsets(model)) return unchanged("it fixes the offsets of its tensors");
  if (workload.changes.empty()) return unchanged("there is nothing to rewrite");

  const Plan before = make_plan(prepare_workload(model, targets, without_rewriting(rules)));
  Plan after = make_plan(std::move(workload));
  if (after.totals.arena_bytes > before.totals.arena_bytes &&
      rules.flag_that_changes_edges() == nullptr) {
    if (before.workload.changes.empty()) {
      return unchanged(cat("rewriting would raise its arena from ",
                           grouped(before.totals.arena_bytes), " to ",
                           grouped(after.totals.arena_bytes), " bytes"));
    }
    after = before;  // It still needs its inferred shapes.
  }
  const ModelFile written = parse_model(write_model(model, after.workload.graph));
  const Row heading{"", "operators", cat(after.workload.runtime.name, " arena"), "file"};
  Row whole = figures("Before", model, before);
  // What a cut drops may have no plan, so the whole model's arena is not known.
  if (!rules.from.empty() || !rules.to.empty()) whole[2] = "-";
  return {written.bytes,
          cat(format_table("lrrr", {heading, whole, figures("After", written, after)}),
              rewrite_summary(after.workload), dropped_metadata(model, written))};
}

/// A rewritten model has no mark, but no other tool lays a file out exactly as our writer does.
bool is_earlier_rewrite(const std::string& path, std::string_view content) {
  try {
    const Bytes file = read_file(path, limits::kModelBytes);
    const ModelFile old = parse_model(file);
    return file.text() == content || file.text() == write_model(old, old.graph).text();
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

std::string rewrite_model(const RewriteRequest& wanted) {
  const std::string& path = wanted.model;
  const std::string& output = wanted.output;
  Rules rules = wanted.rules;
  rules.allow_unsupported = rules.rewrite = true;
  const ModelFile model = read_model(path, ReadOptions::of(rules));
  check_extension(model, output);
  const PluginCatalog plugins = find_plugins(wanted.plugin_folders);
  check_not_among(output, wanted.profile ? profile_files(*wanted.profile, profile_folders(plugins))
                                         : std::vector<std::string>());
  // The runtime that reads the model's format decides what the peak is.
  const Runtime& runtime = default_runtime_for(model.format);
  const Target device(find_profile(wanted.profile.value_or(runtime.default_profile), plugins),
                      plugins, runtime);
  const Target reference = reference_target(plugins);
  const auto [file, report] =
      with_context(path, [&] { return rewrite_file(model, {device, reference}, rules); });
  const std::string_view content = file.text();
  if (!is_same_model_file(output, path)) {
    check_not_among(output, {path});
    check_may_replace(output, [&] { return is_earlier_rewrite(output, content); });
  }
  write_file(output, content);
  if (model.converted_from.empty()) return report;
  return cat("Converted from ", model.converted_from, ".\n", report, join(model.notes, "\n"),
             model.notes.empty() ? "" : "\n");
}

}  // namespace toolkit
