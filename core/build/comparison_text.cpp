#include "core/build/comparison_text.hpp"

#include <cctype>

#include "core/base/text.hpp"
#include "core/emit/c_text.hpp"
#include "core/report/table.hpp"

namespace toolkit {
namespace {

std::string comparison_headline(const Comparison& comparison) {
  const auto changed = std::ranges::count(comparison.entries, true, &EntryChange::has_changed);
  if (changed == 0) return "No entry has changed in RAM, flash or cycles.\n";
  const std::size_t past = comparison.breaches.size();
  return cat("Entries that changed or failed: ", changed, " of ", comparison.entries.size(), ".",
             past == 0 ? "" : cat(" Figures past their tolerance: ", past, "."), "\n");
}

/// Entities are text in every dialect, also inside a table. An underscore in a word means nothing.
std::string markdown_text(const std::string& name) {
  const std::string text = printable(name);
  const auto is_letter_at = [&](std::size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  std::string safe;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto c = static_cast<unsigned char>(text[at]);
    const bool is_inert = std::ispunct(c) == 0 || c == '-' || c == '.' ||
                          (c == '_' && at != 0 && is_letter_at(at - 1) && is_letter_at(at + 1));
    safe += is_inert ? std::string(1, text[at]) : cat("&#", static_cast<int>(c), ";");
  }
  return safe;
}

/// The first row is the heading.
std::vector<Row> changed_rows(const Comparison& comparison, bool as_markdown) {
  std::vector<Row> rows{{"model", "target"}};
  rows[0].insert(rows[0].end(), kComparedFigures.begin(), kComparedFigures.end());
  rows[0].emplace_back();
  for (const EntryChange& entry : comparison.entries) {
    if (!entry.has_changed) continue;
    Row& row = rows.emplace_back(Row{entry.model, entry.target});
    if (as_markdown) std::ranges::transform(row, row.begin(), markdown_text);
    for (const FigureChange& figure : entry.figures) {
      const char* const stress = as_markdown && figure.is_past_tolerance ? "**" : "";
      row.push_back(cat(stress, change_text(figure), stress));
    }
    row.push_back(join(entry.notes, "; "));
  }
  return rows;
}

}  // namespace

std::string comparison_table(const Comparison& comparison) {
  const std::vector<Row> rows = changed_rows(comparison, false);
  return comparison_headline(comparison) +
         (rows.size() == 1 ? "" : "\n" + format_table("llrrrl", rows));
}

std::string comparison_markdown(const Comparison& comparison) {
  std::string text = cat("<!-- ", kEmittedMark, " -->\n\n", comparison_headline(comparison));
  const std::vector<Row> rows = changed_rows(comparison, true);
  if (rows.size() == 1) return text;
  text += cat("\n| ", join(rows[0], " | "), " |\n|---|---|--:|--:|--:|---|\n");
  for (std::size_t i = 1; i < rows.size(); ++i) text += cat("| ", join(rows[i], " | "), " |\n");
  return text + "\nSizes are in bytes. Cycles and the code's flash are estimates.\n";
}

}  // namespace toolkit
