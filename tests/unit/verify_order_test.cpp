// Programs that have room for everything, and are right or wrong by their order alone.
#include <doctest/doctest.h>

#include "core/firmware/firmware.hpp"
#include "core/program/text.hpp"
#include "tests/unit/poisoned_run.hpp"
#include "tests/unit/program_support.hpp"

namespace toolkit::test {
namespace {

using doctest::Contains;

bool runs_right(const Plan& plan) {
  return poisoned_runs(plan.workload, plan.program, plan.placement, mcu_target()) ==
         unshared_runs(plan.workload, mcu_target());
}

void check_swap_is_refused(const Graph& graph, std::size_t first, const char* fault) {
  Plan plan = plan_apart(graph);
  REQUIRE(first_fault(plan) == "");
  std::swap(body_of(plan)[first], body_of(plan)[first + 1]);
  CHECK(fault_of(plan) == Contains(fault));
  CHECK_FALSE(runs_right(plan));
}

/// It gives its input, which it assigns to the variable "v".
Subgraph assigning() {
  FlowBuilder b;
  const TensorId x = b.value_input();
  b.assign(b.handle("v"), x);
  return b.give({x});
}

/// t1 = -t0, t2 = |t0| and t3 = t1 - t2, where t1 goes to a second buffer while t2 is made.
struct ChannelCopy {
  ChannelCopy() {
    FlowBuilder b;
    const TensorId x = b.value_input();
    plan = plan_apart(
        b.finish({b.apply(OpCode::SUB, {b.apply(OpCode::NEG, {x}), b.apply(OpCode::ABS, {x})})}));
    second = add_second_buffer(plan, {0, 1});
    Block& body = body_of(plan);
    std::get<Call>(body[2].is).inputs[0].buffer = second;
    body = {body[0], {Copy{buffer_of(plan, 1), second, 7}}, body[1], {Wait{7}}, body[2]};
    plan.timeline = timeline_of(plan.program);
  }

