#include "core/build/comparison.hpp"

#include <charconv>
#include <cmath>
#include <iomanip>

#include "core/base/error.hpp"

namespace toolkit {
namespace {

enum FigureIndex : std::size_t { kRamFigure, kFlashFigure, kCyclesFigure };

std::optional<double> parse_percent(std::string_view text) {
  if (!text.ends_with('%')) return {};
  text = text.substr(0, text.find_last_not_of(' ', text.size() - 2) + 1);
  double percent = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), percent);
  const bool is_number = error == std::errc() && end == text.data() + text.size();
  return is_number && std::isfinite(percent) && percent >= 0 ? std::optional(percent)
                                                             : std::nullopt;
}

/// Bytes and cycles are not alike, so an amount for all figures can only be 0.
Tolerance parse_tolerance(const std::string& text, std::optional<std::size_t> figure) {
  if (const auto percent = parse_percent(text)) return {.percent = percent, .text = text};
  const std::optional<std::uint64_t> amount = parse_size(text);
  const bool is_count = text.find_first_not_of("0123456789") == std::string::npos;
  if (amount && (*amount == 0 || (figure && (is_count || figure != kCyclesFigure))))
    return {.amount = *amount, .text = text};
  throw UsageError("--tolerance: ", in_quotes(text), " is not like 2%, 0, ram=512, flash=1K, ",
                   "cycles=5% or cycles=20000");
}

std::optional<std::uint64_t> figure_of(const SummaryRow* row, std::size_t figure) {
  if (row == nullptr || !row->figures) return {};
  if (figure == kCyclesFigure) return row->figures->cycles;
  return figure == kRamFigure ? row->figures->ram_bytes : row->figures->flash_bytes;
}

/// Without a stack, the cycles are unknown, and the flash leaves out the code.
bool is_complete(const BuildFigures& figures, std::size_t figure) {
  if (figure == kCyclesFigure) return figures.cycles.has_value();
  return figure == kRamFigure || figures.stack_bytes.has_value();
}

bool is_past(std::uint64_t earlier, std::uint64_t now, const Tolerance& tolerance) {
  if (now <= earlier) return false;
  if (!tolerance.percent) return now - earlier > tolerance.amount;
  // As a quotient, growth of just the tolerance rounds to the same number as its text does.
  return earlier == 0 || static_cast<double>(now - earlier) * 100 / static_cast<double>(earlier) >
                             *tolerance.percent;
}

/// Returns the sentence for a figure past its tolerance, or nothing. A figure that is no longer
/// known is past any, since the gate could otherwise never fail again.
std::string judge(const BuildFigures& earlier, const BuildFigures& now, std::size_t figure,
                  const std::optional<Tolerance>& tolerance, EntryChange& entry) {
  FigureChange& change = entry.figures[figure];
  const bool was_complete = is_complete(earlier, figure);
  change.is_comparable = change.now && was_complete == is_complete(now, figure);
  if (change.is_comparable) {
    change.is_past_tolerance = tolerance && is_past(*change.earlier, *change.now, *tolerance);
    if (!change.is_past_tolerance) return "";
    entry.notes.push_back(cat(kComparedFigures[figure], " past ", tolerance->text));
    return cat(kComparedFigures[figure], " grew from ", grouped(*change.earlier), " to ",
               change_text(change), "; the tolerance is ", tolerance->text);
  }
  if (!change.earlier && !change.now) return "";
  const std::string what = figure == kFlashFigure ? "the code's flash is" : "the cycles are";
  entry.notes.push_back(cat(what, was_complete ? " no longer known" : " known only now"));
  change.is_past_tolerance = was_complete && tolerance;
  if (!change.is_past_tolerance) return "";
  return cat(entry.notes.back(), ", so the tolerance of ", tolerance->text, " cannot be checked");
}

const char* trouble_of(const SummaryRow& row) {
  return row.figures && !row.figures->fits ? "does not fit" : "failed";
}

