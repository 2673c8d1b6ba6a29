// Fills page/page.html with its style, its scripts and the plan. The scripts do all the drawing.
#include "core/report/plan_html.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "core/base/text.hpp"
#include "core/plan/occupancy.hpp"
#include "core/report/bottlenecks.hpp"
#include "core/report/estimates.hpp"
#include "core/report/hop_report.hpp"
#include "core/report/summary.hpp"
#include "core/runtimes/runtime.hpp"
#include "core/stored/plan_json.hpp"

namespace toolkit {
namespace {

using PageParts = std::map<std::string_view, std::string>;

/// What the page shows beyond the JSON plan. Its lists run parallel to the plan's.
std::string page_json(const Plan& plan, const std::string& model_name, const std::string& advice,
                      const std::vector<std::string>& model_notes) {
  using PageJson = nlohmann::ordered_json;
  const Profile& profile = plan.workload.profile;
  PageJson json{{"model", model_name},
                {"target", profile.description},
                {"places_beside_arena", !runtime_of(plan.workload).file_format},
                {"verdict", verdict_line(plan, model_name)},
                {"needs", need_rows(plan)},
                {"advice", printable(advice)},
                {"figures", figure_rows(plan)},
                {"hop", hop_sentences(plan)},
                {"times", time_notes(plan)},
                {"fallbacks", fallback_rows(plan)},
                {"notes", plan_notes(plan, model_notes)},
                {"live_bytes", live_bytes_by_step(plan)},
                {"peak_step", find_peak(plan).step},
                {"chosen_trade_off",
                 std::ranges::find_if(plan.trade_off, &TradeOff::chosen) - plan.trade_off.begin()}};
  for (std::size_t i = 0; i < profile.memories.size(); ++i) {
    const auto capacity =
        profile.memories.size() == 1 ? ram_limit(plan) : profile.memories[i].capacity();
    json["memories"].push_back({{"capacity", capacity ? PageJson(*capacity) : PageJson()},
                                {"ram_bytes", plan.totals.memories[i].ram_bytes},
                                {"cost", profile.memories[i].cost}});
  }
  for (const auto& found : {time_bottleneck(plan), flash_bottleneck(plan)}) {
    json["bottlenecks"].push_back(
        found ? PageJson{{"step", found->step}, {"before", found->before}, {"after", found->after}}
              : PageJson());
  }
  PageJson& flash = json["flash"] = PageJson::array();
  for (const auto& [constants, code] : flash_by_step(plan)) flash.push_back({constants, code});
  PageJson& buffers = json["buffers"] = PageJson::array();
  for (const Buffer& buffer : plan.program.planned()) {
    buffers.push_back({{"type", shape_of(plan.workload, buffer)}, {"in_arena", buffer.in_arena}});
  }
  return json.dump(-1, ' ', false, PageJson::error_handler_t::replace);
}

/// Only a '<' can end a script element or open a comment in it, and JSON has one only in strings.
std::string for_script_element(std::string_view json) {
  std::string safe;
  for (const char c : json) safe += c == '<' ? "\\u003c" : std::string_view(&c, 1);
  return safe;
}

/// Replaces each {{name}}. What goes in is not searched again.
std::string fill_page(std::string_view page, const PageParts& parts) {
  std::string text;
  for (auto open = page.find("{{"); open != std::string_view::npos; open = page.find("{{")) {
    const auto close = page.find("}}", open);
    text += page.substr(0, open);
    text += parts.at(page.substr(open + 2, close - open - 2));
    page.remove_prefix(close + 2);
  }
  return text += page;
}

}  // namespace

std::string plan_html(const Plan& plan, const std::string& model_name, const std::string& advice,
                      const std::vector<std::string>& model_notes) {
  PageParts parts{
#include "page_files.inc"
  };
  parts["plan"] = for_script_element(plan_json_to_show(plan));
  parts["page"] = for_script_element(page_json(plan, model_name, advice, model_notes));
  return fill_page(parts.at("page.html"), parts);
}

}  // namespace toolkit
