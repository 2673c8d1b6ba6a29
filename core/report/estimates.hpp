// This words a plan's time, flash and stack.
#pragma once

#include <string>
#include <vector>

#include "core/plan/plan.hpp"
#include "core/report/table.hpp"

namespace toolkit {

/// Returns the number with three digits, which is as much as an estimate knows.
std::string milliseconds_text(double milliseconds);
/// Returns text such as "12.5%". A part that is not 0 never gives "0.0%".
std::string percent_text(std::uint64_t part, std::uint64_t whole);
/// Returns text such as "4,780,000 cycles", with "(39.8 ms)" if the profile has a clock.
std::string time_text(std::uint64_t cycles, const Profile& profile);

/// Returns the rows for the flash and the stack, in the form of figure_rows.
std::vector<Row> footprint_rows(const Plan& plan);
/// Says what the flash holds.
std::string flash_note(const Footprint& footprint);

/// Returns sentences on how the time was estimated, on the longest gap, and on repeated work.
std::vector<std::string> time_notes(const Plan& plan);
/// Says which kernel keeps the time from being known.
std::string why_untimed(const Plan& plan);

/// Returns a clause for each limit beside RAM that the plan passes, to follow the model's name.
std::vector<std::string> overrun_clauses(const Plan& plan);

}  // namespace toolkit
