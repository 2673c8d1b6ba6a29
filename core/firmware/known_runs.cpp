#include "core/firmware/known_runs.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <span>
#include <utility>

#include "core/base/checked.hpp"
#include "core/emit/function_calls.hpp"
#include "core/emit/probes.hpp"
#include "core/plan/functions.hpp"
#include "core/run/executor.hpp"

namespace toolkit {
namespace {

constexpr std::size_t kRunsWithState = 16;
constexpr std::size_t kRunsOfNoise = 2;
constexpr std::uint64_t kLongestStride = 64;
constexpr std::uint64_t kLoopTurns = 100'000;

/// Computes what tk_look does, in self_test.cpp.
class ProbeRecorder final : public RunObserver {
 public:
  ProbeRecorder(const Plan& plan, Storage& storage, KnownRuns& known)
      : probes_(plan), storage_(storage), known_(known) {}

  void after(const StepRun& run) override {
    for (const Probe& probe : probes_.of(run.step, !run.rows.empty())) {
      if (probe.last_row == 0 || run.rows.end == probe.last_row) {
        look(probe, probe.by_rows ? run.rows : RowRange{0, 1});
      }
    }
  }

 private:
  void look(const Probe& probe, RowRange rows) {
    double sum = 0;
    for (std::int32_t row = rows.first; row < rows.end; ++row) {
      const Span bytes = probe.by_rows ? storage_.row_of(probe.view.part_for(rows), row)
                                       : storage_.bytes_of(probe.view.buffer);
      if (probe.is_float) {
        sum += weighted_sum(bytes);
      } else {
        for (const std::uint8_t byte : bytes) checksum_ = (checksum_ ^ byte) * 16777619U;
      }
    }
    if (probe.is_float) {
      known_.float_sums.push_back(sum);
    } else {
      known_.checksums.push_back(checksum_);
    }
  }

  static double weighted_sum(Span bytes) {
    double sum = 0;
    for (std::size_t i = 0; i < bytes.size() / sizeof(float); ++i) {
      float value = 0;
      std::memcpy(&value, &bytes[i * sizeof value], sizeof value);
      if (std::fabs(value) < 1e25F) sum += static_cast<double>(value) * static_cast<int>(4 + i % 7);
    }
    return sum;
  }

