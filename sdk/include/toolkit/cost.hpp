// The cost extension for a plugin class of plugin.hpp. The class adds:
//
//   sdk::CostAnswer estimate(const sdk::Operator& op, const sdk::Values& values,
//                            const tk_cost_query& query) const;  // may throw
//   static const void* extension(std::string_view name) {
//     return name == TK_COST_EXTENSION ? sdk::cost_extension<Npu>() : nullptr;
//   }
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <variant>

#include "toolkit/cost.h"
#include "toolkit/plugin.hpp"

namespace toolkit::sdk {

/// See tk_kernel_cost.
struct Cost {
  std::uint64_t cycles = 0;
  std::uint64_t call_cycles = 0;
  std::uint64_t code_bytes = 0;
  std::uint32_t stack_bytes = 0;
  std::map<std::string, std::uint64_t> shared_code = {};  // bytes, by the piece's name
  std::uint64_t repeated_macs = 0;
};

using CostAnswer = std::variant<Cost, Rejection>;

template <class Plugin>
const tk_cost* cost_extension() {
  static constexpr tk_cost kTable{
      sizeof(tk_cost),
      [](tk_instance* instance, const tk_operator* op, const tk_value* const* values,
         std::uint32_t count, const tk_cost_query* query, tk_kernel_cost* cost,
         const tk_code_sink* shared_code, tk_message* why) {
        return guarded(why, [&]() -> tk_status {
          const CostAnswer answer = Adapter<Plugin>::plugin(instance).estimate(
              Operator(*op), Values(values, count), *query);
          if (const auto* no = std::get_if<Rejection>(&answer)) {
            return explain(why, TK_UNSUPPORTED, no->reason.c_str());
          }
          const Cost& found = std::get<Cost>(answer);
          cost->cycles = found.cycles;
          cost->call_cycles = found.call_cycles;
          cost->code_bytes = found.code_bytes;
          cost->stack_bytes = found.stack_bytes;
          if (cost->struct_size >= offsetof(tk_kernel_cost, repeated_macs) + sizeof(std::uint64_t))
            cost->repeated_macs = found.repeated_macs;
          for (const auto& [name, bytes] : found.shared_code) {
            shared_code->add(shared_code->context, name.c_str(), bytes);
          }
          return TK_OK;
        });
      }};
  return &kTable;
}

}  // namespace toolkit::sdk
