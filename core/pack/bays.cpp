#include "core/pack/bays.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace toolkit::pack {
namespace {

enum class Side { lower, upper, inside };

bool meet(const TurnBuffer& a, const TurnBuffer& b) { return a.first < b.end && b.first < a.end; }

class Bay {
 public:
  explicit Bay(std::span<const TurnBuffer> buffers) : buffers_(buffers) {}

  std::uint64_t size() const { return size_; }

  /// Returns the size that it would have with that buffer, if there is a place on that side.
  std::optional<std::uint64_t> size_with(std::size_t index, Side side) const {
    const TurnBuffer& buffer = buffers_[index];
    if (side != Side::inside && (buffer.kept == 0 || (side == Side::lower ? lower_ : upper_)))
      return {};
    if (side == Side::upper) return std::max(size_, top_during(buffer) + rest_of(index));
    const Room room = lowest_room(index, side);
    if (side == Side::lower && room.begin != 0) return {};
    return std::max(size_,
                    room.end + (upper_ && meet(buffer, buffers_[*upper_]) ? rest_of(*upper_) : 0));
  }

  void add(std::size_t index, Side side) {
    size_ = *size_with(index, side);
    if (side == Side::upper) {
      upper_ = index;
      return;
    }
    if (side == Side::lower) lower_ = index;
    const Room room = lowest_room(index, side);
    rooms_.insert(std::ranges::upper_bound(rooms_, room.begin, {}, &Room::begin), room);
  }

  void write_places(std::size_t bay, std::vector<BayPlace>& places) const {
    const std::uint64_t floor = lower_ ? buffers_[*lower_].kept : 0;
    std::vector<Room> rooms = rooms_;
    if (upper_) rooms.push_back({*upper_, size_ - rest_of(*upper_), size_});
    for (const Room& room : rooms) {
      BayPlace& place = places[room.buffer] = {bay, floor + room.begin};
      place.has_store = buffers_[room.buffer].kept != 0;
      if (room.buffer != lower_ && room.buffer != upper_) continue;
      if (room.buffer == lower_) place.offset = 0;
      place.has_store = std::ranges::any_of(rooms, [&](const Room& other) {
        return other.buffer != room.buffer && other.begin < room.end && room.begin < other.end;
      });
      if (place.has_store) place.store_offset = room.buffer == lower_ ? 0 : floor + size_;
    }
  }

 private:
  struct Room {
    std::size_t buffer = 0;
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  std::uint64_t rest_of(std::size_t index) const {
    return buffers_[index].size - buffers_[index].kept;
  }

  std::uint64_t top_during(const TurnBuffer& buffer) const {
    std::uint64_t top = 0;
    for (const Room& room : rooms_) {
      if (meet(buffer, buffers_[room.buffer])) top = std::max(top, room.end);
    }
    return top;
  }

  Room lowest_room(std::size_t index, Side side) const {
    const std::uint64_t size = side == Side::inside ? buffers_[index].size : rest_of(index);
    std::uint64_t begin = 0;
    for (const Room& room : rooms_) {
      if (begin + size <= room.begin) break;
      if (meet(buffers_[index], buffers_[room.buffer])) begin = std::max(begin, room.end);
    }
    return {index, begin, begin + size};
  }

  std::span<const TurnBuffer> buffers_;
  std::vector<Room> rooms_;  // They are sorted by their start. The upper buffer has none.
  std::optional<std::size_t> lower_;
  std::optional<std::size_t> upper_;
  std::uint64_t size_ = 0;  // It leaves out the stores.
};

/// Buffers that keep bytes open so many bays.
struct BayCount {
  std::size_t fewest = 0;
  std::size_t most = SIZE_MAX;
};

/// Gives each buffer in turn the place that adds least. Of equal places, one that keeps bytes takes
/// a bay of its own, where it may need no store.
Bays lay_out_in_order(std::span<const TurnBuffer> buffers, const std::vector<std::size_t>& order,
                      BayCount count) {
  std::vector<Bay> bays;
  Bays layout{std::vector<BayPlace>(buffers.size())};
  for (const std::size_t index : order) {
    const TurnBuffer& buffer = buffers[index];
    std::uint64_t least = UINT64_MAX;
    std::pair best(bays.size(), buffer.kept != 0 ? Side::lower : Side::inside);
    if (buffer.kept != 0 && bays.size() < count.most)
      least = bays.size() < count.fewest ? 0 : buffer.size - buffer.kept;
    for (std::size_t bay = 0; bay < bays.size(); ++bay) {
      for (const Side side : {Side::lower, Side::upper, Side::inside}) {
        const std::optional<std::uint64_t> size = bays[bay].size_with(index, side);
        if (!size || *size - bays[bay].size() >= least) continue;
        least = *size - bays[bay].size();
        best = {bay, side};
      }
    }
    if (best.first == bays.size()) bays.emplace_back(buffers);
    bays[best.first].add(index, best.second);
    layout.bytes += buffer.kept;
  }
  for (std::size_t bay = 0; bay < bays.size(); ++bay) {
    bays[bay].write_places(bay, layout.places);
    layout.bytes += bays[bay].size();
  }
  return layout;
}

}  // namespace

Bays lay_out_bays(std::span<const TurnBuffer> buffers) {
  const auto rank = [](const Bays& layout) {
    return std::pair(layout.bytes, std::ranges::count(layout.places, true, &BayPlace::has_store));
  };
  std::vector<std::size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return buffers[i].size; });
  Bays best = lay_out_in_order(buffers, order, {});
  const auto try_with = [&](BayCount count) {
    Bays layout = lay_out_in_order(buffers, order, count);
    if (rank(layout) < rank(best)) best = std::move(layout);
  };
  const auto is_local = [&](std::size_t i) { return buffers[i].kept == 0; };
  try_with({.most = 1});
  // In a chain, the last two could not share a bay if the earlier ones had paired off.
  try_with({.fewest = (order.size() - std::ranges::count_if(order, is_local) + 1) / 2});
  std::ranges::stable_partition(order, is_local);
  try_with({});
  return best;
}

std::uint64_t least_turn_bytes(std::span<const TurnBuffer> buffers) {
  std::uint64_t kept = 0;
  std::vector<std::uint64_t> by_step(1);
  for (const TurnBuffer& buffer : buffers) {
    kept += buffer.kept;
    by_step.resize(std::max(by_step.size(), buffer.end));
    for (std::size_t step = buffer.first; step < buffer.end; ++step)
      by_step[step] += buffer.size - buffer.kept;
  }
  return kept + std::ranges::max(by_step);
}

}  // namespace toolkit::pack
