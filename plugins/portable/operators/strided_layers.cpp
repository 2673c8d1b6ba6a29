// The output of these operators is their input, read with other strides.
#include <optional>
#include <set>
#include <utility>

#include "plugins/portable/kernels/tkp_move.h"
#include "plugins/portable/operators/movement.hpp"

namespace toolkit::plugins::portable {
namespace {

using sdk::Kernel;
using sdk::Operator;
using sdk::Tensor;
using sdk::Values;

struct StridedLoop {
  std::int64_t extent;
  std::int64_t stride;
};
using Loops = std::vector<StridedLoop>;

Extents strides_of(const Tensor& tensor) {
  return portable::strides_of(extents_of(tensor), bytes_per_element(tensor));
}

Loops loops_over(const Extents& extents, const Extents& strides) {
  Loops loops;
  for (std::size_t i = 0; i < extents.size(); ++i) loops.push_back({extents[i], strides[i]});
  return loops;
}

/// It merges loops that continue one another, and makes a dense innermost loop one run.
auto strided(const Operator& op, const Loops& loops, std::int64_t offset = 0,
             NamedKernel<tkp_strided_params> function = TKP_KERNEL(tkp_strided)) {
  Loops merged;
  for (const StridedLoop& loop : loops) {
    if (loop.extent <= 1) continue;
    if (!merged.empty() && merged.back().stride == loop.extent * loop.stride) {
      merged.back() = {merged.back().extent * loop.extent, loop.stride};
    } else {
      merged.push_back(loop);
    }
  }
  std::int64_t run = bytes_per_element(op.output());
  if (!merged.empty() && merged.back().stride == run) {
    run *= merged.back().extent;
    merged.pop_back();
  }
  if (merged.empty()) merged.push_back({1, 0});
  Extents axes;
  for (const StridedLoop& loop : merged) axes.insert(axes.end(), {loop.extent, loop.stride});

  auto layer = TKP_LAYER(op, "tkp_move.c", tkp_strided_params, function);
  TKP_SET(layer, offset, op.output().size() == 0 ? 0 : offset);
  TKP_SET(layer, run, run);
  TKP_SET(layer, rank, std::ssize(merged));
  TKP_SET(layer, axes, narrowed(axes));
  if (function.function == tkp_strided) {
    for (std::size_t i = 1; i < op.input_count(); ++i) layer->unread_inputs.push_back(i);
  }
  return layer;
}

/// A slice that is one run of its input may stay where it is.
LayerPointer sliced(const Operator& op, const Loops& loops, std::int64_t offset, Kernel& kernel) {
  auto layer = strided(op, loops, offset);
  if (std::cmp_equal(layer->params.run, op.output().size()))
    kernel.outputs[0].sharing = TK_SHARE_PART;
  return layer;
}

/// It takes a box of input 0 whose corner is only known at run time.
auto box_at(const Operator& op, const Tensor& box, const Tensor& corner,
            NamedKernel<tkp_strided_params> function) {
  const Tensor whole = op.input(0);
  expect(box.rank() == whole.rank() && corner.elements() == whole.rank(),
         "the operands differ in their number of axes");
  const Extents strides = strides_of(whole);
  Extents limits;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    expect(box.dim(axis) <= whole.dim(axis), "the slice is larger than the input");
    limits.insert(limits.end(), {whole.dim(axis) - box.dim(axis), strides[axis]});
  }
  auto layer = strided(op, loops_over(extents_of(box), strides), 0, function);
  TKP_SET(layer, corner_rank, whole.rank());
  TKP_SET(layer, index_bytes, bytes_per_element(corner));
  TKP_SET(layer, corner_axes, narrowed(limits));
  return layer;
}

Extents one_for_each_axis(const Tensor& values, const Tensor& tensor) {
  expect(values.elements() == tensor.rank(), "a parameter needs one value for each axis");
  return values.integers();
}

struct Range {
  std::int64_t first;
  std::int64_t count;
};

/// It slices as Python does: negative positions count from the end, and positions outside are
/// clamped.
Range range_of(std::optional<std::int64_t> begin, std::optional<std::int64_t> end,
               std::int64_t step, std::int64_t extent, bool end_is_offset) {
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const std::int64_t highest = extent + lowest;
  const auto clamped = [&](std::int64_t at) {
    return std::clamp(at < 0 ? at + extent : at, lowest, highest);
  };
  const std::int64_t first = begin ? clamped(*begin) : step > 0 ? lowest : highest;
  const std::int64_t stop = end        ? clamped(*end + (end_is_offset ? first : 0))
                            : step > 0 ? highest
                                       : lowest;
  const std::int64_t span = std::max<std::int64_t>(step > 0 ? stop - first : first - stop, 0);
  return {first, (span + std::abs(step) - 1) / std::abs(step)};
}

std::int64_t block_size(const Operator& op) {
  const std::int64_t block = op.options().integer("block_size");
  expect(op.input(0).rank() == 4, "the input must have 4 dimensions");
  expect(block > 0 && block < 1 << 15, "the block size is out of range");
  return block;
}

}  // namespace

