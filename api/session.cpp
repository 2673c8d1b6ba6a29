#include "toolkit/session.hpp"

#include <boost/dll/runtime_symbol_info.hpp>

#include "api/session_factory.hpp"
#include "core/advice/advice.hpp"
#include "core/base/error.hpp"
#include "core/base/limits.hpp"
#include "core/cost/spent_inputs.hpp"
#include "core/program/recompute_limit.hpp"
#include "core/report/summary.hpp"
#include "core/run/executor.hpp"
#include "core/stored/plan_json.hpp"

namespace toolkit {
namespace {

std::optional<Goal> goal_of(const std::string& optimize) {
  if (optimize.empty()) return {};
  for (const Goal goal : {Goal::size, Goal::speed}) {
    if (optimize == name_of(goal)) return goal;
  }
  throw UsageError("optimize is ", in_quotes(optimize), ", not size or speed");
}

Request request_of(const SessionOptions& options, const ModelOptions& model_options) {
  if (!is_recompute_limit(options.max_recompute)) {
    throw UsageError("max_recompute is ", options.max_recompute, ", not from 1 to ",
                     kHighestRecompute);
  }
  const Request request{.rules = {.signature = options.signature,
                                  .keep_inputs = options.keep_inputs,
                                  .stream_input = options.stream_input,
                                  .stream_output = options.stream_output,
                                  .channels_last_edges = options.io_layout_nhwc,
                                  .logits = options.logits,
                                  .int8_edges = options.io_type_int8,
                                  .max_recompute = options.max_recompute,
                                  .input_shapes = model_options.input_shapes,
                                  .from = model_options.from,
                                  .to = model_options.to},
                        .options = {.budget = options.budget},
                        .goal = goal_of(options.optimize)};
  return with_target(request, options.profile, find_plugins(options.plugin_paths, LoadTrial::none));
}

Request with_hop(Request request, const HopOptions& hop) {
  if (hop.frames < 1) throw UsageError("a hop has ", hop.frames, " frames, and needs at least 1");
  if (hop.axis && (*hop.axis < 0 || *hop.axis >= static_cast<std::int32_t>(limits::kRank)))
    throw UsageError("the axis of time is ", *hop.axis, ", not from 0 to ", limits::kRank - 1);
  request.rules.hop = hop.frames;
  request.rules.hop_axis = hop.axis;
  return request;
}

PlannedFile fitting(PlannedFile file) {
  if (!file.plan.fits())
    throw TargetError(misfit_report(file.plan, file.model.origin), file.advice);
  return file;
}

std::vector<TensorInfo> describe_all(const Subgraph& subgraph, const std::vector<TensorId>& ids) {
  std::vector<TensorInfo> infos;
  for (const TensorId id : ids) {
    const Tensor& tensor = subgraph.tensors[id];
    TensorInfo& info =
        infos.emplace_back(tensor.name, traits_of(tensor.type).name, tensor.shape, tensor.size());
    if (tensor.quantization.scales.empty()) continue;
    info.scale = tensor.quantization.scales.front();
    info.zero_point = tensor.quantization.zero_points.front();
  }
  return infos;
}

const TensorInfo& at(const std::vector<TensorInfo>& tensors, std::size_t index, const char* role) {
  if (index >= tensors.size())
    throw UsageError("there is no ", role, " ", index, "; the model has ", tensors.size());
  return tensors[index];
}

void check_size(const TensorInfo& tensor, std::size_t size) {
  if (size != tensor.size) {
    throw UsageError(in_quotes(tensor.name), " has ", counted(tensor.size, "byte"), ", not ",
                     grouped(size));
  }
}

}  // namespace

std::filesystem::path installed_binary() { return boost::dll::this_line_location(); }

struct Session::State {
  State(const std::string& path, const Request& request)
      : State(plan_file(path, request), request) {}
  State(PlannedFile planned, const Request& request)
      : target(request.profile, request.plugins, request.runtime),
        file(fitting(std::move(planned))),
        executor(plan, target) {}

