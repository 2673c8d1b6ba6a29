#include <doctest/doctest.h>

#include <random>

#include "core/driver/pipeline.hpp"
#include "core/run/check.hpp"
#include "core/stored/plan_json.hpp"
#include "tests/unit/plan_support.hpp"

namespace toolkit::test {
namespace {

Target target_for(const std::string& name, Goal goal) {
  Profile profile = name == "library" ? library_profile() : shipped_profile(name);
  profile.goal = goal;
  return {profile, shipped_plugins(), kNative};
}

/// What `run --check` says of the plan; empty if it passes. Runs twice, for stale loop state.
std::string checked_run(const Plan& plan, const Target& target) {
  return failure_of([&] {
    Executor executor(plan, target);
    CheckedRun run(plan, target, executor);
    std::mt19937 random(1);
    for (int i = 0; i < 2; ++i) {
      for (std::uint8_t& byte : executor.input(0)) byte = static_cast<std::uint8_t>(random());
      run.invoke();
    }
  });
}

/// 1 channel grows to 16, passes a 3x3 depthwise and shrinks to 1 again; 8 columns.
Graph bottleneck(std::int32_t height) {
  Builder b;
  const auto layer = [&](OpCode code, TensorId x, const Shape& filter, std::int32_t channels) {
    const TensorId weights = b.constant(filter);
    Tensor& tensor = b.subgraph.tensors[weights];
    tensor.data = Bytes(std::vector<std::uint8_t>(tensor.size(), 1));
    tensor.quantization.scales = {static_cast<float>(channels) / static_cast<float>(tensor.size())};
    Options settings = window_options();
    if (code == OpCode::DEPTHWISE_CONV_2D) settings.set("depth_multiplier", 1);
    return b.op(code, {x, weights, kNoTensor}, {1, height, 8, channels}, settings);
  };
  const TensorId wide = layer(OpCode::CONV_2D, b.input({1, height, 8, 1}), {16, 1, 1, 1}, 16);
  const TensorId filtered = layer(OpCode::DEPTHWISE_CONV_2D, wide, {1, 3, 3, 16}, 16);
  return b.finish({layer(OpCode::CONV_2D, filtered, {1, 1, 1, 16}, 1)});
}

}  // namespace

TEST_SUITE("cascade") {
  TEST_CASE("a bottleneck needs three rows and one, and its output overlaps its input") {
    const Target target = shipped_target("mcu");
    const Plan plan = make_plan(workload_of(bottleneck(32), target));
    CHECK(plan.totals.arena_bytes == 32 * 8 + 3 * 128 + 128);
    CHECK(plan.totals.macs == 32 * 8 * 16 * (1 + 9 + 1));
    CHECK(checked_run(plan, target) == "");

    const Plan streamed = make_plan(workload_of(bottleneck(32), target, {.stream_input = true}));
    CHECK(streamed.program.buffers[buffer_of(streamed, 0)].size == 8);
    CHECK(checked_run(streamed, target) == "");

    const Plan tall = make_plan(workload_of(bottleneck(3200), target));
    CHECK(tall.totals.arena_bytes == 3200 * 8 + 3 * 128 + 128);
    CHECK(plan_json_to_show(tall).size() < plan_json_to_show(plan).size() + 200);
  }

  TEST_CASE("only a kernel that says so gets the rows of a slice") {
    Graph graph = bottleneck(32);
    Builder b;
    b.subgraph = graph.subgraphs[0];
    const std::vector inputs{b.subgraph.operators[1].outputs[0], b.integers({4}, {0, 0, 0, 3}),
                             b.integers({4}, {1, 32, 8, 1})};
    b.subgraph.operators.pop_back();
    graph = b.finish({b.op(OpCode::SLICE, inputs, {1, 32, 8, 1})});
    Plan plan = make_plan(workload_of(graph, shipped_target("mcu")));
    REQUIRE(plan.schedule.band_rows(2) != 0);

    plan.workload.kernels[0][2].takes_general_rows = false;
    CHECK(first_fault(plan) == "operator 2 (SLICE) cannot run by rows as planned");
    CHECK(make_plan(plan.workload).schedule.band_rows(2) == 0);
  }

  TEST_CASE("speed tiles only when it must") {
    const Target target = target_for("mcu", Goal::speed);
    const Plan roomy = make_plan(workload_of(bottleneck(32), target));
    CHECK(roomy.schedule.cascades.empty());
    const Plan tight = make_plan(workload_of(bottleneck(32), target), {.budget = 3000});
    REQUIRE(tight.fits());
    CHECK(tight.schedule.cascades.at(0).ticks_per_turn > 1);
  }

  TEST_CASE("both the verifier and a checked run catch a damaged plan") {
    const Target target = shipped_target("mcu");
    Plan plan = make_plan(workload_of(bottleneck(32), target));
    Cascade& cascade = plan.schedule.cascades.at(0);
    const auto lower_again = [&] {
      static_cast<Lowering&>(plan) = lower(plan.workload, plan.schedule);
    };
    SUBCASE("a ring that is a row short") {
      cascade.rings[0].rows = 2;
      lower_again();
    }
    SUBCASE("a stage that runs too early") {
      --cascade.stages[1].pace.start;
      lower_again();
    }
    SUBCASE("two rings in one place") {
      plan.placement[buffer_of(plan, cascade.rings[1].tensor)] =
          plan.placement[buffer_of(plan, cascade.rings[0].tensor)];
    }
    SUBCASE("an output that is ahead of its input") {
      plan.placement.memories[0] = {4096, 4096};
      plan.placement[buffer_of(plan, 0)].offset = 2048;
      plan.placement[buffer_of(plan, plan.workload.graph.subgraphs[0].outputs[0])].offset =
          2048 + 24;
    }
    CHECK(first_fault(plan) != "");
    CHECK(checked_run(plan, target).starts_with("check failed"));
  }

  TEST_CASE("a checked run names the first tensor that a damaged whole plan changes") {
    const Target target = target_for("mcu", Goal::speed);
    Plan plan = make_plan(workload_of(bottleneck(32), target));
    const Operator& depthwise = plan.workload.graph.subgraphs[0].operators[1];
    plan.placement[buffer_of(plan, depthwise.outputs[0])].offset =
        plan.placement[buffer_of(plan, depthwise.inputs[0])].offset;
    CHECK(checked_run(plan, target) ==
          "check failed: tensor 4 't4', from operator 1 (DEPTHWISE_CONV_2D), is the first to "
          "differ from an unshared run");
  }

  TEST_CASE("random networks run right at the least size and at budgets above it") {
    std::size_t tiled = 0;
    for (unsigned seed = 0; seed < 2000; ++seed) {
      CAPTURE(seed);
      const Graph graph = random_network(seed);
      const char* profile = std::array{"cortex-m55", "mcu", "library", "mcu"}[seed % 4];
      const Rules rules{.keep_inputs = seed % 9 == 1,
                        .stream_input = seed % 3 == 0,
                        .stream_output = seed % 5 < 2};
      const Target small = target_for(profile, Goal::size);
      // These networks are too small for tight loops to be worth their time.
      PlanOptions options{.bytes_per_percent = 0};
      const Plan least = make_plan(workload_of(graph, small, rules), options);
      REQUIRE(checked_run(least, small) == "");
      REQUIRE(least.bound.bytes <= least.totals.arena_bytes);
      tiled += least.schedule.cascades.empty() ? 0 : 1;

      Workload hurried = least.workload;
      hurried.profile.goal = Goal::speed;
      std::uint64_t cost = least.totals.cost;
      for (const std::uint64_t quarters : {4, 5, 7}) {
        options.budget = least.totals.ram_bytes * quarters / 4;
        const Plan plan = make_plan(hurried, options);
        REQUIRE(plan.fits());
        REQUIRE(plan.totals.cost <= cost);
        cost = plan.totals.cost;
        REQUIRE(checked_run(plan, small) == "");
      }
      if (seed % 4 != 0) continue;

      // The kernels of speed may need more scratch, so the driver must fall back to those of size.
      const Target fast = target_for(profile, Goal::speed);
      const Target reference = target_for("mcu", Goal::size);
      const ModelFile model{.graph = graph};
      const std::uint64_t budget = plan_model(model, {small, reference}, rules).totals.ram_bytes;
      const Plan steered = plan_model(model, {fast, reference}, rules, {.budget = budget});
      REQUIRE(steered.fits());
      REQUIRE(checked_run(steered, fast) == "");
    }
    CHECK(tiled > 1000);
  }
}

}  // namespace toolkit::test
