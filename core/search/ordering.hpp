// Chooses the order of a workload's operators.
#pragma once

#include "core/base/effort.hpp"
#include "core/order/problem.hpp"
#include "core/search/sharing.hpp"

namespace toolkit {

struct Ordering {
  Order order;
  /// No order and no sharing avoids these live bytes, permanent buffers aside.
  std::uint64_t lower_bound = 0;
  std::uint64_t peak = 0;  // It is the same figure, for `order`.
  bool only_order = true;  // If true, there was no choice.

  /// This is the entry subgraph as it was searched, for tiling: its values are tensors, and its
  /// sequence goes with `order`.
  order::Problem entry_problem;
  order::Sequence entry_sequence;
  std::vector<TensorId> entry_storage;
};

enum class Reordering { none, free };

/// Starts from the order of `lowering`, and keeps it if the workload fixes it or none is better.
Ordering choose_order(const Workload& workload, const Lowering& lowering,
                      const std::vector<SharingOptions>& sharing, Effort& effort,
                      Reordering reordering = Reordering::free);

/// Returns the entry's problem for a caller who gives these inputs and takes these outputs by rows.
order::Problem without_streams(const Ordering& ordering, const Subgraph& entry,
                               const std::vector<TensorId>& inputs,
                               const std::vector<TensorId>& outputs);

/// Returns what the scratch of a call on so many rows takes in the arena. 0 rows are all.
std::uint64_t arena_scratch_bytes(const Workload& workload, OperatorRef op, std::int32_t rows);

}  // namespace toolkit
