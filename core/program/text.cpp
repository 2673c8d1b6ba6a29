#include "core/program/text.hpp"

#include "core/base/text.hpp"

namespace toolkit {
namespace {

/// "t3", "s2.0" or "g1.t3": short, and the same in every plan of one graph.
std::string symbol_of(BufferId id) {
  using enum BufferId::Kind;
  constexpr const char* kLetters = "tspvacw";
  const bool numbered = id.kind == scratch || id.kind == persistent || id.slot != 0;
  return cat(id.subgraph != 0 ? cat("g", id.subgraph, ".") : "",
             kLetters[static_cast<int>(id.kind)], id.index, numbered ? cat(".", id.slot) : "");
}

class BlockPrinter {
 public:
  BlockPrinter(const Workload& workload, const Program& program)
      : workload_(workload), program_(program) {}

  void print(const Block& block) {
    for (const Statement& statement : block) std::visit(*this, statement.is);
  }

  void print(const std::string& head, const Block& block) {
    line(head, " {");
    nest(block);
    line("}");
  }

  void print(SubgraphId id, const Procedure& procedure) {
    print(cat(id == program_.entry ? "entry g" : "procedure g", id, "(", list(procedure.inputs),
              ") -> ", list(procedure.outputs)),
          procedure.body);
  }

  void operator()(const Call& call) {
    const KernelChoice& kernel = workload_.kernel(call.op);
    line("call ", describe(call),
         kernel.supported() ? cat(" by ", printable(kernel.plugin), ":", printable(kernel.kernel))
                            : "",
         on(call.channel), in_tiles(call.tiles));
  }
  void operator()(const Inline& step) {
    step.body.empty() ? line("inline ", describe(step))
                      : print("inline " + describe(step), step.body);
  }
  void operator()(const Copy& copy) {
    line("copy ", symbol(copy.from), copy.skipped != 0 ? cat("+", copy.skipped) : "", " -> ",
         symbol(copy.to), on(copy.channel));
  }
  void operator()(const Wait& wait) { line("wait for channel ", wait.channel); }
  void operator()(const Fill& fill) {
    line("fill ", symbol(fill.buffer), " with ",
         fill.data.empty() ? cat(int{fill.byte}) : counted(fill.data.size(), "byte") + " of data");
  }
  void operator()(const Read& read) { line("read input ", read.input, " -> ", symbol(read.to)); }
  void operator()(const Write& write) {
    line("write ", symbol(write.from), " -> output ", write.output);
  }
  void operator()(const Slide& slide) {
    line("slide ", symbol(slide.ring.buffer), " keeping ", counted(slide.kept_rows, "row"));
  }
  void operator()(const Save& rows) {
    line("save ", counted(rows.kept_rows, "row"), " of ", symbol(rows.ring.buffer), " -> ",
         symbol(rows.store));
  }
  void operator()(const Restore& rows) {
    line("restore ", counted(rows.kept_rows, "row"), " of ", symbol(rows.store), " -> ",
         symbol(rows.ring.buffer));
  }
  void operator()(const Band& band) {
    const Pace& pace = band.pace;
    print(cat("band of ", pace.height, " rows, ", pace.rows, " every ", counted(pace.ticks, "tick"),
              " from tick ", pace.start, pace.burst == 1 ? "" : cat(", in bursts of ", pace.burst),
              pace.lead == 0 ? "" : cat(" after the first ", pace.burst - pace.lead)),
          band.body);
  }
  void operator()(const Loop& loop) {
    print(cat("loop ", counted(loop.turns, "turn"), " of ", counted(loop.ticks_per_turn, "tick"),
              clause(", local", loop.locals)),
          loop.body);
  }
  void operator()(const Run& run) { line("run g", run.subgraph); }
  void operator()(const If& branch) {
    line("if ", symbol(branch.condition), " {");
    nest(branch.then);
    print("} else", branch.otherwise);
  }
  void operator()(const While& loop) {
    line("while {");
    nest(loop.test);
    print("} " + symbol(loop.condition), loop.body);
  }
  void operator()(const Once& once) { print(cat("once flag ", once.flag), once.body); }

  std::string text;

 private:
  template <class... Parts>
  void line(const Parts&... parts) {
    text.append(2 * depth_, ' ').append(cat(parts...)) += '\n';
  }

