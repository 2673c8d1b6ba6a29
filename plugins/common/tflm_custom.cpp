#include <flatbuffers/flexbuffers.h>

#include <algorithm>
#include <vector>

#include "plugins/common/tflm_record.hpp"

namespace toolkit::plugins::tflm {
namespace {

/// A custom operator's options: a FlexBuffers map.
class CustomOptions {
 public:
  explicit CustomOptions(const sdk::Operator& op)
      : bytes_(op.custom_options().begin(), op.custom_options().end()) {
    std::vector<std::uint8_t> visited;  // keeps a crafted buffer from taking exponential time
    require(!bytes_.empty() && flexbuffers::VerifyBuffer(bytes_.data(), bytes_.size(), &visited) &&
                flexbuffers::GetRoot(bytes_).IsMap(),
            "its options are not a FlexBuffers map");
  }

  /// A number from `least` to the largest int32.
  std::int64_t count(const char* key, std::int64_t least = 1) const {
    const flexbuffers::Reference value = flexbuffers::GetRoot(bytes_).AsMap()[key];
    require(value.IsIntOrUint() && value.AsInt64() >= least && value.AsInt64() <= INT32_MAX,
            "its option " + std::string(key) + " is missing or out of range");
    return value.AsInt64();
  }

 private:
  std::vector<std::uint8_t> bytes_;  // a copy, for alignment
};

std::int64_t signed_product(std::initializer_list<std::int64_t> factors) {
  return static_cast<std::int64_t>(product(factors));
}

/// How many signals run side by side: the product of all but the last `inner` dimensions.
std::int64_t streams(const sdk::Tensor& input, int inner) {
  require(input.rank() >= inner && input.elements() > 0,
          "the input is empty or has too few dimensions");
  std::int64_t count = 1;
  for (int axis = 0; axis + inner < input.rank(); ++axis) count *= input.dim(axis);
  return count;
}

/// The Signal library's ring buffer stores each int16 twice.
std::uint64_t ring_bytes(std::int64_t capacity, const Memory& memory) {
  return memory.size_of({24, 40}) + product({4, capacity});
}

void keep_rings(const sdk::Operator& op, std::int64_t capacity, Memory& memory) {
  const std::int64_t count = streams(op.input(0), 1);
  memory.keep_each("ring_pointers", 2, product({count, memory.pointer()}));
  memory.keep_each("rings", count, ring_bytes(capacity, memory));
}

void delay(const sdk::Operator& op, Memory& memory) {
  keep_rings(op, op.input(0).dim(-1) + CustomOptions(op).count("delay_length", 0), memory);
}

void framer(const sdk::Operator& op, Memory& memory) {
  const CustomOptions options(op);
  const std::int64_t step = options.count("frame_step");
  require(op.input(0).dim(-1) % step == 0, "the input must be a whole number of frame steps");
  keep_rings(op, round_up(options.count("frame_size"), step), memory);
}

void stacker(const sdk::Operator& op, Memory& memory) {
  const CustomOptions options(op);
  const std::int64_t frames =
      options.count("stacker_left_context", 0) + 1 + options.count("stacker_right_context", 0);
  memory.keep("ring", ring_bytes(signed_product({frames, options.count("num_channels")}), memory));
}

void overlap_add(const sdk::Operator& op, Memory& memory) {
  const sdk::Tensor input = op.input(0);
  const std::int64_t count = streams(input, 2);
  memory.keep("frame_pointers", product({count, memory.pointer()}));
  memory.keep_each("frames", count, input.dim(-1) * element_bytes(input.type()));
}

void filter_bank(const sdk::Operator& op, Memory& memory) {
  memory.keep("sums", product({8, CustomOptions(op).count("num_channels") + 1}));
}

void spectral_subtraction(const sdk::Operator& op, Memory& memory) {
  memory.keep("noise", product({4, CustomOptions(op).count("num_channels")}));
}

/// KissFFT's state: two headers, then complex twiddles and work space for half the length.
void inverse_fft(const sdk::Operator& op, Memory& memory) {
  const std::int64_t length = CustomOptions(op).count("fft_length");
  require(length % 2 == 0, "fft_length must be even");
  const std::int64_t half = length / 2;
  const std::uint64_t headers = 3 * memory.pointer() + 264;
  memory.keep("fft_state", headers + 2 * element_bytes(op.input(0).type()) * (half + half * 3 / 2));
}

void fft(const sdk::Operator& op, Memory& memory) {
  inverse_fft(op, memory);
  const std::int64_t length = CustomOptions(op).count("fft_length");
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
          "the file must store its outputs' shapes, with room for max_detections");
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
  words("class_indices", std::max(options.count("num_classes"), kept));
  words("selected", std::min(boxes, kept));
}

void circular_buffer(const sdk::Operator& op, Memory& /*memory*/) {
  require(op.input(0).rank() == 4 && op.input(0).dim(1) == 1, "the input must be one NHWC row");
}

/// Counts the largest of the decoders, with its zero points, for each output.
void decode(const sdk::Operator& op, Memory& memory) {
  require(op.input_count() == 2 * op.output_count(), "it needs two inputs for each output");
  for (std::size_t i = 0; i < op.input_count(); ++i) {
    require(op.input(i).is_constant(), "its inputs must be constants");
  }
  memory.keep("decoder_pointers", memory.pointer() * op.output_count());
  for (std::size_t i = 0; i < op.output_count(); ++i) {
    memory.keep("decoder" + std::to_string(i), 10 * memory.pointer());
    memory.keep("zero_points" + std::to_string(i), op.output(i).scales().size());
  }
}

using enum Sharing;

constexpr Record kCustomRecords[] = {
    {"CIRCULAR_BUFFER", "T>T", kI8, 0, 8, none, circular_buffer},
    {"SignalDelay", "s>s", {}, 0, {20, 32}, none, delay},
    {"SignalEnergy", "s>u", {}, 0, 8, none, nullptr, 1},
    {"SignalFftAutoScale", "s>si", {}, 0, 0, none, nullptr, 1},
    {"SignalFilterBank", "usssss>w", {}, 0, {36, 64}, none, filter_bank, 1},
    {"SignalFilterBankLog", "u>s", {}, 0, 8, none, nullptr, 1},
    {"SignalFilterBankSpectralSubtraction", "u>uu", {}, 0, {44, 56}, none, spectral_subtraction, 1},
    {"SignalFilterBankSquareRoot", "wi>u", {}, 0, 0, none, nullptr, 1},
    {"SignalFramer", "s>sb", {}, 0, {28, 40}, none, framer},
    {"SignalIrfft", "T>T", kF32 | kI16 | kI32, 0, {24, 48}, none, inverse_fft},
    {"SignalOverlapAdd", "T>T", kF32 | kI16, 0, {24, 32}, none, overlap_add},
    {"SignalPCAN", "uus>u", {}, 0, 4, none, nullptr, 1},
    {"SignalRfft", "T>T", kF32 | kI16 | kI32, 0, {32, 48}, none, fft},
    {"SignalStacker", "s>sb", {}, 0, {36, 56}, none, stacker, 1},
    {"SignalWindow", "ss>s", {}, 0, 8},
    {"TFLM_DECODE", ".*>.*", {}, 0, 0, none, decode},
    {"TFLite_Detection_PostProcess", "fff>ffff", {}, 0, 112, none, detection},
};

}  // namespace

std::span<const Record> custom_records() { return kCustomRecords; }

}  // namespace toolkit::plugins::tflm
