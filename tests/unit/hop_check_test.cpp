// The check of a hop's graph, on hops that are written by hand and on broken ones.
#include "core/numbering/hop_check.hpp"

#include <doctest/doctest.h>

#include <functional>
#include <set>

#include "core/hops/hop_graph.hpp"
#include "core/hops/states.hpp"
#include "core/hops/windows.hpp"
#include "tests/unit/support.hpp"

namespace toolkit::test {
namespace {

Options along_time(std::int64_t stride, bool same) {
  return options({{"padding", same ? 0 : 1}, {"stride_h", stride}, {"stride_w", 1}});
}

/// It has the whole model and one hop of it, which a test may then break.
struct HopPair {
  std::string fault() const { return hop_fault({whole, whole_axes}, {one, axes}, hop); }

  Subgraph whole;
  std::vector<std::int32_t> whole_axes;
  Subgraph one;
  std::vector<std::int32_t> axes;
  Hop hop;
};

/// Three taps over 6 frames give 4 rows. A hop of one frame keeps 3 frames and those 4 rows.
HopPair hop_by_hand() {
  Builder whole;
  const TensorId window = whole.input({1, 6, 1, 2});
  const TensorId weights = whole.constant({2, 3, 1, 2});
  Builder one = whole;
  whole.finish({whole.op(OpCode::CONV_2D, {window, weights}, {1, 4, 1, 2}, along_time(1, false))});

  one.subgraph.tensors[window].shape[1] = 1;
  const auto keep = [&](TensorId row, std::int32_t rows) {
    const TensorId state = one.op(OpCode::CUSTOM, {row}, {1, rows, 1, 2},
                                  options({{"axis", 1}, {"shift", 1}, {"taken", 1}}));
    one.subgraph.operators.back().custom_name = "KEEP_ROWS";
    one.subgraph.tensors[state].is_variable = true;
    return state;
  };
  const TensorId frames = keep(window, 3);
  one.finish(
      {keep(one.op(OpCode::CONV_2D, {frames, weights}, {1, 1, 1, 2}, along_time(1, false)), 4)});
  return {whole.subgraph,
          {1, -1, 1},
          one.subgraph,
          {1, -1, 1, 1, 1},
          {.windows = {{{1, 6, 1, 2}, 1}}, .frames = 1, .window_frames = 6}};
}

/// It has padded edges, phases, a residual and a mean.
HopPair planned_hop(std::int32_t frames, bool pads_explicitly) {
  Builder b;
  const auto conv = [&](TensorId input, std::int32_t rows, std::int64_t stride) {
    return b.op(OpCode::CONV_2D, {input, b.constant({4, 3, 1, 4})}, {1, rows, 3, 4},
                along_time(stride, true));
  };
  const TensorId halved = conv(conv(b.input({1, 41, 3, 4}), 41, 1), 21, 2);
  const TensorId sum = b.op(OpCode::ADD, {halved, conv(halved, 21, 1)}, {1, 21, 3, 4});
  Graph graph = b.finish({b.op(OpCode::MEAN, {sum, b.integers({2}, {1, 2})}, {1, 4})});

  HopPair pair{.whole = b.subgraph, .hop = hops::find_windows(graph, 0, {.hop = frames})};
  const hops::SlidingModel model{pair.whole, hops::timing_of(pair.whole, pair.hop),
                                 std::vector(pair.whole.operators.size(), pads_explicitly)};
  hops::Form form = hops::form_of(model, pair.hop, {});
  hops::choose_states(model, pair.hop, form);
  const auto runner = [](const Subgraph&, const Operator&) { return "any"; };
  pair.axes = hops::write_hop(graph, model, form, {.runner = runner});
  pair.whole_axes = model.timing.axes;
  pair.one = graph.subgraphs[0];
  return pair;
}

using HopBreaker = std::function<void(Subgraph&, Operator&)>;

/// Returns the changes to one operator that each make its result wrong.
std::vector<HopBreaker> hop_breakers_for(const Operator& given) {
  const auto raise = [](const char* name) -> HopBreaker {
    return [name](Subgraph&, Operator& op) { op.options.set(name, op.options.integer(name) + 1); };
  };
  const HopBreaker next_row = [&given](Subgraph& subgraph, Operator& op) {
    Tensor& table = subgraph.tensors[op.inputs[1]];
    std::vector<std::uint8_t> bytes(table.data.span().begin(), table.data.span().end());
    ++bytes[given.code == OpCode::SLICE ? sizeof(std::int32_t) : 0];
    table.data = Bytes(std::move(bytes));
  };
  const HopBreaker swap = [](Subgraph&, Operator& op) { std::swap(op.inputs[0], op.inputs[1]); };
  const HopBreaker rescale = [](Subgraph& subgraph, Operator& op) {
    subgraph.tensors[op.outputs[0]].quantization.scales = {0.25F};
  };
  const std::string name = given.name();
  if (name == "KEEP_ROWS") return {raise("shift"), raise("taken"), raise("axis"), rescale};
  if (name == "SLICE" || name == "GATHER") return {next_row};
  if (name == "CONCATENATION") return {swap};
  if (name == "TOTAL_SUMS") return {raise("count"), rescale};
  if (name == "PART_SUMS") return {raise("last_axis"), rescale};
  if (name == "CONV_2D") return {raise("fused_activation_function"), raise("stride_w"), rescale};
  return {rescale};
}

}  // namespace

TEST_SUITE("hop check") {
  TEST_CASE("it accepts a hop that is written by hand, and names what is broken in it") {
    HopPair pair = hop_by_hand();
    std::vector<Operator>& ops = pair.one.operators;
    std::string expected = "row 0 of output 0 is not the whole model's";
    SUBCASE("nothing") { expected = ""; }
    SUBCASE("the taps are one frame late") { pair.one.tensors[2].shape[1] = 4; }
    SUBCASE("other weights") { pair.one.tensors[1].data = Bytes(std::vector<std::uint8_t>(12, 1)); }
    SUBCASE("a state is read before it moves on") {
      std::swap(ops[0], ops[1]);
      expected = "'t2' is read before it is written";
    }
    SUBCASE("a state moves on twice") {
      ops.push_back(ops[2]);
      expected = "'t4' is written twice";
    }
    SUBCASE("a state does not outlive the run") {
      pair.one.tensors[2].is_variable = false;
      expected = "'t2' is no state for the rows that it gets";
    }
    SUBCASE("a run takes more frames than the input holds") {
      pair.hop.frames = 2;
      expected = "input 0 does not hold 2 frames";
    }
    CHECK(pair.fault() == expected);
  }

  TEST_CASE("it refuses each change to an operator of a planned hop") {
    std::set<std::string> broken;
    for (const std::int32_t frames : {1, 2, 3}) {
      for (const bool pads_explicitly : {false, true}) {
        const HopPair right = planned_hop(frames, pads_explicitly);
        REQUIRE(right.fault() == "");
        for (std::size_t id = 0; id < right.one.operators.size(); ++id) {
          const Operator& op = right.one.operators[id];
          for (const HopBreaker& breaker : hop_breakers_for(op)) {
            HopPair wrong = right;
            breaker(wrong.one, wrong.one.operators[id]);
            INFO(op.name(), " ", id, " at a hop of ", frames);
            CHECK(wrong.fault() != "");
            broken.insert(op.name());
          }
        }
      }
    }
    CHECK(broken == std::set<std::string>{"ADD", "CONCATENATION", "CONV_2D", "GATHER", "KEEP_ROWS",
                                          "PART_SUMS", "SLICE", "TOTAL_SUMS"});
  }
}

}  // namespace toolkit::test
