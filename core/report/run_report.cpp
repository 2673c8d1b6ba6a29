#include "core/report/run_report.hpp"

#include <algorithm>
#include <cstring>
#include <iomanip>
#include <numeric>

#include "core/base/text.hpp"
#include "core/recordings/recording.hpp"
#include "core/report/table.hpp"

namespace toolkit {
namespace {

template <class T>
std::string preview(const Bytes& bytes) {
  constexpr std::size_t kShown = 12;
  std::vector<T> values(bytes.size() / sizeof(T));
  if (values.empty()) return "";
  std::memcpy(values.data(), bytes.data(), bytes.size());
  std::string text;
  for (const T value : std::span(values).first(std::min(values.size(), kShown)))
    text += cat(+value, " ");
  if (values.size() > kShown) text += "... ";
  return values.size() == 1
             ? text
             : cat(text, "(largest at ", std::ranges::max_element(values) - values.begin(), ")");
}

std::string preview(ElementType type, const Bytes& bytes) {
  switch (type) {
    case ElementType::float32:
      return preview<float>(bytes);
    case ElementType::int8:
      return preview<std::int8_t>(bytes);
    case ElementType::uint8:
    case ElementType::boolean:
      return preview<std::uint8_t>(bytes);
    case ElementType::int16:
      return preview<std::int16_t>(bytes);
    case ElementType::int32:
      return preview<std::int32_t>(bytes);
    case ElementType::int64:
      return preview<std::int64_t>(bytes);
    default:
      return "";
  }
}

}  // namespace

StepTimer::StepTimer(const Plan& plan)
    : plan_(plan),
      this_run_(plan.timeline.steps.size()),
      least_(this_run_.size(), Clock::duration::max()) {}

void StepTimer::before(const StepRun& /*run*/) { start_ = Clock::now(); }

void StepTimer::after(const StepRun& run) { this_run_[run.index] += Clock::now() - start_; }

void StepTimer::end_run() {
  for (std::size_t step = 0; step < least_.size(); ++step) {
    least_[step] = std::min(least_[step], std::exchange(this_run_[step], {}));
  }
}

std::string StepTimer::table(const std::set<std::string>& substituted) const {
  const Clock::duration total = std::accumulate(least_.begin(), least_.end(), Clock::duration(1));
  const auto microseconds = [](Clock::duration time) {
    return cat(std::fixed, std::setprecision(1),
               std::chrono::duration<double, std::micro>(time).count());
  };
  std::vector<Row> rows{{"step", "operator", "plugin", "kernel", "microseconds", "share"}};
  for (std::size_t step = 0; step < least_.size(); ++step) {
    const OperatorRef op = plan_.timeline.steps[step];
    const KernelChoice& kernel = plan_.workload.kernel(op);
    const bool stood_in = substituted.contains(kernel.plugin);
    rows.push_back({std::to_string(step), plan_.workload.graph[op].name(),
                    stood_in ? "" : kernel.plugin, stood_in ? "portable stand-in" : kernel.kernel,
                    microseconds(least_[step]), cat(100 * least_[step] / total, "%")});
  }
  rows.push_back({"", "total", "", "", microseconds(total)});
  return format_table("rlllrr", rows);
}

std::string preview_tensors(const std::vector<Tensor>& tensors, const std::vector<Bytes>& values) {
  std::vector<Row> rows;
  rows.reserve(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    rows.push_back(
        {tensors[i].name, type_and_shape(tensors[i]), preview(tensors[i].type, values[i])});
  }
  return format_table("lll", rows);
}

std::string preview_windows(const Hop& hop, std::size_t frames, const std::vector<Tensor>& tensors,
                            const std::vector<std::vector<Bytes>>& values) {
  constexpr std::size_t kAtEachEnd = 5;
  std::string text = cat("The recording has ", counted(frames, "frame"), ", which give ",
                         counted(values.size(), "window"), " of ", grouped(hop.window_frames), ".");
  if (const std::size_t rest = frames % hop.frames; rest != 0)
    text += cat(" It ends with ", counted(rest, "frame"),
                " of an unfinished hop, which no window holds.");
  text += "\n";
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    std::vector<Row> rows;
    for (std::size_t window = 0; window < values.size(); ++window) {
      if (window == kAtEachEnd && values.size() > 2 * kAtEachEnd + 1) {
        rows.push_back({"..."});
        window = values.size() - kAtEachEnd;
      }
      rows.push_back({window_text(hop, hop.hops_to_fill() - 1 + window),
                      preview(tensors[i].type, values[window][i])});
    }
    text += cat("Output ", in_quotes(tensors[i].name), " ", type_and_shape(tensors[i]), ":\n",
                format_table("ll", rows));
  }
  return text;
}

}  // namespace toolkit