  Plan plan;
  BufferIndex second = kNoBuffer;
};

}  // namespace

TEST_SUITE("verify") {
  TEST_CASE("a read and a write of a resource variable keep their order") {
    FlowBuilder b;
    const TensorId handle = b.handle("v");
    const TensorId old = b.read(handle);
    b.assign(handle, b.value_input());
    check_swap_is_refused(b.finish({old}), 1,
                          "operator 1 (READ_VARIABLE) uses variable 'v' after 1 write, but in the "
                          "model after 0");
  }

  TEST_CASE("a read and a write of a variable tensor keep their order") {
    FlowBuilder b;
    const TensorId state = b.variable_tensor();
    const TensorId old = b.apply(OpCode::ABS, {state});
    b.subgraph.operators.push_back({OpCode::NEG, {b.value_input()}, {state}});
    check_swap_is_refused(b.finish({old}), 0, "operator 0 (ABS) uses tensor 0 't0' after 1 write");
  }

  TEST_CASE("a read keeps its order with a callee's write") {
    FlowBuilder b;
    const TensorId old = b.read(b.handle("v"));
    const TensorId condition = b.input({1}, ElementType::boolean);
    const TensorId passed = b.branch(condition, b.value_input(), 1, 1);
    check_swap_is_refused({{b.give({old, passed}), assigning()}}, 1,
                          "operator 1 (READ_VARIABLE) uses variable 'v' after 1 write");
  }

  TEST_CASE("two reads of a variable may swap, but a handle comes before its use") {
    FlowBuilder b;
    const TensorId handle = b.handle("v");
    Plan plan = plan_apart(b.finish({b.read(handle), b.read(handle)}));
    std::swap(body_of(plan)[1], body_of(plan)[2]);
    CHECK(first_fault(plan) == "");
    std::swap(body_of(plan)[0], body_of(plan)[1]);
    CHECK(fault_of(plan) == Contains("reads tensor 0 't0' before anything writes it"));
  }

  TEST_CASE_FIXTURE(ChannelCopy, "a copy on a channel verifies, runs and is emitted") {
    CHECK(block_text(plan.workload, plan.program, {body_of(plan)[1], body_of(plan)[3]}) ==
          "copy t1 -> t1.1 on channel 7\nwait for channel 7\n");
    CHECK(first_fault(plan) == "");
    CHECK(runs_right(plan));
    // Both buffers live through step 1, which the copy runs beside.
    CHECK(plan.timeline.lifetimes[buffer_of(plan, 1)].end_step() == 2);
    CHECK(plan.timeline.lifetimes[second].first_step() == 0);

    std::string source;
    for (const OutputFile& file :
         emit_firmware({{"m", "m.tflite", &plan}}, mcu_target(), {"m"}).files) {
      if (file.name == "m.c") source = file.content;
    }
    CHECK(doctest::String(source.c_str()) ==
          Contains("memmove((m_arena + 64), (m_arena + 16), 16);"));
  }

  TEST_CASE_FIXTURE(ChannelCopy, "each misuse of a channel is refused") {
    Block& body = body_of(plan);
    SUBCASE("a read before the wait") {
      std::swap(body[3], body[4]);
      CHECK(fault_of(plan) ==
            Contains("reads the store of tensor 1 't1' before the wait for its copy"));
      CHECK_FALSE(runs_right(plan));
    }
    SUBCASE("the source overwritten before the wait") {
      plan.placement[buffer_of(plan, 2)] = plan.placement[buffer_of(plan, 1)];
      CHECK(fault_of(plan) == Contains("writes tensor 2 't2' before the wait for the copy of"));
      CHECK_FALSE(runs_right(plan));
    }
    SUBCASE("no wait") {
      body.erase(body.begin() + 3);
      CHECK(fault_of(plan) == Contains("before the wait for its copy"));
      CHECK_FALSE(runs_right(plan));
      std::get<Call>(body[3].is).inputs[0].buffer = buffer_of(plan, 1);
      CHECK(first_fault(plan) == "nothing waits for the copy of tensor 1 't1'");
    }
    SUBCASE("a wait for another channel") {
      body[3] = {Wait{8}};
      CHECK(first_fault(plan) == "the program waits for channel 8, which copies nothing");
    }
    SUBCASE("a copy before its source is made") {
      std::swap(body[0], body[1]);
      CHECK(fault_of(plan) == Contains("writes tensor 1 't1' before the wait"));
    }
  }

  TEST_CASE("what one arm copies is not there after the IF") {
    Plan plan = plan_apart(branching_graph());
    const BufferIndex second = add_second_buffer(plan, {0, 1});
    body_of(plan, 1).push_back({Copy{buffer_of(plan, 1), second}});
    CHECK(first_fault(plan) == "");
    std::get<Call>(body_of(plan)[1].is).inputs[1].buffer = second;
    CHECK(fault_of(plan) ==
          Contains("operator 1 (ADD) reads the store of tensor 1 't1' before anything"));
    CHECK_FALSE(runs_right(plan));
  }

  TEST_CASE("a loop's body cannot lean on a copy from before the loop") {
    Plan plan = plan_with_loop_copies(looping_graph());
    const BufferIndex second = add_second_buffer(plan, {2, 2});
    BufferIndex& one = std::get<Call>(body_of(plan, 2)[0].is).inputs[1].buffer;
    const Statement copy{Copy{std::exchange(one, second), second}};
    // The body's last step overwrites the copy of its constant.
    plan.placement[second] = plan.placement[plan.program.find(BufferId::of({2, 4}))];
    SUBCASE("in each turn") {
      body_of(plan, 2).insert(body_of(plan, 2).begin(), copy);
      CHECK(first_fault(plan) == "");
      CHECK(runs_right(plan));
    }
    SUBCASE("before the loop") {
      body_of(plan).insert(body_of(plan).begin(), copy);
      CHECK(fault_of(plan) == Contains("from a copy that is not made again when it repeats"));
      CHECK_FALSE(runs_right(plan));
    }
  }

  TEST_CASE("a loop's body may write over a value only once nothing reads it") {
    FlowBuilder body;
    const TensorId count = body.input({1}, ElementType::float32);
    const TensorId x = body.value_input();
    const TensorId negated = body.apply(OpCode::NEG, {x});
    const TensorId next = body.apply(OpCode::SUB, {negated, x});
    const TensorId counted_on = body.apply(OpCode::ADD, {count, body.floats({1})});
    FlowBuilder b;
    const TensorId result = b.repeat(b.value_input(), 1, 2);
    Plan plan = plan_apart({{b.give({result}), counter_test(3), body.give({counted_on, next})}});
    REQUIRE(first_fault(plan) == "");
    CHECK(runs_right(plan));
    plan.placement[plan.program.find(BufferId::of({2, negated}))] =
        plan.placement[buffer_of(plan, result)];
    CHECK(fault_of(plan) == Contains("overwrites"));
    CHECK_FALSE(runs_right(plan));
  }

  TEST_CASE("a write that may not happen does not mend a variable") {
    FlowBuilder b;
    const TensorId x = b.value_input();
    const TensorId negated = b.apply(OpCode::NEG, {x});
    const TensorId condition = b.input({1}, ElementType::boolean);
    const TensorId passed = b.branch(condition, b.apply(OpCode::ADD, {negated, negated}), 1, 2);
    FlowBuilder passing;
    Plan plan = plan_apart({{b.give({passed, b.read(b.handle("v"))}), assigning(),
                             passing.give({passing.value_input()})}});
    const BufferIndex variable = plan.program.find(BufferId::of_variable(0));
    plan.program.buffers[variable].in_arena = true;
    plan.placement[variable] = plan.placement[buffer_of(plan, negated)];
    CHECK(fault_of(plan) == Contains("overwrites variable 'v'"));
    CHECK_FALSE(runs_right(plan));
  }
}

}  // namespace toolkit::test
