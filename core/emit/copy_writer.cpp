#include "core/emit/copy_writer.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/base/checked.hpp"
#include "core/base/error.hpp"

namespace toolkit {
namespace {

/// It does what run_tiles of core/program/tiles.hpp does.
constexpr const char* kTileWalk =
    R"(/* Along one axis, output i reads `span` inputs from i * stride - before. */
typedef struct tk_tile_axis {
  int32_t inputs, outputs, before, stride, span, tile;
} tk_tile_axis;

typedef struct tk_tiling {
  tk_tile_axis rows, columns;
  int32_t ring_rows, pixel_bytes, padding;
  int32_t second_slot; /* It lies so far after the first; 0 if there is none. */
} tk_tiling;

/* It holds the inputs for these outputs, and their padding. */
typedef struct tk_tile {
  int32_t row, rows, column, columns, pitch;
  uint8_t* bytes;
} tk_tile;

typedef struct tk_tile_walk {
  const tk_tiling* tiling;
  const uint8_t* image;
  uint8_t* room;
  int32_t top, first, end;
  tk_tile now, next;
} tk_tile_walk;

static int32_t tk_tile_clamp(int32_t value, int32_t least, int32_t most) {
  return value < least ? least : value > most ? most : value;
}

static void tk_aim_tile(tk_tile_walk* walk, int32_t row, int32_t column, uint8_t* bytes) {
  const tk_tiling* const t = walk->tiling;
  tk_tile* const next = &walk->next;
  next->row = row;
  next->rows = tk_tile_clamp(walk->end - row, 0, t->rows.tile);
  next->column = column;
  next->columns = tk_tile_clamp(t->columns.outputs - column, 0, t->columns.tile);
  next->pitch = ((next->columns - 1) * t->columns.stride + t->columns.span) * t->pixel_bytes;
  next->bytes = bytes;
}

/* Starts to bring the next tile. The core's own writes come first, since they may share cache
 * lines with the copies. */
static int tk_load_tile(const tk_tile_walk* walk) {
  const tk_tiling* const t = walk->tiling;
  const tk_tile* const last = &walk->now;
  const tk_tile* const next = &walk->next;
  const int32_t height = (next->rows - 1) * t->rows.stride + t->rows.span;
  const int32_t width = (next->columns - 1) * t->columns.stride + t->columns.span;
  const int32_t y = next->row * t->rows.stride - t->rows.before;
  const int32_t x = next->column * t->columns.stride - t->columns.before;
  const int follows_down = t->columns.tile == t->columns.outputs && next->row != walk->first;
  const int32_t kept_rows = follows_down ? tk_tile_clamp(t->rows.span - t->rows.stride, 0, height) : 0;
  const int32_t kept = next->column != 0 ? tk_tile_clamp(t->columns.span - t->columns.stride, 0, width) : 0;
  const int32_t first_row = tk_tile_clamp(-y, kept_rows, height);
  const int32_t end_row = tk_tile_clamp(t->rows.inputs - y, first_row, height);
  const int32_t first = tk_tile_clamp(-x, kept, width);
  const int32_t end = tk_tile_clamp(t->columns.inputs - x, first, width);
  const size_t pixel = (size_t)t->pixel_bytes;
  if (kept_rows != 0) {
    memmove(next->bytes, last->bytes + last->rows * t->rows.stride * last->pitch,
            (size_t)(kept_rows * next->pitch));
  }
  for (int32_t row = kept_rows; row < height; ++row) {
    uint8_t* const to = next->bytes + row * next->pitch;
    const int32_t rest = row >= first_row && row < end_row ? end : first;
    if (kept != 0) memmove(to, last->bytes + (row + 1) * last->pitch - kept * t->pixel_bytes, (size_t)kept * pixel);
    if (first != kept) memset(to + kept * t->pixel_bytes, (int)t->padding, (size_t)(first - kept) * pixel);
    if (rest != width) memset(to + rest * t->pixel_bytes, (int)t->padding, (size_t)(width - rest) * pixel);
  }
  for (int32_t row = first_row; row < end_row && first != end; ++row) {
    size_t slot = (size_t)(y + row - walk->top);
    if (t->ring_rows != 0) slot %= (size_t)t->ring_rows;
    if (TK_START_TILE(next->bytes + row * next->pitch + first * t->pixel_bytes, walk->image,
                      (slot * (size_t)t->columns.inputs + (size_t)(x + first)) * pixel,
                      (size_t)(end - first) * pixel) != 0) {
      return 1;
    }
  }
  return 0;
}

/* Makes the next tile the present one. With two slots, the one after it is then on its way. */
static int tk_take_tile(tk_tile_walk* walk) {
  const tk_tiling* const t = walk->tiling;
  tk_tile* const now = &walk->now;
  const tk_tile* const next = &walk->next;
  const int is_first = next->row == walk->first && next->column == 0;
  if ((is_first || t->second_slot == 0) && tk_load_tile(walk) != 0) return 1;
  if (TK_WAIT_FOR_TILE() != 0) return 1;
  now->row = next->row, now->rows = next->rows, now->column = next->column;
  now->columns = next->columns, now->pitch = next->pitch, now->bytes = next->bytes;
  const int ends_row = now->column + now->columns == t->columns.outputs;
  tk_aim_tile(walk, ends_row ? now->row + now->rows : now->row, ends_row ? 0 : now->column + now->columns,
              now->bytes == walk->room ? walk->room + t->second_slot : walk->room);
  return t->second_slot != 0 && next->rows != 0 ? tk_load_tile(walk) : 0;
}
)";

std::string axis_text(const TileAxis& axis) {
  return cat("{", axis.inputs, ", ", axis.outputs, ", ", axis.before, ", ", axis.stride, ", ",
             axis.span, ", ", axis.tile, "}");
}

std::string with_word_replaced(const std::string& text, const std::string& word,
                               const std::string& replacement) {
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t length = std::max<std::size_t>(word_at(text, at).size(), 1);
    const std::string_view piece = std::string_view(text).substr(at, length);
    result += piece == word ? replacement : piece;
    at += length;
  }
  return result;
}

}  // namespace

