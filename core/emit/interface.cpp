#include "core/emit/interface.hpp"

#include "core/base/error.hpp"

namespace toolkit {
namespace {

std::vector<Port> ports_of(const FirmwareModel& model, const std::vector<TensorId>& ids,
                           const std::vector<View>& views, const char* kind) {
  const Workload& workload = model.plan->workload;
  std::vector<Port> ports;
  for (const TensorId id : ids) {
    const std::string name = cat(model.name, "_", kind, "_", ports.size());
    ports.push_back({id, &workload.graph[TensorRef{workload.entry, id}], name, uppercase(name),
                     Port::Supply::arena, views[ports.size()].buffer});
  }
  return ports;
}

}  // namespace

bool has_state(const Program& program) {
  return std::ranges::count(program.planned(), Role::state, &Buffer::role) != 0;
}

std::set<std::string> devices_of(const Plan& plan) {
  std::set<std::string> plugins;
  for (const OperatorRef step : plan.timeline.steps) {
    const KernelChoice& kernel = plan.workload.kernel(step);
    if (kernel.starts_device) plugins.insert(kernel.plugin);
  }
  return plugins;
}

OperandNeeds input_needs(const Plan& plan, TensorId input) {
  const Workload& workload = plan.workload;
  OperandNeeds all{.alignment =
                       traits_of(workload.graph[TensorRef{workload.entry, input}].type).alignment};
  for (const OperatorRef ref : plan.timeline.steps) {
    if (ref.subgraph != workload.entry) continue;
    for (std::size_t i = 0; i < workload.graph[ref].inputs.size(); ++i) {
      if (workload.graph[ref].inputs[i] != input) continue;
      all.alignment = std::max(all.alignment, workload.kernel(ref).inputs[i].alignment);
      all.over_read = std::max(all.over_read, workload.kernel(ref).inputs[i].over_read);
    }
  }
  return all;
}

SharedInterface::SharedInterface(const std::vector<FirmwareModel>& models,
                                 const FirmwareOptions& options)
    : name(options.name),
      macro(uppercase(name)),
      caller_arena(options.caller_arena),
      hook(options.hook),
      streams(models.front().plan->workload.rules.stream_input),
      streams_outputs(models.front().plan->workload.rules.stream_output) {
  std::vector<const Plan*> plans(models.size());
  std::ranges::transform(models, plans.begin(), &FirmwareModel::plan);
  const auto add = [&](Region region, std::string word) {
    while (std::ranges::count(blocks, word, &MemoryBlock::word) != 0)
      word += cat("_", blocks.size());
    blocks.push_back({std::move(region), word, uppercase(cat(name, "_", word)),
                      cat(caller_arena ? "tk" : name, "_", word)});
  };
  const std::vector<Region> regions = map_memories(plans);
  for (const Region& region : regions) {
    add(region, lowercase(c_word(regions.size() == 1 ? "arena" : "arena " + region.memory.name)));
  }
  if (plans.front()->workload.rules.external_scratch) add(map_external_scratch(plans), "scratch");
  for (const Plan* plan : plans) {
    flag_bytes += has_state(plan->program) ? 1 : 0;
    devices.merge(devices_of(*plan));
  }
  flag_bytes += devices.size();
}

std::vector<Parameter> SharedInterface::memory_parameters(const std::string& lead) const {
  std::vector<Parameter> parameters;
  for (const MemoryBlock& block : blocks) {
    if (caller_arena) parameters.push_back({"void*", lead + block.word});
  }
  return parameters;
}

ModelInterface::ModelInterface(const SharedInterface& shared_interface,
                               const FirmwareModel& firmware_model, std::size_t position)
    : shared(shared_interface),
      model(firmware_model),
      index(position),
      inputs(ports_of(model, workload().graph.subgraphs[workload().entry].inputs,
                      plan().program.main().inputs, "input")),
      outputs(ports_of(model, workload().graph.subgraphs[workload().entry].outputs,
                       plan().program.main().outputs, "output")) {
  for (const Read* read : statements_of_kind<Read>(plan().program.main().body)) {
    inputs[read->input].supply = Port::Supply::rows;
  }
  for (const Write* write : statements_of_kind<Write>(plan().program.main().body)) {
    outputs[write->output].supply = Port::Supply::rows;
  }
  for (Port& input : inputs) {
    if (!workload().rules.external_inputs || plan().program.is_planned(input.buffer)) continue;
    input.supply = Port::Supply::external;
    if (std::ranges::count(outputs, input.id, &Port::id) != 0) {
      throw UsageError("--external-inputs cannot be used: ",
                       describe(workload().graph, TensorRef{workload().entry, input.id}),
                       " is also an output");
    }
  }
}

std::vector<Parameter> ModelInterface::invoke_parameters(const std::string& lead) const {
  std::vector<Parameter> parameters = shared.memory_parameters(lead);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].supply != Port::Supply::external) continue;
    parameters.push_back(
        {cat("const ", c_type(inputs[i].tensor->type), "*"), cat(lead, "input_", i)});
  }
  if (std::ranges::count(inputs, Port::Supply::rows, &Port::supply) != 0) {
    parameters.push_back({shared.name + "_row_source*", lead + "rows"});
    parameters.push_back({"void*", lead + "context"});
  }
  if (takes_sink()) {
    parameters.push_back({shared.name + "_row_sink*", lead + "sink"});
    parameters.push_back({"void*", lead + "sink_context"});
  }
  if (shared.hook) {
    parameters.push_back({shared.name + "_hook*", lead + "hook"});
    parameters.push_back({"void*", lead + "hook_context"});
  }
  return parameters;
}

std::vector<Parameter> ModelInterface::run_parameters(const std::string& lead) const {
  std::vector<Parameter> parameters = invoke_parameters(lead);
  if (model.self_test) parameters.push_back({"tk_prober*", lead + "probe"});
  return parameters;
}

bool ModelInterface::takes_sink() const {
  return std::ranges::count(outputs, Port::Supply::rows, &Port::supply) != 0;
}

bool ModelInterface::spoils(const Port& input) const {
  const Program& program = plan().program;
  return program.is_planned(input.buffer) && !program.buffers[input.buffer].permanent;
}

bool ModelInterface::keeps_inputs() const {
  return std::ranges::none_of(inputs, [&](const Port& input) { return spoils(input); });
}

}  // namespace toolkit
