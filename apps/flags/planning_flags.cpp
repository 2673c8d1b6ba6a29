#include "apps/flags/planning_flags.hpp"

#include <charconv>

#include "apps/flags/time_limit.hpp"
#include "core/base/error.hpp"
#include "core/base/limits.hpp"
#include "core/program/recompute_limit.hpp"
#include "core/shapes/input_shapes.hpp"
#include "core/target/profile_files.hpp"

namespace toolkit {
namespace {

std::vector<std::string> goal_names() { return {name_of(Goal::size), name_of(Goal::speed)}; }
std::vector<std::string> strategy_names() { return {"search", "greedy-by-size"}; }

double max_recompute_from(const Arguments& arguments) {
  const std::string text = arguments.text("max-recompute").value_or("1");
  double factor = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, factor).ptr == end && is_recompute_limit(factor))
    return factor;
  throw UsageError("--max-recompute takes a factor from 1 to ", kHighestRecompute,
                   ", such as 1.25, not ", in_quotes(text));
}

std::optional<std::int32_t> whole_number_from(const Arguments& arguments, const std::string& flag,
                                              std::int32_t least, std::int32_t most) {
  const std::optional<std::string> text = arguments.text(flag);
  if (!text) return {};
  std::int32_t number = 0;
  const char* end = text->data() + text->size();
  const auto [rest, error] = std::from_chars(text->data(), end, number);
  if (error == std::errc() && rest == end && number >= least && number <= most) return number;
  throw UsageError("--", flag, " takes a whole number from ", least, " to ", grouped(most),
                   ", not ", in_quotes(*text));
}

std::optional<double> hop_rate_from(const Arguments& arguments) {
  const std::optional<std::string> text = arguments.text("hop-rate");
  if (!text) return {};
  constexpr double kHighest = 1e9;
  double rate = 0;
  const char* end = text->data() + text->size();
  if (std::from_chars(text->data(), end, rate).ptr == end && rate > 0 && rate <= kHighest)
    return rate;
  throw UsageError("--hop-rate takes the hops in a second, such as 50 or 12.5, not ",
                   in_quotes(*text));
}

Rules rules_from(const Arguments& arguments) {
  return {.signature = arguments.text("signature").value_or(""),
          .overlap = arguments.has("overlap"),
          .allow_unsupported = arguments.has("allow-unsupported"),
          .keep_inputs = arguments.has("keep-inputs"),
          .external_inputs = arguments.has("external-inputs"),
          .stream_input = arguments.has("stream-input"),
          .stream_output = arguments.has("stream-output"),
          .constants_in_arena = arguments.has("constants-in-arena"),
          .external_scratch = arguments.has("external-scratch"),
          .channels_last_edges = arguments.choice("io-layout", {"nhwc"}).has_value(),
          .logits = arguments.has("logits"),
          .int8_edges = arguments.choice("io-type", {"int8"}).has_value(),
          .writes_tiles = arguments.has("tile"),
          .max_recompute = max_recompute_from(arguments),
          .hop = whole_number_from(arguments, "hop", 1, INT32_MAX).value_or(0),
          .hop_axis = whole_number_from(arguments, "hop-axis", 0, limits::kRank - 1),
          .input_shapes = input_shapes_from(arguments),
          .from = arguments.all("from"),
          .to = arguments.all("to")};
}

std::optional<double> duration_from(const Arguments& arguments, const std::string& flag) {
  const std::optional<std::string> text = arguments.text(flag);
  if (!text) return {};
  const std::optional<double> seconds = parse_duration(*text);
  if (!seconds)
    throw UsageError("--", flag, ": ", in_quotes(*text),
                     " is not a time such as 50ms, 800us or 1.5s");
  return seconds;
}

PlanOptions options_from(const Arguments& arguments) {
  return {
      .strategy = static_cast<Strategy>(arguments.choice("strategy", strategy_names()).value_or(0)),
      .budget = arguments.size("budget"),
      .budgets = {.flash_bytes = arguments.size("flash-budget"),
                  .latency = duration_from(arguments, "latency-budget"),
                  .gap = duration_from(arguments, "max-gap"),
                  .hop_rate = hop_rate_from(arguments)},
      .seconds = time_limit(arguments)};
}

}  // namespace

Flag profile_flag() {
  return {"target-profile", "PROFILE", "a profile's path, or a name that 'toolkit targets' lists"};
}

std::vector<std::string> files_of_profile(const Arguments& arguments,
                                          const PluginCatalog& plugins) {
  const auto name = arguments.text("target-profile");
  return name ? profile_files(*name, profile_folders(plugins)) : std::vector<std::string>();
}

Flag plugin_path_flag() {
  return rare(
      {"plugin-path", "DIR", "look for plugins here first; also TOOLKIT_PLUGIN_PATH", true});
}

Flag input_shape_flag() {
  return in_group(FlagGroup::model, {"input-shape", "[NAME=]SHAPE",
                                     "fix an input's dynamic dimensions, such as 1x96x96x3", true});
}