bool uses_copy_hooks(const Program& program) {
  return std::ranges::any_of(program.planned(), [](const Buffer& buffer) {
    return buffer.id.kind == BufferId::Kind::tiles || buffer.id.kind == BufferId::Kind::weights;
  });
}

CopyWriter::CopyWriter(const ModelInterface& model, const Target& target,
                       const Addresses& addresses, Supplies& supplies)
    : model_(model),
      program_(model.plan().program),
      target_(target),
      addresses_(addresses),
      supplies_(supplies) {
  for (const auto& [id, procedure] : program_.procedures) {
    for (const Statement& outer : procedure.body) {
      const auto* loop = std::get_if<Loop>(&outer.is);
      std::vector<const Call*> calls{std::get_if<Call>(&outer.is)};
      if (loop != nullptr) calls = statements_of_kind<Call>(loop->body);
      for (const Call* call : calls) {
        if (call != nullptr && call->weights != kNoBuffer)
          readers_[call->weights] = {call, loop != nullptr};
      }
    }
  }
  if (model.shared.caller_arena && !readers_.empty()) {
    throw UsageError("--caller-arena cannot be used with weights in storage: kernels need their ",
                     "weights at fixed addresses");
  }
}

KernelText CopyWriter::kernel(const Call& call, bool in_band) {
  if (call.tiles || readers_.contains(call.weights)) return written(call, in_band).text;
  return write_kernel(model_.workload(), target_, addresses_, call, in_band, supplies_);
}

