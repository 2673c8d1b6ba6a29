#include "core/firmware/footprint.hpp"

#include <unordered_set>

#include "core/base/error.hpp"
#include "core/cost/kernel_cost.hpp"
#include "core/cost/spent_inputs.hpp"
#include "core/emit/copy_writer.hpp"
#include "core/emit/device_starts.hpp"
#include "core/emit/model_source.hpp"
#include "core/firmware/arenas.hpp"

namespace toolkit {
namespace {

/// This is the stack of memmove, memset or a division.
constexpr std::uint64_t kLibraryStack = 24;
/// Past so many bands their tables' addresses leave the registers, which doubles their code.
constexpr std::uint64_t kBandsInRegisters = 6;
constexpr std::uint64_t kPassingRows = 6;
/// Past so many bytes of its own code, the host's branches to its exit take 2 bytes more.
constexpr std::uint64_t kShortBranchReach = 128;
constexpr std::uint64_t kShortAccessReach = 32;
/// The compiler may write out a copy of up to so many bytes, in as many bytes of code.
constexpr std::uint64_t kMostInlinedBytes = 64;

/// These are bounds for gcc on any of the cores: on the code that all tiles share, on that of each
/// step with tiles, and on the stack below such a step's kernel.
constexpr std::uint64_t kTileWalkBytes = 1100;
constexpr std::uint64_t kTiledStepBytes = 400;
constexpr std::uint64_t kTiledStepStack = 160;
constexpr std::uint64_t kTileWalkStack = 160;
/// This code chooses between the parts of a split tensor.
constexpr std::uint64_t kSplitOperandBytes = 48;
/// This covers the default hooks, and the waits after a failure.
constexpr std::uint64_t kCopyHookBytes = 96;

/// These are the bytes of the pieces of code that steps share, by name.
class SharedCode {
 public:
  void add(const std::string& name, std::uint64_t bytes) {
    std::uint64_t& known = pieces_[name];
    known = std::max(known, bytes);
  }
  std::uint64_t bytes() const {
    std::uint64_t sum = 0;
    for (const auto& piece : pieces_) sum += piece.second;
    return sum;
  }

 private:
  std::map<std::string, std::uint64_t> pieces_;
};

using FlashOfSteps = std::map<OperatorRef, StepFlash>;

/// Adds up one model's code, as model_source prints it. Each function returns the most stack that
/// its statement needs below the frame that it stands in.
class CodeCounter {
 public:
  CodeCounter(const ModelInterface& model, SharedCode& shared, FlashOfSteps& steps)
      : model_(model),
        workload_(model.workload()),
        program_(model.plan().program),
        shared_(shared),
        steps_(steps),
        host_(host_code(workload_)),
        arguments_(model.invoke_parameters("").size()) {}

  Footprint count() {
    for (const SubgraphId id : workload_.reachable) {
      const auto procedure = program_.procedures.find(id);
      if (procedure == program_.procedures.end()) continue;
      stacks_[id] = frame() + count(procedure->second.body);
    }
    count(program_.setup);
    if (!program_.setup.empty()) bytes_ += host_.branch + host_.copy;
    bytes_ += devices_of(model_.plan()).size() * (host_.branch + host_.copy + host_.step);
    if (uses_copy_hooks(program_)) {
      call_library("memcpy", host_.memcpy, kCopyHookBytes);
      stacks_.at(program_.entry) += frame();
    }
    count_entry_points();
    if (!is_known_) return {};
    return {0, bytes_ + kernel_bytes_,
            std::max(stacks_.at(program_.entry), frame() + kLibraryStack) +
                (workload_.hop ? frame() : 0)};
  }

 private:
  std::uint64_t frame() const { return host_.saved_registers + 8 * arguments_; }

  /// A hook is tested, called with its context, and obeyed after each step.
  std::uint64_t step_bytes() const {
    return host_.step + (bytes_ > kShortBranchReach ? 2 : 0) + host_.argument * arguments_ +
           (model_.shared.hook ? host_.copy : 0);
  }

