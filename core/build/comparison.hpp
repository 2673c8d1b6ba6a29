// This compares a build with an earlier one, and holds its growth to tolerances.
#pragma once

#include <array>

#include "core/build/summary_file.hpp"

namespace toolkit {

/// These are the figures that are compared, in the order of every array here.
inline constexpr std::array<const char*, 3> kComparedFigures{"RAM", "flash", "cycles"};

struct Tolerance {
  std::uint64_t amount = 0;
  std::optional<double> percent;  // It is of the earlier figure, and takes the amount's place.
  std::string text;               // The user wrote it so.
};

/// A figure without one may grow freely.
using Tolerances = std::array<std::optional<Tolerance>, kComparedFigures.size()>;

/// Reads texts such as "2%", "ram=0" and "flash=1K". One for a figure wins over one for all. Throws
/// a UsageError.
Tolerances parse_tolerances(const std::vector<std::string>& texts);

struct FigureChange {
  std::optional<std::uint64_t> earlier;
  std::optional<std::uint64_t> now;
  bool is_comparable = false;  // If true, both are known, and count the same things.
  bool is_past_tolerance = false;
};

struct EntryChange {
  std::string model;
  std::string target;
  std::array<FigureChange, kComparedFigures.size()> figures;
  std::vector<std::string> notes;  // They are like "new", "gone" or "does not fit".
  bool has_changed = false;
};

struct Comparison {
  std::vector<EntryChange> entries;
  std::vector<std::string> breaches;  // Each is a sentence on a figure past its tolerance.
};

/// If `is_whole`, the rows are all of the config's, so an earlier row without a new one is gone.
Comparison compare_rows(const std::vector<SummaryRow>& earlier, const std::vector<SummaryRow>& now,
                        const Tolerances& tolerances, bool is_whole);

/// Returns text such as "1,588 (+512, +47.6%)".
std::string change_text(const FigureChange& change);

}  // namespace toolkit
