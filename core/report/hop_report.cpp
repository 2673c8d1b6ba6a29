#include "core/report/hop_report.hpp"

#include <algorithm>
#include <iomanip>

#include "core/base/text.hpp"
#include "core/report/estimates.hpp"

namespace toolkit {
namespace {

std::string percent_text(double share) {
  return cat(std::fixed, std::setprecision(share < 0.001 ? 3 : 1), 100 * share, "%");
}

std::string share_text(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? "" : percent_text(static_cast<double>(part) / static_cast<double>(whole));
}

std::string window_sentence(const Workload& workload) {
  const Hop& hop = *workload.hop;
  std::vector<std::string> axes;
  for (const Hop::Window& window : hop.windows) {
    const std::int32_t positions = window.shape[window.axis] / hop.window_frames;
    axes.push_back(cat("axis ", window.axis, " of [", join(window.shape, ","), "]",
                       positions == 1 ? "" : cat(", where a frame takes ", grouped(positions))));
  }
  return cat("A run is one hop: it takes ", counted(hop.frames, "new frame"), " of a window of ",
             grouped(hop.window_frames), ". Time is ", join(axes, ", and "), ".");
}

/// Each row has what is counted, a hop's figure, the whole model's, and the share.
std::vector<Row> work_rows(const Plan& plan) {
  const Hop& hop = *plan.workload.hop;
  const Profile& profile = plan.workload.profile;
  std::vector<Row> rows{{"multiply-accumulates", grouped(plan.totals.macs), grouped(hop.whole_macs),
                         share_text(plan.totals.macs, hop.whole_macs)}};
  if (!plan.totals.is_timed || !hop.whole_cycles) return rows;
  const std::string share = share_text(plan.totals.cost, *hop.whole_cycles);
  rows.push_back(
      {"estimated cycles", grouped(plan.totals.cost), grouped(*hop.whole_cycles), share});
  if (const auto milliseconds = milliseconds_of(plan.totals.cost, profile)) {
    rows.push_back({"estimated milliseconds", milliseconds_text(*milliseconds),
                    milliseconds_text(milliseconds_of(*hop.whole_cycles, profile).value_or(0)),
                    share});
  }
  return rows;
}

std::string rate_sentence(const Plan& plan, double rate) {
  const Profile& profile = plan.workload.profile;
  const std::string lead = cat("At ", rate, rate == 1 ? " hop" : " hops", " a second, ");
  if (!plan.totals.is_timed)
    return cat(lead, "the share of the core is unknown: ", why_untimed(plan), ".");
  const std::optional<double> share = share_of_core(plan);
  if (!share) {
    return cat(lead, "it takes an estimated ", std::setprecision(3),
               static_cast<double>(plan.totals.cost) * rate / 1e6, " million cycles a second; ",
               printable(profile.name), " has no \"clock\", so the share of the core is unknown.");
  }
  const std::string takes =
      cat(lead, "it takes an estimated ", percent_text(*share), " of the core");
  if (*share <= 1) return takes + ".";
  return cat(takes, ", which CANNOT KEEP UP: it manages ", std::setprecision(3), rate / *share,
             " hops a second.");
}

std::vector<std::string> closing_sentences(const Plan& plan) {
  const Hop& hop = *plan.workload.hop;
  std::vector<std::string> sentences{
      cat("Rows are kept between hops for ", grouped(hop.kept_layers), " of ",
          counted(hop.layers, "layer"), ", and the state takes ",
          counted(plan.totals.state_bytes, "byte"), ". The first outputs come after ",
          counted(hop.hops_to_fill(), "hop"), ".")};
  if (plan.budgets.hop_rate) sentences.push_back(rate_sentence(plan, *plan.budgets.hop_rate));
  for (const std::string& note : hop.notes)
    sentences.push_back(printable(note) + (note.ends_with('.') ? "" : "."));
  if (!hop.cheaper_hops.empty())
    sentences.push_back(
        cat("A hop needs less work with --hop ", join(hop.cheaper_hops, " or "), "."));
  return sentences;
}

}  // namespace

std::string hop_summary(const Plan& plan) {
  if (!plan.workload.hop) return "";
  std::vector<Row> rows = work_rows(plan);
  rows.insert(rows.begin(), {"", "a hop", "whole model", "share"});
  return cat("\n", window_sentence(plan.workload), "\n", format_table("lrrr", rows),
             join(closing_sentences(plan), "\n"), "\n");
}

std::vector<std::string> hop_sentences(const Plan& plan) {
  if (!plan.workload.hop) return {};
  std::vector<std::string> sentences{window_sentence(plan.workload)};
  for (const Row& row : work_rows(plan))
    sentences.push_back(
        cat("A hop takes ", row[1], " ", row[0], ", and the whole model ", row[2], "."));
  std::ranges::move(closing_sentences(plan), std::back_inserter(sentences));
  return sentences;
}

}  // namespace toolkit