  void count_entry_points() {
    const Placement& placement = model_.plan().placement;
    bytes_ += host_.entry_points + host_.port * (model_.inputs.size() + model_.outputs.size());
    for (const auto& [start, size] : spent_inputs(program_, placement)) {
      // It is inlined, with a loop for whole blocks and one for each end that has single bytes.
      const std::uint64_t ends =
          (start.offset % 4 != 0 ? 1 : 0) + (size % kSpoiledBlock != 0 ? 1 : 0);
      bytes_ +=
          size <= 4 ? 8 + 2 * size : (size >= kSpoiledBlock ? host_.spoil : 4) + host_.copy * ends;
    }
    std::vector<std::uint64_t> cleared;
    for (std::size_t i = 0; i < placement.memories.size(); ++i) {
      const auto [arena_bytes, total_bytes] = placement.memories[i];
      if (total_bytes != arena_bytes) cleared.push_back(total_bytes - arena_bytes);
      if (total_bytes != 0 && !arena_section(workload_.profile.memories[i]).empty())
        bytes_ += host_.bank;
    }
    for (const Buffer& buffer : program_.planned()) {
      if (buffer.role == Role::state && buffer.in_arena) cleared.push_back(buffer.size);
    }
    if (!cleared.empty()) bytes_ += host_.state;
    // The compiler may copy the reset into the three functions that call it, and after a failure.
    const bool can_fail =
        workload_.hop || uses_copy_hooks(program_) || !devices_of(model_.plan()).empty();
    for (const std::uint64_t size : cleared) {
      bytes_ += (can_fail ? 5 : 4) * (size == 4 ? host_.copy / 2 : host_.copy);
      if (size != 4) shared_.add("memset", host_.memset);
    }
    if (workload_.hop) count_push(cleared.size());
  }

  /// It may reset the state, and then fills each input. Invoke counts the hops.
  void count_push(std::size_t cleared_blocks) {
    bytes_ += host_.procedure + step_bytes() + (2 + cleared_blocks) * host_.copy + host_.branch;
    for (const Port& input : model_.inputs) {
      if (input.supply == Port::Supply::arena) call_library("memmove", host_.memmove, host_.copy);
    }
  }

  std::uint64_t count(const Block& block) {
    std::uint64_t stack = 0;
    bool is_beside = false;  // Such statements stand in a function of their own.
    for (const Statement& statement : block) {
      const std::uint64_t own =
          std::visit([&](const auto& one) { return count(one); }, statement.is);
      is_beside = is_beside && !std::holds_alternative<Wait>(statement.is);
      stack = std::max(stack, own + (is_beside ? frame() : 0));
      if (const auto* call = std::get_if<Call>(&statement.is))
        is_beside = is_beside || call->channel;
    }
    return stack;
  }

  std::uint64_t count(const Call& call) {
    const std::uint64_t before = bytes_ + kernel_bytes_;
    const std::uint64_t stack = count_kernel(call);
    steps_[call.op].code_bytes += bytes_ + kernel_bytes_ - before;
    return stack;
  }

  std::uint64_t count_kernel(const Call& call) {
    if (!in_band_ && is_view_in_place(workload_, program_, &model_.plan().placement, call))
      return 0;
    const KernelChoice& kernel = workload_.kernel(call.op);
    if (!kernel.cost) {
      is_known_ = false;
      return 0;
    }
    for (const auto* views : {&call.inputs, &call.outputs})
      kernel_bytes_ += kSplitOperandBytes * std::ranges::count_if(*views, &View::is_split);
    if (call.tiles) return count(*call.tiles);
    const CallCost& cost = in_band_ ? kernel.cost->by_rows : kernel.cost->whole;
    for (const auto& [name, bytes] : cost.shared_code) shared_.add(name, bytes);
    const std::uint64_t calls = kernel.persistent.empty() ? 1 : 2;
    kernel_bytes_ += cost.code_bytes;
    bytes_ += calls * step_bytes();
    if (call.channel) bytes_ += 2 * step_bytes() + host_.procedure;
    return cost.stack_bytes;
  }