std::vector<std::string> input_shapes_from(const Arguments& arguments) {
  std::vector<std::string> shapes = arguments.all("input-shape");
  for (const std::string& shape : shapes) parse_input_shape(shape);
  return shapes;
}

Flag from_flag() {
  return in_group(FlagGroup::model,
                  {"from", "TENSOR...", "cut the model: these tensors become its inputs", true});
}

Flag to_flag() {
  return in_group(FlagGroup::model,
                  {"to", "TENSOR...", "cut the model: these tensors become its outputs", true});
}

std::vector<Flag> with_planning_flags(const std::vector<Flag>& own) {
  std::vector<Flag> flags{profile_flag()};
  flags.insert(flags.end(), own.begin(), own.end());
  const auto add = [&](FlagGroup group, const std::vector<Flag>& members) {
    for (const Flag& flag : members) flags.push_back(in_group(group, flag));
  };
  add(FlagGroup::common,
      {{"budget", "SIZE", "a limit on all the RAM, such as 256K; the profile's memories hold too"},
       {"flash-budget", "SIZE", "a limit on constants and code; the profile's flash holds too"},
       {"latency-budget", "TIME", "a limit on the estimated time of a run, such as 50ms"},
       {"optimize", "GOAL",
        "size for the least RAM, or speed for the fastest run that fits; the profile gives the "
        "default",
        false, goal_names()}});
  add(FlagGroup::ram,
      {{"stream-input", "", "the caller supplies the input by rows, so it is never whole"},
       {"stream-output", "", "the caller takes the output by rows, so it is never whole"},
       {"external-inputs", "", "the caller holds the inputs in memory of its own"},
       {"io-type",
        "int8",
        "take and give int8, without the conversions at the model's edges",
        false,
        {"int8"}},
       {"io-layout",
        "nhwc",
        "take and give channels-last tensors, without the model's transposes",
        false,
        {"nhwc"}},
       {"max-recompute", "FACTOR",
        "compute some values twice, with up to so many times the model's multiply-accumulates; 1 "
        "by default"},
       {"overlap", "",
        "for tflm: let an output overlap its input; only right for the profile's kernels"},
       {"tile", "", "for tflm: write tiles into the model, as ordinary operators"}});
  add(FlagGroup::model, {input_shape_flag(),
                         {"signature", "NAME", "the entry point, where the model has several"},
                         from_flag(),
                         to_flag(),
                         {"logits", "", "leave out a final softmax"}});
  add(FlagGroup::hops,
      {{"hop", "FRAMES", "the input is a window that slides by so many frames a run"},
       {"hop-axis", "AXIS", "the input's axis of time, from 0; by default it is found"},
       {"hop-rate", "RATE", "hops a second, for the share of the core that the summary gives"}});
  add(FlagGroup::firmware,
      {{"keep-inputs", "", "inputs survive the run"},
       {"max-gap", "TIME", "a limit on the time between two calls of emit's --hook, such as 2ms"},
       {"constants-in-arena", "", "copy constants into the arena"},
       {"external-scratch", "", "leave kernels' scratch out of the arena"}});
  add(FlagGroup::rare,
      {{"rewrite", "", "clean the model up first; the default for native plans"},
       {"no-rewrite", "", "plan the model's operators as they are"},
       {"strategy", "NAME", "search (default), or greedy-by-size: the baseline", false,
        strategy_names()},
       time_limit_flag(),
       {"allow-unsupported", "", "plan operators that no plugin accepts, without scratch"},
       plugin_path_flag()});
  return flags;
}

std::optional<std::string> given_planning_flag(const Arguments& arguments) {
  for (const Flag& flag : with_planning_flags({})) {
    if (flag.name == profile_flag().name || flag.name == plugin_path_flag().name) continue;
    if (arguments.has(flag.name)) return "--" + flag.name;
  }
  return {};
}

void check_plan_stands_alone(const Arguments& arguments) {
  if (const auto flag = given_planning_flag(arguments); flag && arguments.has("plan")) {
    throw UsageError(*flag, " cannot be used with --plan, which takes the plan as it is; give it ",
                     "to 'toolkit plan' to make another");
  }
}

Request read_planning_flags(const Arguments& arguments, Runtime runtime) {
  Request request{
      .runtime = runtime, .rules = rules_from(arguments), .options = options_from(arguments)};
  for (const char* flag : {"hop-axis", "hop-rate"}) {
    if (arguments.has(flag) && !arguments.has("hop")) throw UsageError("--", flag, " needs --hop");
  }
  if (arguments.has("rewrite")) request.rewrite = true;
  if (arguments.has("no-rewrite")) {
    if (request.rewrite) throw UsageError("--rewrite and --no-rewrite exclude each other");
    request.rewrite = false;
  }
  const auto goal = arguments.choice("optimize", goal_names());
  if (goal) request.goal = static_cast<Goal>(*goal);
  return request;
}

}  // namespace toolkit
