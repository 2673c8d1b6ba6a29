// One record for each operator that has a portable kernel, in a table for each family.
#pragma once

#include <span>
#include <string_view>

#include "plugins/portable/layer.hpp"
#include "toolkit/support/operands.hpp"
#include "toolkit/support/sharing.hpp"

namespace toolkit::plugins::portable {

inline constexpr Types kReal{TK_FLOAT32};
inline constexpr Types kFeatures{TK_FLOAT32, TK_INT8, TK_UINT8, TK_INT16};
inline constexpr Types kNumbers = kFeatures | Types{TK_INT32, TK_INT64};
inline constexpr Types kAll = kNumbers | Types{TK_FLOAT16, TK_UINT32, TK_BOOL};

struct Record {
  std::string_view name;
  std::string_view operands;  // see require_operands
  Types types;
  Sharing sharing = Sharing::none;
  /// Planning, so it must be cheap. Declines what the kernel cannot do, throws for shapes that
  /// contradict the operator, and fills in the kernel's name, scratch and rows.
  void (*choose)(const sdk::Operator& op, sdk::Kernel& kernel) = nullptr;
  /// For an operator that `choose` accepted. Null for control flow and variables: the host runs
  /// those.
  std::unique_ptr<Layer> (*prepare)(const sdk::Operator& op, const sdk::Values& values) = nullptr;
};

std::span<const Record> irregular_records();
std::span<const Record> irregular_custom_records();
std::span<const Record> layer_records();
std::span<const Record> reduction_records();
std::span<const Record> recurrent_records();
std::span<const Record> elementwise_records();
std::span<const Record> movement_records();
std::span<const Record> volume_records();
std::span<const Record> hop_records();
std::span<const Record> custom_records();  // These go by custom name.
std::span<const Record> signal_records();  // So do these.

}  // namespace toolkit::plugins::portable
