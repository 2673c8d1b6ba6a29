#include "core/run/check.hpp"

#include <algorithm>
#include <deque>

#include "core/base/checked.hpp"
#include "core/pack/interval_index.hpp"
#include "core/run/row_check.hpp"

namespace toolkit {
namespace {

constexpr std::uint64_t kGuardBytes = 256;

/// For each tensor, a hash of each value that it took and that is still to be compared.
using Values = std::map<TensorRef, std::deque<std::size_t>>;

std::size_t hash_of(Span bytes) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

bool is_poison(Span bytes) {
  return bytes.empty() ||
         (bytes[0] == kPoison && std::equal(bytes.begin() + 1, bytes.end(), bytes.begin()));
}

/// The buffers that a step may write.
std::vector<const Buffer*> results_of(const Job& job, const Layout& layout, OperatorRef op) {
  std::vector<const Buffer*> buffers;
  for (const TensorId output : job.graph[op].outputs) {
    buffers.push_back(layout.find(BufferId::of({op.subgraph, output})));
  }
  for (std::int32_t slot = 0; slot < std::ssize(job.kernel(op).scratch); ++slot) {
    buffers.push_back(layout.find({BufferId::Kind::scratch, op.subgraph, op.op, slot}));
  }
  std::erase(buffers, nullptr);
  return buffers;
}

/// Watches the unshared run: checks the guards, and notes every value.
class Recorder final : public RunObserver {
 public:
  Recorder(const Job& job, const Layout& layout, Storage& storage)
      : job_(job), layout_(layout), storage_(storage) {}

  void before(std::size_t step, RowRange /*rows*/) override {
    for (const Buffer* buffer : results_of(job_, layout_, layout_.schedule.steps[step])) {
      for (const Span guard : guards(*buffer)) std::ranges::fill(guard, kPoison);
    }
  }

  void after(std::size_t step, RowRange /*rows*/) override {
    const OperatorRef op = layout_.schedule.steps[step];
    for (const Buffer* buffer : results_of(job_, layout_, op)) {
      if (!std::ranges::all_of(guards(*buffer), is_poison)) {
        throw InputError("check failed: ", describe(job_.graph, op), " of plugin ",
                         job_.kernel(op).plugin, " writes outside the ",
                         counted(buffer->size, "byte"), " of ", describe(job_, buffer->id));
      }
      if (buffer->id.kind == BufferId::Kind::tensor) {
        values[buffer->id.tensor()].push_back(hash_of(storage_.bytes_of(*buffer)));
      }
    }
  }

  Values values;

 private:
  std::array<Span, 2> guards(const Buffer& buffer) const {
    const Span memory = storage_.memory(0);
    return {memory.subspan(buffer.offset - kGuardBytes, kGuardBytes),
            memory.subspan(buffer.end(), kGuardBytes)};
  }

  const Job& job_;
  const Layout& layout_;
  Storage& storage_;
};

/// Watches the planned run.
class Poisoner final : public RunObserver {
 public:
  Poisoner(const Job& job, const Layout& layout, Storage& storage, Storage& unshared,
           Values expected)
      : job_(job),
        layout_(layout),
        storage_(storage),
        expected_(std::move(expected)),
        rows_(job, layout, storage, unshared) {
    for (const Buffer& buffer : layout.buffers) {
      const Lifetime life = buffer.in_arena ? layout.lifetime(buffer) : Lifetime{0, 0};
      lives_.push_back({life.lower, life.upper});
    }
    for (std::size_t step = 0; step < layout.schedule.steps.size(); ++step) {
      lives_.push_back({tick_of(step), tick_of(step) + 1});
    }
    index_.emplace(lives_);
    for (std::size_t i = 0; i < layout.buffers.size(); ++i) index_->insert(i);
  }

  void before(std::size_t step, RowRange rows) override {
    // In a loop, what is born at a step may hold rows from its earlier turns.
    for (const Span bytes : dead_bytes(step, !rows.empty())) std::ranges::fill(bytes, kPoison);
  }