  std::uint64_t count(const Tiles& tiles) {
    std::uint64_t stack = kTileWalkStack + call_library("memmove", host_.memmove, step_bytes());
    for (const auto& part : {tiles.operators.full, tiles.operators.last}) {
      if (!part || !part->kernel({0, 0}).cost) continue;
      const CallCost& cost = part->kernel({0, 0}).cost->whole;
      for (const auto& [name, bytes] : cost.shared_code) shared_.add(name, bytes);
      kernel_bytes_ += cost.code_bytes;
      stack = std::max(stack, cost.stack_bytes);
    }
    shared_.add("tk_tiles", kTileWalkBytes);
    shared_.add("memset", host_.memset);
    shared_.add("__aeabi_idiv", host_.divide);
    kernel_bytes_ += kTiledStepBytes;
    return kTiledStepStack + stack;
  }

  std::uint64_t count(const Inline& step) { return count(step.body); }

  /// The compiler makes a memmove a memcpy where it sees that the arrays' bytes are apart.
  std::uint64_t count(const Copy& copy) {
    if (program_.is_planned(copy.from) && program_.is_planned(copy.to) &&
        model_.plan().placement[copy.from] == model_.plan().placement[copy.to]) {
      return 0;
    }
    if (program_.buffers[copy.to].id.kind == BufferId::Kind::weights)
      return call_library("memcpy", host_.memcpy, 2 * host_.copy + 2 * step_bytes());
    const std::uint64_t size =
        std::min(program_.buffers[copy.from].size - copy.skipped, program_.buffers[copy.to].size);
    if (size == 1 || size == 4) {  // It is one load and one store.
      bytes_ += access_bytes(copy.from) + access_bytes(copy.to);
      return 0;
    }
    if (arguments_ != 0 || may_overlap(copy, size)) shared_.add("memmove", host_.memmove);
    return move_bytes("memcpy", host_.memcpy, size);
  }

  bool may_overlap(const Copy& copy, std::uint64_t size) const {
    if (!program_.is_planned(copy.from) || !program_.is_planned(copy.to)) return false;
    const Address from = model_.plan().placement[copy.from];
    const Address to = model_.plan().placement[copy.to];
    return from.memory == to.memory && from.offset < to.offset + size &&
           to.offset < from.offset + size;
  }

  /// A short instruction reaches the arena's first bytes. Any other place may take a literal.
  std::uint64_t access_bytes(BufferIndex buffer) const {
    const bool is_near = program_.is_planned(buffer) && workload_.profile.memories.size() == 1 &&
                         model_.plan().placement[buffer].offset < kShortAccessReach;
    return is_near ? 2 : host_.copy / 2;
  }

  std::uint64_t count(const Fill& fill) {
    if (!fill.data.empty()) return move_bytes("memcpy", host_.memcpy, fill.data.size());
    return fill.byte == 0 ? 0
                          : move_bytes("memset", host_.memset, program_.buffers[fill.buffer].size);
  }

  static std::uint64_t count(const Wait& /*wait*/) { return 0; }

  std::uint64_t count(const Read& /*read*/) {
    return call_library("__aeabi_idiv", host_.divide, host_.read);
  }

  std::uint64_t count(const Write& /*write*/) {
    return call_library("__aeabi_idiv", host_.divide, host_.read);
  }

  std::uint64_t count(const Slide& /*slide*/) {
    return call_library("memmove", host_.memmove, host_.slide);
  }

  std::uint64_t count(const Save& /*rows*/) {
    return call_library("memmove", host_.memmove, host_.slide);
  }

  std::uint64_t count(const Restore& rows) {
    if (is_in_place(rows, program_, model_.plan().placement)) return 0;
    return count(Copy{rows.store, rows.ring.buffer});
  }

  std::uint64_t count(const Band& band) {
    in_band_ = true;
    const std::uint64_t stack = count(band.body);
    in_band_ = false;
    return stack;
  }