/// One of the two rows may be null.
void add_entry(const SummaryRow* earlier, const SummaryRow* now, const Tolerances& tolerances,
               Comparison& comparison) {
  const SummaryRow& named = now != nullptr ? *now : *earlier;
  EntryChange& entry = comparison.entries.emplace_back(EntryChange{named.model, named.target});
  if (earlier == nullptr) entry.notes.emplace_back("new");
  if (now == nullptr) {
    entry.notes.emplace_back("gone");
  } else if (now->exit_code != 0) {
    entry.notes.emplace_back(trouble_of(*now));
  } else if (earlier != nullptr && earlier->exit_code != 0) {
    entry.notes.emplace_back("builds again");
  }
  if (earlier != nullptr && now != nullptr && !earlier->has_estimates)
    entry.notes.emplace_back("only RAM is compared: the summary has no estimates");
  for (std::size_t figure = 0; figure < entry.figures.size(); ++figure) {
    FigureChange& change = entry.figures[figure];
    change = {figure_of(earlier, figure), figure_of(now, figure)};
    entry.has_changed |= change.earlier != change.now;
    if (earlier == nullptr || now == nullptr || !earlier->figures || !now->figures) continue;
    if (figure != kRamFigure && !earlier->has_estimates) continue;
    const std::string breach =
        judge(*earlier->figures, *now->figures, figure, tolerances[figure], entry);
    if (!breach.empty())
      comparison.breaches.push_back(cat(entry.model, " for ", entry.target, ": ", breach));
  }
  entry.has_changed |= !entry.notes.empty();
}

}  // namespace

Tolerances parse_tolerances(const std::vector<std::string>& texts) {
  std::vector<std::string> names;
  names.reserve(std::size(kComparedFigures));
  for (const char* name : kComparedFigures) names.push_back(lowercase(name));
  Tolerances tolerances;
  std::optional<Tolerance> common;
  for (const std::string& text : texts) {
    const std::size_t sign = text.find('=');
    std::optional<std::size_t> figure;
    if (sign != std::string::npos) {
      const std::string name = lowercase(text.substr(0, sign));
      figure = std::ranges::find(names, name) - names.begin();
      if (figure == names.size())
        throw UsageError("--tolerance: unknown figure ", in_quotes(name), suggestion(name, names));
    }
    std::optional<Tolerance>& slot = figure ? tolerances[*figure] : common;
    if (slot) throw UsageError("--tolerance is given twice for ", figure ? names[*figure] : "all");
    slot = parse_tolerance(figure ? text.substr(sign + 1) : text, figure);
  }
  for (std::optional<Tolerance>& tolerance : tolerances) {
    if (!tolerance) tolerance = common;
  }
  return tolerances;
}

Comparison compare_rows(const std::vector<SummaryRow>& earlier, const std::vector<SummaryRow>& now,
                        const Tolerances& tolerances, bool is_whole) {
  const SummaryIndex earlier_rows(earlier);
  const SummaryIndex new_rows(now);
  Comparison comparison;
  for (const SummaryRow& row : now)
    add_entry(earlier_rows.find(row.model, row.target), &row, tolerances, comparison);
  for (const SummaryRow& row : earlier) {
    if (is_whole && new_rows.find(row.model, row.target) == nullptr)
      add_entry(&row, nullptr, tolerances, comparison);
  }
  return comparison;
}

std::string change_text(const FigureChange& change) {
  const auto& [earlier, now, is_comparable, is_past_tolerance] = change;
  if (!now) return earlier ? cat("- (was ", grouped(*earlier), ")") : "-";
  if (!earlier || earlier == now) return grouped(*now);
  if (!is_comparable) return cat(grouped(*now), " (was ", grouped(*earlier), ")");
  const char* const sign = *now > *earlier ? "+" : "-";
  const std::uint64_t step = std::max(*now, *earlier) - std::min(*now, *earlier);
  if (*earlier == 0) return cat(grouped(*now), " (", sign, grouped(step), ")");
  return cat(grouped(*now), " (", sign, grouped(step), ", ", sign, std::fixed, std::setprecision(1),
             100.0 * static_cast<double>(step) / static_cast<double>(*earlier), "%)");
}

}  // namespace toolkit
