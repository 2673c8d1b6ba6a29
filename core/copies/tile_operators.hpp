// A tile is a smaller operator, which is offered to the step's plugin again.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <tuple>

#include "core/lower/schedule.hpp"

namespace toolkit {

class TileOperatorBook {
 public:
  /// Both must outlive it.
  TileOperatorBook(const Workload& workload, const Target& target)
      : workload_(workload), target_(target) {}

  /// Returns the operators for tiles of so many columns, of an operator of the entry that can take
  /// tiles. There are none unless its plugin has kernels that make do with the step's buffers.
  std::optional<TileOperators> find(const Schedule& schedule, OperatorId op, std::int32_t columns);

 private:
  std::shared_ptr<const Workload> part(OperatorRef op, std::int32_t columns,
                                       std::int32_t scratch_rows);

  const Workload& workload_;
  const Target& target_;
  std::map<std::tuple<OperatorId, std::int32_t, std::int32_t>, std::shared_ptr<const Workload>>
      parts_;
};

/// Asks the plugins for what a stored schedule leaves out: the operators of its tiles, and the
/// weights that it copies. Returns a step whose tiles cannot be had, if there is one.
std::optional<OperatorId> complete_copies(Workload& workload, Schedule& schedule,
                                          const Target& target);

}  // namespace toolkit
