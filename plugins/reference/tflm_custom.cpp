#include <algorithm>
#include <vector>

#include "plugins/options/signal_operands.hpp"
#include "plugins/reference/tflm_record.hpp"

namespace toolkit::plugins::tflm {
namespace {

/// The Signal library's ring buffer stores each int16 twice.
std::uint64_t ring_bytes(std::int64_t capacity, const Memory& memory) {
  return memory.size_of({24, 40}) + product({4, capacity});
}

void keep_rings(const sdk::Operator& op, std::int64_t capacity, Memory& memory) {
  const std::int64_t count = streams(op.input(0), 1);
  memory.keep_each("ring_pointers", 2, product({count, memory.pointer()}));
  memory.keep_each("rings", count, ring_bytes(capacity, memory));
}

/// The option T, and not the operands, chooses the kernel.
void require_typed_options(const sdk::Operator& op, const char* second) {
  require(CustomOptions(op).starting_with({"T", second}).count("T", 0) == op.input(0).type(),
          "its option T must be the type of its input");
}

void same_size(const sdk::Operator& op, Memory& /*memory*/) {
  require_size(op.output(), op.input(0).elements(), "the output");
}

void delay(const sdk::Operator& op, Memory& memory) {
  const CustomOptions options(op);
  options.starting_with({"delay_length"});
  same_size(op, memory);
  keep_rings(op, op.input(0).dim(-1) + options.count("delay_length", 0), memory);
}

void energy(const sdk::Operator& op, Memory& /*memory*/) {
  const CustomOptions options(op);
  options.starting_with({"end_index", "start_index"});
  energy_end(op, options);
}

void framer(const sdk::Operator& op, Memory& memory) {
  const CustomOptions options(op);
  options.starting_with({"frame_size", "frame_step", "prefill"});
  const std::int64_t step = options.count("frame_step");
  const std::int64_t size = options.count("frame_size", step);
  require(op.input(0).dim(-1) % step == 0, "the input must be a whole number of frame steps");
  require_size(op.output(), signed_product({op.input(0).elements() / step, size}), "the output");
  keep_rings(op, round_up(size, step), memory);
}

void stacker(const sdk::Operator& op, Memory& memory) {
  const CustomOptions options(op);
  options.starting_with(
      {"num_channels", "stacker_left_context", "stacker_right_context", "stacker_step"});
  memory.keep("ring", ring_bytes(stacked_size(op, options), memory));
}

void overlap_add(const sdk::Operator& op, Memory& memory) {
  require_typed_options(op, "frame_step");
  const sdk::Tensor input = op.input(0);
  const std::int64_t count = streams(input, 2);
  overlap_step(op);
  memory.keep("frame_pointers", product({count, memory.pointer()}));
  memory.keep_each("frames", count, input.dim(-1) * element_bytes(input.type()));
}

void filter_bank(const sdk::Operator& op, Memory& memory) {
  CustomOptions(op).starting_with({"num_channels"});
  memory.keep("sums", product({8, filter_bank_channels(op) + 1}));
}

void filter_bank_log(const sdk::Operator& op, Memory& memory) {
  CustomOptions(op).starting_with({"input_correction_bits", "output_scale"});
  same_size(op, memory);
}

void pcan(const sdk::Operator& op, Memory& memory) {
  CustomOptions(op).starting_with({"snr_shift"});
  require_noise_and_gains(op);
  same_size(op, memory);
}

void signal_window(const sdk::Operator& op, Memory& memory) {
  CustomOptions(op).starting_with({"shift"});
  same_size(op, memory);
  require_size(op.input(1), op.input(0).dim(-1), "the weights");
}

void spectral_subtraction(const sdk::Operator& op, Memory& memory) {
  const CustomOptions options(op);
  options.starting_with({"alternate_one_minus_smoothing", "alternate_smoothing", "clamping",
                         "min_signal_remaining", "num_channels", "one_minus_smoothing", "smoothing",
                         "smoothing_bits", "spectral_subtraction_bits"});
  memory.keep("noise", product({4, denoised_channels(op, options)}));
}

/// KissFFT's state is two headers, then complex twiddles and work space for half the length.
/// This returns the length.
std::int64_t keep_fft_state(const sdk::Operator& op, bool is_inverse, Memory& memory) {
  require_typed_options(op, "fft_length");
  const std::int64_t half = fft_spans(op, is_inverse).front();
  const std::uint64_t headers = 3 * memory.pointer() + 264;
  memory.keep("fft_state", headers + 2 * element_bytes(op.input(0).type()) * (half + half * 3 / 2));
  return 2 * half;
}

void inverse_fft(const sdk::Operator& op, Memory& memory) { keep_fft_state(op, true, memory); }

void fft(const sdk::Operator& op, Memory& memory) {
  const std::int64_t length = keep_fft_state(op, false, memory);
  memory.scratch("padded_frame", length * element_bytes(op.input(0).type()));
}

void detection(const sdk::Operator& op, Memory& memory) {
  require(op.input(0).rank() == 3 && op.input(1).rank() == 3 && op.input(0).dim(0) == 1,
          "boxes and scores must have 3 dimensions and batch 1");
  const CustomOptions options(op);
  const std::int64_t boxes = op.input(0).dim(1);
  const std::int64_t kept = options.count("max_detections");
  // TFLM cannot resize, and would write past outputs that the converter left without a shape.
  require(op.output(0).elements() >= 4 * kept && op.output(1).elements() >= kept &&
              op.output(2).elements() >= kept,
          "the file must store its outputs' shapes, with room for max_detections",
          "set them in the file");
  const std::int64_t classes = options.count("num_classes");
  if (options.flag("use_regular_nms")) {
    // Each class appends its detections to those that are kept, in buffers of boxes x kept.
    const std::int64_t added = std::min(boxes, options.count("detections_per_class"));
    require(std::min(kept, (classes - 1) * added) + added <= boxes * kept,
            "TFLM's buffers are too small for the detections of several classes",
            "raise max_detections");
  } else {
    require(options.count("max_classes_per_detection") == 1,
            "TFLM writes several classes for one box to the wrong places",
            "set max_classes_per_detection to 1");
  }
  const auto words = [&](const char* role, std::int64_t per_box) {
    memory.scratch(role, product({4, boxes, per_box}));
  };
  memory.scratch("candidates", boxes);
  words("decoded_boxes", 4);
  words("scores", op.input(1).dim(2));
  words("class_scores", 1);
  words("kept_scores", 1);
  words("suppressed_scores", kept);
  words("sorted_scores", kept);
  words("kept_indices", 1);
  words("sorted_indices", kept);
  words("class_indices", std::max(classes, kept));
  words("selected", std::min(boxes, kept));
}

void circular_buffer(const sdk::Operator& op, Memory& /*memory*/) {
  const sdk::Tensor row = op.input(0);
  require(row.rank() == 4 && row.dim(0) == 1 && row.dim(1) == 1, "the input must be one NHWC row");
  require(op.output().is_variable(), "its output holds earlier rows, which a plan would overwrite",
          "mark the output as a variable tensor");
}

/// It counts the largest of the decoders, with its zero points, for each output.
void decode(const sdk::Operator& op, Memory& memory) {
  require(op.input_count() == 2 * op.output_count(), "it needs two inputs for each output");
  for (std::size_t i = 0; i < op.input_count(); ++i) {
    require(op.input(i).is_constant(), "its inputs must be constants");
  }
  memory.keep("decoder_pointers", memory.pointer() * op.output_count());
  for (std::size_t i = 0; i < op.output_count(); ++i) {
    // The header starts with the method and its own version.
    const auto header = op.input(2 * i + 1).values<std::uint8_t>();
    require(header.size() >= 16 && header[0] <= 2 && header[1] == 1,
            "TFLM does not know the compression of output " + std::to_string(i),
            "compress the model with TFLM's own tool");
    require_type(op.output(i), kUsual | kI32 | kI64 | kBool, "output " + std::to_string(i));
    memory.keep("decoder" + std::to_string(i), 10 * memory.pointer());
    memory.keep("zero_points" + std::to_string(i), op.output(i).scales().size());
  }
}

using enum Sharing;

constexpr Record kCustomRecords[] = {
    {"CIRCULAR_BUFFER", "T>T", kI8, 0, 8, none, circular_buffer},
    {"SignalDelay", "s>s", {}, 0, {20, 32}, none, delay},
    {"SignalEnergy", "s>u", {}, 0, 8, none, energy, 1},
    {"SignalFftAutoScale", "s>si", {}, 0, 0, none, same_size, 1},
    {"SignalFilterBank", "usssss>w", {}, 0, {36, 64}, none, filter_bank, 1},
    {"SignalFilterBankLog", "u>s", {}, 0, 8, none, filter_bank_log, 1},
    {"SignalFilterBankSpectralSubtraction", "u>uu", {}, 0, {44, 56}, none, spectral_subtraction, 1},
    {"SignalFilterBankSquareRoot", "wi>u", {}, 0, 0, none, same_size, 1},
    {"SignalFramer", "s>sb", {}, 0, {28, 40}, none, framer},
    {"SignalIrfft", "T>T", kF32 | kI16 | kI32, 0, {24, 48}, none, inverse_fft},
    {"SignalOverlapAdd", "T>T", kF32 | kI16, 0, {24, 32}, none, overlap_add},
    {"SignalPCAN", "uus>u", {}, 0, 4, none, pcan, 1},
    {"SignalRfft", "T>T", kF32 | kI16 | kI32, 0, {32, 48}, none, fft},
    {"SignalStacker", "s>sb", {}, 0, {36, 56}, none, stacker, 1},
    {"SignalWindow", "ss>s", {}, 0, 8, none, signal_window},
    {"TFLM_DECODE", ".*>.*", {}, 0, 0, none, decode},
    {"TFLite_Detection_PostProcess", "fff>ffff", {}, 0, 112, none, detection},
};

}  // namespace

std::span<const Record> custom_records() { return kCustomRecords; }

}  // namespace toolkit::plugins::tflm
