#include "core/emit/probes.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/emit/kernel_step.hpp"
#include "core/graph/control_flow.hpp"
#include "core/graph/group.hpp"
#include "core/plan/functions.hpp"

namespace toolkit {
namespace {

constexpr const char* kProber =
    R"(/* The self-test is shown rows `first` to `end` of what a step wrote, in a ring of `rows`. */
typedef struct tk_prober {
  int (*look)(struct tk_prober* self, int step, int is_float, const uint8_t* bytes,
              size_t row_bytes, int32_t rows, int32_t first, int32_t end);
} tk_prober;

)";

/// On floats, these call functions such as expf, which C libraries round differently.
constexpr std::string_view kTranscendental =
    " ATAN2 BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN COS ELU EXP GELU "
    "LOCAL_RESPONSE_NORMALIZATION LOG LOGISTIC LOG_SOFTMAX LSTM POW RNN SIN SOFTMAX TANH "
    "NON_MAX_SUPPRESSION_V5 UNIDIRECTIONAL_SEQUENCE_LSTM UNIDIRECTIONAL_SEQUENCE_RNN ";

bool has_float(const Workload& workload, SubgraphId id, const std::vector<TensorId>& tensors) {
  return std::ranges::any_of(tensors, [&](TensorId tensor) {
    return tensor != kNoTensor &&
           workload.graph[TensorRef{id, tensor}].type == ElementType::float32;
  });
}

/// Returns the first step whose integers may come from such floats; the number of steps if there is
/// none.
std::size_t first_inexact_step(const Plan& plan) {
  const Workload& workload = plan.workload;
  const std::vector<OperatorRef>& steps = plan.timeline.steps;
  const auto is_transcendental = [&](OperatorRef ref) {
    return std::ranges::any_of(members_or_self(workload.graph[ref]), [&](const Operator& op) {
      return has_float(workload, ref.subgraph, op.outputs) &&
             kTranscendental.find(cat(" ", op.name(), " ")) != std::string_view::npos;
    });
  };
  const auto rounds = [&](OperatorRef ref) {
    return std::ranges::any_of(members_or_self(workload.graph[ref]), [&](const Operator& op) {
      const auto is_no_float = [&](TensorId id) {
        return !has_float(workload, ref.subgraph, {id});
      };
      return !is_run_by_host(op) && has_float(workload, ref.subgraph, op.inputs) &&
             std::ranges::any_of(op.outputs, is_no_float);
    });
  };
  const auto first =
      std::find_if(std::ranges::find_if(steps, is_transcendental), steps.end(), rounds);
  // State carries its integers to the earlier steps of the next run.
  return first != steps.end() && has_state(plan.program) ? 0 : first - steps.begin();
}

}  // namespace

Probes::Probes(const Plan& plan) : plan_(plan) {
  const std::vector<OperatorRef>& steps = plan.timeline.steps;
  std::size_t end = first_inexact_step(plan);
  if (const auto stop = first_function(plan)) end = std::min(end, stop->step);
  for (std::size_t step = end; step < steps.size(); ++step) unknown_.insert(steps[step]);
}

std::vector<Probe> Probes::of(const Step& step, bool in_band) const {
  const OperatorRef ref = step.op;
  const Workload& workload = plan_.workload;
  const auto is_view = [](const OperandNeeds& needs) { return needs.allows(TK_SHARE_VIEW); };
  if (is_run_by_host(workload.graph[ref]) || unknown_.contains(ref) ||
      std::ranges::any_of(workload.kernel(ref).inputs, is_view)) {
    return {};
  }
  std::vector<Probe> probes;
  const Operator& op = workload.graph[ref];
  const bool accumulates = in_band && workload.kernel(ref).rows == TK_ROWS_ACCUMULATE;
  for (std::size_t i = 0; i < op.outputs.size(); ++i) {
    if (!step.outputs[i].exists()) continue;
    const auto tensor = [&](TensorId id) -> const Tensor& {
      return workload.graph[TensorRef{ref.subgraph, id}];
    };
    probes.push_back({step.outputs[i], tensor(op.outputs[i]).type == ElementType::float32,
                      in_band && !accumulates, accumulates ? height_of(tensor(op.inputs[0])) : 0});
  }
  return probes;
}

std::string Probes::statements(const Call& call, bool in_band, std::size_t step,
                               const Addresses& addresses) const {
  std::string text;
  for (const auto& [view, is_float, by_rows, last_row] : of(call, in_band)) {
    std::uint64_t size = plan_.program.buffers[view.buffer].size;
    if (view.is_split()) size = std::max(size, plan_.program.buffers[view.tail.buffer].size);
    const bool moves = view.slides || view.is_split();
    const std::string first = moves ? slot_of(view, kFirstRow) : kFirstRow;
    const std::string end = moves ? slot_of(view, kEndRow) : kEndRow;
    const std::string rows =
        by_rows ? cat(view.row_bytes, ", ", size / view.row_bytes, ", ", first, ", ", end)
                : cat(size, ", 1, 0, 1");
    text += cat("if (tk_probe", last_row != 0 ? cat(" && ", kEndRow, " == ", last_row) : "",
                ") TK_TRY(tk_probe->look(tk_probe, ", step, ", ", is_float ? 1 : 0, ", ",
                address_of(view, addresses), ", ", rows, "));\n");
  }
  return text;
}

std::string probe_declarations(const std::vector<ModelInterface>& models) {
  std::string text = cat(kProber, "#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
  for (const ModelInterface& model : models)
    text += cat("int ", model.probed_invoke(), "(", declare(model.run_parameters("")), ");\n");
  return text + "#ifdef __cplusplus\n}\n#endif\n\n";
}

}  // namespace toolkit
