#include <algorithm>
#include <numeric>

#include "plugins/portable/kernels/tkp_move.h"
#include "plugins/tuned/family/call_text.hpp"
#include "plugins/tuned/family/elements.hpp"
#include "plugins/tuned/moves/moves.hpp"

namespace toolkit::plugins::tuned {
namespace {

/// The portable kernel has loops of its own for shorter runs.
constexpr std::int32_t kShortestCopy = 5;

struct Part {
  std::int32_t offset;
  std::int32_t step;
  std::int32_t run;
};

struct Join {
  std::vector<Part> parts;
  std::int64_t rows;
  std::int64_t runs;
  std::int64_t step;
};

std::optional<Join> join_of(const sdk::Operator& op) {
  if (op.name() == "SLICE" || op.name() == "STRIDED_SLICE") {
    const PortableParams<tkp_strided_params> slice(op);
    if (slice->rank != 1) return {};
    return Join{{{slice->offset, slice->axes[1], slice->run}}, 1, slice->axes[0], slice->run};
  }
  const PortableParams<tkp_parts_params> whole(op);
  if (whole->tables != nullptr) return {};
  Join join{{}, whole->rows, whole->repeats, whole->group_bytes};
  for (const std::int32_t run : std::span(whole->runs, op.input_count()))
    join.parts.push_back({0, run, run});
  return join;
}

std::optional<sdk::Kernel> choose_join(const sdk::Operator& op, const Setting& setting,
                                       sdk::Kernel kernel) {
  const bool slices = kernel.name == "tkp_strided" && op.name().ends_with("SLICE");
  if (setting.instructions != InstructionSet::mve || (!slices && kernel.name != "tkp_join"))
    return {};
  const std::optional<Join> join = join_of(op);
  if (!join || std::ranges::min(join->parts, {}, &Part::run).run < kShortestCopy) return {};
  kernel.name = "tkt_join";
  kernel.flags |= kWeightlessFlags;
  return kernel;
}

void emit_join(const Emission& emission) {
  const Join join = join_of(emission.op).value();
  std::vector<std::int32_t> fields;
  for (const Part& part : join.parts)
    fields.insert(fields.end(), {part.offset, part.step, part.run});
  ship({"tkt_elements.h", "tkt_copy.h", "tkt_join.c"}, emission.out);
  Params params;
  params.set("parts", emission.out.table("parts", fields));
  params.set("part_count", std::ssize(join.parts));
  params.set("rows", join.rows);
  params.set("runs", join.runs);
  params.set("step", join.step);
  std::vector<std::size_t> unread(emission.op.input_count() - join.parts.size());
  std::iota(unread.begin(), unread.end(), join.parts.size());
  write_call(emission, "tkt_join", params, unread);
}

void count_join(const Emission& emission, costs::Work& work) {
  const Join join = join_of(emission.op).value();
  work.count("rows", join.rows);
  for (const Part& part : join.parts) {
    work.count("parts", join.rows);
    work.count("runs", join.rows * join.runs);
    work.count("turns", join.rows * join.runs * (round_up(part.run, 16) / 16));
  }
}

}  // namespace

const Family kJoins{choose_join, emit_join, count_join, "moves"};

}  // namespace toolkit::plugins::tuned