  Target target;
  PlannedFile file;
  const Plan& plan = file.plan;
  Executor executor;
  const Subgraph& entry = plan.workload.graph.subgraphs[plan.workload.entry];
  std::vector<TensorInfo> inputs = describe_all(entry, entry.inputs);
  std::vector<TensorInfo> outputs = describe_all(entry, entry.outputs);
  std::vector<SpentBytes> spent = spent_inputs(plan.program, plan.placement);
  std::map<std::size_t, std::span<const std::byte>> bound_inputs;
  std::map<std::size_t, std::span<std::byte>> bound_outputs;
  std::int64_t runs_since_reset = 0;
};

Session::Session(const std::string& model_path, const SessionOptions& options)
    : Session(model_path, options, {}) {}

Session::Session(const std::string& model_path, const SessionOptions& options,
                 const ModelOptions& model_options)
    : state_(std::make_unique<State>(model_path, request_of(options, model_options))) {}

Session::Session(const std::string& model_path, const SessionOptions& options,
                 const ModelOptions& model_options, const HopOptions& hop)
    : state_(
          std::make_unique<State>(model_path, with_hop(request_of(options, model_options), hop))) {}

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}

Session SessionFactory::of_plan(PlannedFile planned, const Request& request) {
  return Session(std::make_unique<Session::State>(std::move(planned), request));
}

Session::~Session() = default;
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;

const std::vector<TensorInfo>& Session::inputs() const { return state_->inputs; }
const std::vector<TensorInfo>& Session::outputs() const { return state_->outputs; }
std::uint64_t Session::arena_bytes() const { return state_->plan.totals.arena_bytes; }
std::uint64_t Session::ram_bytes() const { return state_->plan.totals.ram_bytes; }
std::string Session::plan_json() const {
  return toolkit::plan_json(state_->plan, state_->file.model.graph);
}

std::span<std::byte> Session::input(std::size_t index) {
  const std::size_t size = at(inputs(), index, "input").size;
  return std::as_writable_bytes(state_->executor.input(index).first(size));
}

std::span<const std::byte> Session::output(std::size_t index) const {
  const std::size_t size = at(outputs(), index, "output").size;
  return std::as_bytes(state_->executor.output(index).first(size));
}

void Session::bind_input(std::size_t index, std::span<const std::byte> memory) {
  check_size(at(inputs(), index, "input"), memory.size());
  state_->bound_inputs[index] = memory;
}

void Session::bind_output(std::size_t index, std::span<std::byte> memory) {
  check_size(at(outputs(), index, "output"), memory.size());
  state_->bound_outputs[index] = memory;
}

void Session::bind_rows(RowSource source) {
  state_->executor.supply_rows(
      [source = std::move(source)](std::size_t index, std::int32_t row, Span bytes) {
        source(index, row, std::as_writable_bytes(bytes));
      });
}

void Session::bind_output_rows(RowSink sink) {
  state_->executor.take_rows(
      [sink = std::move(sink)](std::size_t index, std::int32_t row, Span bytes) {
        sink(index, row, std::as_bytes(bytes));
      });
}

void Session::limit_iterations(std::uint64_t most) { state_->executor.limit_iterations(most); }

void Session::invoke() {
  // g++ 12's ranges::copy would take a byte at a time.
  for (const auto& [index, memory] : state_->bound_inputs)
    std::copy_n(memory.data(), memory.size(), input(index).data());
  try {
    state_->executor.invoke();
  } catch (const std::exception&) {
    if (state_->plan.workload.hop) reset();  // The window would have a gap.
    throw;
  }
  ++state_->runs_since_reset;
  for (const auto& [start, size] : state_->spent) {
    const Span memory = state_->executor.storage().memory(start.memory);
    std::ranges::fill(memory.subspan(start.offset, size), 0x5A);
  }
  for (const auto& [index, memory] : state_->bound_outputs)
    std::copy_n(output(index).data(), memory.size(), memory.data());
}

void Session::reset() {
  state_->executor.reset();
  state_->runs_since_reset = 0;
}

bool Session::has_full_window() const {
  const std::optional<Hop>& hop = state_->plan.workload.hop;
  return state_->runs_since_reset >= (hop ? hop->hops_to_fill() : 1);
}

}  // namespace toolkit