  /// Each band's place in its table, and each sliding ring's top, may be kept on the stack.
  std::uint64_t count(const Loop& loop) {
    std::vector<const Band*> bands = statements_of_kind<Band>(loop.body);
    std::erase_if(
        bands, [&](const Band* band) { return is_idle(*band, program_, model_.plan().placement); });
    std::uint64_t lookups = 0;
    for (std::size_t i = 0; i < bands.size(); ++i) {
      // A band with the rows of the one before it only passes them on.
      const bool is_alike = i != 0 && bands[i]->pace == bands[i - 1]->pace;
      bytes_ += is_alike ? kPassingRows : host_.band;
      // A band that saves rows has the table of the one that restores them.
      lookups += is_alike || !statements_of_kind<Save>(bands[i]->body).empty() ? 0 : 1;
    }
    bytes_ += host_.loop + host_.band * excess(lookups, kBandsInRegisters);
    const std::size_t slides = sliding_rings(loop).size();
    return 8 + 4 * loop.body.size() + 8 * slides + count(loop.body);
  }

  /// A procedure that is run from one place is inlined there, and a short one anywhere.
  std::uint64_t count(const Run& run) {
    if (!were_run_.insert(run.subgraph).second) bytes_ += 2 * step_bytes() + host_.procedure;
    return stacks_.at(run.subgraph);
  }

  std::uint64_t count(const If& branch) {
    bytes_ += host_.branch + access_bytes(branch.condition);
    return std::max(count(branch.then), count(branch.otherwise));
  }

  std::uint64_t count(const While& loop) {
    bytes_ += host_.branch + access_bytes(loop.condition);
    return std::max(count(loop.test), count(loop.body));
  }

  std::uint64_t count(const Once& once) {
    bytes_ += host_.branch + host_.copy;
    return count(once.body);
  }

  std::uint64_t move_bytes(const char* function, std::uint64_t function_bytes, std::uint64_t size) {
    const std::uint64_t inlined = size <= kMostInlinedBytes ? size : 0;
    return call_library(function, function_bytes, std::max(host_.copy, inlined + 8));
  }

  std::uint64_t call_library(const char* name, std::uint64_t size, std::uint64_t call_bytes) {
    shared_.add(name, size);
    bytes_ += call_bytes;
    return kLibraryStack;
  }

