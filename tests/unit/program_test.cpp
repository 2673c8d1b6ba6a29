// Programs that are small enough for paper: their text, their lifetimes and their cost.
#include <doctest/doctest.h>

#include "core/base/text.hpp"
#include "core/cost/cost.hpp"
#include "core/program/text.hpp"
#include "tests/unit/program_support.hpp"

namespace toolkit::test {
namespace {

/// It starts with a line break, as the texts below do.
std::string main_text(const Plan& plan) {
  return "\n" + block_text(plan.workload, plan.program, plan.program.main().body);
}

Plan streamed_pool() {
  return plan_apart(pooling_graph(), {.stream_input = true}, pooling_cascade());
}

/// Each planned buffer's moments.
std::string lifetimes_of(const Plan& plan) {
  std::vector<std::string> spans;
  for (const Lifetime& life : timeline_of(plan.program).lifetimes) {
    spans.push_back(cat("[", life.lower, ",", life.upper, ")"));
  }
  return join(spans, " ");
}

}  // namespace

TEST_SUITE("program") {
  TEST_CASE("the text of a whole step, with its buffers") {
    FlowBuilder b;
    const TensorId x = b.value_input();
    const Plan plan = plan_apart(b.finish({b.apply(OpCode::ADD, {x, b.floats({1, 2, 3, 4})})}));
    CHECK(program_text(plan.workload, plan.program, plan.placement) ==
          R"(# Written by Toolkit for mcu (native).
memory ram: arena 32 of 32 bytes
buffer t0: input, 16 bytes at ram+0, float32[4] 't0'
buffer t2: output, 16 bytes at ram+16, float32[4] 't2'
buffer t1: constant, 16 bytes in flash, float32[4] 't1'

entry g0(t0) -> t2 {
  call ADD#0(t0, t1) -> t2 by mcu:tkp_add_f32
}
)");
  }

  TEST_CASE("the text of a cascade with a streamed input and a slide") {
    const Plan plan = streamed_pool();
    CHECK(first_fault(plan) == "");
    CHECK(main_text(plan) == R"(
loop 6 turns of 1 tick, local t1, t2 {
  band of 6 rows, 1 every 1 tick from tick 0 {
    slide t0 keeping 2 rows
    read input 0 -> t0[sliding]
  }
  band of 4 rows, 1 every 1 tick from tick 2 {
    call MAX_POOL_2D#0(t0[sliding]) -> t1[ring 1] by mcu:tkp_max_pool_s8
  }
  band of 4 rows, 1 every 1 tick from tick 2 {
    call RELU#1(t1[ring 1]) -> t2[ring 1] by mcu:tkp_lookup
  }
  band of 4 rows, 1 every 1 tick from tick 2 {
    call RELU6#2(t2[ring 1]) -> t3 by mcu:tkp_lookup
  }
}
)");
  }

  TEST_CASE("the text of an IF") {
    CHECK(main_text(plan_apart(branching_graph())) == R"(
inline IF#0(t0, t1) -> t2 {
  if t0 {
    copy t1 -> g1.t0
    run g1
    copy g1.t1 -> t2
  } else {
    copy t1 -> g2.t0
    run g2
    copy g2.t1 -> t2
  }
}
call ADD#1(t2, t1) -> t3 by mcu:tkp_add_f32
)");
  }

  TEST_CASE("the text of a WHILE") {
    const Graph graph = looping_graph();
    CHECK(main_text(plan_apart(graph)) == R"(
inline WHILE#0(t1, t0) -> t2, t3 {
  copy t1 -> t2
  copy t0 -> t3
  while {
    run g1
  } g1.t3 {
    run g2
  }
}
)");
    CHECK(main_text(plan_with_loop_copies(graph)) == R"(
inline WHILE#0(t1, t0) -> t2, t3 {
  copy t1 -> t2
  copy t0 -> t3
  while {
    copy t2 -> g1.t0
    copy t3 -> g1.t1
    run g1
  } g1.t3 {
    copy t2 -> g2.t0
    copy t3 -> g2.t1
    run g2
    copy g2.t3 -> t2
    copy g2.t4 -> t3
  }
}
)");
  }

  TEST_CASE("the text of a CALL_ONCE, a variable and their setup") {
    const Plan plan = plan_apart(summing_graph());
    CHECK(block_text(plan.workload, plan.program, plan.program.setup) ==
          "fill v0 with 0\nfill v1 with 0\n");
    CHECK(main_text(plan) == R"(
inline CALL_ONCE#0() {
  once flag 1 {
    run g1
  }
}
inline VAR_HANDLE#1() -> v0
inline READ_VARIABLE#2(v0) -> t2 {
  copy v0 -> t2
}
call ADD#3(t2, t0) -> t3 by mcu:tkp_add_f32
inline ASSIGN_VARIABLE#4(v0, t3) {
  copy t3 -> v0
}
)");
  }

  // Step k runs at moment 2k + 1.
  TEST_CASE("a buffer lives from its writer to its last reader, and a kept input throughout") {
    FlowBuilder b;
    const TensorId negated = b.apply(OpCode::NEG, {b.value_input()});
    const Graph graph =
        b.finish({b.apply(OpCode::ADD, {negated, b.apply(OpCode::ABS, {negated})})});
    CHECK(lifetimes_of(plan_apart(graph)) == "[0,2) [1,6) [3,6) [5,6)");
    CHECK(lifetimes_of(plan_apart(graph, {.keep_inputs = true})) == "[0,7) [1,6) [3,6) [5,6)");
  }

  TEST_CASE("all but the locals live throughout a loop") {
    CHECK(lifetimes_of(streamed_pool()) == "[1,6) [1,4) [3,6) [1,6)");
  }

  TEST_CASE("an IF's operands outlast both arms, which do not meet") {
    CHECK(lifetimes_of(plan_apart(branching_graph())) ==
          "[0,6) [0,8) [1,8) [7,8) "
          "[1,4) [3,4) "
          "[4,6) [5,6)");
  }

  TEST_CASE("a step costs a call, its multiply-accumulates and its outputs") {
    Builder b;
    const std::vector inputs{b.input({1, 8, 8, 4}), b.constant({2, 3, 3, 4}), kNoTensor};
    const Plan conv =
        plan_apart(b.finish({b.op(OpCode::CONV_2D, inputs, {1, 8, 8, 2}, window_options())}));
    CHECK(work_of(conv.workload, conv.program).macs == 128 * 36);
    CHECK(work_of(conv.workload, conv.program).cost == 300 + 128 * 36 + 128);

    const Plan branching = plan_apart(branching_graph());
    CHECK(work_of(branching.workload, branching.program).cost == 4 * (300 + 4));
  }

  TEST_CASE("a band costs its further calls, and half the bytes that slide before each") {
    const Plan whole = plan_apart(pooling_graph());
    const Plan tiled = streamed_pool();
    CHECK(work_of(tiled.workload, tiled.program).cost -
              work_of(whole.workload, whole.program).cost ==
          5 * (300 + 2) + 3 * 3 * 300);
  }
}

}  // namespace toolkit::test
