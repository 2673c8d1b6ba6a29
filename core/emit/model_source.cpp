// Prints a program's statements as C.
#include "core/emit/model_source.hpp"

#include "core/base/error.hpp"
#include "core/cost/cost.hpp"
#include "core/emit/copy_writer.hpp"
#include "core/emit/device_starts.hpp"
#include "core/emit/entry_points.hpp"
#include "core/emit/probes.hpp"
#include "core/emit/shared_variables.hpp"
#include "core/program/first_value.hpp"

namespace toolkit {
namespace {

class ModelWriter {
 public:
  ModelWriter(const ModelInterface& interface, const Target& target, Supplies& supplies)
      : interface_(interface),
        workload_(interface.workload()),
        program_(interface.plan().program),
        name_(interface.model.name),
        target_(target),
        supplies_(supplies),
        addresses_(interface, supplies.constants),
        copies_(interface, target, addresses_, supplies),
        probes_(interface.plan()),
        scope_(interface.run_parameters("tk_")) {
    const std::vector<OperatorRef>& steps = interface.plan().timeline.steps;
    for (std::size_t step = 0; step < steps.size(); ++step) steps_.try_emplace(steps[step], step);
  }

  std::string write() {
    for (const SubgraphId id : workload_.reachable) {
      if (id == program_.entry) continue;
      const std::string body = print(program_.procedures.at(id).body) + "return 0;\n";
      subgraph_calls_[id] = define("static int", cat("subgraph_", id), scope_, body);
    }
    const std::string run = print(program_.main().body);
    const std::string setup = print(program_.setup) + kernel_setups_;
    const std::string body = cat(start_devices(interface_), setup.empty() ? "" : once(0, setup),
                                 run, "return ", interface_.shared.macro, "_OK;\n");
    std::string call = define("static int", "run", scope_, body);
    if (uses_copy_hooks(program_))
      call = define("static int", "run_to_rest", scope_, copies_.run_to_rest(call));
    return text_ + entry_points(interface_, addresses_, call);
  }

 private:
  std::string print(std::span<const Statement> block) {
    std::string text;
    for (auto at = block.begin(); at != block.end(); ++at) {
      const auto* call = std::get_if<Call>(&at->is);
      if (call == nullptr || !call->channel) {
        text += std::visit([&](const auto& one) { return print(one); }, at->is);
        continue;
      }
      const auto wait = std::find_if(at, block.end(), [&](const Statement& later) {
        return std::holds_alternative<Wait>(later.is) &&
               std::get<Wait>(later.is).channel == call->channel;
      });
      if (wait == block.end()) throw std::logic_error("a call has no wait");
      text += print(*call, {std::exchange(at, wait) + 1, wait});
    }
    return text;
  }

  /// Defines the step's function, and returns the statement that runs it. An asynchronous call is
  /// printed with the statements `beside` it, and with its wait.
  std::string print(const Call& call, std::span<const Statement> beside = {}) {
    if (is_view_in_place(call)) return c_comment(heading(call) + " changes no byte");
    const KernelText kernel = copies_.kernel(call, in_band_);
    const std::size_t step = steps_.at(call.op);
    if (!kernel.setup.empty()) {
      const std::string setup =
          define("TK_STEP", cat("setup_", step), scope_, kernel.setup + "return 0;\n");
      kernel_setups_ +=
          cat("if (", setup, " != 0) return ", interface_.shared.macro, "_BAD_DATA;\n");
    }
    std::string made;
    for (const TensorId output : workload_.graph[call.op].outputs) {
      const Tensor& tensor = workload_.graph[TensorRef{call.op.subgraph, output}];
      made += cat(" ", type_and_shape(tensor), " ", tensor.name);
    }
    text_ +=
        c_comment(cat(heading(call), " by ", workload_.kernel(call.op).plugin, " gives", made));
    text_ += kernel.functions;
    const std::string function =
        define("TK_STEP", cat("step_", step), in_band_ ? loop_scope_ : scope_,
               kernel.statements + "return 0;\n");
    const bool is_on_device = target_.device(workload_.kernel(call.op)).functions != nullptr;
    const std::string run =
        call.tiles ? cat("TK_TRACE(", step, ");\nTK_TRY(", function, ");\nTK_TRACE(-1);\n")
                   : cat(is_on_device ? "TK_DEVICE(" : "TK_RUN(", step, ", ", function, ");\n");
    return cat(
        call.channel ? start_and_wait(step, function, kernel.wait, beside) : run,
        interface_.model.self_test ? probes_.statements(call, in_band_, step, addresses_) : "",
        call_hook(step));
  }