const CopyWriter::Written& CopyWriter::written(const Call& call, bool in_band) {
  if (const auto known = written_.find(&call); known != written_.end()) return known->second;
  std::vector<KernelText> texts;
  if (call.tiles) {
    for (const auto& part : {call.tiles->operators.full, call.tiles->operators.last}) {
      if (part) texts.push_back({write_tile_kernel(call, *part)});
    }
  } else {
    texts.push_back(write_kernel(model_.workload(), target_, addresses_, call, in_band, supplies_));
  }
  Written result;
  if (readers_.contains(call.weights)) result.block = move_weights(call, texts);
  result.text = call.tiles ? walk_tiles(call, in_band, texts) : std::move(texts.front());
  return written_[&call] = std::move(result);
}

std::string CopyWriter::write_tile_kernel(const Call& call, const Workload& part) {
  const auto in_tile = [&](BufferIndex buffer) -> std::string {
    if (buffer == call.tiles->buffer) return "tk_from";
    return buffer == call.outputs[0].buffer ? "tk_to" : addresses_.of(buffer);
  };
  return with_context(cat("a tile of ", describe(model_.workload().graph, call.op)), [&] {
    const Call on_tile = call_on_tile(call, part.kernel({0, 0}).scratch.size());
    return write_kernel(part, target_, in_tile, on_tile, false, supplies_).statements;
  });
}

/// Points the statements at the buffer, for each array that has room there, the largest first.
/// Returns the buffer's bytes.
std::string CopyWriter::move_weights(const Call& call, std::vector<KernelText>& texts) const {
  std::string statements;
  for (const KernelText& text : texts) statements += text.statements;
  std::vector<std::string> operands(call.inputs.size());
  std::ranges::transform(call.inputs, operands.begin(), addresses_, &View::buffer);
  const bool moves_tables = target_.moves_tables(model_.workload().kernel(call.op));
  std::vector<std::pair<std::string, const Constant*>> arrays;
  for (const std::string& word : words_of(statements)) {
    const Constant* array = supplies_.constants.find(word);
    if (array != nullptr && array->data.size() >= WeightBlock::kSmallestArray &&
        (moves_tables || std::ranges::count(operands, word) != 0)) {
      arrays.emplace_back(word, array);
    }
  }
  std::ranges::stable_sort(arrays, std::greater{},
                           [](const auto& array) { return array.second->data.size(); });
  const Buffer& buffer = program_.buffers[call.weights];
  std::string block;
  for (const auto& [name, array] : arrays) {
    const std::uint64_t offset =
        align_up(block.size(), std::max(array->alignment, WeightBlock::kLeastAlignment));
    const std::uint64_t end = offset + array->data.size();
    if (array->alignment > buffer.alignment || end > buffer.size ||
        end + array->over_read > buffer.size + buffer.over_read) {
      continue;
    }
    block.resize(offset);
    block += array->data.text();
    const std::string place = cat("((const ", c_type(array->type), "*)(const void*)(",
                                  addresses_.of(call.weights), " + ", offset, "))");
    for (KernelText& text : texts)
      text.statements = with_word_replaced(text.statements, name, place);
  }
  block.resize(buffer.size);
  return block;
}