LayerPointer build_slice(const Operator& op, const Values&, Kernel& kernel) {
  const Tensor input = op.input(0);
  Extents sizes = one_for_each_axis(op.input(2), input);
  if (!op.input(1).is_constant()) {
    require(std::ranges::count(sizes, -1) == 0, "its size depends on a start given at run time");
    expect_shape(op.output(), sizes);
    auto layer = box_at(op, op.output(), op.input(1), TKP_KERNEL(tkp_slice_at));
    layer->unread_inputs = {2};
    return layer;
  }
  const Extents starts = one_for_each_axis(op.input(1), input);
  const Extents strides = strides_of(input);
  std::int64_t offset = 0;
  for (int axis = 0; axis < input.rank(); ++axis) {
    expect(starts[axis] >= 0 && starts[axis] <= input.dim(axis), "a start is outside the input");
    const std::int64_t room = input.dim(axis) - starts[axis];
    if (sizes[axis] == -1) sizes[axis] = room;
    expect(sizes[axis] <= room, "the slice ends outside the input");
    offset += starts[axis] * strides[axis];
  }
  expect_shape(op.output(), sizes);
  return sliced(op, loops_over(sizes, strides), offset, kernel);
}

LayerPointer build_strided_slice(const Operator& op, const Values&, Kernel& kernel) {
  const Extents begins = op.input(1).integers();
  const Extents ends = op.input(2).integers();
  const Extents steps = op.input(3).integers();
  expect(ends.size() == begins.size() && steps.size() == begins.size() && begins.size() < 32,
         "the begins, ends and strides must be short lists of one length");
  const auto marked = [&](const char* mask, std::size_t i) {
    return (op.options().integer(mask) >> i & 1) != 0;
  };
  const Extents extents = extents_of(op.input(0));
  const Extents strides = strides_of(op.input(0));
  Loops loops;
  Extents shape;
  std::int64_t offset = 0;
  const auto take_whole_axes = [&](std::size_t leave) {
    while (loops.size() + leave < extents.size()) {
      shape.push_back(extents[loops.size()]);
      loops.push_back({shape.back(), strides[loops.size()]});
    }
  };
  for (std::size_t i = 0; i < begins.size(); ++i) {
    if (marked("ellipsis_mask", i)) {
      std::size_t later = 0;
      for (std::size_t j = i + 1; j < begins.size(); ++j) later += !marked("new_axis_mask", j);
      take_whole_axes(later);
      continue;
    }
    if (marked("new_axis_mask", i)) {
      shape.push_back(1);
      continue;
    }
    const std::size_t axis = loops.size();
    expect(axis < extents.size(), "it slices more axes than the input has");
    expect(steps[i] != 0, "a stride is 0");
    Range range = range_of(marked("begin_mask", i) ? std::nullopt : std::optional(begins[i]),
                           marked("end_mask", i) ? std::nullopt : std::optional(ends[i]), steps[i],
                           extents[axis], op.options().flag("offset"));
    if (marked("shrink_axis_mask", i)) {
      expect(range.first >= 0 && range.first < extents[axis], "an index is outside the input");
      range.count = 1;
    } else {
      shape.push_back(range.count);
    }
    offset += range.first * strides[axis];
    loops.push_back({range.count, steps[i] * strides[axis]});
  }
  take_whole_axes(0);
  // Converters disagree on whether axes of extent 1 are kept.
  Extents stored = extents_of(op.output());
  Extents implied = shape;
  std::erase(stored, 1);
  std::erase(implied, 1);
  if (stored != implied) expect_shape(op.output(), shape);
  return sliced(op, loops, offset, kernel);
}

