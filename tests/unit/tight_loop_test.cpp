// Rings whose rows are saved between turns, their layout, bursts, and orders by phase.
#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <random>
#include <tuple>

#include "core/order/phases.hpp"
#include "core/pack/bays.hpp"
#include "core/program/text.hpp"
#include "tests/unit/poisoned_run.hpp"
#include "tests/unit/program_support.hpp"

namespace toolkit::test {
namespace {

/// The input's ring has 3 rows of 2 bytes, and 2 of them are saved.
Plan pooling_with_a_store() {
  Schedule schedule = pooling_cascade();
  schedule.cascades[0].rings[0].saved_until = 6;
  return plan_apart(pooling_graph(), {.stream_input = true}, schedule);
}

bool pools_right(const Plan& plan) {
  return poisoned_runs(plan.workload, plan.program, plan.placement, mcu_target()) ==
         unshared_runs(plan.workload, mcu_target());
}

/// Marks each byte of each bay at each step, and returns whether two buffers meet.
bool has_clash(const std::vector<pack::TurnBuffer>& buffers, const pack::Bays& bays,
               std::size_t steps) {
  std::map<std::tuple<std::size_t, std::size_t, std::uint64_t>, std::size_t> owners;
  bool clashes = false;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const pack::BayPlace& place = bays.places[i];
    const auto take = [&](std::size_t step, std::uint64_t offset, std::uint64_t size) {
      for (std::uint64_t at = offset; at < offset + size; ++at)
        clashes = clashes || owners.try_emplace({place.bay, step, at}, i).first->second != i;
    };
    for (std::size_t step = 0; step < steps; ++step) {
      const bool lasts = buffers[i].kept != 0 && !place.has_store;
      if (lasts || (buffers[i].first <= step && step < buffers[i].end))
        take(step, place.offset, buffers[i].size);
      if (place.store_offset) take(step, *place.store_offset, buffers[i].kept);
    }
  }
  return clashes;
}

std::uint64_t bytes_spanned(const std::vector<pack::TurnBuffer>& buffers, const pack::Bays& bays) {
  std::map<std::size_t, std::uint64_t> tops;
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const pack::BayPlace& place = bays.places[i];
    tops[place.bay] = std::max(tops[place.bay], place.offset + buffers[i].size);
    if (place.has_store && !place.store_offset) bytes += buffers[i].kept;
  }
  for (const auto& [bay, top] : tops) bytes += top;
  return bytes;
}

}  // namespace

