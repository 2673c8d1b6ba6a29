// These are the shape rules of the operators that pick from their inputs, or reduce them.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/base/error.hpp"
#include "core/base/limits.hpp"
#include "core/shapes/shape_rules.hpp"

namespace toolkit::shapes {
namespace {

/// Appends the extents of `from` in [first, last).
void append(Extents& to, const Extents& from, std::size_t first, std::size_t last = SIZE_MAX) {
  for (std::size_t i = first; i < std::min(last, from.size()); ++i) to.push_back(from[i]);
}

class StridedSlice {
 public:
  explicit StridedSlice(const ShapeQuery& query)
      : query_(query),
        entries_(query.input(1).elements()),
        begins_(query.integers(1)),
        ends_(query.integers(2, entries_)),
        strides_(query.integers(3, entries_)) {
    if (entries_ > limits::kRank) query.refuse_input(1, "no tensor has so many axes");
  }

  Extents shape() const {
    const Extents from = query_.shape(0);
    Extents shape;
    std::size_t axis = 0;
    for (std::size_t i = 0; i < entries_; ++i) {
      if (is_set("ellipsis_mask", i)) {
        const std::size_t later = axes_taken_after(i);
        while (axis + later < from.size()) shape.push_back(from[axis++]);
      } else if (is_set("new_axis_mask", i)) {
        shape.push_back(1);
      } else if (axis == from.size()) {
        query_.refuse_input(0, "the slice has more axes");
      } else if (is_set("shrink_axis_mask", i)) {
        ++axis;
      } else {
        shape.push_back(length(i, from[axis++]));
      }
    }
    append(shape, from, axis);
    return shape;
  }

 private:
  bool is_set(const char* mask, std::size_t entry) const {
    return ((query_.option(mask) >> entry) & 1) != 0;
  }

  std::size_t axes_taken_after(std::size_t entry) const {
    std::size_t taken = 0;
    while (++entry < entries_) taken += is_set("new_axis_mask", entry) ? 0 : 1;
    return taken;
  }

  std::int64_t length(std::size_t entry, std::int64_t extent) const {
    if (!strides_) return kUnknownExtent;
    const std::int64_t stride = (*strides_)[entry];
    if (stride == 0) throw InputError("a stride is 0");
    const std::int64_t lowest = stride > 0 ? 0 : -1;
    const std::int64_t highest = lowest + extent;
    const auto position = [&](std::int64_t index) {
      return std::clamp(index < 0 ? index + extent : index, lowest, highest);
    };
    std::int64_t first = stride > 0 ? lowest : highest;
    std::int64_t last = stride > 0 ? highest : lowest;
    if (!is_set("begin_mask", entry)) {
      if (!begins_) return kUnknownExtent;
      first = position((*begins_)[entry]);
    }
    if (query_.option("offset") != 0) {  // The ends are lengths.
      if (!ends_) return kUnknownExtent;
      last = first + (*ends_)[entry];
    } else if (!is_set("end_mask", entry)) {
      if (!ends_) return kUnknownExtent;
      last = position((*ends_)[entry]);
    }
    const std::int64_t distance =
        std::max<std::int64_t>(stride > 0 ? last - first : first - last, 0);
    return (distance + std::abs(stride) - 1) / std::abs(stride);
  }

  const ShapeQuery& query_;
  std::size_t entries_;
  std::optional<Extents> begins_;
  std::optional<Extents> ends_;
  std::optional<Extents> strides_;
};

OutputShapes without_axes(const ShapeQuery& query, bool keep) {
  Extents shape = query.shape(0);
  if (shape.empty()) return {shape};
  const auto axes = query.integers(1);
  if (!axes) return {};
  constexpr std::int64_t kReduced = -1;
  for (const std::int64_t axis : *axes) shape[axis_among(axis, shape.size())] = keep ? 1 : kReduced;
  std::erase(shape, kReduced);
  return {shape};
}

/// Returns the last value of a known list of signed integers, which may be long.
std::optional<std::int64_t> last_integer(const ShapeQuery& query, std::size_t index) {
  const std::optional<Bytes> bytes = query.value(index);
  if (!bytes || bytes->empty()) return {};
  const auto last = [&](auto value) {
    std::memcpy(&value, bytes->data() + bytes->size() - sizeof value, sizeof value);
    return std::clamp<std::int64_t>(value, INT32_MIN, INT32_MAX);
  };
  const ElementType type = query.input(index).type;
  if (type == ElementType::int16) return last(std::int16_t{});
  if (type == ElementType::int32) return last(std::int32_t{});
  if (type == ElementType::int64) return last(std::int64_t{});
  return {};
}

/// A binary-coded matrix lists clusters of rows, each as its bits and its size.
std::int64_t rows_of_clusters(const ShapeQuery& query, std::size_t index) {
  const Tensor& clusters = query.input(index);
  if (query.shape_of_rank(index, 2)[1] != 2) query.refuse_input(index, "must hold pairs");
  const auto pairs = clusters.type == ElementType::int32 ? clusters.integers() : std::nullopt;
  if (!pairs) return kUnknownExtent;
  std::int64_t rows = 0;
  for (std::size_t i = 1; i < pairs->size(); i += 2) rows += (*pairs)[i];
  return rows;
}

}  // namespace

OutputShapes sliced(const ShapeQuery& query) {
  Extents shape = query.shape(0);
  const auto begins = query.integers(1, shape.size());
  const auto sizes = query.integers(2, shape.size());
  if (!sizes) return {};
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if ((*sizes)[i] != -1) {
      shape[i] = (*sizes)[i];
    } else {
      shape[i] = begins ? shape[i] - (*begins)[i] : kUnknownExtent;
    }
  }
  return {shape};
}