  /// The statements beside the call have a function of their own, so that whatever they return,
  /// the wait comes first.
  std::string start_and_wait(std::size_t step, const std::string& start, const std::string& wait,
                             std::span<const Statement> beside) {
    const auto on_device = [&](const std::string& call) {
      return cat("TK_DEVICE(", step, ", ", call, ");\n");
    };
    const std::string waiting =
        on_device(define("TK_STEP", cat("wait_", step), scope_, wait + "return 0;\n"));
    if (beside.empty()) return on_device(start) + waiting;
    const std::string body = print(beside) + "return 0;\n";
    text_ += c_comment(cat("These run while the device works on step ", step, "."));
    const std::string status = cat("tk_beside_", step);
    return cat(on_device(start), "const int ", status, " = ",
               define("static int", cat("beside_", step), scope_, body), ";\n", waiting, "TK_TRY(",
               status, ");\n");
  }

  std::string call_hook(std::size_t step) const {
    if (!interface_.shared.hook) return "";
    return cat("if (tk_hook != NULL && tk_hook(tk_hook_context, ", step, ") != 0) return ",
               interface_.shared.macro, "_STOPPED;\n");
  }

  std::string print(const Inline& step) { return c_comment(heading(step)) + print(step.body); }

  /// Any other copy than one of weights is finished at once, which leaves its wait nothing to do.
  std::string print(const Copy& copy) {
    if (program_.buffers[copy.to].id.kind == BufferId::Kind::weights) return copies_.start(copy);
    if (addresses_.of(copy.to) == addresses_.of(copy.from)) return "";
    return cat("memmove(", addresses_.of(copy.to), ", ", addresses_.of(copy.from),
               copy.skipped != 0 ? cat(" + ", copy.skipped) : "", ", ",
               std::min(size_of(copy.from) - copy.skipped, size_of(copy.to)), ");\n");
  }
  std::string print(const Wait& wait) const { return copies_.wait(wait); }

  /// A reset has cleared the state already.
  std::string print(const Fill& fill) const {
    const std::string to = addresses_.of(fill.buffer);
    if (!fill.data.empty()) {
      return cat("memcpy(", to, ", ", addresses_.in_flash(fill.buffer, fill.data), ", ",
                 fill.data.size(), ");\n");
    }
    if (fill.byte == 0) return "";
    return cat("memset(", to, ", ", int{fill.byte}, ", ", size_of(fill.buffer), ");\n");
  }

  std::string print(const Read& read) const {
    return cat("for (int32_t row = ", kFirstRow, "; row < ", kEndRow, "; ++row) {\n",
               "  void* const destination = ", addresses_.of(read.to.buffer), " + ",
               slot_of(read.to, "row"), " * ", read.to.row_bytes, ";\n",
               "  if (tk_rows(tk_context, ", read.input, ", (int)row, destination) != 0) return ",
               interface_.shared.macro, "_STOPPED;\n}\n");
  }

