#include "core/program/timeline.hpp"

#include <utility>

#include "core/base/error.hpp"
#include "core/base/limits.hpp"

namespace toolkit {
namespace {

class TimelineWalk {
 public:
  explicit TimelineWalk(const Program& program) : program_(program) {
    timeline_.uses.resize(program.planned_count);
  }

  Timeline walk() {
    (*this)(Run{program_.entry});
    timeline_.lifetimes = timeline_.uses;
    for (BufferIndex index = 0; index < program_.planned_count; ++index) {
      if (program_.buffers[index].permanent) timeline_.lifetimes[index] = {0, next_step()};
    }
    return std::move(timeline_);
  }

  void operator()(const Call& call) {
    begin(call);
    if (call.channel) calls_[*call.channel] = &call;
  }
  /// Its operands outlast its callees, however often those run.
  void operator()(const Inline& step) {
    begin(step);
    walk(step.body);
    end(step);
  }
  void operator()(const Copy& copy) {
    // Weights need no room during the step that is over.
    if (program_.buffers[copy.to].id.kind == BufferId::Kind::weights) now_ = next_step() - 1;
    read(copy.from);
    write(copy.to);
    if (copy.channel) copies_[*copy.channel] = &copy;
  }
  void operator()(const Wait& wait) {
    if (const auto copy = copies_.extract(wait.channel)) {
      read(copy.mapped()->from);
      write(copy.mapped()->to);
    }
    if (const auto call = calls_.extract(wait.channel)) end(*call.mapped());
  }
  void operator()(const Fill& fill) { write(fill.buffer); }
  void operator()(const Read& rows) { write(rows.to.buffer); }
  void operator()(const Write& rows) { read(rows.from.buffer); }
  /// The rows that it keeps were written in an earlier turn, so their ring spans the loop anyway.
  void operator()(const Slide& /*slide*/) {}
  void operator()(const Save& rows) {
    read(rows.ring.buffer);
    write(rows.store);
  }
  /// It belongs to the step that follows it.
  void operator()(const Restore& rows) {
    const std::int64_t before = std::exchange(now_, next_step());
    write(rows.store);
    write(rows.ring.buffer);
    now_ = before;
  }
  void operator()(const Band& band) { walk(band.body); }

  /// What a loop touches lives throughout it, but for its locals and its kernels' scratch.
  void operator()(const Loop& loop) {
    const std::size_t first = timeline_.steps.size();
    const std::int64_t start = now_ = next_step();
    const std::size_t mark = touched_.size();
    ++loop_depth_;
    walk(loop.body);
    for (const BufferIndex buffer : std::span(touched_).subspan(mark)) {
      if (std::ranges::count(loop.locals, buffer) != 0) continue;
      timeline_.uses[buffer].include(start);
      timeline_.uses[buffer].include(now_);
    }
    if (--loop_depth_ == 0) touched_.clear();
    timeline_.loops.push_back({first, timeline_.steps.size()});
  }

  void operator()(const Run& run) {
    const Procedure& procedure = program_.procedures.at(run.subgraph);
    for (const View& input : procedure.inputs) write(input.buffer);
    walk(procedure.body);
    for (const View& output : procedure.outputs) read(output.buffer);
  }
  void operator()(const If& branch) {
    read(branch.condition);
    walk(branch.then);
    now_ = next_step() - 1;
    walk(branch.otherwise);
  }
  void operator()(const While& loop) {
    walk(loop.test);
    read(loop.condition);
    now_ = next_step() - 1;
    walk(loop.body);
  }
  void operator()(const Once& once) { walk(once.body); }

 private:
  void walk(const Block& block) {
    for (const Statement& statement : block) std::visit(*this, statement.is);
  }

  std::int64_t next_step() const { return moment_of(timeline_.steps.size()); }

  void begin(const Step& step) {
    if (timeline_.steps.size() == limits::kOperators) {
      throw InputError("its calls make more steps than the limit of ", grouped(limits::kOperators));
    }
    now_ = next_step();
    timeline_.steps.push_back(step.op);
    for (const View& input : step.inputs) read(input.buffer);
    write_results(step);
  }

  void end(const Step& step) {
    for (const View& input : step.inputs) read(input.buffer);
    write_results(step);
  }

  void write_results(const Step& step) {
    for (const View& output : step.outputs) write(output.buffer);
    for (const BufferIndex buffer : step.persistent) write(buffer);
    write(step.accumulator);
    write(step.weights);
    for (const auto* views : {&step.inputs, &step.outputs}) {
      for (const View& view : *views) write(view.tail.buffer);
    }
    if (step.tiles) timeline_.uses[step.tiles->buffer].include(now_);
    for (const BufferIndex buffer : step.scratch) {
      if (program_.is_planned(buffer)) timeline_.uses[buffer].include(now_);
    }
  }

  void write(BufferIndex buffer) {
    if (!program_.is_planned(buffer)) return;
    timeline_.uses[buffer].include(now_);
    if (loop_depth_ != 0) touched_.push_back(buffer);
  }

  /// What nothing has written has been there from the start.
  void read(BufferIndex buffer) {
    if (program_.is_planned(buffer) && timeline_.uses[buffer].empty()) {
      timeline_.uses[buffer].include(0);
    }
    write(buffer);
  }

  const Program& program_;
  Timeline timeline_;
  std::int64_t now_ = 0;
  std::size_t loop_depth_ = 0;
  std::vector<BufferIndex> touched_;            // These are in the loops that are open.
  std::map<std::int32_t, const Copy*> copies_;  // These two are under way, by channel.
  std::map<std::int32_t, const Call*> calls_;
};

}  // namespace

Timeline timeline_of(const Program& program) { return TimelineWalk(program).walk(); }

}  // namespace toolkit
