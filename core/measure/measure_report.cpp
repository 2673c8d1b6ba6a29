#include "core/measure/measure_report.hpp"

#include <iomanip>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/base/text.hpp"
#include "core/graph/geometry.hpp"
#include "core/report/table.hpp"

namespace toolkit {
namespace {

using Json = nlohmann::ordered_json;

std::uint64_t step_macs(const Workload& workload, OperatorRef ref) {
  return count_macs(workload.graph.subgraphs[ref.subgraph], workload.graph[ref]);
}

std::uint64_t measured_macs(const Measurement& measured, const Plan& plan) {
  if (!measured.stop) return plan.totals.macs;
  std::uint64_t macs = 0;
  for (std::size_t step = 0; step < measured.stop->step; ++step)
    macs += step_macs(plan.workload, plan.timeline.steps[step]);
  return macs;
}

std::string stop_note(const Measurement& measured) {
  if (!measured.stop) return "";
  return cat(
      "It stops at ", describe(*measured.stop),
      ". The RAM is the whole plan's, and the other figures are of the steps before that.\n");
}

std::string hop_note(const Measurement& measured, const Plan& plan) {
  if (!plan.workload.hop) return "";
  return cat("The figures are those of one hop of ", counted(plan.workload.hop->frames, "frame"),
             measured.stop
                 ? ""
                 : cat(", and the outputs were compared on ", counted(measured.windows, "window")),
             ".\n");
}

double quotient(std::uint64_t dividend, std::uint64_t divisor) {
  return static_cast<double>(dividend) / static_cast<double>(divisor);
}

std::optional<double> measured_share(const Measurement& measured, const Plan& plan) {
  const std::optional<std::uint64_t> clock = plan.workload.profile.clock;
  if (!plan.budgets.hop_rate || !clock) return {};
  return quotient(measured.counts.total.cycles, *clock) * *plan.budgets.hop_rate;
}

std::string decimal(double number, int places) {
  return cat(std::fixed, std::setprecision(places), number);
}

std::string per_mac(std::uint64_t count, std::uint64_t macs) {
  return macs == 0 ? "" : decimal(quotient(count, macs), 2);
}

/// The last of these columns is left out where nothing waits for flash.
Row with_tally(Row row, const Tally& tally, const Tally& total) {
  row.insert(row.end(), {grouped(tally.instructions), grouped(tally.cycles),
                         decimal(100 * quotient(tally.cycles, total.cycles), 1) + "%"});
  if (total.stall_cycles != 0) row.push_back(grouped(tally.stall_cycles));
  return row;
}

Row with_tally_headings(Row row, const Tally& total) {
  row.insert(row.end(), {"instructions", "cycles", "share"});
  if (total.stall_cycles != 0) row.emplace_back("flash waits");
  return row;
}

std::string total_table(const Measurement& measured, const Plan& plan) {
  const Profile& profile = plan.workload.profile;
  const Tally& total = measured.counts.total;
  const std::uint64_t macs = measured_macs(measured, plan);
  const auto each_mac = [&](std::uint64_t count) {
    return macs == 0 ? "" : cat(per_mac(count, macs), " for each MAC");
  };
  std::vector<Row> rows{{"instructions", grouped(total.instructions), each_mac(total.instructions)},
                        {"cycles", grouped(total.cycles),
                         cat(each_mac(total.cycles), macs == 0 ? "" : "; ", "an estimate, ",
                             total.stall_cycles == 0 ? "with no wait states"
                                                     : cat("with ", grouped(total.stall_cycles),
                                                           " waiting for flash"))}};
  if (profile.clock) {
    rows.push_back({"milliseconds", decimal(1e3 * quotient(total.cycles, *profile.clock), 3),
                    cat("at ", quotient(*profile.clock, 1'000'000), " MHz")});
  }
  if (const auto share = measured_share(measured, plan)) {
    rows.push_back({"share of the core", decimal(100 * *share, 1) + "%",
                    cat("at ", *plan.budgets.hop_rate, " hops a second",
                        *share > 1 ? "; it CANNOT KEEP UP" : "")});
  } else if (plan.budgets.hop_rate) {
    rows.push_back({"share of the core", "unknown", "the profile has no clock"});
  }
  const Image& image = measured.image;
  rows.push_back({"flash", grouped(image.flash_bytes),
                  cat("bytes, ", grouped(image.text.bytes), " of them code")});
  rows.push_back({"RAM", grouped(image.ram_bytes), "bytes"});
  rows.push_back({"stack", grouped(measured.stack_bytes), "bytes"});
  return format_table("lrl", rows);
}

std::string step_table(const Counts& counts, const Plan& plan) {
  std::vector<Row> rows{with_tally_headings({"step", "operator", "kernel", "MACs"}, counts.total)};
  rows.back().emplace_back("cycles/MAC");
  for (std::size_t i = 0; i < counts.steps.size(); ++i) {
    const OperatorRef ref = plan.timeline.steps[i];
    const std::uint64_t macs = step_macs(plan.workload, ref);
    rows.push_back(with_tally({cat(i), std::string(plan.workload.graph[ref].name()),
                               plan.workload.kernel(ref).kernel, macs == 0 ? "" : grouped(macs)},
                              counts.steps[i], counts.total));
    rows.back().push_back(per_mac(counts.steps[i].cycles, macs));
  }
  rows.push_back(with_tally({"", "between steps", "", ""}, counts.between_steps, counts.total));
  return format_table("rllrrrrrr", rows);
}

Json with_tally_keys(Json json, const Tally& tally, const Profile& profile) {
  json["instructions"] = tally.instructions;
  json["cycles"] = tally.cycles;
  json["flash_stall_cycles"] = tally.stall_cycles;
  if (profile.clock) json["milliseconds"] = 1e3 * quotient(tally.cycles, *profile.clock);
  return json;
}

}  // namespace

std::string measurement_summary(const Measurement& measured, const Plan& plan,
                                const std::string& model_name) {
  const Profile& profile = plan.workload.profile;
  const bool is_stand_in = !timing_note(profile).empty();
  const int bits = vector_bits(profile);
  return cat("Measured ", printable(model_name), " for ", printable(profile.name), " on QEMU",
             bits != 0 ? cat(" with vectors of ", bits, " bits") : "",
             is_stand_in ? cat(", built and ", timing_note(profile)) : "",
             measured.stop ? ": the steps' results " : ": the outputs ",
             measured.mismatch.empty() ? "match" : "DIFFER from", " the host's.\n",
             hop_note(measured, plan), stop_note(measured), "\n", total_table(measured, plan), "\n",
             step_table(measured.counts, plan));
}

std::string function_listing(const Measurement& measured) {
  const Counts& counts = measured.counts;
  std::vector<std::size_t> order(counts.functions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t i) { return counts.functions[i].cycles; });
  std::vector<Row> rows{with_tally_headings({"function", "bytes"}, counts.total)};
  for (const std::size_t i : order) {
    const Symbol& function = measured.image.functions[i];
    rows.push_back(
        with_tally({function.name, grouped(function.bytes)}, counts.functions[i], counts.total));
  }
  return "\n" + format_table("lrrrrr", rows);
}

