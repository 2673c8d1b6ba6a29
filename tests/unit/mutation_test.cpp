// Seeded mutations of the planner's programs. Whatever the verifier accepts must run right in
// garbage. TOOLKIT_MUTATION_SEEDS=FIRST:COUNT chooses others than the first 10,000.
#include <doctest/doctest.h>

#include <cstdlib>
#include <random>

#include "core/driver/pipeline.hpp"
#include "core/formats/reading/read_model.hpp"
#include "core/program/text.hpp"
#include "core/verify/verifier.hpp"
#include "tests/unit/poisoned_run.hpp"
#include "tests/unit/program_support.hpp"

namespace toolkit::test {
namespace {

constexpr std::size_t kMutantsOfAProgram = 25;

/// A plan, and what its model computes.
struct Subject {
  explicit Subject(unsigned seed) : target(target_for(seed)), plan(plan_for(seed, target)) {}

  static const Target& target_for(unsigned seed) {
    static const Target m55 = shipped_target("cortex-m55");
    static const Target library(library_profile(), shipped_plugins(), kNative);
    if (seed % 2 != 0) return mcu_target();
    return seed % 6 == 0 ? m55 : library;
  }

  static Plan plan_for(unsigned seed, const Target& target) {
    std::mt19937 random(seed);
    const std::size_t inputs = random() % 6;
    Rules rules{.keep_inputs = inputs == 0, .external_inputs = inputs == 1};
    rules.constants_in_arena = random() % 8 == 0;
    if (seed % 7 < 2) return make_plan(workload_of(random_control_flow(seed), target, rules));
    rules.stream_input = inputs >= 4;
    rules.stream_output = seed % 3 == 0;
    if (seed % 49 > 3)
      return make_plan(workload_of(random_network(seed), target, rules), {.bytes_per_percent = 0});
    rules.rewrite = true;
    return plan_model(read_model(TOOLKIT_PROFILE_DIR "/../examples/digits_int8.tflite"),
                      {target, mcu_target()}, rules);
  }

  const Target& target;
  Plan plan;
  RunResults expected = unshared_runs(plan.workload, target);
};

/// A program with one change. Each way to change it returns false if it finds nothing to change.
class Mutant {
 public:
  Mutant(const Plan& plan, unsigned seed)
      : program(plan.program), placement(plan.placement), random_(seed) {
    static constexpr std::pair<const char*, bool (Mutant::*)()> kMutations[] = {
        {"an offset moved", &Mutant::move_offset},
        {"a ring shortened", &Mutant::shorten_ring},
        {"two statements swapped", &Mutant::swap_statements},
        {"a loop bound changed", &Mutant::change_loop_bound},
        {"a pace shifted", &Mutant::shift_pace},
        {"a ring's kept rows changed", &Mutant::change_kept_rows},
        {"a statement dropped", &Mutant::drop_statement},
        {"a statement repeated", &Mutant::repeat_statement},
        {"an operand redirected", &Mutant::redirect_operand},
        {"a branch or a flag changed", &Mutant::change_control}};
    while (kind == nullptr) {
      const auto& [name, mutate] = kMutations[below(std::size(kMutations))];
      if ((this->*mutate)()) kind = name;
    }
    // The executor takes a row of a ring as a part of its buffer, which the slack does not widen.
    for (const Read* read : all_of_kind<Read>(program)) is_safe_to_run &= !read->to.slides;
    for (const Write* write : all_of_kind<Write>(program)) is_safe_to_run &= !write->from.slides;
  }

  Program program;
  Placement placement;
  const char* kind = nullptr;
  /// Even if it is wrong, it stays within the slack and gives kernels aligned operands.
  bool is_safe_to_run = true;

 private:
  std::size_t below(std::size_t count) { return random_() % count; }
  /// Never 0.
  std::int32_t nudge(std::size_t most) {
    const auto amount = static_cast<std::int32_t>(1 + below(most));
    return below(2) == 0 ? amount : -amount;
  }
  template <class Item>
  Item* pick(const std::vector<Item*>& items) {
    return items.empty() ? nullptr : items[below(items.size())];
  }
  /// Longer blocks are picked more often.
  Block* pick_block(std::size_t least_statements) {
    std::vector<Block*> blocks;
    for (Block* block : blocks_of(program)) {
      if (block->size() >= least_statements) blocks.insert(blocks.end(), block->size(), block);
    }
    return pick(blocks);
  }

