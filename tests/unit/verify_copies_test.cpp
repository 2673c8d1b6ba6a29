// Programs with tiles and copied weights, each with one planted fault.
#include <doctest/doctest.h>

#include <memory>
#include <string>
#include <utility>

#include "core/copies/tile_operators.hpp"
#include "tests/unit/program_support.hpp"

namespace toolkit::test {
namespace {

/// Two 3x3 convolutions of a 6x7 image, each buffer with bytes of its own. The first takes tiles
/// of 2x3 in two slots. Both have their weights in storage, and the second fetches them early.
/// With `splits`, each runs row by row, and the tensor between them has a head of 4 rows.
struct CopyingProgram {
  explicit CopyingProgram(bool splits = false) {
    Builder b;
    TensorId image = b.input({1, 6, 7, 4});
    for (int layer = 0; layer < 2; ++layer) {
      image = b.op(OpCode::CONV_2D,
                   {image, b.constant({4, 3, 3, 4}), b.constant({4}, ElementType::int32)},
                   {1, 6, 7, 4}, window_options());
    }
    Profile profile = shipped_profile("mcu");
    profile.copies = {.cache_line = 16, .storage = WeightStorage()};
    const Target target(profile, shipped_plugins(), kNative);
    Workload workload = workload_of(b.finish({image}), target, {.overlap = true});
    Schedule schedule = stored_schedule(workload);
    schedule.tiles[0] = {2, 3, 2};
    schedule.fetches[1] = Fetch::early;
    if (splits) {
      for (const OperatorId op : {0, 1})
        schedule.cascades.push_back(
            {.stages = {{op, {.height = 6}}}, .ticks_per_turn = 1, .turns = 6});
      schedule.splits[0] = 4;
    }
    REQUIRE(!complete_copies(workload, schedule, target));
    Lowering lowering = lower(workload, schedule);
    Placement placement = start_placement(lowering.program);
    for (BufferIndex index = 0; index < placement.addresses.size(); ++index)
      placement[index].offset = 1024 * (index + 1);
    close_arena(workload, lowering.program, placement);
    plan = assemble_plan(std::move(workload), std::move(lowering), std::move(placement));
    REQUIRE(fault_of(plan) == "");
  }

  Call& call(std::size_t index) { return *all_of_kind<Call>(plan.program)[index]; }
  Tiles& tiles() { return *call(0).tiles; }
  std::uint64_t& offset(BufferIndex buffer) { return plan.placement[buffer].offset; }
  bool is_refused_for(const char* cause) const {
    INFO(first_fault(plan));
    return first_fault(plan).find(cause) != std::string::npos;
  }

  Plan plan;
};

}  // namespace

TEST_SUITE("verify") {
  TEST_CASE_FIXTURE(CopyingProgram, "each misuse of tiles is refused") {
    const char* cause = "do not hold what it reads";
    SUBCASE("padding that is no zero") { tiles().padding = 1; }
    SUBCASE("columns that are shifted") { tiles().columns.before = 0; }
    SUBCASE("rows that are shifted") { tiles().rows.before = 2; }
    SUBCASE("a window that is too narrow") { tiles().columns.span = 2; }
    SUBCASE("a slot that is too small") {
      tiles().slot_bytes -= 16;
      cause = "malformed";
    }
    SUBCASE("slots that share a cache line") {
      tiles().slot_bytes += 4;
      plan.program.buffers[tiles().buffer].size += 16;
      cause = "whole cache lines";
    }
    SUBCASE("no operator for the last tile") {
      tiles().operators.last.reset();
      cause = "another operator";
    }
    SUBCASE("an operator with another activation") {
      Workload other = *tiles().operators.full;
      other.graph.subgraphs[0].operators[0].options.set("fused_activation_function", 1);
      tiles().operators.full = std::make_shared<const Workload>(other);
      cause = "another operator";
    }
    SUBCASE("a kernel that needs scratch") {
      Workload other = *tiles().operators.full;
      other.kernels[0][0].scratch.push_back({"patch", 36});
      tiles().operators.full = std::make_shared<const Workload>(other);
      cause = "lack what their kernel needs";
    }
    SUBCASE("tiles on the image") {
      offset(tiles().buffer) = offset(call(0).inputs[0].buffer);
      cause = "overlaps";
    }
    SUBCASE("tiles on the output") {
      offset(tiles().buffer) = offset(call(0).outputs[0].buffer);
      cause = "overwrites";
    }
    SUBCASE("an output that trails by less than a row of tiles and its halo") {
      const std::uint64_t three_rows = 84;
      offset(call(0).outputs[0].buffer) = offset(call(0).inputs[0].buffer) - three_rows;
      CHECK(fault_of(plan) == "");
      offset(call(0).outputs[0].buffer) += 4;
      cause = "overlaps";
    }
    CHECK(is_refused_for(cause));
  }

  TEST_CASE("each misuse of a split tensor is refused") {
    CopyingProgram program(true);
    View::Tail& read = program.call(1).inputs[0].tail;
    // Output row 3 is the first to need row 4, and starts with row 2.
    CHECK(read.switch_row == 3);
    CHECK(read.first_row == 2);
    Block& bands = all_of_kind<Loop>(program.plan.program)[0]->body;
    Band& seam = std::get<Band>(bands.back().is);
    const char* cause = "cannot hold rows";
    SUBCASE("a reader that turns to the tail too late") { ++read.switch_row; }
    SUBCASE("a reader that turns to it too soon") { --read.switch_row; }
    SUBCASE("a writer that turns to it too late") { ++program.call(0).outputs[0].tail.switch_row; }
    SUBCASE("a reader that takes the tail to start elsewhere") {
      --read.first_row;
      cause = "other rows";
    }
    SUBCASE("no seam") {
      bands.pop_back();
      cause = "before anything writes it";
    }
    SUBCASE("a seam before its last row is made") {
      --seam.pace.start;
      cause = "before anything writes it";
    }
    SUBCASE("a seam from another row") {
      std::get<Copy>(seam.body[0].is).skipped -= 28;
      cause = "other rows";
    }
    CHECK(program.is_refused_for(cause));
  }

  TEST_CASE_FIXTURE(CopyingProgram, "each misuse of copied weights is refused") {
    // It is: copy, wait, copy, call, wait, call.
    Block& body = body_of(plan);
    REQUIRE(body.size() == 6);
    const char* cause = "before the wait";
    SUBCASE("a wait after the call") { std::swap(body[4], body[5]); }
    SUBCASE("a second copy before the wait for the first") { std::swap(body[1], body[2]); }
    SUBCASE("a copy into the output of the step beside it") {
      offset(call(1).weights) = offset(call(0).outputs[0].buffer);
    }
    SUBCASE("a copy onto the weights in use") {
      offset(call(1).weights) = offset(call(0).weights);
      cause = "before anything writes it";
    }
    SUBCASE("no copy") {
      body.erase(body.begin(), body.begin() + 2);
      cause = "before anything writes it";
    }
    SUBCASE("an output on its own weights") {
      offset(call(1).weights) = offset(call(1).outputs[0].buffer);
      cause = "overwrites";
    }
    SUBCASE("weights that are read in storage") {
      call(1).weights = kNoBuffer;
      cause = "lie in storage";
    }
    SUBCASE("the weights of another step") {
      std::get<Copy>(body[2].is).from = std::get<Copy>(body[0].is).from;
      cause = "malformed";
    }
    CHECK(is_refused_for(cause));
  }
}

}  // namespace toolkit::test