  std::string print(const Write& write) const {
    return cat("for (int32_t row = ", kFirstRow, "; tk_sink != NULL && row < ", kEndRow,
               "; ++row) {\n", "  const void* const source = ", addresses_.of(write.from.buffer),
               " + ", slot_of(write.from, "row"), " * ", write.from.row_bytes, ";\n",
               "  if (tk_sink(tk_sink_context, ", write.output, ", (int)row, source) != 0) return ",
               interface_.shared.macro, "_STOPPED;\n}\n");
  }

  std::string print(const Slide& slide) const {
    const std::string top = top_row_of(slide.ring);
    return cat(top, " = tk_ring_slide(", addresses_.of(slide.ring.buffer), ", ",
               slide.ring.row_bytes, ", ", slide.kept_rows, ", ", top, ", ", kFirstRow, ");\n");
  }

  std::string print(const Save& rows) const {
    const std::string top = top_row_of(rows.ring);
    return cat(top, " = tk_ring_save(", addresses_.of(rows.store), ", ",
               addresses_.of(rows.ring.buffer), ", ", rows.ring.row_bytes, ", ", rows.kept_rows,
               ", ", top, ", ", kEndRow, ");\n");
  }

  std::string print(const Restore& rows) const {
    if (is_in_place(rows, program_, interface_.plan().placement)) return "";
    return cat("memmove(", addresses_.of(rows.ring.buffer), ", ", addresses_.of(rows.store), ", ",
               rows.bytes(), ");\n");
  }

  std::string print(const Band& band) {
    in_band_ = true;
    const std::string body = print(band.body);
    in_band_ = false;
    if (body.empty()) return "";
    const std::string& done = supplies_.constants.add(rows_done(*loop_, band.pace));
    return cat(kFirstRow, " = ", done, "[turn];\n", kEndRow, " = ", done, "[turn + 1];\n", "if (",
               kFirstRow, " < ", kEndRow, ") {\n", indented(body), "}\n");
  }

  std::string print(const Loop& loop) {
    loop_ = &loop;
    loop_scope_ = scope_;
    loop_scope_.insert(loop_scope_.end(), {{"int32_t", kFirstRow}, {"int32_t", kEndRow}});
    std::string variables = cat("int32_t ", kFirstRow, ", ", kEndRow, ";\n");
    for (const View& ring : sliding_rings(loop)) {
      loop_scope_.push_back({"int32_t", top_row_of(ring)});
      variables += cat("int32_t ", top_row_of(ring), " = 0;\n");
    }
    const std::string turn = print(loop.body);
    const std::vector<const Call*> calls = statements_of_kind<Call>(loop.body);
    const std::size_t first = steps_.at(calls.front()->op);
    text_ += c_comment(cat("Steps ", first, " to ", first + calls.size() - 1,
                           " take turns, a few rows at a time."));
    const std::string body = cat(variables, "for (int32_t turn = 0; turn < ", loop.turns,
                                 "; ++turn) {\n", indented(turn), "}\nreturn 0;\n");
    return cat("TK_TRY(", define("static int", cat("cascade_", first), scope_, body), ");\n");
  }

  std::string print(const Run& run) const {
    return cat("TK_TRY(", subgraph_calls_.at(run.subgraph), ");\n");
  }

  std::string print(const If& branch) {
    const std::string then = print(branch.then);
    return cat("if (", is_true(branch.condition), ") {\n", indented(then), "} else {\n",
               indented(print(branch.otherwise)), "}\n");
  }

  std::string print(const While& loop) {
    const std::string test = print(loop.test);
    return cat("for (;;) {\n", indented(test), "  if (!(", is_true(loop.condition), ")) break;\n",
               indented(print(loop.body)), "}\n");
  }

  std::string print(const Once& statement) { return once(statement.flag, print(statement.body)); }

  /// Returns its call.
  std::string define(const std::string& lead, const std::string& suffix,
                     const std::vector<Parameter>& scope, const std::string& body) {
    StaticFunction function = static_function(lead, cat(name_, "_", suffix), scope, body);
    text_ += function.definition;
    return std::move(function.call);
  }

