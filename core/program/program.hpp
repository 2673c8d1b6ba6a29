// What happens in a run: buffers, and statements on views of them.
//
// The verifier checks it, the executor interprets it, the emitter prints it as C, and lifetimes and
// costs follow from it. None of them knows why it is as it is.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "core/program/pace.hpp"
#include "core/program/tiles.hpp"
#include "core/program/view.hpp"

namespace toolkit {

struct Statement;
using Block = std::vector<Statement>;

/// One operator and its memory. Steps are numbered in the order in which they stand, with a
/// procedure's steps in the place of each Run.
struct Step {
  OperatorRef op;
  std::vector<View> inputs;  // A handle's view is its variable's.
  std::vector<View> outputs;
  std::vector<BufferIndex> scratch;  // Each of the kernel's requests has an entry.
  std::vector<BufferIndex> persistent;
  BufferIndex accumulator = kNoBuffer;
  BufferIndex weights = kNoBuffer;  // Its kernel reads its constants from this copy of them.
  std::optional<Tiles> tiles;       // Its first input comes in these.
};

/// A step that its kernel runs: on the rows of the Band around it, or else whole. With a channel it
/// only starts a device: until the Wait for that channel, what it reads must not change, and what
/// it writes holds nothing. One such call is under way at a time.
struct Call : Step {
  std::optional<std::int32_t> channel;
};

/// A step that `body` carries out: control flow, or the use of a variable.
struct Inline : Step {
  Block body;
};

/// Copies as many bytes as both buffers have. With a channel it only starts to: until the Wait for
/// that channel, the source must not change and the destination holds nothing.
struct Copy {
  BufferIndex from = kNoBuffer;
  BufferIndex to = kNoBuffer;
  std::optional<std::int32_t> channel;
  std::uint64_t skipped = 0;  // In a band, it may leave out so many at the start of `from`.
};

/// Weights are copied on this one.
inline constexpr std::int32_t kWeightsChannel = 1;

struct Wait {
  std::int32_t channel = 0;
};

/// Sets the whole buffer to `byte`, or its start to `data` if there is any.
struct Fill {
  BufferIndex buffer = kNoBuffer;
  Bytes data;
  std::uint8_t byte = 0;
};

/// Asks the caller for the Band's rows of a model input.
struct Read {
  std::size_t input = 0;
  View to;
};

/// Gives the caller the Band's rows of a model output.
struct Write {
  std::size_t output = 0;
  View from;
};

/// Moves the last `kept_rows` before the Band's rows to the ring's start.
struct Slide {
  View ring;
  std::int32_t kept_rows = 0;
};

/// The rows that a sliding ring carries from turn to turn wait in `store`, so that the ring can be
/// a local. The two buffers may overlap.
struct SavedRows {
  View ring;
  BufferIndex store = kNoBuffer;
  std::int32_t kept_rows = 0;

  std::uint64_t bytes() const { return kept_rows * ring.row_bytes; }
};

/// Moves the last `kept_rows` up to the Band's end from the ring to the store.
struct Save : SavedRows {};

/// Moves the rows in the store to the ring's start.
struct Restore : SavedRows {};

/// In each turn of the Loop around it, runs `body` on the rows that `pace` adds, if it adds any.
struct Band {
  Pace pace;
  Block body;
};

/// Every sliding ring starts a loop with row 0 at its start.
struct Loop {
  std::int64_t turns = 0;
  std::int32_t ticks_per_turn = 1;
  std::vector<BufferIndex> locals;  // These hold nothing from one turn to the next.
  Block body;
};

/// Runs a subgraph's procedure.
struct Run {
  SubgraphId subgraph = 0;
};

/// A condition is true if its buffer's first byte is not 0.
struct If {
  BufferIndex condition = kNoBuffer;
  Block then;
  Block otherwise;
};

/// Runs `test`, and then `body` and `test` again for as long as the condition is true.
struct While {
  Block test;
  BufferIndex condition = kNoBuffer;
  Block body;
};

/// Runs `body` unless a Once with this flag has run since the last reset.
struct Once {
  std::int32_t flag = 0;
  Block body;
};

struct Statement {
  std::variant<Call, Inline, Copy, Wait, Fill, Read, Write, Slide, Save, Restore, Band, Loop, Run,
               If, While, Once>
      is;
};

/// For std::visit: one function of several.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

/// One subgraph. However often it is run, it has one set of buffers.
struct Procedure {
  std::vector<View> inputs;   // One that Read supplies has no buffer here.
  std::vector<View> outputs;  // Nor has one that Write gives away.
  Block body;
};

struct Program {
  /// The first `planned_count` lie in planned RAM, sorted by id. The others are not the plan's to
  /// place: constants in flash, and the caller's inputs and scratch.
  std::vector<Buffer> buffers;
  std::size_t planned_count = 0;

  Block setup;  // It runs before the first run, and before the first after a reset.
  std::map<SubgraphId, Procedure> procedures;
  SubgraphId entry = 0;

  std::span<const Buffer> planned() const { return std::span(buffers).first(planned_count); }
  bool is_planned(BufferIndex buffer) const { return buffer < planned_count; }
  /// kNoBuffer for what takes no planned RAM.
  BufferIndex find(BufferId id) const;
  const Procedure& main() const { return procedures.at(entry); }
};

/// The blocks directly inside a statement, in the order in which they stand.
std::vector<const Block*> blocks_in(const Statement& statement);

/// The ring of each Slide and each Save in a loop.
std::vector<View> sliding_rings(const Loop& loop);

/// The call of one of the operators for this call's tiles, whose kernel has so many requests. Its
/// first input and its output only name their buffers: the places change with each tile.
Call call_on_tile(const Call& call, std::size_t scratch_count);

/// Null unless it is a Call or an Inline.
const Step* as_step(const Statement& statement);

/// Visits every statement at any depth, outer ones first. It does not follow a Run.
template <class Visit>
void each_statement(const Block& block, const Visit& visit) {
  for (const Statement& statement : block) {
    visit(statement);
    for (const Block* inner : blocks_in(statement)) each_statement(*inner, visit);
  }
}

/// The statements of one kind, at any depth.
template <class Kind>
std::vector<const Kind*> statements_of_kind(const Block& block) {
  std::vector<const Kind*> found;
  each_statement(block, [&](const Statement& statement) {
    if (const auto* one = std::get_if<Kind>(&statement.is)) found.push_back(one);
  });
  return found;
}

}  // namespace toolkit
