#include "core/advice/prices.hpp"

#include "core/base/text.hpp"
#include "core/report/estimates.hpp"
#include "core/runtimes/runtime.hpp"

namespace toolkit {
namespace {

/// One may count the code, and the other only constants or a model file.
bool count_flash_alike(const Plan& one, const Plan& other) {
  return runtime_of(one.workload).file_format == runtime_of(other.workload).file_format &&
         one.footprint.code_bytes.has_value() == other.footprint.code_bytes.has_value();
}

std::string price_of(const Plan& plan, const Plan& missed) {
  const Totals& now = plan.totals;
  const Totals& before = missed.totals;
  const bool is_timed = now.is_timed && before.is_timed;
  const bool knows_flash = count_flash_alike(plan, missed);
  std::vector<std::string> added;
  if (const auto more = excess(now.cost, before.cost); more != 0 && is_timed)
    added.push_back(percent_text(more, before.cost) + " more time");
  if (const auto more = excess(now.macs, before.macs); more != 0 && !is_timed)
    added.push_back(percent_text(more, before.macs) + " more arithmetic");
  const auto flash = excess(plan.footprint.flash_bytes(), missed.footprint.flash_bytes());
  if (flash != 0 && knows_flash) added.push_back(counted(flash, "more byte") + " of flash");
  if (const auto more = excess(now.ram_bytes, before.ram_bytes))
    added.push_back(counted(more, "more byte") + " of RAM");

  std::vector<std::string> unknown;
  if (!is_timed) unknown.emplace_back("time");
  if (!knows_flash) unknown.emplace_back("flash");
  const std::string price = added.empty() ? "" : cat(" The price is ", join(added, " and "), ".");
  if (!unknown.empty())
    return cat(price, " The change in ", join(unknown, " and "), " is unknown.");
  return added.empty() && missed.shortfall_bytes != 0 ? " That costs no time or flash." : price;
}

}  // namespace

std::string figures_like(const Plan& plan, const Plan& missed) {
  const Profile& profile = plan.workload.profile;
  const Overruns& over = missed.overruns;
  std::vector<std::string> figures;
  if (missed.shortfall_bytes != 0)
    figures.push_back(counted(plan.totals.ram_bytes, "byte") + " of RAM");
  if (over.flash_bytes != 0)
    figures.push_back(counted(plan.footprint.flash_bytes(), "byte") + " of flash");
  if (over.cycles != 0) figures.push_back(time_text(plan.totals.cost, profile));
  if (over.gap_cycles != 0)
    figures.push_back("a gap of " + time_text(plan.totals.longest_gap.cost, profile));
  return join(figures, " and ");
}

std::string gain_and_price(const Plan& plan, const Plan& missed) {
  return cat("It then takes ", figures_like(plan, missed), ".", price_of(plan, missed));
}

}  // namespace toolkit
