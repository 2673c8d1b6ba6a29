// An output whose size depends on the data gets room for its largest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/shapes/shape_query.hpp"

namespace toolkit {

struct Room {
  std::int64_t extent = 0;  // It is positive.
  std::size_t axis = 0;
  std::size_t outputs = 1;  // The operator's first ones have it.
};

/// Returns nothing if the operator's sizes are known before the run, or have no bound.
std::optional<Room> room_of(const ShapeQuery& query);

/// Puts the room into what the operator's shape rule gave.
void give_room(const Room& room, OutputShapes& shapes);

}  // namespace toolkit