std::string measurement_json(const Measurement& measured, const Plan& plan,
                             const std::string& model_name) {
  const Profile& profile = plan.workload.profile;
  const auto& [total, steps, between_steps, functions, calls] = measured.counts;
  const Image& image = measured.image;
  Json json = with_tally_keys({{"format", 1},
                               {"model", model_name},
                               {"profile", profile.name},
                               {"timed_as", name_of(measured.core)},
                               {"matches", measured.mismatch.empty()},
                               {"macs", measured_macs(measured, plan)}},
                              total, profile);
  if (const int bits = vector_bits(profile); bits != 0) json["vector_bits"] = bits;
  if (const auto& stop = measured.stop)
    json["stops_at"] = {{"step", stop->step}, {"function", stop->function}};
  if (const std::optional<Hop>& hop = plan.workload.hop) {
    json["hop"] = {{"frames", hop->frames},
                   {"compared_windows", measured.stop ? 0 : measured.windows}};
    if (const auto share = measured_share(measured, plan)) json["hop"]["core_share"] = *share;
  }
  json["flash_bytes"] = image.flash_bytes;
  json["code_bytes"] = image.text.bytes;
  json["ram_bytes"] = image.ram_bytes;
  json["stack_bytes"] = measured.stack_bytes;
  json["between_steps"] = with_tally_keys({}, between_steps, profile);
  for (const char* list : {"steps", "functions", "data"}) json[list] = Json::array();
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const OperatorRef ref = plan.timeline.steps[i];
    json["steps"].push_back(with_tally_keys({{"operator", name_of(plan.workload.graph[ref].code)},
                                             {"plugin", plan.workload.kernel(ref).plugin},
                                             {"kernel", plan.workload.kernel(ref).kernel},
                                             {"macs", step_macs(plan.workload, ref)},
                                             {"calls", calls[i]}},
                                            steps[i], profile));
    if (const Operator& op = plan.workload.graph[ref]; !op.custom_name.empty())
      json["steps"].back()["custom_name"] = op.custom_name;
  }
  for (std::size_t i = 0; i < functions.size(); ++i) {
    const Symbol& function = image.functions[i];
    json["functions"].push_back(with_tally_keys(
        {{"symbol", function.name}, {"bytes", function.bytes}}, functions[i], profile));
  }
  for (const Symbol& symbol : image.data) {
    json["data"].push_back({{"symbol", symbol.name},
                            {"bytes", symbol.bytes},
                            {"memory", symbol.is_in_ram ? "ram" : "flash"}});
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace toolkit
