#include "core/verify/copies.hpp"

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "core/base/limits.hpp"
#include "core/verify/definitions.hpp"

namespace toolkit {
namespace {

const Tensor& operand_of(const Workload& workload, SubgraphId subgraph, TensorId id) {
  return workload.graph[TensorRef{subgraph, id}];
}

bool is_convolution(const Operator& op) {
  return op.code == OpCode::CONV_2D || op.code == OpCode::DEPTHWISE_CONV_2D;
}

/// A DMA's cache maintenance takes whole lines, and would spoil a neighbour's bytes in them.
void check_has_own_lines(Playback& playback, BufferIndex index, std::uint64_t part_bytes) {
  const std::uint32_t line = playback.workload.profile.copies.cache_line;
  if (playback.program.buffers[index].alignment >= line && part_bytes % line == 0) return;
  playback.faults.corruption(playback.labels.name(index), " does not fill whole cache lines");
}

Options without_padding(Options options) {
  std::erase_if(options.entries, [](const Option& one) { return one.name.starts_with("padding"); });
  return options;
}

/// Whether `part` is the step's operator without padding, for one row of so many outputs.
bool is_operator_for_tile(const Workload& workload, const Step& step, const Workload& part,
                          std::int32_t columns) {
  const Operator& whole = workload.graph[step.op];
  const Subgraph& own = part.graph.subgraphs[0];
  const Operator& op = own.operators[0];
  if (op.code != whole.code || op.options.integer("padding") != TK_PADDING_VALID ||
      without_padding(op.options) != without_padding(whole.options) ||
      op.inputs.size() != whole.inputs.size() || op.outputs.size() != 1) {
    return false;
  }
  const Subgraph& subgraph = workload.graph.subgraphs[step.op.subgraph];
  const auto is_cut_from = [&](TensorId id, TensorId from, std::int64_t height,
                               std::int64_t width) {
    const Tensor& image = subgraph.tensors[from];
    const Tensor& tile = own.tensors[id];
    return tile.type == image.type && tile.quantization == image.quantization &&
           tile.layout == image.layout &&
           std::ranges::equal(tile.shape,
                              std::vector<std::int64_t>{1, height, width, image.shape[3]});
  };
  for (std::size_t slot = 1; slot < op.inputs.size(); ++slot) {
    const bool is_absent = whole.inputs[slot] == kNoTensor;
    if (is_absent != (op.inputs[slot] == kNoTensor) ||
        (!is_absent && own.tensors[op.inputs[slot]] != subgraph.tensors[whole.inputs[slot]])) {
      return false;
    }
  }
  const definition::Reach down = definition::window_reach(subgraph, whole, 1);
  const definition::Reach across = definition::window_reach(subgraph, whole, 2);
  return is_cut_from(op.inputs[0], whole.inputs[0], down.span,
                     (columns - 1) * across.stride + across.span) &&
         is_cut_from(op.outputs[0], whole.outputs[0], 1, columns);
}

/// Whether the step's buffers give the kernel for a tile all that it claims to need.
bool suits_tile_kernel(const Program& program, const Step& step, const KernelChoice& kernel) {
  const Tiles& tiles = *step.tiles;
  const auto suits = [&](BufferIndex index, std::uint32_t alignment, std::uint32_t over_read) {
    return index == kNoBuffer || (program.buffers[index].alignment >= alignment &&
                                  program.buffers[index].over_read >= over_read);
  };
  const auto suits_operand = [&](BufferIndex index, const OperandNeeds& needs, std::uint64_t unit) {
    return suits(index, needs.alignment, needs.over_read) &&
           unit % std::max(needs.alignment, 1U) == 0;
  };
  bool holds = kernel.supported() && !kernel.is_asynchronous && !kernel.needs_memories() &&
               kernel.persistent.empty() && kernel.scratch.size() <= step.scratch.size() &&
               suits_operand(tiles.buffer, kernel.inputs[0], tiles.pixel_bytes) &&
               suits_operand(tiles.buffer, kernel.inputs[0], tiles.slot_bytes) &&
               suits_operand(step.outputs[0].buffer, kernel.outputs[0], tiles.output_pixel_bytes);
  for (std::size_t slot = 1; holds && slot < kernel.inputs.size(); ++slot)
    holds = suits_operand(step.inputs[slot].buffer, kernel.inputs[slot], 0);
  for (std::size_t slot = 0; holds && slot < kernel.scratch.size(); ++slot) {
    const BufferRequest& request = kernel.scratch[slot];
    const BufferIndex index = step.scratch[slot];
    holds = (index == kNoBuffer ? 0 : program.buffers[index].size) >= request.size &&
            suits(index, request.alignment, request.over_read);
  }
  return holds;
}

/// Whether bytes of this value stand for a zero in the image.
bool pads_with_zeros(const Tensor& image, std::uint8_t byte) {
  const std::vector<std::int64_t>& zeros = image.quantization.zero_points;
  const std::int64_t zero = zeros.empty() ? 0 : zeros.front();
  if (traits_of(image.type).block_bytes != 1) return zero == 0 && byte == 0;
  return byte == static_cast<std::uint8_t>(zero);
}

/// Labels each pixel of the slots with the pixel of the image that it holds.
class TilePlayer {
 public:
  TilePlayer(const Workload& workload, const Step& step, RowRange rows, RowRange readable)
      : tiles_(*step.tiles),
        op_(workload.graph[step.op]),
        image_(operand_of(workload, step.op.subgraph, op_.inputs[0])),
        down_(definition::window_reach(workload.graph.subgraphs[step.op.subgraph], op_, 1)),
        across_(definition::window_reach(workload.graph.subgraphs[step.op.subgraph], op_, 2)),
        rows_(rows),
        readable_(readable),
        padding_(is_convolution(op_) && pads_with_zeros(image_, tiles_.padding) ? kZero : kJunk),
        slot_pixels_(std::int64_t{tiles_.rows.inputs_for(tiles_.rows.tile)} *
                     tiles_.columns.inputs_for(tiles_.columns.tile)),
        pixels_(slot_pixels_ * tiles_.slots, kJunk),
        done_(rows.end - rows.first) {}