  bool move_offset() {
    const BufferIndex index = below(program.planned_count);
    const Buffer& buffer = program.buffers[index];
    const std::uint64_t room = placement.memories[0].total_bytes - buffer.size;
    const std::uint64_t old = placement[index].offset;
    const std::uint64_t offsets[] = {old + nudge(4) * std::int64_t{buffer.alignment},
                                     placement[below(program.planned_count)].offset,
                                     below(room + 1)};
    const std::uint64_t offset = offsets[below(3)] / buffer.alignment * buffer.alignment;
    if (offset == old || offset > room + 64) return false;
    placement[index].offset = offset;
    return true;
  }

  bool shorten_ring() {
    const std::vector<View*> views = views_of(program);
    std::vector<View*> rings = views;
    std::erase_if(rings, [](const View* view) { return !view->slides && view->ring_rows < 2; });
    const View* ring = pick(rings);
    if (ring == nullptr) return false;
    program.buffers[ring->buffer].size -= ring->row_bytes;
    for (View* view : views) {
      if (view->buffer == ring->buffer && view->ring_rows != 0) --view->ring_rows;
    }
    return true;
  }

  bool swap_statements() {
    Block* block = pick_block(2);
    if (block == nullptr) return false;
    const std::size_t second = 1 + below(block->size() - 1);
    std::swap((*block)[below(3) == 0 ? below(second) : second - 1], (*block)[second]);
    return true;
  }

  bool change_loop_bound() {
    Loop* loop = pick(all_of_kind<Loop>(program));
    if (loop == nullptr) return false;
    if (below(3) == 0) {
      loop->ticks_per_turn += loop->ticks_per_turn == 1 ? 1 : nudge(1);
    } else {
      loop->turns += nudge(2);
    }
    return true;
  }

  bool shift_pace() {
    Band* band = pick(all_of_kind<Band>(program));
    if (band == nullptr) return false;
    Pace& pace = band->pace;
    switch (below(7)) {
      case 0:
        ++pace.rows;
        break;
      case 1:
        ++pace.ticks;
        break;
      case 2:
        pace.height += nudge(1);
        is_safe_to_run = false;
        break;
      case 3:
        pace.lead = static_cast<std::int32_t>(below(++pace.burst));
        is_safe_to_run = false;
        break;
      default:
        pace.start += nudge(2);
    }
    return true;
  }

  bool change_kept_rows() {
    std::vector<std::int32_t*> counts;
    for (Slide* slide : all_of_kind<Slide>(program)) counts.push_back(&slide->kept_rows);
    for (Save* rows : all_of_kind<Save>(program)) counts.push_back(&rows->kept_rows);
    for (Restore* rows : all_of_kind<Restore>(program)) counts.push_back(&rows->kept_rows);
    std::int32_t* kept_rows = pick(counts);
    if (kept_rows == nullptr) return false;
    *kept_rows += *kept_rows == 0 ? 1 : nudge(1);
    return true;
  }

  bool drop_statement() {
    Block* block = pick_block(1);
    block->erase(block->begin() + static_cast<std::ptrdiff_t>(below(block->size())));
    return true;
  }

  bool repeat_statement() {
    Block* block = pick_block(1);
    const Statement again = (*block)[below(block->size())];
    block->insert(block->begin() + static_cast<std::ptrdiff_t>(below(block->size() + 1)), again);
    return true;
  }

  bool redirect_operand() {
    std::vector<BufferIndex*> uses = other_uses_of(program);
    for (View* view : views_of(program)) uses.push_back(&view->buffer);
    BufferIndex& use = *pick(uses);
    const BufferIndex other = below(program.buffers.size());
    if (use == kNoBuffer || use == other) return false;
    const Buffer& before = program.buffers[use];
    const Buffer& after = program.buffers[other];
    // A kernel trusts its constants, such as a list of axes.
    is_safe_to_run = program.is_planned(other) && before.role != Role::constant &&
                     after.alignment >= before.alignment && after.size >= before.size;
    use = other;
    return true;
  }

  bool change_control() {
    if (below(3) == 0) {
      Once* once = pick(all_of_kind<Once>(program));
      if (once != nullptr) once->flag += nudge(1);
      return once != nullptr;
    }
    If* branch = pick(all_of_kind<If>(program));
    if (branch != nullptr) std::swap(branch->then, branch->otherwise);
    return branch != nullptr;
  }

