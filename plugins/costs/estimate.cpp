#include "plugins/costs/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <utility>

#include "plugins/costs/step.hpp"
#include "plugins/costs/table.hpp"
#include "toolkit/cores/riscv.hpp"

namespace toolkit::plugins::costs {
namespace {

// The misses are fitted with the flash of the profile stm32l4r5.
constexpr std::uint64_t kFittedDataCache = 256;
constexpr double kFittedLineBytes = 16;
/// A cache of this size is taken to hold any kernel's loops, with their parameters.
constexpr std::uint64_t kAmpleCache = 4096;
/// An operand takes so many bytes of its step's frame.
constexpr std::uint32_t kOperandBytes = 12;
/// These bound what a step's own loop over rows adds to its code and its frame.
constexpr std::uint32_t kRowLoopBytes = 32;
constexpr std::uint32_t kRowAddressBytes = 32;
constexpr std::uint32_t kRowLoopFrame = 24;

/// It returns the core whose figures serve, as `toolkit measure` chooses it.
std::string_view fitted_core(std::string_view core) {
  constexpr std::pair<std::string_view, std::string_view> kStandIns[] = {
      {"", "cortex-m4"},
      {"cortex-m0", "cortex-m0plus"},
      {"cortex-m33", "cortex-m4"},
      {"cortex-m7", "cortex-m4"},
      {"cortex-m85", "cortex-m55"}};
  if (sdk::is_rv32imc(core)) return "rv32imc";
  for (const auto& [name, stand_in] : kStandIns) {
    if (core == name) return stand_in;
  }
  return core;
}

std::uint64_t rounded_up(double value) {
  return static_cast<std::uint64_t>(std::ceil(std::clamp(value, 0.0, 0x1p62)));
}

/// It returns nothing for a term that the fit never met.
std::optional<double> cycles_of(const std::string& term, const KernelFigures& kernel,
                                const tk_cost_query& query) {
  const bool is_data = term == Work::kStreamed || term == Work::kTableBytes;
  const auto found = kernel.terms.find(term);
  if (found == kernel.terms.end() && !is_data) return {};
  const Price price = found != kernel.terms.end() ? found->second : Price{0, 1 / kFittedLineBytes};
  if (!is_data && query.code_cache >= kAmpleCache && query.data_cache >= kAmpleCache)
    return price.cycles;
  const double lines = kFittedLineBytes / std::max<std::uint32_t>(query.line_bytes, 4);
  return price.cycles + price.misses * lines * query.wait_states;
}

/// "tkt_loop_3_0" is an instance of "tkt_loop_#_#", with t0 = 3 and t1 = 0.
struct Instance {
  std::string pattern;
  ByName<std::int64_t> traits;
};

Instance instance_of(std::string name) {
  std::vector<std::int64_t> traits;
  for (;;) {
    const std::size_t cut = name.find_last_not_of("0123456789");
    if (name[cut] != '_' || cut + 1 == name.size()) break;
    traits.insert(traits.begin(), std::stoll(name.substr(cut + 1)));
    name.resize(cut);
  }
  Instance instance{name};
  for (std::size_t i = 0; i < traits.size(); ++i) {
    instance.pattern += "_#";
    instance.traits["t" + std::to_string(i)] = traits[i];
  }
  return instance;
}

void add_piece(const Table& table, const std::string& name, sdk::Cost& cost) {
  const Piece& piece = table.pieces.at(name);
  if (!cost.shared_code.emplace(name, piece.bytes).second) return;
  for (const std::string& used : piece.uses) add_piece(table, used, cost);
}

/// It adds the function's code and stack, and returns whether the table has them.
bool add_function(const Table& table, const std::string& name, std::int64_t recursion,
                  sdk::Cost& cost) {
  const Instance instance = instance_of(name);
  const auto function = table.functions.find(instance.pattern);
  if (function == table.functions.end()) return false;
  if (table.pieces.contains(name)) {
    add_piece(table, name, cost);
  } else {
    cost.shared_code[name] =
        rounded_up(evaluate(table.formulas.at(instance.pattern), instance.traits));
  }
  for (const std::string& used : function->second.uses) add_piece(table, used, cost);
  const auto levels = static_cast<std::uint32_t>(std::max<std::int64_t>(recursion - 1, 0));
  cost.stack_bytes += function->second.stack_bytes + levels * function->second.recursive_bytes;
  return true;
}

std::string note_of(const Step& step, std::string_view family) {
  std::string note = "/* work " + std::string(family) + " " + step.work.kernel + ";";
  for (const auto& [term, count] : step.work.terms()) {
    note += " " + term + " " + std::to_string(count.once) + " " + std::to_string(count.each_call);
  }
  note += ";";
  for (const auto& [name, value] : step.shape) note += " " + name + " " + std::to_string(value);
  note += ";";
  for (const std::string& function : step.functions) note += " " + function;
  return note + " */";
}

}  // namespace

void emit(const sdk::Operator& op, const Writer& writer, const tk_emit_call& call,
          const sdk::Emitter& out) {
  if (std::getenv("TOOLKIT_NOTE_WORK") != nullptr) {
    out.statement(
        note_of(record_step(op, writer, call.end_row != nullptr, kFittedDataCache), writer.family));
  }
  writer.write(call, out, nullptr);
}

sdk::CostAnswer estimate(const sdk::Operator& op, const Writer& writer, std::string_view core,
                         const tk_cost_query& query) {
  const auto lacks = [&](const std::string& what) {
    return sdk::unsupported("there are no figures for " + what + " on this core");
  };
  const Table* table = find_table(writer.family, fitted_core(core));
  if (table == nullptr) return lacks(writer.kernel.name);

  const Step step = record_step(op, writer, query.by_rows != 0, query.data_cache);
  const auto kernel = table->kernels.find(step.work.kernel);
  if (kernel == table->kernels.end()) return lacks(step.work.kernel);

  Work::Count cycles;
  for (const auto& [term, count] : step.work.terms()) {
    if (count.once == 0 && count.each_call == 0) continue;
    const std::optional<double> each = cycles_of(term, kernel->second, query);
    if (!each) return lacks(term + " in " + step.work.kernel);
    cycles.once += count.once * *each;
    cycles.each_call += count.each_call * *each;
  }

  const auto by_shape = [&](const std::string& formula) {
    return rounded_up(evaluate(table->formulas.at(formula), step.shape));
  };
  sdk::Cost cost{.cycles = rounded_up(cycles.once + cycles.each_call),
                 .call_cycles = rounded_up(cycles.each_call),
                 .code_bytes = kernel->second.params_bytes + by_shape("step_code"),
                 .stack_bytes = static_cast<std::uint32_t>(by_shape("step_frame"))};
  const std::string by_rows = "step_code_" + step.work.kernel;
  if (table->formulas.contains(by_rows)) cost.code_bytes += by_shape(by_rows);
  if (const auto addresses = static_cast<std::uint32_t>(step.work.row_addresses); addresses != 0) {
    cost.code_bytes += kRowLoopBytes + addresses * kRowAddressBytes;
    cost.stack_bytes += kRowLoopFrame;
  }
  for (const std::string& function : step.functions) {
    if (!add_function(*table, function, step.work.recursion, cost)) return lacks(function);
  }
  return cost;
}

sdk::CostAnswer estimate_members(const sdk::Operator& group, tk_cost_query query,
                                 const MemberEstimator& estimate_member) {
  sdk::Cost total;
  std::size_t index = 0;
  for (const sdk::Operator& member : group.members()) {
    sdk::CostAnswer answer = estimate_member(index, member, query);
    auto* cost = std::get_if<sdk::Cost>(&answer);
    if (cost == nullptr) return answer;
    if (index++ == 0) total.call_cycles = cost->call_cycles;
    query.by_rows = 0;
    total.cycles += cost->cycles;
    total.code_bytes += cost->code_bytes;
    total.stack_bytes = std::max(total.stack_bytes, cost->stack_bytes);
    total.shared_code.merge(cost->shared_code);
  }
  total.stack_bytes += kOperandBytes * static_cast<std::uint32_t>(group.input_count() + 1);
  return total;
}

}  // namespace toolkit::plugins::costs