  /// Returns what is wrong, or null.
  const char* play() {
    run_tiles(tiles_, rows_, *this);
    const auto is_whole = [&](std::int32_t columns) { return columns == tiles_.columns.outputs; };
    return fault_ != nullptr || std::ranges::all_of(done_, is_whole) ? fault_ : "leave outputs out";
  }

  void keep(std::int32_t slot, std::int64_t to, std::int32_t last_slot, std::int64_t from,
            std::int64_t count) {
    std::memmove(at(slot, to), at(last_slot, from), count * sizeof(std::int32_t));
  }
  void pad(std::int32_t slot, std::int64_t to, std::int64_t count) {
    std::fill_n(at(slot, to), count, padding_);
  }
  void load(std::int32_t slot, std::int64_t to, std::int32_t row, std::int32_t column,
            std::int32_t count) {
    if (row < readable_.first || row >= readable_.end) fault_ = "copy rows that may not exist";
    for (std::int32_t i = 0; i < count; ++i) *at(slot, to + i) = label_of(row, column + i);
  }
  void compute(const Tile& tile, std::int64_t from, std::int32_t row) {
    const std::int32_t column = tile.columns.first_output;
    if (std::exchange(done_[row - rows_.first], tile.columns.end_output()) != column)
      fault_ = "leave outputs out";
    const std::int64_t width = (tile.columns.outputs - 1) * across_.stride + across_.span;
    for (std::int64_t y = 0; y < down_.span && fault_ == nullptr; ++y) {
      for (std::int64_t x = 0; x < width; ++x) {
        const std::int64_t place = from + y * width + x;
        const std::int32_t needed = label_of(row * down_.stride - down_.before + y,
                                             column * across_.stride - across_.before + x);
        if (place >= slot_pixels_ || *at(tile.slot, place) != needed)
          fault_ = "do not hold what it reads";
      }
    }
  }