  Probes probes_;
  Storage& storage_;
  KnownRuns& known_;
  std::uint32_t checksum_ = 2166136261U;  // The hash is FNV-1a.
};

/// Even noise averages out in a deep network and reaches few clamps. So stretches of it alternate
/// with stretches of one level, and of the two ends of the range.
std::vector<std::uint8_t> made_up_levels(std::size_t count, std::mt19937& random) {
  std::vector<std::uint8_t> levels;
  while (levels.size() < count) {
    const auto kind = random() % 4;
    const auto level = random() % 256;
    for (std::size_t left = 1 + random() % (count / 16 + 1); left > 0; --left) {
      const auto noise = random() % 256;
      const auto extreme = noise % 2 * 255;
      levels.push_back(static_cast<std::uint8_t>(kind == 0 ? level : kind == 1 ? extreme : noise));
    }
  }
  levels.resize(count);
  return levels;
}

/// Narrow integers without a scale may be indices, unless they are the samples of a sliding window.
Bytes made_up_values(const Tensor& tensor, std::size_t size, bool slides, std::mt19937& random) {
  const bool is_level =
      !tensor.quantization.scales.empty() ||
      (slides && (tensor.type == ElementType::int8 || tensor.type == ElementType::uint8 ||
                  tensor.type == ElementType::int16));
  std::vector<std::uint8_t> bytes(size);
  if (tensor.type == ElementType::float32) {
    std::size_t at = 0;
    for (const std::uint8_t level : made_up_levels(size / sizeof(float), random)) {
      const float value = static_cast<float>(level + 1) / 256;
      std::memcpy(&bytes[sizeof value * at++], &value, sizeof value);
    }
  } else if (is_level && traits_of(tensor.type).block_bytes <= 2) {
    bytes = made_up_levels(size, random);
    if (tensor.type == ElementType::int8 || tensor.type == ElementType::int16) {
      for (std::uint8_t& byte : bytes) byte ^= 0x80U;
    }
  }
  return Bytes(std::move(bytes));
}

/// Each run's input must be as aligned as the first's, since kernels may read it where it is.
std::uint64_t stride_of(const Plan& plan, TensorId input) {
  const std::uint64_t size = plan.workload.graph[TensorRef{plan.workload.entry, input}].size();
  return align_up(std::min(size, kLongestStride), input_needs(plan, input).alignment);
}

/// Makes the runs, and adds what they give.
KnownRuns with_results(KnownRuns known, const Plan& plan, const Target& target, bool is_made_up) {
  const Subgraph& entry = plan.workload.graph.subgraphs[plan.workload.entry];
  Executor executor(plan, target);
  if (is_made_up) executor.limit_iterations(kLoopTurns);
  ProbeRecorder recorder(plan, executor.storage(), known);
  const std::optional<Hop>& hop = plan.workload.hop;
  const auto outputs = [&] {
    std::vector<Bytes> values(first_function(plan) ? entry.outputs.size() : 0);
    for (std::size_t i = values.size(); i < entry.outputs.size(); ++i) {
      const Span bytes = executor.output(i).first(entry.tensors[entry.outputs[i]].size());
      values.emplace_back(std::vector(bytes.begin(), bytes.end()));
    }
    return values;
  };
  for (std::size_t run = 0; run < known.runs; ++run) {
    for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
      const auto& [values, stride] = known.inputs[i];
      std::ranges::copy(values.span().subspan(run * stride, entry.tensors[entry.inputs[i]].size()),
                        executor.input(i).begin());
    }
    executor.invoke(&recorder);
    if (hop && std::cmp_greater_equal(run + 1, hop->hops_to_fill()))
      known.window_outputs.push_back(outputs());
  }
  known.outputs = outputs();
  return known;
}

/// Returns whether an int8 output comes from a group's softmax, and is saturated. No probe sees
/// inside a group, so nothing would then show a fault of the layer before the softmax.
bool hides_logits(const Plan& plan, const KnownRuns& known) {
  const Subgraph& entry = plan.workload.graph.subgraphs[plan.workload.entry];
  const auto is_at_an_end = [](std::uint8_t byte) { return byte >= 0x7D && byte <= 0x82; };
  return std::ranges::any_of(entry.operators, [&](const Operator& op) {
    if (!op.is_group() || op.members.back().code != OpCode::SOFTMAX) return false;
    const auto output = std::ranges::find(entry.outputs, op.members.back().outputs[0]);
    return output != entry.outputs.end() &&
           !known.outputs[output - entry.outputs.begin()].empty() &&
           entry.tensors[*output].type == ElementType::int8 &&
           std::ranges::all_of(known.outputs[output - entry.outputs.begin()].span(), is_at_an_end);
  });
}

/// Returns an int8 input and, `stride` bytes on, the same much nearer to its zero point.
Bytes then_quietly(const Bytes& loud, const Tensor& tensor, std::uint64_t stride) {
  constexpr std::int64_t kDivisor = 16;
  const auto zero = std::clamp<std::int64_t>(tensor.quantization.zero_points[0], -128, 127);
  std::vector<std::uint8_t> bytes(stride + tensor.size());
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    bytes[i] = loud.span()[i];
    const std::int64_t level = std::int64_t{bytes[i] ^ 0x80U} - 128;
    bytes[stride + i] = static_cast<std::uint8_t>(zero + (level - zero) / kDivisor);
  }
  return Bytes(std::move(bytes));
}

/// Returns whether that step or a later one has a variable, through which it may reach the earlier
/// steps of the next run.
bool feeds_back(const Plan& plan, const FunctionStop& stop) {
  return std::ranges::any_of(
      std::span(plan.timeline.steps).subspan(stop.step), [&](OperatorRef op) {
        const auto is_state = [&](TensorId id) {
          if (id == kNoTensor) return false;
          const Tensor& tensor = plan.workload.graph[TensorRef{op.subgraph, id}];
          return tensor.is_variable || tensor.type == ElementType::resource;
        };
        return std::ranges::any_of(plan.workload.graph[op].inputs, is_state) ||
               std::ranges::any_of(plan.workload.graph[op].outputs, is_state);
      });
}

