#include "plugins/tuned/hops/hops.hpp"

#include "plugins/portable/kernels/hops/tkp_hops.h"
#include "plugins/tuned/family/call_text.hpp"
#include "plugins/tuned/family/elements.hpp"

namespace toolkit::plugins::tuned {
namespace {

std::optional<sdk::Kernel> choose_kept_rows(const sdk::Operator& /*op*/, const Setting& setting,
                                            sdk::Kernel kernel) {
  if (setting.instructions != InstructionSet::mve || kernel.name != "tkp_keep_rows") return {};
  kernel.name = "tkt_keep_rows";
  kernel.flags |= kWeightlessFlags;
  return kernel;
}

void emit_kept_rows(const Emission& emission) {
  const PortableParams<tkp_keep_rows_params> state(emission.op);
  ship({"tkt_elements.h", "tkt_copy.h", "tkt_keep_rows.c"}, emission.out);
  Params params;
  params.set("blocks", state->blocks);
  params.set("head_bytes", state->head_bytes);
  params.set("kept_bytes", state->kept_bytes);
  params.set("shift_bytes", state->shift_bytes);
  params.set("tail_bytes", state->tail_bytes);
  params.set("tail_step", state->tail_step);
  write_call(emission, "tkt_keep_rows", params);
}

void count_kept_rows(const Emission& emission, costs::Work& work) {
  const PortableParams<tkp_keep_rows_params> state(emission.op);
  work.count("blocks", state->blocks);
  for (const std::int64_t bytes : {state->head_bytes, state->kept_bytes, state->tail_bytes}) {
    if (bytes == 0) continue;
    work.count("runs", state->blocks);
    work.count("turns", state->blocks * (round_up(bytes, 16) / 16));
  }
}

}  // namespace

const Family kKeptRows{choose_kept_rows, emit_kept_rows, count_kept_rows, "hops"};

}  // namespace toolkit::plugins::tuned