OutputShapes strided(const ShapeQuery& query) { return {StridedSlice(query).shape()}; }

OutputShapes gathered(const ShapeQuery& query) {
  const Extents from = query.shape(0);
  const Extents indices = query.shape(1);
  const std::size_t axis = axis_among(query.option("axis"), from.size());
  std::int64_t batch_axes = query.option("batch_dims");
  if (batch_axes < 0) batch_axes += std::ssize(indices);
  Extents shape;
  append(shape, from, 0, axis);
  append(shape, indices, axis_among(batch_axes, indices.size() + 1));
  append(shape, from, axis + 1);
  return {shape};
}

OutputShapes gathered_by_tuples(const ShapeQuery& query) {
  Extents shape = query.shape_of_least_rank(1, 1);
  const auto indexed_axes = static_cast<std::size_t>(shape.back());
  shape.pop_back();
  append(shape, query.shape_of_least_rank(0, indexed_axes), indexed_axes);
  return {shape};
}

OutputShapes looked_up(const ShapeQuery& query) {
  const Extents keys = query.shape_of_rank(0, 1);
  Extents shape = query.shape_of_least_rank(query.op().code == OpCode::EMBEDDING_LOOKUP ? 1 : 2, 1);
  shape[0] = keys[0];
  return {shape, keys};
}

OutputShapes one_hot(const ShapeQuery& query) {
  const Extents indices = query.shape(0);
  const std::size_t axis = axis_among(query.option("axis"), indices.size() + 1);
  Extents shape;
  append(shape, indices, 0, axis);
  shape.push_back(query.integer(1).value_or(kUnknownExtent));
  append(shape, indices, axis);
  return {shape};
}

OutputShapes reduced(const ShapeQuery& query) {
  return without_axes(query, query.option("keep_dims") != 0);
}

OutputShapes arg_extreme(const ShapeQuery& query) { return without_axes(query, false); }

OutputShapes top_k(const ShapeQuery& query) {
  Extents shape = query.shape_of_least_rank(0, 1);
  if (query.input(1).elements() != 1) query.refuse_input(1, "must hold 1 value");
  shape.back() = last_integer(query, 1).value_or(kUnknownExtent);
  return {shape, shape};
}

OutputShapes segments(const ShapeQuery& query) {
  Extents shape = query.shape_of_least_rank(0, 1);
  const auto last_segment = last_integer(query, 1);
  shape[0] = last_segment ? *last_segment + 1 : kUnknownExtent;
  return {shape};
}

OutputShapes unsorted_segments(const ShapeQuery& query) {
  Extents shape{query.integer(2).value_or(kUnknownExtent)};
  append(shape, query.shape(0), query.shape(1).size());
  return {shape};
}

OutputShapes suppressed(const ShapeQuery& query) {
  const Extents boxes{query.integer(2).value_or(kUnknownExtent)};
  if (query.op().code == OpCode::NON_MAX_SUPPRESSION_V4) return {boxes, Extents{}};
  return {boxes, boxes, Extents{}};
}

OutputShapes coded_product(const ShapeQuery& query) {
  return {Extents{rows_of_clusters(query, 4), query.shape_of_rank(0, 2)[1]}};
}

OutputShapes coded_gathered(const ShapeQuery& query) {
  Extents shape = query.shape(2);
  if (axis_among(query.option("axis"), 2) == 0) {
    shape.push_back(query.option("input_hidden_size"));
  } else {
    shape.insert(shape.begin(), rows_of_clusters(query, 3));
  }
  return {shape};
}

}  // namespace toolkit::shapes
