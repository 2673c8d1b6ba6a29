#include <algorithm>
#include <vector>

#include "plugins/reference/tflm_record.hpp"

namespace toolkit::plugins::tflm {
namespace {

void pack(const sdk::Operator& op, Memory& /*memory*/) {
  if (!has_quantized_type(op.output())) return;
  for (std::size_t i = 0; i < op.input_count(); ++i) {
    require_same_quantization(op.input(i), op.output(), "inputs and output");
  }
}

void concatenation(const sdk::Operator& op, Memory& memory) {
  require(op.input_count() <= 10, "TFLM joins at most 10 inputs", "join them in two steps");
  require_no_activation(op);
  require_symmetric_int16(op);
  pack(op, memory);
}

void zeros_like(const sdk::Operator& op, Memory& /*memory*/) {
  require(op.output().zero_point() == 0, "TFLM stores 0, whatever the zero point", "use FILL");
}

void pad_value(const sdk::Operator& op, Memory& /*memory*/) {
  if (op.has_input(2) && has_quantized_type(op.output())) {
    require_same_quantization(op.input(2), op.output(), "the fill value and the output");
  }
  require(op.has_input(2) || op.output().type() != TK_INT16 || op.output().zero_point() == 0,
          "TFLM pads int16 with 0, whatever the zero point", kQuantiseAgain);
}

void mirror_pad(const sdk::Operator& op, Memory& memory) {
  memory.scratch("output_strides", product({4, op.input(0).rank()}));
  memory.scratch("input_strides", product({4, op.input(0).rank()}));
}

void embedding_lookup(const sdk::Operator& op, Memory& memory) {
  const sdk::Tensor table = op.input(1);
  require_type(op.output(), kF32 | Types{table.type()}, "the output");
  require(op.input(0).rank() == 1 && table.rank() >= 2,
          "the indices must have 1 dimension and the table 2 or more");
  require(table.type() == op.output().type() || table.zero_point() == 0,
          "an int8 table with float32 output must have zero point 0", kQuantiseAgain);
  if (table.type() != op.output().type()) require_single_scale(table, "the table");
  copies_shape(op, memory);
}

void gather_nd(const sdk::Operator& op, Memory& memory) {
  require(op.input(1).rank() >= 1 && op.input(1).dim(-1) <= 5,
          "an index has at most 5 coordinates");
  copies_shape(op, memory);
}

void batch_blocks(const sdk::Operator& op, Memory& /*memory*/) {
  require(op.input(0).rank() >= 3, "the input must have 3 or 4 dimensions");
}

/// The kernel fills the margins with a value that nothing has set.
void space_to_batch(const sdk::Operator& op, Memory& memory) {
  batch_blocks(op, memory);
  require(op.output().elements() == op.input(0).elements(),
          "TFLM fills its padding with whatever the arena held", "pad with a PAD before it");
}

void reverse(const sdk::Operator& op, Memory& /*memory*/) {
  if (op.input(1).elements() == 1) return;
  constexpr const char* kOneByOne = "reverse one axis at a time";
  require(op.input(1).is_constant(), "several axes must be constants", kOneByOne);
  std::vector<std::int64_t> axes = op.input(1).integers();
  for (std::int64_t& axis : axes) axis += axis < 0 ? op.input(0).rank() : 0;
  std::ranges::sort(axes);
  require(axes.back() - axes.front() + 1 == std::ssize(axes),
          "TFLM reverses only a run of neighbouring axes", kOneByOne);
}

void slice(const sdk::Operator& op, Memory& /*memory*/) {
  require_type(op.input(2), {op.input(1).type()}, "like the begins, the sizes");
}

void strided_slice(const sdk::Operator& op, Memory& /*memory*/) {
  const sdk::Values options = op.options();
  constexpr const char* kSpellOut = "give a range for every axis, as in x[:, :, 1:]";
  require(!options.flag("ellipsis_mask"), "TFLM ignores an ellipsis", kSpellOut);
  require(!options.flag("new_axis_mask"), "TFLM ignores new axes", "add them with a RESHAPE");
  require(!options.flag("offset"), "TFLM ignores the option offset", "use SLICE");
  for (const std::size_t i : {1, 2, 3}) {
    require(op.input(i).elements() == op.input(0).rank(),
            "TFLM reads past bounds that leave out an axis", kSpellOut);
  }
}

void resize(const sdk::Operator& op, Memory& /*memory*/) {
  require(op.input(0).rank() == 4, "the input must have 4 dimensions");
}

void resize_bilinear(const sdk::Operator& op, Memory& memory) {
  resize(op, memory);
  require(!op.options().flag("align_corners") || !op.options().flag("half_pixel_centers"),
          "align_corners and half_pixel_centers exclude each other");
}

void transpose(const sdk::Operator& op, Memory& /*memory*/) {
  require(std::ranges::all_of(op.input(1).integers(), [](std::int64_t axis) { return axis >= 0; }),
          "the permutation must have no negative axis", "count the axes from 0");
}

void fill(const sdk::Operator& op, Memory& /*memory*/) {
  require(op.input(1).rank() == 0, "the value must be a scalar");
}

using enum Sharing;

constexpr Types kFixedSize = kUsual | kU8 | kI32 | kI64 | kBool |
                             Types{TK_FLOAT16, TK_BFLOAT16, TK_FLOAT64,   TK_UINT16,
                                   TK_UINT32,  TK_UINT64,   TK_COMPLEX64, TK_COMPLEX128};

constexpr Record kMovementRecords[] = {
    {"ASSIGN_VARIABLE", "rT>", kFixedSize, 0, {0, 4}, none, nullptr, kAnyRank},
    {"BATCH_TO_SPACE_ND", "Tii>T", kF32 | kI8, 0, 0, none, batch_blocks, 4},
    {"BROADCAST_ARGS", "TT>T", kI32 | kI64, 0, 0},
    {"BROADCAST_TO", "TX>T", kFixedSize, 0, 0, none, nullptr, 5},
    {"CALL_ONCE", ">", {}, 4, 8},
    {"CONCATENATION", "T*>T", kUsual | kI32 | kI64 | kBool, 8, {24, 80}, none, concatenation},
    {"DEPTH_TO_SPACE", "T>T", kF32 | kI8, 4, 0, none, copies_shape, 4},
    {"DYNAMIC_UPDATE_SLICE", "TTx>T", kUsual | kI32, 0, 0},
    {"EMBEDDING_LOOKUP", "iT>.", kF32 | kI8, 0, {8, 16}, none, embedding_lookup},
    {"EXPAND_DIMS", "TI>T", kUsual, 0, 0, view},
    {"FILL", "XT>T", kF32 | kI8 | kI32, 0, 0, none, fill},
    {"GATHER", "Ti>T", kF32 | kI8, 8, 0, none, copies_shape, kAnyRank},
    {"GATHER_ND", "Ti>T", kF32 | kI8, 0, 0, none, gather_nd, kAnyRank},
    {"IF", "b.*>.*", {}, 8, 8, none, nullptr, kAnyRank},
    {"MIRROR_PAD", "Tx>T", kF32 | kI8, 4, 20, none, mirror_pad},
    {"PACK", "T*>T", kUsual | kI32 | kI64, 8, 0, none, pack, kAnyRank},
    {"PAD", "TIt>T", kUsual | kI32, 0, 56, pad, pad_value, 5},
    {"PADV2", "TIt>T", kUsual | kI32, 0, 56, pad, pad_value, 5},
    {"READ_VARIABLE", "r>T", kFixedSize, 0, 0, none, nullptr, kAnyRank},
    {"RESHAPE", "T.>T", kFixedSize, 36, 0, view, nullptr, kAnyRank},
    {"RESIZE_BILINEAR", "TI>T", kF32 | kI8, 2, 0, none, resize_bilinear},
    {"RESIZE_NEAREST_NEIGHBOR", "TI>T", kUsual, 2, 0, none, resize},
    {"REVERSE_V2", "Ti>T", kUsual | kU8 | kI32 | kI64 | kBool, 0, 0, none, reverse},
    {"SHAPE", "T>i", kFixedSize, 4, 0, none, nullptr, kAnyRank},
    {"SLICE", "Txx>T", kUsual | kI32 | kBool, 0, 0, none, slice, 5},
    {"SPACE_TO_BATCH_ND", "Tii>T", kF32 | kI8, 0, 4, none, space_to_batch, 4},
    {"SPACE_TO_DEPTH", "T>T", kF32 | kI8, 4, 0, none, copies_shape, 4},
    {"SPLIT", "IT>T*", kUsual | kI32, 4, 0, none, nullptr, kAnyRank},
    {"SPLIT_V", "T.I>T*", kUsual | kI32, 4, 0, none, nullptr, kAnyRank},
    {"SQUEEZE", "T>T", kFixedSize, 36, 0, view, nullptr, 8},
    {"STRIDED_SLICE", "TIII>T", kUsual | kI32 | kBool, 24, 84, none, strided_slice, 4},
    {"TRANSPOSE", "TI>T", kUsual, 0, 0, none, transpose, 5},
    {"UNPACK", "T>T*", kUsual | kI32, 8, 0, none, nullptr, kAnyRank},
    {"VAR_HANDLE", ">r", {}, {8, 16}, 4},
    {"WHILE", ".*>.*", {}, 8, 8, none, nullptr, kAnyRank},
    {"ZEROS_LIKE", "T>T", kF32 | kI8 | kI32 | kI64, 0, 0, none, zeros_like},
};

}  // namespace

std::span<const Record> movement_records() { return kMovementRecords; }

}  // namespace toolkit::plugins::tflm