  std::uint64_t size_of(BufferIndex buffer) const { return program_.buffers[buffer].size; }

  std::string heading(const Step& step) const {
    return cat("Step ", steps_.at(step.op), ": ", workload_.graph[step.op].name());
  }

  std::string is_true(BufferIndex condition) const {
    return cat("*(const uint8_t*)", addresses_.of(condition), " != 0");
  }

  bool is_view_in_place(const Call& call) const {
    const bool has_rings = std::ranges::any_of(call.inputs, &View::is_ring) ||
                           std::ranges::any_of(call.outputs, &View::is_ring);
    return !has_rings &&
           toolkit::is_view_in_place(workload_, program_, &interface_.plan().placement, call);
  }

  std::string once(std::int32_t flag, const std::string& statements) const {
    const BufferIndex flags = find_once_flags(workload_, program_);
    if (flags == kNoBuffer) throw std::logic_error("the plan has no flag for what runs once");
    const std::string byte = cat(addresses_.of(flags), "[", flag, "]");
    return cat("if (", byte, " == 0) {\n", indented(statements), "  ", byte, " = 1;\n}\n");
  }

  const ModelInterface& interface_;
  const Workload& workload_;
  const Program& program_;
  const std::string& name_;
  const Target& target_;
  Supplies& supplies_;
  Addresses addresses_;
  CopyWriter copies_;
  Probes probes_;
  std::vector<Parameter> scope_;
  /// A subgraph that is called twice has the numbers of its first call.
  std::map<OperatorRef, std::size_t> steps_;
  std::map<SubgraphId, std::string> subgraph_calls_;
  std::string kernel_setups_;
  std::string text_;

  const Loop* loop_ = nullptr;  // These three are of what is being printed.
  std::vector<Parameter> loop_scope_;
  bool in_band_ = false;
};

}  // namespace

std::string model_source(const ModelInterface& interface, const Target& target,
                         Supplies& supplies) {
  check_emittable(interface.workload(), target);
  check_variables_are_private(interface.workload());
  return ModelWriter(interface, target, supplies).write();
}

Constant rows_done(const Loop& loop, const Pace& pace) {
  const bool wide = pace.height > UINT8_MAX;
  std::vector<std::uint8_t> bytes;
  for (std::int64_t turn = 0; turn <= loop.turns; ++turn) {
    const std::int32_t done = pace.rows_in(turn, loop.ticks_per_turn).first;
    bytes.push_back(static_cast<std::uint8_t>(done));
    if (wide) bytes.push_back(static_cast<std::uint8_t>(done >> 8));
  }
  return {.role = "rows_done",
          .type = wide ? ElementType::uint16 : ElementType::uint8,
          .data = Bytes(std::move(bytes))};
}

std::string source_prelude(const SharedInterface& shared) {
  // clang-format off
  return cat(
R"(/* Steps use the same bytes as different types, and have a stack frame each, so none is inlined. */
#ifdef __GNUC__
#define TK_STEP __attribute__((noinline)) static int
#else
#define TK_STEP static int
#endif

#ifdef )", shared.macro, R"(_TRACE
#define TK_TRACE(step) )", shared.name, R"(_trace(step)
#else
#define TK_TRACE(step) (void)0
#endif

#define TK_RUN(step, call) \
  do { \
    TK_TRACE(step); \
    if ((call) != 0) return )", shared.macro, R"(_BAD_DATA; \
    TK_TRACE(-1); \
  } while (0)

#define TK_DEVICE(step, call) \
  do { \
    TK_TRACE(step); \
    if ((call) != 0) return )", shared.macro, R"(_DEVICE_FAILED; \
    TK_TRACE(-1); \
  } while (0)

#define TK_TRY(call) \
  do { \
    const int status = (call); \
    if (status != 0) return status; \
  } while (0)

)");
  // clang-format on
}

}  // namespace toolkit