/// Returns the first `runs` hops of `frames`, each as aligned as the input's readers ask.
KnownRuns::Input aligned_hops(const Plan& plan, TensorId input, const Bytes& frames,
                              std::size_t runs) {
  const std::uint64_t size = plan.workload.graph[TensorRef{plan.workload.entry, input}].size();
  const std::uint64_t stride = align_up(size, input_needs(plan, input).alignment);
  std::vector<std::uint8_t> bytes(runs * stride);
  for (std::size_t run = 0; run < runs; ++run)
    std::copy_n(frames.data() + run * size, size, bytes.data() + run * stride);
  return {Bytes(std::move(bytes)), stride};
}

KnownRuns given_hops(const Plan& plan, const Target& target, const std::vector<Bytes>& inputs,
                     std::size_t most_runs) {
  const Subgraph& entry = plan.workload.graph.subgraphs[plan.workload.entry];
  KnownRuns known{
      .runs = std::min(most_runs, inputs[0].size() / entry.tensors[entry.inputs[0]].size())};
  for (std::size_t i = 0; i < inputs.size(); ++i)
    known.inputs.push_back(aligned_hops(plan, entry.inputs[i], inputs[i], known.runs));
  return with_results(std::move(known), plan, target, false);
}

KnownRuns runs_of(const Plan& plan, const Target& target, std::optional<std::vector<Bytes>> inputs,
                  std::size_t most_runs) {
  const Subgraph& entry = plan.workload.graph.subgraphs[plan.workload.entry];
  KnownRuns known{.runs = inputs ? 1 : kRunsOfNoise};
  if (has_state(plan.program)) known.runs = kRunsWithState;
  const std::optional<Hop>& hop = plan.workload.hop;
  if (hop) known.runs = hop->hops_to_fill() - 1 + kRunsWithState;
  known.runs = std::min(known.runs, most_runs);
  if (hop && inputs) return given_hops(plan, target, *inputs, known.runs);
  std::mt19937 random;  // It keeps its default seed.
  for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
    const Tensor& tensor = entry.tensors[entry.inputs[i]];
    const std::uint64_t stride = inputs ? 0 : stride_of(plan, entry.inputs[i]);
    const std::uint64_t size = tensor.size() + (known.runs - 1) * stride;
    known.inputs.push_back(
        {inputs ? (*inputs)[i] : made_up_values(tensor, size, hop.has_value(), random), stride});
  }

  KnownRuns made = with_results(known, plan, target, !inputs);
  if (inputs || known.runs != kRunsOfNoise || !hides_logits(plan, made)) return made;
  for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
    const Tensor& tensor = entry.tensors[entry.inputs[i]];
    auto& [values, stride] = known.inputs[i];
    if (tensor.type != ElementType::int8 || tensor.quantization.scales.size() != 1) continue;
    stride = align_up(tensor.size(), input_needs(plan, entry.inputs[i]).alignment);
    values = then_quietly(values, tensor, stride);
  }
  return with_results(known, plan, target, true);
}

}  // namespace

KnownRuns make_known_runs(const Plan& plan, const Target& target,
                          std::optional<std::vector<Bytes>> inputs, std::size_t most_runs) {
  const auto stop = first_function(plan);
  if (!stop) return runs_of(plan, target, std::move(inputs), most_runs);
  const bool runs_on = !functions_of({{.plan = &plan}}).empty();
  return runs_of(up_to(*stop, plan), target, std::move(inputs),
                 runs_on && feeds_back(plan, *stop) ? 1 : most_runs);
}

std::vector<Bytes> made_up_frames(const Workload& workload, std::size_t hops) {
  const Subgraph& entry = workload.graph.subgraphs[workload.entry];
  std::mt19937 random;  // It keeps its default seed.
  std::vector<Bytes> frames;
  for (const TensorId id : entry.inputs) {
    const Tensor& input = entry.tensors[id];
    std::string bytes;
    // Its stretches of one level are shorter than a window, however long the recording is.
    const std::size_t stretch = input.size() * workload.hop->hops_to_fill();
    while (bytes.size() < hops * input.size())
      bytes += made_up_values(input, stretch, true, random).text();
    frames.push_back(bytes_of(bytes).slice(0, hops * input.size()));
  }
  return frames;
}

}  // namespace toolkit
