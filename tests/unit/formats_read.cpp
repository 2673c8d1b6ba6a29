#include <doctest/doctest.h>

#include "core/base/error.hpp"
#include "core/formats/reading/read_model.hpp"
#include "tests/unit/formats_support.hpp"
#include "tests/unit/support.hpp"

namespace toolkit::test {
namespace {

using doctest::Contains;
using std::int8_t;

Subgraph read(FileBuilder& file, Format format = Format::tflite) {
  return parse_model(file.finish(format)).graph.subgraphs.at(0);
}

doctest::String refusal(const Bytes& bytes) {
  return failure_of([&] { parse_model(bytes); }).c_str();
}

Options options_of(int tag, FileBuilder& file, const Fields& fields) {
  file.op({{3, static_cast<int8_t>(tag)}, {4, file.table(fields)}});
  return read(file, Format::circle).operators.at(0).options;
}

}  // namespace

TEST_SUITE("formats") {
  TEST_CASE("a tensor's fields are read, and its data are not copied") {
    FileBuilder file;
    const Ref quantization = file.table(
        {{2, file.list<float>({0.5F, 2})}, {3, file.list<std::int64_t>({-3, 4})}, {6, 1}});
    file.tensor({{0, file.ints({1, 2})},
                 {1, int8_t{9}},
                 {2, file.buffer_of("ab")},
                 {3, file.text("w")},
                 {4, quantization},
                 {5, int8_t{1}},
                 {7, file.ints({-1, 2})}});
    const ModelFile model = parse_model(file.finish());
    const Tensor& tensor = model.graph[TensorRef{0, 1}];
    CHECK(tensor == Tensor{.name = "w",
                           .type = ElementType::int8,
                           .shape = {1, 2},
                           .shape_signature = {-1, 2},
                           .quantization = {{0.5F, 2}, {-3, 4}, 1},
                           .data = bytes_of("ab"),
                           .is_variable = true});
    CHECK(tensor.data.data() == model.bytes.data() + model.bytes.text().find("ab"));
  }

  TEST_CASE("there are as many zero points as scales") {
    const auto zero_points = [](const std::vector<float>& scales,
                                const std::vector<std::int64_t>& stored) {
      FileBuilder file;
      file.tensor({{4, file.table({{2, file.list(scales)}, {3, file.list(stored)}})}});
      return read(file).tensors[1].quantization.zero_points;
    };
    CHECK(zero_points({1, 1}, {}) == std::vector<std::int64_t>{0, 0});
    CHECK(zero_points({1, 1}, {7}) == std::vector<std::int64_t>{7, 7});
    CHECK(zero_points({}, {7}).empty());
  }

  TEST_CASE("an empty buffer makes no constant") {
    FileBuilder file;
    file.tensor({{2, file.buffer_of("")}});
    file.tensor({{2, file.buffer({{1, std::uint64_t{1}}, {2, std::uint64_t{1}}})}});
    for (const Tensor& tensor : read(file).tensors) CHECK_FALSE(tensor.is_constant());
  }

  TEST_CASE("sparse indices of every width are widened") {
    FileBuilder file;
    const Ref narrow = file.table({{0, int8_t{1}},
                                   {2, int8_t{3}},
                                   {3, file.table({{0, file.list<std::uint8_t>({0, 200})}})},
                                   {4, int8_t{2}},
                                   {5, file.table({{0, file.list<std::uint16_t>({60000})}})}});
    const Ref wide =
        file.table({{1, 5}, {4, int8_t{1}}, {5, file.table({{0, file.ints({70000})}})}});
    file.tensor({{6, file.table({{0, file.ints({1, 0})}, {2, file.list<Ref>({narrow, wide})}})}});
    CHECK(read(file).tensors[1].sparsity ==
          Sparsity{{1, 0}, {}, {{true, 0, {0, 200}, {60000}}, {false, 5, {}, {70000}}}});
  }

  TEST_CASE("external and compressed data are marked") {
    FileBuilder file;
    Format format = Format::tflite;
    SUBCASE("TFLite's four-byte id") { file.tensor({{10, 256}}); }
    SUBCASE("Circle's one-byte method") {
      format = Format::circle;
      file.tensor({{2, file.buffer_of("x")}, {10, int8_t{1}}});
    }
    SUBCASE("TFLM's list") {
      FileBuilder list;
      const Ref subgraph = list.table({{0, list.list<Ref>({list.table({{0, 1}})})}});
      const Bytes data = list.finish_at(list.table({{1, list.list<Ref>({subgraph})}}), nullptr);
      file.metadata("COMPRESSION_METADATA", data.text());
      file.tensor({{2, file.buffer_of("x")}});
    }
    const Subgraph subgraph = read(file, format);
    CHECK_FALSE(subgraph.tensors[0].encoded);
    CHECK(subgraph.tensors[1].encoded);
  }

  TEST_CASE("Circle's own types and codes are understood") {
    FileBuilder file;
    file.tensor({{1, int8_t{-1}}, {9, file.ints({})}, {10, int8_t{0}}});
    file.op({{0, file.kind({{0, int8_t{-2}}})}});
    file.op({{0, file.kind({{0, int8_t{127}}, {3, 150}})}});
    const ModelFile model = parse_model(file.finish(Format::circle));
    CHECK(model.format == Format::circle);
    CHECK(model.graph[TensorRef{0, 1}].type == ElementType::uint4);
    CHECK_FALSE(model.graph[TensorRef{0, 1}].encoded);
    CHECK(model.graph[OperatorRef{0, 0}].code == OpCode::INSTANCE_NORM);
    CHECK(model.graph[OperatorRef{0, 1}].code == OpCode::GELU);
  }

  TEST_CASE("TFLite's code is in either of two fields") {
    FileBuilder file;
    file.op({{0, file.kind({{0, int8_t{18}}})}});
    file.op({{0, file.kind({{2, 4}, {3, 18}})}});
    const Subgraph subgraph = read(file);
    for (const Operator& op : subgraph.operators) CHECK(op.code == OpCode::MUL);
    CHECK(subgraph.operators[0].version == 1);
    CHECK(subgraph.operators[1].version == 4);
  }

  TEST_CASE("options are named, with defaults filled in") {
    FileBuilder file;
    SUBCASE("integers") {
      CHECK(options_of(1, file, {{0, int8_t{1}}, {1, 2}, {5, 3}, {20, 9}}) ==
            options({{"padding", 1},
                     {"stride_w", 2},
                     {"stride_h", 0},
                     {"fused_activation_function", 0},
                     {"dilation_w_factor", 1},
                     {"dilation_h_factor", 3},
                     {"quantized_bias_type", 0}}));
    }
    SUBCASE("retired slots") {
      CHECK(options_of(15, file, {{0, 7}, {3, int8_t{1}}}) ==
            options({{"align_corners", 0}, {"half_pixel_centers", 1}}));
    }
    SUBCASE("a list") {
      CHECK(options_of(17, file, {{0, file.ints({-1, 4})}}).integers("new_shape") ==
            std::vector<std::int64_t>{-1, 4});
    }
    SUBCASE("text") {
      CHECK(options_of(111, file, {{1, file.text("v")}}).text("shared_name") == "v");
    }
    SUBCASE("a real, in a table of Circle's") {
      CHECK(options_of(254, file, {{0, 0.25F}}).real("epsilon") == 0.25);
    }
    SUBCASE("an unknown table") { CHECK(options_of(200, file, {{0, 1}}).entries.empty()); }
  }

  TEST_CASE("every options tag can be read with no field stored") {
    for (int tag = 0; tag < 256; ++tag) {
      FileBuilder file;
      CHECK_NOTHROW(options_of(tag, file, {}));
    }
  }

  TEST_CASE("signatures and metadata are read") {
    FileBuilder file;
    file.op();
    file.metadata("a", "first");
    file.metadata("a", "last");
    const Ref outputs = file.list<Ref>({file.table({{0, file.text("y")}, {1, 1}})});
    const Ref signatures = file.list<Ref>({file.table({{1, outputs}, {2, file.text("run")}})});
    const ModelFile model = parse_model(file.finish(Format::tflite, {{7, signatures}}));
    CHECK(model.graph.signatures == std::vector<Signature>{{"run", 0, {}, {{"y", 1}}}});
    CHECK(model.find_metadata("a")->data.text() == "last");
    CHECK(model.find_metadata("b") == nullptr);
  }

  TEST_CASE("what is no model is refused") {
    CHECK(refusal({}) == Contains("empty"));
    CHECK(refusal(bytes_of("{\"not\": \"a model\"}")) == Contains("not a .tflite or .circle"));
    CHECK_THROWS_WITH_AS(read_model(TOOLKIT_PROFILE_DIR "/mcu.json"), Contains("mcu.json: not a"),
                         InputError);
  }

  TEST_CASE("every truncation is refused") {
    FileBuilder file;
    file.op({{3, int8_t{11}}, {4, file.table({{0, int8_t{1}}})}});
    file.metadata("name", "data");
    const Bytes whole = file.finish();
    REQUIRE(refusal(whole) == "");
    for (std::size_t size = 1; size < whole.size(); ++size) {
      CHECK(refusal(bytes_of(whole.text().substr(0, size))) == Contains("truncated"));
    }
  }

  TEST_CASE("references to nothing are refused") {
    FileBuilder file;
    const char* message = "";
    SUBCASE("a buffer") {
      file.tensor({{2, 9}});
      message = "tensor 1 of subgraph 0: it refers to buffer 9";
    }
    SUBCASE("an operator code") {
      file.op({{0, 9}});
      message = "operator 0 of subgraph 0: it refers to operator code 9";
    }
    SUBCASE("a tensor") {
      file.op({{1, file.ints({0, 9})}});
      message = "refers to tensor 9";
    }
    SUBCASE("data whose end wraps around") {
      file.tensor({{2, file.buffer({{1, std::uint64_t{8}}, {2, ~std::uint64_t{0}}})}});
      message = "truncated or damaged";
    }
    CHECK(refusal(file.finish()) == Contains(message));
  }

  TEST_CASE("shared data cannot make a small file fill the memory") {
    FileBuilder file;
    const Ref name = file.text(std::string(100'000, 'x'));
    const Ref scales = file.table({{2, file.list(std::vector<float>(25'000))}});
    const Ref shape = file.table({{0, file.ints(std::vector<std::int32_t>(25'000))}});
    const int custom = file.kind({{0, int8_t{32}}, {1, name}});
    Fields tensor;
    Fields op;
    SUBCASE("a name") { tensor = {{3, name}}; }
    SUBCASE("scales") { tensor = {{4, scales}}; }
    SUBCASE("an option") { op = {{3, int8_t{17}}, {4, shape}}; }
    SUBCASE("an operator code") { op = {{0, custom}}; }
    for (int i = 0; i < 1000; ++i) {
      file.tensor(tensor);
      file.op(op);
    }
    CHECK(refusal(file.finish()) == Contains("repeats shared data"));
  }
}

}  // namespace toolkit::test