TEST_SUITE("tight loops") {
  TEST_CASE("a saved ring is restored before its writer, and saved after its last reader") {
    Plan plan = pooling_with_a_store();
    const Block& turn = std::get<Loop>(body_of(plan)[0].is).body;
    CHECK(block_text(plan.workload, plan.program, Block(turn.begin(), turn.begin() + 4)) ==
          R"(band of 6 rows, 1 every 1 tick from tick 0 {
  restore 2 rows of t0.1 -> t0
}
band of 6 rows, 1 every 1 tick from tick 0 {
  read input 0 -> t0[sliding]
}
band of 4 rows, 1 every 1 tick from tick 2 {
  call MAX_POOL_2D#0(t0[sliding]) -> t1[ring 1] by mcu:tkp_max_pool_s8
}
band of 6 rows, 1 every 1 tick from tick 0 {
  save 2 rows of t0 -> t0.1
}
)");
    const Lifetime ring = plan.timeline.lifetimes[plan.program.find(BufferId::of({0, 0}))];
    const Lifetime store =
        plan.timeline.lifetimes[plan.program.find(BufferId::of_saved_rows({0, 0}))];
    CHECK(ring.end_step() == 1);
    CHECK(store.end_step() == 3);
    CHECK(fault_of(plan) == "");
    CHECK(pools_right(plan));
  }

  TEST_CASE("a saved ring lends its bytes, and its store may lie on it") {
    Plan plan = pooling_with_a_store();
    const auto address = [&](BufferId id) -> Address& {
      return plan.placement[plan.program.find(id)];
    };
    SUBCASE("to a later stage") { address(BufferId::of({0, 2})) = address(BufferId::of({0, 0})); }
    SUBCASE("to its store") {
      address(BufferId::of_saved_rows({0, 0})) = address(BufferId::of({0, 0}));
    }
    CHECK(fault_of(plan) == "");
    CHECK(pools_right(plan));
  }

  TEST_CASE("the verifier catches each wrong use of a store") {
    Plan plan = pooling_with_a_store();
    Block& turn = std::get<Loop>(body_of(plan)[0].is).body;
    const BufferIndex ring = plan.program.find(BufferId::of({0, 0}));
    const BufferIndex store = plan.program.find(BufferId::of_saved_rows({0, 0}));
    const BufferIndex later = plan.program.find(BufferId::of({0, 2}));
    Save& saved = *all_of_kind<Save>(plan.program).at(0);
    Restore& restored = *all_of_kind<Restore>(plan.program).at(0);
    SUBCASE("a later stage writes on it") { plan.placement[later] = plan.placement[store]; }
    SUBCASE("nothing restores") { turn.erase(turn.begin()); }
    SUBCASE("nothing saves") { turn.erase(turn.begin() + 3); }
    SUBCASE("the save comes before the reader") { std::swap(turn[2], turn[3]); }
    SUBCASE("the restore comes after the writer, and too late") {
      std::rotate(turn.begin(), turn.begin() + 1, turn.begin() + 3);
    }
    SUBCASE("the save comes after a stage that has the ring's bytes") {
      plan.placement[later].offset = plan.placement[ring].offset + 4;
      std::swap(turn[3], turn[4]);
    }
    SUBCASE("too few rows are saved") { saved.kept_rows = 1; }
    SUBCASE("too few rows are restored") { restored.kept_rows = 1; }
    SUBCASE("more rows are saved than it holds") { saved.kept_rows = 3; }
    SUBCASE("it is too small") { plan.program.buffers[store].size = 3; }
    SUBCASE("the restores stop early") { std::get<Band>(turn[0].is).pace.height = 5; }
    SUBCASE("the save reads past the ring") { std::get<Band>(turn[3].is).pace.rows = 4; }
    SUBCASE("the reader's burst needs rows that are gone") {
      std::get<Band>(turn[2].is).pace.burst = 2;
    }
    SUBCASE("a burst has no rows") { std::get<Band>(turn[2].is).pace.burst = 0; }
    CHECK(fault_of(plan) != "");
  }

  TEST_CASE("bursts round the rows down, and the first may be short") {
    const Pace pace{.ticks = 2, .start = 1, .height = 6, .burst = 2, .lead = 1};
    std::string done;
    for (std::int64_t tick = 0; tick <= 16; ++tick) done += cat(pace.done_at(tick));
    CHECK(done == "00011113333555566");
    for (std::int32_t count = 1; count <= 6; ++count) {
      CHECK(pace.done_at(pace.tick_of(count)) >= count);
      CHECK(pace.done_at(pace.tick_of(count) - 1) < count);
    }
    CHECK(pace.most_rows_in(1) == 2);
    CHECK(pace.most_rows_in(5) == 4);
  }

  TEST_CASE("four rings of a chain need their kept rows and two more") {
    const std::vector<pack::TurnBuffer> rings{
        {0, 2, 3, 2}, {1, 3, 3, 2}, {2, 4, 3, 2}, {3, 5, 3, 2}};
    CHECK(pack::lay_out_bays(rings).bytes == 4 * 2 + 2);
    CHECK(pack::least_turn_bytes(rings) == 4 * 2 + 2);
  }

  TEST_CASE("a ring that can lend nothing gets no store") {
    const std::vector<pack::TurnBuffer> buffers{{0, 2, 30, 20}, {1, 3, 10, 0}};
    const pack::Bays bays = pack::lay_out_bays(buffers);
    CHECK(bays.bytes == 40);
    CHECK_FALSE(bays.places[0].has_store);
  }

  TEST_CASE("random bays have no clash, and take the bytes that they claim") {
    constexpr std::size_t kSteps = 8;
    for (unsigned seed = 0; seed < 300; ++seed) {
      CAPTURE(seed);
      std::mt19937 random(seed);
      std::vector<pack::TurnBuffer> buffers(1 + random() % 10);
      for (pack::TurnBuffer& buffer : buffers) {
        buffer.first = random() % kSteps;
        buffer.end = std::min<std::size_t>(buffer.first + 1 + random() % 3, kSteps);
        buffer.size = 1 + random() % 12;
        buffer.kept = random() % 3 == 0 ? 0 : random() % buffer.size;
      }
      const pack::Bays bays = pack::lay_out_bays(buffers);
      REQUIRE_FALSE(has_clash(buffers, bays, kSteps));
      REQUIRE(bytes_spanned(buffers, bays) == bays.bytes);
      REQUIRE(bays.bytes >= pack::least_turn_bytes(buffers));
    }
  }

  TEST_CASE("phases put what cannot be a stage behind the stages, and short branches first") {
    // 0 feeds the chains 1, 2, 3 and 4, 5. Task 2 is no stage.
    order::Problem problem{.values = std::vector<order::Value>(7, {1})};
    std::vector<order::Piping> pipings;
    for (const order::TaskId before : {-1, 0, 1, 2, 0, 4}) {
      const auto self = static_cast<order::TaskId>(pipings.size());
      problem.tasks.push_back({.reads = {before + 1}, .writes = {self + 1}});
      pipings.push_back({.is_stage = self != 2});
      if (before >= 0) problem.tasks.back().after = {before};
      if (before >= 0 && before != 2) pipings.back().piped = {before};
    }
    CHECK(order::orders_by_phase(problem, pipings, {0, 1, 2, 3, 4, 5}) ==
          std::vector<order::Sequence>{{0, 1, 4, 5, 2, 3}, {0, 4, 5, 1, 2, 3}});
  }
}

}  // namespace toolkit::test
