#include "core/shapes/room.hpp"

#include <algorithm>

#include "core/shapes/input_shapes.hpp"

namespace toolkit {
namespace {

/// Returns the length that the file fixes for a list, or 0.
std::int64_t fixed_length(const Tensor& list) {
  return list.shape.size() == 1 && !is_free(list, 0) ? list.shape[0] : 0;
}

/// This is for x[begin : begin + size] of a list.
Room room_of_slice(const ShapeQuery& query) {
  if (query.shape(0).size() != 1 || query.value(2)) return {};
  const auto begin = query.integer(1);
  return begin && *begin >= 0 ? Room{query.shape(0)[0] - *begin} : Room{};
}

/// This is for x[begin : end] of the first axis.
Room room_of_strided_slice(const ShapeQuery& query) {
  if (query.shape(0).empty() || query.input(1).elements() != 1 || query.value(2) ||
      query.integer(3) != 1) {
    return {};
  }
  for (const char* option :
       {"end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask", "offset"}) {
    if ((query.option(option) & 1) != 0) return {};
  }
  const std::int64_t extent = query.shape(0)[0];
  if ((query.option("begin_mask") & 1) != 0) return {extent};
  const auto begin = query.integer(1);
  if (!begin) return {};
  return {*begin < 0 ? std::min(-*begin, extent) : extent - *begin};
}

/// The extent is not positive where there is no room to give.
Room largest_output(const ShapeQuery& query) {
  using enum OpCode;
  switch (query.op().code) {
    case WHERE:
    case UNIQUE:
      return {product_of(query.shape(0))};
    case SEGMENT_SUM:
      return query.value(1) ? Room{} : Room{query.shape_of_least_rank(0, 1)[0]};
    case RANGE:
      if (query.value(0) && query.value(1) && query.value(2)) return {};
      return {fixed_length(query.output())};
    case TOPK_V2:
      if (query.value(1)) return {};
      return {query.shape_of_least_rank(0, 1).back(), query.shape(0).size() - 1, 2};
    case NON_MAX_SUPPRESSION_V4:
    case NON_MAX_SUPPRESSION_V5:
      if (query.value(2)) return {};
      return {std::max(fixed_length(query.output()), product_of(query.shape(1))), 0,
              query.op().code == NON_MAX_SUPPRESSION_V4 ? 1U : 2U};
    case SLICE:
      return room_of_slice(query);
    case STRIDED_SLICE:
      return room_of_strided_slice(query);
    default:
      return {};
  }
}

}  // namespace

std::optional<Room> room_of(const ShapeQuery& query) {
  const Room room = largest_output(query);
  if (room.extent <= 0 || query.op().outputs.size() < room.outputs) return {};
  return room;
}

void give_room(const Room& room, OutputShapes& shapes) {
  if (shapes.empty()) shapes = {Extents{room.extent}};
  for (std::size_t i = 0; i < room.outputs; ++i) shapes[i][room.axis] = room.extent;
}

}  // namespace toolkit