  const ModelInterface& model_;
  const Workload& workload_;
  const Program& program_;
  SharedCode& shared_;
  FlashOfSteps& steps_;
  const HostCode& host_;
  std::uint64_t arguments_;
  std::uint64_t bytes_ = 0;  // These are the host's.
  std::uint64_t kernel_bytes_ = 0;
  std::map<SubgraphId, std::uint64_t> stacks_;
  std::set<SubgraphId> were_run_;
  bool is_known_ = workload_.has_costs;
  bool in_band_ = false;
};

/// Adds the model's constants to `supplies`, and returns text that names those which its C reads.
/// Each is added to the first of `steps` that reads it.
std::string constants_read_by(const ModelInterface& model, const Target& target, Supplies& supplies,
                              FlashOfSteps& steps) {
  const Workload& workload = model.workload();
  const Program& program = model.plan().program;
  const Addresses addresses(model, supplies.constants);
  CopyWriter copies(model, target, addresses, supplies);
  std::string text;
  const auto mention = [&](const std::string& words) { text.append(words) += ' '; };
  std::unordered_set<const Constant*> owned;
  const auto mention_for = [&](OperatorRef op, const std::string& words) {
    mention(words);
    for (const std::string_view name : supplies.constants.names_in(words)) {
      const Constant* constant = supplies.constants.find(name);
      if (constant != nullptr && owned.insert(constant).second)
        steps[op].constant_bytes += constant->data.size();
    }
  };
  const Loop* loop = nullptr;
  std::set<const Call*> in_bands;
  std::unordered_set<std::string> written;  // Equal operators have equal tables.
  const Overloaded visitor{
      [&](const Call& call) {
        const bool in_band = in_bands.contains(&call);
        if (!in_band && is_view_in_place(workload, program, &model.plan().placement, call)) return;
        const bool is_plain = !call.tiles && call.weights == kNoBuffer;
        if (is_plain &&
            !written.insert(likeness_of(workload, call.op) + (in_band ? "b" : "w")).second)
          return;
        const KernelText kernel = copies.kernel(call, in_band);
        mention_for(call.op, kernel.statements + kernel.setup + kernel.wait + kernel.functions);
      },
      [&](const Loop& one) { loop = &one; },
      [&](const Band& band) {
        mention(supplies.constants.add(rows_done(*loop, band.pace)));
        for (const Call* call : statements_of_kind<Call>(band.body)) in_bands.insert(call);
      },
      [&](const Copy& copy) {
        const BufferId to = program.buffers[copy.to].id;
        if (to.kind == BufferId::Kind::weights) {
          mention_for(to.op(), copies.start(copy));
        } else {
          mention(addresses.of(copy.from));
        }
      },
      [&](const Fill& fill) {
        if (!fill.data.empty()) mention(addresses.in_flash(fill.buffer, fill.data));
      },
      [&](const If& branch) { mention(addresses.of(branch.condition)); },
      [&](const While& repeat) { mention(addresses.of(repeat.condition)); },
      [](const auto& /*other*/) {}};
  const auto visit = [&](const Statement& statement) { std::visit(visitor, statement.is); };
  check_emittable(workload, target);
  each_statement(program.setup, visit);
  for (const auto& procedure : program.procedures) each_statement(procedure.second.body, visit);
  for (const Port& port : model.outputs) mention(addresses.of(port.buffer));
  return text;
}

Footprint written_footprint(const std::vector<const Plan*>& plans, const Target& target) {
  std::vector<FirmwareModel> models;
  models.reserve(plans.size());
  for (const Plan* plan : plans) models.push_back({"model", "", plan});
  const SharedInterface shared(models, {"net"});
  std::vector<ModelInterface> interfaces;
  interfaces.reserve(models.size());
  for (const FirmwareModel& model : models)
    interfaces.emplace_back(shared, model, interfaces.size());
  return footprint_of(interfaces, target);
}

}  // namespace

Footprint footprint_of(const std::vector<ModelInterface>& models, const Target& target) {
  Supplies supplies{{"flash", ""}};
  std::string text;
  FlashOfSteps steps;
  for (const ModelInterface& model : models)
    text += constants_read_by(model, target, supplies, steps);
  text += define_device_starts(models.front().shared, target, supplies);
  const std::uint64_t constant_bytes = supplies.constants.bytes_for(text + supplies.support);
  const std::uint64_t storage_bytes = supplies.stored_weights.size();
  Footprint all{constant_bytes, {}, {}, storage_bytes};
  if (models.size() == 1) all.steps = steps;
  SharedCode shared;
  std::uint64_t code_bytes = 0;
  std::uint64_t stack_bytes = 0;
  for (const ModelInterface& model : models) {
    const Footprint own = CodeCounter(model, shared, steps).count();
    if (!own.code_bytes || !own.stack_bytes) return all;
    code_bytes += *own.code_bytes;
    stack_bytes = std::max(stack_bytes, *own.stack_bytes);
  }
  all.code_bytes = code_bytes + shared.bytes();
  all.stack_bytes = stack_bytes;
  if (models.size() == 1) all.steps = std::move(steps);
  return all;
}

Footprint footprint_of(const std::vector<const Plan*>& plans, const Target& target) {
  Footprint weights_alone;
  for (const Plan* plan : plans) weights_alone.constant_bytes += plan->totals.weights_bytes;
  try {
    return written_footprint(plans, target);
  } catch (const TargetError&) {  // `emit` gives the cause of each.
    return weights_alone;
  } catch (const UsageError&) {
    return weights_alone;
  } catch (const InputError&) {
    return weights_alone;
  }
}

}  // namespace toolkit
