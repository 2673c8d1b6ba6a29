#include "core/formats/onnx/values/runs.hpp"

#include <algorithm>

namespace toolkit::onnx {
namespace {

/// Gives the axes of extent 1, in their order, the places that `stored` has for them.
std::optional<Permutation> filling(const Shape& stored, const Extents& shape,
                                   const Permutation& long_axes) {
  if (stored.size() != shape.size()) return {};
  Permutation order;
  auto next_long = long_axes.begin();
  auto next_one = shape.begin();
  for (const std::int32_t extent : stored) {
    if (extent != 1) {
      if (next_long == long_axes.end() || shape[*next_long] != extent) return {};
      order.push_back(*next_long++);
      continue;
    }
    next_one = std::find(next_one, shape.end(), 1);
    if (next_one == shape.end()) return {};
    order.push_back(next_one++ - shape.begin());
  }
  return order;
}

/// An axis of extent 1 goes before the next long one, or else after the axis before it. A batch
/// stays first. So a channels-last sequence that gains an axis is a channels-last image.
Permutation beside_neighbours(const Extents& shape, Permutation order) {
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] != 1) continue;
    const auto next = std::find_if(shape.begin() + axis, shape.end(), [](auto n) { return n > 1; });
    auto place = order.begin();
    if (axis != 0) {
      place = next == shape.end() ? std::ranges::find(order, axis - 1) + 1
                                  : std::ranges::find(order, next - shape.begin());
    }
    order.insert(place, axis);
  }
  return order;
}

}  // namespace

std::optional<std::vector<Runs>> runs_by_axis(Runs runs, const Extents& shape) {
  if (runs.empty()) runs.push_back({product_of(shape), 1});
  std::vector<Runs> axes(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    for (std::int64_t left = shape[axis]; left > 1;) {
      Run& inner = runs.back();
      const std::int64_t taken = std::min(left, inner.extent);
      if (left % taken != 0 || inner.extent % taken != 0) return {};
      axes[axis].insert(axes[axis].begin(), {taken, inner.stride});
      left /= taken;
      inner.extent /= taken;
      inner.stride *= taken;
      if (inner.extent == 1) runs.pop_back();
    }
  }
  return axes;
}

Runs joined(const std::vector<Runs>& axes) {
  Runs runs;
  for (const Runs& axis : axes) {
    for (Run run : axis) {
      if (!runs.empty() && runs.back().stride == run.extent * run.stride) {
        run.extent *= runs.back().extent;
        runs.pop_back();
      }
      runs.push_back(run);
    }
  }
  return runs.size() > 1 ? runs : Runs();
}

Extents extents_of(const Runs& runs) {
  Extents extents(runs.size());
  std::ranges::transform(runs, extents.begin(), &Run::extent);
  return extents;
}

Permutation order_in_memory(const Runs& runs) {
  Permutation order = identity_permutation(runs.size());
  std::ranges::sort(order, std::greater(), [&](std::int64_t i) { return runs[i].stride; });
  return order;
}

std::optional<Permutation> order_of_axes(const Runs& runs, const Extents& shape,
                                         const Shape& stored) {
  const auto axes = runs_by_axis(runs, shape);
  if (!axes) return {};
  Runs singles;
  Permutation long_axes;
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const Runs& own = (*axes)[axis];
    if (own.size() > 1) return {};
    if (own.empty()) continue;
    singles.push_back(own.front());
    long_axes.push_back(axis);
  }
  long_axes = permuted(long_axes, order_in_memory(singles));
  if (auto order = filling(stored, shape, long_axes)) return order;
  return beside_neighbours(shape, long_axes);
}

Permutation nearest_order(const Runs& runs, const Extents& shape) {
  const auto axes = runs_by_axis(runs, shape);
  Permutation order = identity_permutation(shape.size());
  if (!axes) return order;
  std::erase_if(order, [&](std::int64_t axis) { return (*axes)[axis].empty(); });
  std::ranges::sort(order, std::greater(), [&](std::int64_t axis) {
    return std::ranges::max((*axes)[axis], {}, &Run::stride).stride;
  });
  return beside_neighbours(shape, order);
}

Runs runs_within_axes(const Runs& runs, const Extents& shape) {
  const auto axes = runs_by_axis(runs, shape);
  if (!axes) return runs;
  Runs all;
  if (shape[0] == 1) all.push_back({1, product_of(shape)});
  for (const Runs& axis : *axes) all.insert(all.end(), axis.begin(), axis.end());
  return all;
}

}  // namespace toolkit::onnx