  static std::string on(std::optional<std::int32_t> channel) {
    return channel ? cat(" on channel ", *channel) : "";
  }

  std::string in_tiles(const std::optional<Tiles>& tiles) const {
    if (!tiles) return "";
    return cat(" in tiles of ", tiles->rows.tile, "x", tiles->columns.tile, " through ",
               counted(tiles->slots, "slot"), " of ", symbol(tiles->buffer));
  }

  void nest(const Block& block) {
    ++depth_;
    print(block);
    --depth_;
  }

  std::string symbol(BufferIndex buffer) const {
    return buffer == kNoBuffer ? "_" : symbol_of(program_.buffers[buffer].id);
  }
  std::string symbol(const View& view) const {
    if (view.is_split()) {
      return cat(symbol(view.buffer), "[from band row ", view.tail.switch_row, ": rows ",
                 view.tail.first_row, " on in ", symbol(view.tail.buffer), "]");
    }
    if (view.slides) return symbol(view.buffer) + "[sliding]";
    return symbol(view.buffer) + (view.is_ring() ? cat("[ring ", view.ring_rows, "]") : "");
  }

  template <class Item>
  std::string list(const std::vector<Item>& items) const {
    std::string joined;
    for (const Item& item : items) (joined += joined.empty() ? "" : ", ") += symbol(item);
    return joined;
  }
  std::string clause(const char* word, const std::vector<BufferIndex>& buffers) const {
    return buffers.empty() ? "" : cat(word, " ", list(buffers));
  }

  std::string describe(const Step& step) const {
    return cat(printable(workload_.graph[step.op].name()), "#", step.op.op, "(", list(step.inputs),
               ")", step.outputs.empty() ? "" : " -> " + list(step.outputs),
               clause(" scratch", step.scratch), clause(" keeps", step.persistent),
               step.accumulator == kNoBuffer ? "" : " sums " + symbol(step.accumulator),
               step.weights == kNoBuffer ? "" : " weights " + symbol(step.weights));
  }

  const Workload& workload_;
  const Program& program_;
  std::size_t depth_ = 0;
};

std::string declaration(const Workload& workload, const Buffer& buffer, const std::string& place) {
  const bool is_tensor = buffer.id.kind == BufferId::Kind::tensor;
  return cat("buffer ", symbol_of(buffer.id), ": ", name_of(buffer.role), ", ", buffer.size,
             " bytes ", place, ", ",
             is_tensor ? type_and_shape(workload.graph[buffer.id.tensor()]) + " " : "",
             in_quotes(name_of(workload, buffer.id)), "\n");
}

}  // namespace

std::string program_text(const Workload& workload, const Program& program,
                         const Placement& placement) {
  const auto memory_name = [&](std::size_t memory) {
    return printable(workload.profile.memories[memory].name);
  };
  BlockPrinter printer(workload, program);
  printer.text = cat("# Written by Toolkit for ", printable(workload.profile.name), " (",
                     workload.runtime.name, ").\n");
  for (std::size_t memory = 0; memory < placement.memories.size(); ++memory) {
    const MemoryUse& use = placement.memories[memory];
    printer.text += cat("memory ", memory_name(memory), ": arena ", use.arena_bytes, " of ",
                        use.total_bytes, " bytes\n");
  }
  for (BufferIndex index = 0; index < program.buffers.size(); ++index) {
    const Buffer& buffer = program.buffers[index];
    const char* outside = buffer.role == Role::constant ? "in flash" : "of the caller's";
    if (buffer.id.kind == BufferId::Kind::weights && workload.profile.copies.storage)
      outside = "in storage";
    printer.text += declaration(
        workload, buffer,
        program.is_planned(index)
            ? cat("at ", memory_name(placement[index].memory), "+", placement[index].offset)
            : outside);
  }
  if (!program.setup.empty()) printer.print("\nsetup", program.setup);
  for (const auto& [id, procedure] : program.procedures) {
    printer.text += '\n';
    printer.print(id, procedure);
  }
  return std::move(printer.text);
}

std::string block_text(const Workload& workload, const Program& program, const Block& block) {
  BlockPrinter printer(workload, program);
  printer.print(block);
  return std::move(printer.text);
}

}  // namespace toolkit
