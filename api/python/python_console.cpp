#include "api/python/python_console.hpp"

#include <nlohmann/json.hpp>

#include "apps/commands/failure.hpp"
#include "core/advice/advice.hpp"
#include "core/base/error.hpp"
#include "core/program/text.hpp"
#include "core/report/plan_html.hpp"
#include "core/report/summary.hpp"
#include "core/runtimes/planned_model.hpp"
#include "core/stored/plan_json.hpp"

namespace toolkit {
namespace {

nlohmann::json tensors_json(const Subgraph& subgraph, const std::vector<TensorId>& ids,
                            const std::vector<SignatureTensor>& signature) {
  auto list = nlohmann::json::array();
  for (const TensorId id : ids) {
    const Tensor& tensor = subgraph.tensors[id];
    auto& json = list.emplace_back();
    json["name"] = tensor.name;
    json["type"] = traits_of(tensor.type).name;
    json["shape"] = tensor.shape;
    const auto named = std::ranges::find(signature, id, &SignatureTensor::tensor);
    if (named != signature.end()) json["signature_name"] = named->name;
    if (tensor.quantization.scales.empty()) continue;
    json["scale"] = tensor.quantization.scales.front();
    json["zero_point"] = tensor.quantization.zero_points.front();
  }
  return list;
}

Bytes model_with_plan(const PlannedFile& file) {
  if (!runtime_of(file.plan.workload).file_format)
    throw UsageError("a native plan is saved as JSON; for a planned model, name a runtime");
  if (!file.plan.fits()) throw TargetError("the plan does not fit, so it has no planned model");
  return write_planned_model(file.model, file.plan);
}

}  // namespace

void PythonConsole::give(const char* kind, std::string_view data) const {
  receiver(kind, data.data(), data.size());
}

void PythonConsole::give_tensors(const Plan& plan) const {
  const Graph& graph = plan.workload.graph;
  const Subgraph& entry = graph.subgraphs[plan.workload.entry];
  const auto found = std::ranges::find(graph.signatures, plan.workload.entry, &Signature::subgraph);
  const Signature signature = found != graph.signatures.end() ? *found : Signature();
  const nlohmann::json json{{"inputs", tensors_json(entry, entry.inputs, signature.inputs)},
                            {"outputs", tensors_json(entry, entry.outputs, signature.outputs)}};
  give("tensors", json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

void PythonConsole::warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) give("warning", warning);
}

PluginCatalog PythonConsole::plugins(const Arguments& arguments) {
  return find_plugins(arguments.all("plugin-path"), LoadTrial::none, package_folders);
}

std::vector<std::string> PythonConsole::input_files(const Arguments& /*arguments*/,
                                                    const Plan& plan) {
  give_tensors(plan);
  throw_if_stopped();
  return inputs;
}

void PythonConsole::offer_plan(const PlannedFile& file, const std::string& model_name) {
  const Plan& plan = file.plan;
  give("plan", plan_json(plan, file.model.graph, with_prepared_values));
  give("summary", plan_summary(plan, model_name, file.model.notes));
  give("report", plan_html(plan, model_name, file.advice, file.model.notes));
  give("program", program_text(plan.workload, plan.program, plan.placement));
  // Only a caller who asks for the planned model fails for the lack of one.
  Bytes planned;
  std::string refusal;
  try {
    planned = model_with_plan(file);
  } catch (const std::runtime_error&) {
    const Failure failure = current_failure();
    refusal = cat(static_cast<int>(failure.code), " ", failure.message);
  }
  give("planned model", planned.text());
  give("refusal", refusal);
}

void PythonConsole::offer(const char* kind, const std::function<std::string()>& make) {
  give(kind, make());
}

void PythonConsole::throw_if_stopped() {
  if (is_stopped) throw InputError("interrupted");
}

PlannedFile PythonConsole::search(ModelFile model, Request request) {
  request.options.heartbeat = [this] { return !is_stopped; };
  return plan_with_advice(std::move(model), request);
}

}  // namespace toolkit
