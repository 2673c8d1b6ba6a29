#include <doctest/doctest.h>
#include <flatbuffers/flexbuffers.h>

#include "core/runtimes/tflm_resolver.hpp"
#include "tests/unit/mcu_support.hpp"

namespace toolkit::test {
namespace {

using enum ElementType;
using Sizes = std::vector<std::uint64_t>;

Sizes sizes_of(const std::vector<BufferRequest>& buffers) {
  Sizes sizes;
  for (const BufferRequest& buffer : buffers) sizes.push_back(buffer.size);
  return sizes;
}

std::string reason(const Builder& builder, Runtime runtime = kTflm) {
  const KernelChoice choice = ask_mcu(builder, runtime);
  return choice.supported() ? "" : choice.rejections.at(0).reason;
}

/// The reason without its remedy.
std::string cause(const Builder& builder) {
  const std::string text = reason(builder);
  return text.substr(0, text.find("; "));
}

Builder convolution(ElementType features, ElementType weights) {
  Builder b;
  b.op(OpCode::CONV_2D, {b.input({1, 4, 4, 3}, features), b.constant({5, 3, 3, 3}, weights)},
       {1, 4, 4, 5}, options({{"stride_h", 1}, {"stride_w", 1}}), features);
  return b;
}

Builder unary(OpCode code, ElementType from, ElementType to) {
  Builder b;
  b.op(code, {b.input({8}, from)}, {8}, {}, to);
  return b;
}

Builder svdf(ElementType features, ElementType weights, ElementType state, ElementType bias) {
  Builder b;
  b.op(OpCode::SVDF,
       {b.input({2, 8}, features), b.constant({12, 8}, weights), b.constant({12, 3}, state),
        b.constant({4}, bias), b.tensor({2, 36}, state)},
       {2, 4}, options({{"rank", 3}}), features);
  b.subgraph.tensors[3].quantization = {{0.25F}, {0}};
  b.subgraph.tensors[4].is_variable = true;
  return b;
}

void make_custom(Builder& builder, const char* name,
                 const std::vector<std::pair<const char*, int>>& values) {
  flexbuffers::Builder map;
  map.Map([&] {
    for (const auto& [key, value] : values) map.Int(key, value);
  });
  map.Finish();
  builder.subgraph.operators.back().custom_name = name;
  builder.subgraph.operators.back().custom_options = Bytes(map.GetBuffer());
}

}  // namespace

TEST_SUITE("mcu") {
  TEST_CASE("convolution types depend on the runtime") {
    CHECK(reason(convolution(int16, int8)).empty());
    CHECK(reason(convolution(uint8, uint8)) ==
          "input 0 must be float32, int8 or int16, not uint8; quantise the model to int8, or use "
          "--runtime native");
    CHECK(reason(convolution(uint8, uint8), kNative).empty());
    CHECK(reason(convolution(float32, int8))
              .ends_with("quantise the whole model, or use --runtime native"));
    CHECK(reason(convolution(float32, int8), kNative).empty());
    Builder sparse = convolution(float32, float32);
    sparse.subgraph.tensors[1].sparsity.emplace();
    CHECK(cause(sparse) == "TFLM cannot read sparse weights");
  }

  TEST_CASE("what TFLM lacks, the portable kernels have") {
    Builder select;
    select.op(OpCode::SELECT, {select.input({8}, boolean), select.input({8}), select.input({8})},
              {8});
    Builder densify;
    const TensorId sparse = densify.constant({8}, float16);
    densify.subgraph.tensors[sparse].sparsity = {{0}, {}, {{true, 0, {0, 1}, {3}}}};
    densify.op(OpCode::DENSIFY, {sparse}, {8}, {}, float16);
    for (const Builder& b :
         {select, unary(OpCode::CAST, uint8, float32), unary(OpCode::DEQUANTIZE, float16, float32),
          densify, unary(OpCode::QUANTIZE, uint8, uint8)}) {
      CHECK_FALSE(ask_mcu(b).supported());
      CHECK(ask_mcu(b, kNative).supported());
    }
  }

  TEST_CASE("restrictions beyond types") {
    Builder b;
    const TensorId x = b.input({2});
    b.op(OpCode::PAD, {x, b.input({1, 2}, int32)}, {4});
    CHECK(cause(b) == "input 1 must be a constant");
    b.op(OpCode::ADD, {x}, {2});
    CHECK(cause(b) == "input 1 is missing");
    b.op(OpCode::SOFTMAX, {x}, {2});
    CHECK(cause(b) == "the output must have scale 1/256 and zero point -128");
    b.op(OpCode::CONCATENATION, std::vector<TensorId>(10, x), {20});
    CHECK(reason(b).empty());
    b.op(OpCode::CONCATENATION, std::vector<TensorId>(11, x), {22});
    CHECK(cause(b) == "TFLM joins at most 10 inputs");
  }

  TEST_CASE("scratch comes in TFLM's order") {
    CHECK(ask_mcu(convolution(int8, int8)).scratch.empty());
    Builder b;
    b.op(OpCode::MEAN, {b.input({1, 4, 4, 6}), b.integers({2}, {1, 2})}, {1, 6});
    CHECK(sizes_of(ask_mcu(b).scratch) == Sizes{24, 16, 8});
    b.op(OpCode::TRANSPOSE_CONV,
         {b.integers({4}, {1, 4, 4, 5}), b.constant({5, 2, 2, 3}), b.input({1, 2, 2, 3}, int16),
          b.constant({5}, int16)},
         {1, 4, 4, 5}, options({{"stride_h", 2}, {"stride_w", 2}}), int16);
    CHECK(sizes_of(ask_mcu(b).scratch) == Sizes{640, 40});
  }

  TEST_CASE("SVDF and BATCH_MATMUL under each runtime") {
    for (const Runtime runtime : {kTflm, kLuciInterpreter, kOnertMicro}) {
      CHECK(sizes_of(ask_mcu(svdf(int8, int8, int16, int32), runtime).scratch) == Sizes{96, 32});
      CHECK(sizes_of(ask_mcu(svdf(float32, float32, float32, float32), runtime).scratch) ==
            Sizes{96});
      CHECK_FALSE(ask_mcu(svdf(float32, int8, int8, float32), runtime).supported());
    }
    Builder b;
    b.op(OpCode::BATCH_MATMUL, {b.input({2, 30}), b.input({30, 7})}, {2, 7});
    CHECK_FALSE(ask_mcu(b, kLuciInterpreter).supported());
    CHECK(std::ranges::count(sizes_of(ask_mcu(b).persistent), 210) == 1);
    b.subgraph.operators[0].options = options({{"adj_y", 1}});
    CHECK(std::ranges::count(sizes_of(ask_mcu(b).persistent), 210) == 0);
  }

  TEST_CASE("custom operators read their FlexBuffers options") {
    Builder b;
    b.op(OpCode::CUSTOM, {b.input({8}, int16)}, {514}, {}, int16);
    make_custom(b, "SignalRfft", {{"T", 7}, {"fft_length", 512}});
    CHECK(sizes_of(ask_mcu(b).scratch) == Sizes{1024});
    CHECK(ask_mcu(b, kNative).kernel == "tkp_rfft_s16");
    make_custom(b, "SignalRfft", {{"T", 7}, {"fft_length", -2}});
    CHECK(cause(b) == "its option fft_length is missing or out of range");
    b.subgraph.operators[0].custom_options = bytes_of("not a map");
    CHECK(cause(b) == "its options are not a FlexBuffers map");
    make_custom(b, "ethos-u", {});
    CHECK_FALSE(ask_mcu(b).supported());
  }

  TEST_CASE("detection needs stored output shapes") {
    Builder b;
    const TensorId boxes = b.op(
        OpCode::CUSTOM,
        {b.input({1, 20, 4}, float32), b.input({1, 20, 8}, float32), b.constant({20, 4}, float32)},
        {1, 5, 4}, {}, float32);
    for (const Shape& shape : {Shape{1, 5}, Shape{1, 5}, Shape{1}}) {
      b.subgraph.operators[0].outputs.push_back(b.tensor(shape, float32));
    }
    make_custom(b, "TFLite_Detection_PostProcess",
                {{"max_classes_per_detection", 1}, {"max_detections", 5}, {"num_classes", 7}});
    CHECK(sizes_of(ask_mcu(b).scratch) == Sizes{20, 320, 640, 80, 80, 400, 400, 80, 400, 560, 400});
    b.subgraph.tensors[boxes].shape.clear();
    CHECK(reason(b).starts_with("the file must store its outputs' shapes"));
  }

  TEST_CASE("resolver methods") {
    CHECK(tflm_resolver_method({.code = OpCode::DEPTHWISE_CONV_2D}) == "AddDepthwiseConv2D");
    CHECK(tflm_resolver_method({.code = OpCode::L2_POOL_2D}) == "AddL2Pool2D");
    CHECK(tflm_resolver_method({.code = OpCode::SELECT_V2}) == "AddSelectV2");
    CHECK(tflm_resolver_method({.code = OpCode::BATCH_MATMUL}) == "AddBatchMatMul");
    CHECK(tflm_resolver_method({.custom_name = "SignalPCAN"}) == "AddPCAN");
    CHECK(tflm_resolver_method({.custom_name = "ethos-u"}) == "AddEthosU");
    CHECK_FALSE(tflm_resolver_method({.custom_name = "SignalOther"}).has_value());
  }

  TEST_CASE("the plugin and the resolver know the same builtin operators") {
    for (const OperatorKind& kind : known_operator_kinds()) {
      if (kind.code == OpCode::CUSTOM) continue;
      Builder b;
      const Operator& op = b.subgraph.operators.emplace_back(Operator{.code = kind.code});
      CAPTURE(kind.name);
      CHECK(tflm_resolver_method(op).has_value() == (cause(b) != "TFLM has no kernel for it"));
    }
  }
}

}  // namespace toolkit::test