LayerPointer build_update_slice(const Operator& op, const Values&, Kernel& kernel) {
  expect_shape(op.output(), extents_of(op.input(0)));
  auto layer = box_at(op, op.input(1), op.input(2), TKP_KERNEL(tkp_update_at));
  TKP_SET(layer, output_bytes, static_cast<std::int64_t>(op.output().size()));
  if (op.output().size() != 0) kernel.inputs[0].sharing = TK_SHARE_IN_PLACE;
  return layer;
}

LayerPointer build_transpose(const Operator& op, const Values&, Kernel&) {
  const Extents extents = extents_of(op.input(0));
  const Extents strides = strides_of(op.input(0));
  std::set<std::size_t> seen;
  Extents shape;
  Loops loops;
  for (const std::int64_t entry : one_for_each_axis(op.input(1), op.input(0))) {
    const std::size_t axis = axis_index(entry, extents.size());
    expect(seen.insert(axis).second, "the permutation repeats an axis");
    shape.push_back(extents[axis]);
    loops.push_back({extents[axis], strides[axis]});
  }
  expect_shape(op.output(), shape);
  return strided(op, loops);
}

LayerPointer build_reverse(const Operator& op, const Values&, Kernel&) {
  const Extents extents = extents_of(op.input(0));
  expect_shape(op.output(), extents);
  Loops loops = loops_over(extents, strides_of(op.input(0)));
  std::int64_t offset = 0;
  for (const std::int64_t axis : op.input(1).integers()) {
    StridedLoop& loop = loops[axis_index(axis, loops.size())];
    expect(loop.stride >= 0, "it reverses an axis twice");
    offset += (loop.extent - 1) * loop.stride;
    loop.stride = -loop.stride;
  }
  return strided(op, loops, offset);
}

LayerPointer build_tile(const Operator& op, const Values&, Kernel&) {
  const Extents repeats = one_for_each_axis(op.input(1), op.input(0));
  const Extents strides = strides_of(op.input(0));
  Extents shape = extents_of(op.input(0));
  Loops loops;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    loops.insert(loops.end(), {{repeats[axis], 0}, {shape[axis], strides[axis]}});
    shape[axis] = static_cast<std::int64_t>(product({shape[axis], repeats[axis]}));
  }
  expect_shape(op.output(), shape);
  return strided(op, op.output().size() == 0 ? Loops{} : loops);
}

LayerPointer build_broadcast(const Operator& op, const Values&, Kernel&) {
  const std::size_t source = op.name() == "FILL" ? 1 : 0;
  const Tensor input = op.input(source);
  if (op.input(1 - source).is_constant())
    expect_shape(op.output(), op.input(1 - source).integers());
  const Extents shape = extents_of(op.output());
  const Extents extents = broadcast_extents(input, shape);
  Extents strides = portable::strides_of(extents, bytes_per_element(input));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (extents[axis] == 1) strides[axis] = 0;
  }
  auto layer = strided(op, loops_over(shape, strides));
  TKP_SET(layer, source, static_cast<std::int64_t>(source));
  layer->unread_inputs = {1 - source};
  return layer;
}

LayerPointer build_depth_to_space(const Operator& op, const Values&, Kernel&) {
  const std::int64_t block = block_size(op);
  const Extents in = extents_of(op.input(0));
  const Extents strides = strides_of(op.input(0));
  expect(in[3] % (block * block) == 0, "the channels are no multiple of the block");
  expect_shape(op.output(), {in[0], in[1] * block, in[2] * block, in[3] / (block * block)});
  const std::int64_t run = in[3] / block;
  return strided(op, {{in[0] * in[1], strides[1]},
                      {block, run * strides[3]},
                      {in[2], strides[2]},
                      {run, strides[3]}});
}

LayerPointer build_space_to_depth(const Operator& op, const Values&, Kernel&) {
  const std::int64_t block = block_size(op);
  const Extents in = extents_of(op.input(0));
  const Extents strides = strides_of(op.input(0));
  expect(in[1] % block == 0 && in[2] % block == 0, "the image is no multiple of the block");
  expect_shape(op.output(), {in[0], in[1] / block, in[2] / block, in[3] * block * block});
  return strided(op, {{in[0] * in[1] / block, block * strides[1]},
                      {in[2] / block, block * strides[2]},
                      {block, strides[1]},
                      {block * in[3], strides[3]}});
}

}  // namespace toolkit::plugins::portable