KernelText CopyWriter::walk_tiles(const Call& call, bool in_band,
                                  const std::vector<KernelText>& parts) {
  const Tiles& tiles = *call.tiles;
  const SharedInterface& shared = model_.shared;
  const std::string channel = shared.macro + "_TILE_CHANNEL";
  const std::string hooks =
      cat("#define TK_START_TILE(to, from, offset, size) ", shared.name, "_copy_start(", channel,
          ", to, from, offset, size)\n#define TK_WAIT_FOR_TILE() ", shared.name, "_copy_wait(",
          channel, ")\n\n");
  supplies_.add_support("tk_tiles", (hooks + kTileWalk).c_str());

  KernelText text;
  std::vector<Parameter> scope = model_.run_parameters("tk_");
  scope.insert(scope.end(), {{"uint8_t*", "tk_from"}, {"uint8_t*", "tk_to"}});
  std::vector<std::string> calls;
  for (const KernelText& part : parts) {
    const std::string name =
        cat(model_.model.name, calls.empty() ? "_tile_" : "_last_tile_", call.op.op);
    const StaticFunction function =
        static_function("TK_STEP", name, scope, part.statements + "return 0;\n");
    text.functions += function.definition;
    calls.push_back(function.call);
  }
  const std::string compute = calls.size() == 1 ? calls[0]
                                                : cat("(tk_now->columns == ", tiles.columns.tile,
                                                      " ? ", calls[0], " : ", calls[1], ")");
  const View& image = call.inputs[0];
  const View& output = call.outputs[0];
  const std::string row = cat(
      "uint8_t* const tk_from = tk_now->bytes + (tk_row - tk_now->row) * ", tiles.rows.stride,
      " * tk_now->pitch;\nuint8_t* const tk_to = ", address_of(output, addresses_), " + (",
      slot_of(output, "tk_row"), " * ", tiles.columns.outputs, " + tk_now->column) * ",
      tiles.output_pixel_bytes, ";\nif (", compute, " != 0) return ", shared.macro, "_BAD_DATA;\n");
  const std::string tile =
      cat(unless_failed("tk_take_tile(&tk_walk)"),
          "for (int32_t tk_row = tk_now->row; tk_row < tk_now->row + tk_now->rows; ++tk_row) {\n",
          indented(row), "}\n");
  text.statements = cat(
      "static const tk_tiling tk_shape = {", axis_text(tiles.rows), ", ", axis_text(tiles.columns),
      ", ", image.ring_rows, ", ", tiles.pixel_bytes, ", ", int{tiles.padding}, ", ",
      tiles.slots > 1 ? tiles.slot_bytes : 0, "};\n",
      "tk_tile_walk tk_walk;\nconst tk_tile* const tk_now = &tk_walk.now;\n",
      "tk_walk.tiling = &tk_shape;\ntk_walk.image = (const uint8_t*)",
      address_of(image, addresses_), ";\ntk_walk.room = ", addresses_.of(tiles.buffer),
      ";\ntk_walk.top = ", start_row_of(image), ";\ntk_walk.first = ", in_band ? kFirstRow : "0",
      ";\ntk_walk.end = ", in_band ? kEndRow : cat(tiles.rows.outputs),
      ";\ntk_aim_tile(&tk_walk, tk_walk.first, 0, tk_walk.room);\n",
      "while (tk_walk.next.rows != 0) {\n", indented(tile), "}\n");
  return text;
}

std::string CopyWriter::unless_failed(const std::string& call) const {
  return cat("if (", call, " != 0) return ", model_.shared.macro, "_DEVICE_FAILED;\n");
}

std::string CopyWriter::start(const Copy& copy) {
  const auto [reader, in_band] = readers_.at(copy.to);
  const std::string& block = written(*reader, in_band).block;
  const std::string source =
      model_.workload().profile.copies.storage
          ? cat("NULL, ", supplies_.add_stored(block, program_.buffers[copy.to].alignment))
          : cat(supplies_.constants.add(
                    {.role = "weights",
                     .data = Bytes(std::vector<std::uint8_t>(block.begin(), block.end())),
                     .alignment = WeightBlock::kLeastAlignment}),
                ", 0");
  return unless_failed(cat(model_.shared.name, "_copy_start(", model_.shared.macro,
                           "_WEIGHT_CHANNEL, ", addresses_.of(copy.to), ", ", source, ", ",
                           block.size(), ")"));
}

std::string CopyWriter::wait(const Wait& wait) const {
  if (wait.channel != kWeightsChannel) return "";
  return unless_failed(
      cat(model_.shared.name, "_copy_wait(", model_.shared.macro, "_WEIGHT_CHANNEL)"));
}

std::string CopyWriter::run_to_rest(const std::string& run) const {
  const auto wait = [&](const char* channel) {
    return cat("  (void)", model_.shared.name, "_copy_wait(", model_.shared.macro, channel, ");\n");
  };
  return cat("const int status = ", run, ";\nif (status != 0) {\n", wait("_TILE_CHANNEL"),
             wait("_WEIGHT_CHANNEL"), "}\nreturn status;\n");
}

}  // namespace toolkit
