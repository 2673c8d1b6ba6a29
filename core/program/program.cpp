#include "core/program/program.hpp"

#include <algorithm>

namespace toolkit {

BufferIndex Program::find(BufferId id) const {
  const std::span<const Buffer> sorted = planned();
  const auto found = std::ranges::lower_bound(sorted, id, {}, &Buffer::id);
  return found != sorted.end() && found->id == id ? found - sorted.begin() : kNoBuffer;
}

std::vector<const Block*> blocks_in(const Statement& statement) {
  return std::visit(
      []<class Kind>(const Kind& one) -> std::vector<const Block*> {
        if constexpr (std::is_same_v<Kind, If>) {
          return {&one.then, &one.otherwise};
        } else if constexpr (std::is_same_v<Kind, While>) {
          return {&one.test, &one.body};
        } else if constexpr (requires { one.body; }) {
          return {&one.body};
        } else {
          return {};
        }
      },
      statement.is);
}

std::vector<View> sliding_rings(const Loop& loop) {
  std::vector<View> rings;
  each_statement(loop.body, [&](const Statement& statement) {
    if (const auto* slid = std::get_if<Slide>(&statement.is)) rings.push_back(slid->ring);
    if (const auto* saved = std::get_if<Save>(&statement.is)) rings.push_back(saved->ring);
  });
  return rings;
}

Call call_on_tile(const Call& call, std::size_t scratch_count) {
  Call on_tile{{{0, 0}, call.inputs, {View{call.outputs[0].buffer}}, call.scratch}};
  on_tile.inputs[0] = {call.tiles->buffer};
  on_tile.scratch.resize(scratch_count);
  return on_tile;
}

const Step* as_step(const Statement& statement) {
  if (const auto* call = std::get_if<Call>(&statement.is)) return call;
  return std::get_if<Inline>(&statement.is);
}

}  // namespace toolkit
