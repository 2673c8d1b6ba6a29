// Says what an operator does with a tensor of which a run uses only the first entries of one axis.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/shapes/shape_query.hpp"

namespace toolkit {

/// This is what the unused entries hold. `zero` is the real one, and `one` is a stored step above.
enum class Filler { zero_bytes, zero, one, lowest, highest };

struct CarriedAxis {
  std::size_t axis = 0;
  std::int64_t factor = 1;  // It has so many entries for each of the input's.
};

struct CountedRead {
  /// The results are right only if these inputs, by index, are filled so.
  std::map<std::size_t, Filler> fillers;
  /// This has the counted axis of each output, or is empty if the outputs are used whole.
  std::vector<CarriedAxis> outputs;
};

/// `axes` has the counted axis of some inputs, by index, which all have one count. Returns nothing
/// if the unused entries could change a result. It leaves the subgraph as it was.
std::optional<CountedRead> read_of_counted(Subgraph& subgraph, const Operator& op,
                                           const KnownValues& values,
                                           const std::map<std::size_t, std::size_t>& axes);

}  // namespace toolkit