  std::mt19937 random_;
};

struct Tally {
  std::size_t accepted = 0;
  std::size_t rejected = 0;
  std::size_t rejected_and_run = 0;
  std::size_t rejected_and_wrong = 0;

  void add(bool is_accepted, bool has_run, bool is_wrong) {
    ++(is_accepted ? accepted : rejected);
    rejected_and_run += !is_accepted && has_run ? 1 : 0;
    rejected_and_wrong += is_wrong ? 1 : 0;
  }
  std::string text() const {
    return cat(accepted, " accepted and harmless; ", rejected, " rejected, of which ",
               rejected_and_run, " were run and ", rejected_and_wrong, " changed the result");
  }
};

/// Adds to the counts of the programs that have each kind of statement.
void count_features(Program program, std::map<std::string, std::size_t>& counts) {
  const auto accumulates = [](const Call* call) { return call->accumulator != kNoBuffer; };
  const auto count = [&](const char* feature, bool has) { counts[feature] += has ? 1 : 0; };
  count("a loop", !all_of_kind<Loop>(program).empty());
  count("a streamed input", !all_of_kind<Read>(program).empty());
  count("a streamed output", !all_of_kind<Write>(program).empty());
  count("a slide", !all_of_kind<Slide>(program).empty());
  count("a saved ring", !all_of_kind<Save>(program).empty());
  count("an accumulator", std::ranges::any_of(all_of_kind<Call>(program), accumulates));
  count("an if", !all_of_kind<If>(program).empty());
  count("a while", !all_of_kind<While>(program).empty());
  count("a once", !all_of_kind<Once>(program).empty());
}

}  // namespace

TEST_SUITE("mutation") {
  TEST_CASE("the verifier rejects every mutant that changes a poisoned run") {
    const char* setting = std::getenv("TOOLKIT_MUTATION_SEEDS");
    const std::string seeds = setting != nullptr ? setting : "0:10000";
    const std::size_t first = std::stoul(seeds);
    const std::size_t count = std::stoul(seeds.substr(seeds.find(':') + 1));

    Tally all;
    std::map<std::string, Tally> by_kind;
    std::map<std::string, std::size_t> features;
    std::optional<Subject> subject;
    for (std::size_t seed = first; seed < first + count; ++seed) {
      CAPTURE(seed);
      if (!subject || seed % kMutantsOfAProgram == 0) {
        const Plan& plan = subject.emplace(static_cast<unsigned>(seed / kMutantsOfAProgram)).plan;
        REQUIRE_FALSE(subject->expected.failed);
        REQUIRE(poisoned_runs(plan.workload, plan.program, plan.placement, subject->target) ==
                subject->expected);
        count_features(plan.program, features);
      }
      const Workload& workload = subject->plan.workload;
      const Mutant mutant(subject->plan, static_cast<unsigned>(seed));
      const bool accepted = verify(workload, mutant.program, mutant.placement).empty();
      const bool runs = accepted || mutant.is_safe_to_run;
      const bool wrong = runs && poisoned_runs(workload, mutant.program, mutant.placement,
                                               subject->target) != subject->expected;
      if (accepted && wrong) {
        FAIL(cat("accepted, but wrong with ", mutant.kind, ":\n",
                 program_text(workload, mutant.program, mutant.placement)));
      }
      all.add(accepted, runs, wrong);
      by_kind[mutant.kind].add(accepted, runs, wrong);
    }

    std::string report = cat(count, " mutants: ", all.text());
    for (const auto& [kind, tally] : by_kind) report += cat("\n  ", kind, ": ", tally.text());
    for (const auto& [feature, programs] : features) {
      report += cat("\n  programs with ", feature, ": ", programs);
    }
    MESSAGE(report);

    // A verifier that refuses everything, or a run that sees nothing, would pass without these.
    if (count < 2000) return;
    CHECK(all.accepted >= count / 20);
    CHECK(all.rejected >= count / 2);
    CHECK(all.rejected_and_wrong >= count / 3);
    CHECK(by_kind.size() == 10);
    for (const auto& kind : by_kind) CHECK_MESSAGE(kind.second.rejected_and_wrong > 0, kind.first);
    for (const auto& feature : features) CHECK_MESSAGE(feature.second > 0, feature.first);
  }
}

}  // namespace toolkit::test