 private:
  static constexpr std::int32_t kZero = -1;
  static constexpr std::int32_t kJunk = -2;

  std::int32_t* at(std::int32_t slot, std::int64_t pixel) {
    return pixels_.data() + slot * slot_pixels_ + pixel;
  }
  std::int32_t label_of(std::int64_t row, std::int64_t column) const {
    const bool is_inside =
        row >= 0 && row < image_.shape[1] && column >= 0 && column < image_.shape[2];
    return is_inside ? static_cast<std::int32_t>(row * image_.shape[2] + column) : kZero;
  }

  const Tiles& tiles_;
  const Operator& op_;
  const Tensor& image_;
  definition::Reach down_;
  definition::Reach across_;
  RowRange rows_;
  RowRange readable_;
  std::int32_t padding_;
  std::int64_t slot_pixels_;
  std::vector<std::int32_t> pixels_;
  std::vector<std::int32_t> done_;  // Each output row has so many columns.
  const char* fault_ = nullptr;
};

const char* fault_of_tile_operators(const Playback& playback, const Step& step) {
  const Tiles& tiles = *step.tiles;
  const std::int32_t rest = tiles.columns.outputs % tiles.columns.tile;
  for (const auto& [part, columns] : {std::pair(tiles.operators.full.get(), tiles.columns.tile),
                                      std::pair(tiles.operators.last.get(), rest)}) {
    if (part == nullptr && columns == 0) continue;
    if (part == nullptr || !is_operator_for_tile(playback.workload, step, *part, columns))
      return "are computed by another operator";
    if (!suits_tile_kernel(playback.program, step, part->kernel({0, 0})))
      return "lack what their kernel needs";
  }
  return nullptr;
}

}  // namespace

bool has_well_formed_tiles(const Workload& workload, const Program& program, const Step& step) {
  if (!step.tiles) return true;
  const Tiles& tiles = *step.tiles;
  const Operator& op = workload.graph[step.op];
  const tk_rows form = workload.kernel(step.op).rows;
  const bool pools = op.code == OpCode::MAX_POOL_2D || op.code == OpCode::AVERAGE_POOL_2D;
  if (!(is_convolution(op) || pools) || (form != TK_ROWS_BAND && form != TK_ROWS_RING) ||
      workload.kernel(step.op).is_asynchronous || !program.is_planned(tiles.buffer) ||
      program.buffers[tiles.buffer].id != BufferId::of_tiles(step.op)) {
    return false;
  }
  const auto is_axis = [](const TileAxis& axis) {
    return axis.before >= 0 && std::min({axis.stride, axis.span, axis.tile}) >= 1 &&
           axis.tile <= axis.outputs &&
           std::max({axis.inputs, axis.outputs, axis.before, axis.stride, axis.span}) <=
               limits::kTiledRows;
  };
  const auto is_image = [&](TensorId id, std::int32_t height, std::int32_t width,
                            std::uint64_t pixel_bytes) {
    const Tensor& tensor = operand_of(workload, step.op.subgraph, id);
    const std::optional<definition::Image> image = definition::as_image(tensor);
    return image && tensor.shape.size() == 4 && image->height == height &&
           tensor.shape[1] == height && tensor.shape[2] == width &&
           image->row_bytes / width == pixel_bytes;
  };
  const auto& [rows, columns] = std::tie(tiles.rows, tiles.columns);
  return is_axis(rows) && is_axis(columns) &&
         is_image(op.inputs[0], rows.inputs, columns.inputs, tiles.pixel_bytes) &&
         is_image(op.outputs[0], rows.outputs, columns.outputs, tiles.output_pixel_bytes) &&
         (tiles.slots == 1 || tiles.slots == 2) && tiles.slot_bytes <= INT32_MAX &&
         tiles.slot_bytes <= program.buffers[tiles.buffer].size / tiles.slots &&
         std::cmp_less_equal(
             std::int64_t{rows.inputs_for(rows.tile)} * columns.inputs_for(columns.tile),
             tiles.slot_bytes / tiles.pixel_bytes);
}

void check_tiles(Playback& playback, const Step& step, RowRange rows) {
  if (!step.tiles) return;
  const Workload& workload = playback.workload;
  RowRange readable{0, step.tiles->rows.inputs};
  if (rows.empty()) {
    rows = {0, step.tiles->rows.outputs};
  } else {
    readable = definition::rows_read(workload.graph.subgraphs[step.op.subgraph],
                                     workload.graph[step.op], 0, rows)
                   .value_or(readable);
  }
  const char* fault = nullptr;
  if (rows.first == 0) {
    check_has_own_lines(playback, step.tiles->buffer, step.tiles->slot_bytes);
    fault = fault_of_tile_operators(playback, step);
  }
  if (fault == nullptr) fault = TilePlayer(workload, step, rows, readable).play();
  if (fault != nullptr)
    playback.faults.corruption("the tiles of ", describe(workload.graph, step.op), " ", fault);
}

/// While a row of tiles is written, any of the rows that it reads may be still to copy.
std::uint64_t tiled_overlap_distance(const Workload& workload, const Step& step) {
  const Tiles& tiles = *step.tiles;
  const definition::Reach down = definition::window_reach(
      workload.graph.subgraphs[step.op.subgraph], workload.graph[step.op], 1);
  std::uint64_t distance = 0;
  for (std::int32_t row = 0; row < tiles.rows.outputs; ++row) {
    const std::int64_t lowest = (row - row % tiles.rows.tile) * down.stride - down.before;
    const std::uint64_t unread =
        std::max<std::int64_t>(lowest, 0) * tiles.pixel_bytes * tiles.columns.inputs;
    const std::uint64_t written = (row + 1) * tiles.output_pixel_bytes * tiles.columns.outputs;
    distance = std::max(distance, written - std::min(written, unread));
  }
  return distance;
}

void read_copied_weights(Playback& playback, const Step& step) {
  const Workload& workload = playback.workload;
  if (step.weights == kNoBuffer) {
    if (!workload.has_stored_weights(step.op)) return;
    playback.faults.corruption(describe(workload.graph, step.op),
                               " reads weights that lie in storage");
    return;
  }
  const WeightBlock& block = *workload.kernel(step.op).weights;
  const Buffer& buffer = playback.program.buffers[step.weights];
  if (buffer.size != block.size || buffer.alignment < block.alignment ||
      buffer.over_read < block.over_read) {
    playback.faults.corruption(playback.labels.name(step.weights), " does not suit them");
  }
  check_has_own_lines(playback, step.weights, buffer.size);
  playback.read(step.weights, playback.value_of(BufferId::of_weights(step.op)), {step.op});
}

void check_pinned_edges(Playback& playback) {
  const Workload& workload = playback.workload;
  // Another runtime's file does not say where the firmware puts its one arena.
  if (!workload.runtime.spreads_over_memories) return;
  const auto check = [&](const std::string& pinned, BufferIndex buffer) {
    if (pinned.empty() || !playback.program.is_planned(buffer)) return;
    const Memory& memory = workload.profile.memories[playback.labels.address_of(buffer).memory];
    if (memory.name == pinned) return;
    playback.faults.corruption(playback.labels.name(buffer), " lies in ", in_quotes(memory.name),
                               ", but the profile pins it to ", in_quotes(pinned));
  };
  const CopySettings& settings = workload.profile.copies;
  const Procedure& main = playback.program.main();
  for (const View& input : main.inputs) check(settings.input_memory, input.buffer);
  for (const View& output : main.outputs) check(settings.output_memory, output.buffer);
  for (const Read* read : statements_of_kind<Read>(main.body))
    check(settings.input_memory, read->to.buffer);
  for (const Write* write : statements_of_kind<Write>(main.body))
    check(settings.output_memory, write->from.buffer);
}

}  // namespace toolkit