  void after(std::size_t step, RowRange rows) override {
    const OperatorRef op = layout_.schedule.steps[step];
    if (!std::ranges::all_of(dead_bytes(step, true), is_poison)) {
      throw InputError("check failed: ", describe(job_.graph, op),
                       " writes to bytes that are not its own");
    }
    for (const Buffer* buffer : results_of(job_, layout_, op)) {
      if (buffer->id.kind != BufferId::Kind::tensor) continue;
      if (rows.empty() ? !is_next_value(*buffer) : !rows_.after(op.op, rows)) {
        throw InputError("check failed: ", describe(job_, buffer->id), ", from ",
                         describe(job_.graph, op), ", is the first to differ from an unshared run");
      }
    }
  }

 private:
  bool is_next_value(const Buffer& buffer) {
    std::deque<std::size_t>& values = expected_[buffer.id.tensor()];
    if (values.empty() || values.front() != hash_of(storage_.bytes_of(buffer))) return false;
    values.pop_front();
    return true;
  }

  /// The arena less the buffers alive at the step; before it, those born there are dead too.
  std::vector<Span> dead_bytes(std::size_t step, bool after) const {
    std::vector<std::size_t> alive;
    index_->find_alive_with(layout_.buffers.size() + step, alive);
    std::vector<std::vector<std::pair<std::uint64_t, std::uint64_t>>> live(layout_.memories.size());
    for (const std::size_t i : alive) {
      const Buffer& buffer = layout_.buffers[i];
      if (after || lives_[i].lower < tick_of(step))
        live[buffer.memory].emplace_back(buffer.offset, buffer.end());
    }
    std::vector<Span> dead;
    for (std::size_t memory = 0; memory < live.size(); ++memory) {
      live[memory].emplace_back(layout_.memories[memory].arena_bytes, 0);
      std::ranges::sort(live[memory]);
      std::uint64_t top = 0;
      for (const auto& [begin, end] : live[memory]) {
        if (begin > top) dead.push_back(storage_.memory(memory).subspan(top, begin - top));
        top = std::max(top, end);
      }
    }
    return dead;
  }

  const Job& job_;
  const Layout& layout_;
  Storage& storage_;
  Values expected_;
  RowCheck rows_;
  std::vector<pack::Buffer> lives_;  // of the buffers, then one for each step to search by
  std::optional<pack::IntervalIndex> index_;
};

}  // namespace

Layout unshared_layout(const Job& job) {
  Layout layout = list_buffers(job, stored_order(job.graph));
  std::uint64_t top = kGuardBytes;
  for (Buffer& buffer : layout.buffers) {
    buffer.offset = align_up(top, buffer.alignment);
    top = buffer.end() + buffer.over_read + kGuardBytes;
  }
  layout.memories = {{top, top}};
  return layout;
}

CheckedRun::CheckedRun(const Job& job, const Layout& layout, const Target& target,
                       Executor& planned)
    : job_(job),
      layout_(layout),
      planned_(planned),
      unshared_layout_(unshared_layout(job)),
      unshared_(job, unshared_layout_, target) {}

void CheckedRun::invoke() {
  const Subgraph& entry = job_.graph.subgraphs[job_.entry];
  for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
    std::ranges::copy(planned_.input(i), unshared_.input(i).begin());
  }
  Recorder recorder(job_, unshared_layout_, unshared_.storage());
  unshared_.limit_iterations(planned_.iteration_limit());
  unshared_.invoke(&recorder);
  Poisoner poisoner(job_, layout_, planned_.storage(), unshared_.storage(),
                    std::move(recorder.values));
  planned_.invoke(&poisoner);

  const auto compare = [&](Span planned, Span unshared, BufferId id) {
    if (!std::ranges::equal(planned, unshared)) {
      throw InputError("check failed: after the run, ", describe(job_, id),
                       " differs from an unshared run");
    }
  };
  for (std::size_t i = 0; i < entry.outputs.size(); ++i) {
    compare(planned_.output(i), unshared_.output(i), BufferId::of({job_.entry, entry.outputs[i]}));
  }
  for (const Buffer& buffer : layout_.buffers) {
    if (!buffer.permanent || buffer.id.kind == BufferId::Kind::persistent) continue;
    compare(planned_.storage().bytes_of(buffer),
            unshared_.storage().bytes_of(*unshared_layout_.find(buffer.id)), buffer.id);
  }
}

}  // namespace toolkit
