#include "tests/unit/program_support.hpp"

#include <random>

#include "core/base/checked.hpp"

namespace toolkit::test {
namespace {

Subgraph one_operator(OpCode code) {
  FlowBuilder b;
  return b.give({b.apply(code, {b.value_input()})});
}

Subgraph setting_to_ones(const std::string& variable) {
  FlowBuilder b;
  const TensorId handle = b.handle(variable);
  b.assign(handle, b.floats({1, 1, 1, 1}));
  return b.give({});
}

class FlowMaker {
 public:
  explicit FlowMaker(unsigned seed) : random_(seed) {}

  Graph make() {
    graph_.subgraphs.emplace_back();
    FlowBuilder b;
    const TensorId input = b.value_input();
    if (below(3) != 0) b.call_once(add(setting_to_ones("a")));
    if (below(3) == 0) b.call_once(add(setting_to_ones("b")));
    const TensorId state = b.variable_tensor();
    const TensorId first = b.apply(OpCode::ADD, {input, state});
    const TensorId result = chain(b, first, 2);
    b.subgraph.operators.push_back({OpCode::NEG, {first}, {state}});
    graph_.subgraphs[0] = b.give({result});
    return graph_;
  }

 private:
  std::size_t below(std::size_t count) { return random_() % count; }
  SubgraphId add(Subgraph subgraph) {
    graph_.subgraphs.push_back(std::move(subgraph));
    return static_cast<SubgraphId>(graph_.subgraphs.size()) - 1;
  }

  TensorId chain(FlowBuilder& b, TensorId first, int depth) {
    std::vector values{first};
    for (std::size_t steps = 1 + below(3) + depth; steps > 0; --steps) {
      values.push_back(step(b, values.back(), values[below(values.size())], depth));
    }
    return values.back();
  }

  TensorId step(FlowBuilder& b, TensorId last, TensorId earlier, int depth) {
    switch (below(depth == 0 ? 5 : 8)) {
      case 0:
        return b.apply(below(2) == 0 ? OpCode::NEG : OpCode::RESHAPE, {last});
      case 1:
        return b.apply(OpCode::SUB, {last, b.floats({1, 2, 3, 4})});
      case 2:
        return b.apply(OpCode::ADD, {last, earlier});
      case 3:
      case 4: {
        const TensorId handle = b.handle(below(2) == 0 ? "a" : "b");
        const TensorId old = b.read(handle);
        b.assign(handle, earlier);
        return b.apply(OpCode::ADD, {last, old});
      }
      case 5:
        return loop(b, last, depth - 1);
      default:
        return branch(b, last, earlier, depth - 1);
    }
  }

  SubgraphId arm(int depth) {
    FlowBuilder b;
    return add(b.give({chain(b, b.value_input(), depth)}));
  }

  TensorId branch(FlowBuilder& b, TensorId value, TensorId decider, int depth) {
    const TensorId sum = b.op(OpCode::SUM, {decider, b.integers({1}, {0})}, {1},
                              options({{"keep_dims", 1}}), kFloat);
    const TensorId condition = b.less(sum, b.floats({0}));
    const SubgraphId then = arm(depth);
    return b.branch(condition, value, then, below(5) == 0 ? then : arm(depth));
  }

  TensorId loop(FlowBuilder& b, TensorId value, int depth) {
    FlowBuilder body;
    const TensorId counter = body.input({1}, kFloat);
    const SubgraphId test = add(counter_test(static_cast<int>(below(4))));
    return b.repeat(value, test,
                    add(body.give({body.apply(OpCode::ADD, {counter, body.floats({1})}),
                                   chain(body, body.value_input(), depth)})));
  }

  std::mt19937 random_;
  Graph graph_;
};

void collect_blocks(Block& block, std::vector<Block*>& blocks) {
  blocks.push_back(&block);
  for (const Statement& statement : block) {
    for (const Block* inner : blocks_in(statement)) {
      collect_blocks(const_cast<Block&>(*inner), blocks);
    }
  }
}

std::vector<Step*> steps_of(Program& program) {
  std::vector<Step*> steps;
  std::ranges::copy(all_of_kind<Call>(program), std::back_inserter(steps));
  std::ranges::copy(all_of_kind<Inline>(program), std::back_inserter(steps));
  return steps;
}

}  // namespace

TensorId FlowBuilder::floats(const std::vector<float>& values) {
  const TensorId id = tensor({static_cast<std::int32_t>(values.size())}, kFloat);
  subgraph.tensors[id].data =
      bytes_of({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
  return id;
}

TensorId FlowBuilder::variable_tensor() {
  const TensorId id = tensor({4}, kFloat);
  subgraph.tensors[id].is_variable = true;
  return id;
}

TensorId FlowBuilder::apply(OpCode code, const std::vector<TensorId>& inputs) {
  const Tensor first = subgraph.tensors[inputs[0]];
  return op(code, inputs, first.shape, {}, first.type);
}

TensorId FlowBuilder::less(TensorId a, TensorId b) {
  return op(OpCode::LESS, {a, b}, {1}, {}, ElementType::boolean);
}

TensorId FlowBuilder::handle(const std::string& variable) {
  Options name;
  name.set("shared_name", variable);
  return op(OpCode::VAR_HANDLE, {}, {}, name, ElementType::resource);
}

TensorId FlowBuilder::read(TensorId handle) {
  return op(OpCode::READ_VARIABLE, {handle}, {4}, {}, kFloat);
}

void FlowBuilder::assign(TensorId handle, TensorId value) {
  subgraph.operators.push_back({OpCode::ASSIGN_VARIABLE, {handle, value}});
}

TensorId FlowBuilder::branch(TensorId condition, TensorId value, SubgraphId then,
                             SubgraphId otherwise) {
  return op(OpCode::IF, {condition, value}, {4},
            options({{"then_subgraph_index", then}, {"else_subgraph_index", otherwise}}), kFloat);
}

TensorId FlowBuilder::repeat(TensorId value, SubgraphId test, SubgraphId body) {
  const TensorId zero = floats({0});
  const std::vector outputs{tensor({1}, kFloat), tensor({4}, kFloat)};
  subgraph.operators.push_back(
      {OpCode::WHILE,
       {zero, value},
       outputs,
       options({{"cond_subgraph_index", test}, {"body_subgraph_index", body}})});
  return outputs[1];
}

void FlowBuilder::call_once(SubgraphId callee) {
  subgraph.operators.push_back(
      {OpCode::CALL_ONCE, {}, {}, options({{"init_subgraph_index", callee}})});
}

Subgraph FlowBuilder::give(std::vector<TensorId> outputs) {
  return finish(std::move(outputs)).subgraphs[0];
}

Subgraph counter_test(int turns) {
  FlowBuilder b;
  const TensorId counter = b.input({1}, kFloat);
  b.value_input();
  return b.give({b.less(counter, b.floats({static_cast<float>(turns)}))});
}

Graph branching_graph() {
  FlowBuilder b;
  const TensorId condition = b.input({1}, ElementType::boolean);
  const TensorId x = b.value_input();
  return {{b.give({b.apply(OpCode::ADD, {b.branch(condition, x, 1, 2), x})}),
           one_operator(OpCode::NEG), one_operator(OpCode::ABS)}};
}

Graph looping_graph() {
  FlowBuilder b;
  FlowBuilder body;
  const TensorId counter = body.input({1}, kFloat);
  const TensorId value = body.value_input();
  return {{b.give({b.repeat(b.value_input(), 1, 2)}), counter_test(3),
           body.give({body.apply(OpCode::ADD, {counter, body.floats({1})}),
                      body.apply(OpCode::NEG, {value})})}};
}

Graph summing_graph() {
  FlowBuilder b;
  const TensorId x = b.value_input();
  b.call_once(1);
  const TensorId handle = b.handle("sum");
  const TensorId old = b.read(handle);
  b.assign(handle, b.apply(OpCode::ADD, {old, x}));
  return {{b.give({old}), setting_to_ones("sum")}};
}

Graph pooling_graph() {
  FlowBuilder b;
  Options window = window_options(1, false);
  window.set("filter_height", 3);
  window.set("filter_width", 1);
  const TensorId pooled = b.op(OpCode::MAX_POOL_2D, {b.input({1, 6, 2, 1})}, {1, 4, 2, 1}, window);
  return b.finish({b.apply(OpCode::RELU6, {b.apply(OpCode::RELU, {pooled})})});
}

Schedule pooling_cascade() {
  const Pace late{.start = 2, .height = 4};
  Cascade cascade{.turns = 6};
  cascade.streams = {{0, {.height = 6}}};
  cascade.stages = {{0, late}, {1, late}, {2, late}};
  cascade.rings = {{.tensor = 0, .rows = 3, .kept_rows = 2, .slides = true, .carried = true},
                   {.tensor = 1, .rows = 1},
                   {.tensor = 2, .rows = 1}};
  return {{{0, 1, 2}}, {cascade}};
}

Graph random_control_flow(unsigned seed) { return FlowMaker(seed).make(); }

const Target& mcu_target() {
  static const Target target = shipped_target("mcu");
  return target;
}

Plan plan_apart(const Graph& graph, const Rules& rules, const std::optional<Schedule>& schedule) {
  Workload workload = workload_of(graph, mcu_target(), rules);
  Lowering lowering = lower(workload, schedule.value_or(stored_schedule(workload)));
  Placement placement = start_placement(lowering.program);
  std::uint64_t top = 0;
  for (BufferIndex index = 0; index < lowering.program.planned_count; ++index) {
    const Buffer& buffer = lowering.program.buffers[index];
    if (!buffer.in_arena) continue;
    placement[index].offset = align_up(top, buffer.alignment);
    top = placement[index].offset + buffer.size;
  }
  close_arena(workload, lowering.program, placement);
  return assemble_plan(std::move(workload), std::move(lowering), std::move(placement));
}

std::vector<Block*> blocks_of(Program& program) {
  std::vector<Block*> blocks;
  collect_blocks(program.setup, blocks);
  for (auto& [id, procedure] : program.procedures) collect_blocks(procedure.body, blocks);
  return blocks;
}

std::vector<View*> views_of(Program& program) {
  std::vector<View*> views;
  for (Step* step : steps_of(program)) {
    for (View& view : step->inputs) views.push_back(&view);
    for (View& view : step->outputs) views.push_back(&view);
  }
  for (Read* read : all_of_kind<Read>(program)) views.push_back(&read->to);
  for (Write* write : all_of_kind<Write>(program)) views.push_back(&write->from);
  for (Slide* slide : all_of_kind<Slide>(program)) views.push_back(&slide->ring);
  for (Save* rows : all_of_kind<Save>(program)) views.push_back(&rows->ring);
  for (Restore* rows : all_of_kind<Restore>(program)) views.push_back(&rows->ring);
  return views;
}

std::vector<BufferIndex*> other_uses_of(Program& program) {
  std::vector<BufferIndex*> uses;
  for (Step* step : steps_of(program)) {
    for (BufferIndex& buffer : step->scratch) uses.push_back(&buffer);
    for (BufferIndex& buffer : step->persistent) uses.push_back(&buffer);
    uses.push_back(&step->accumulator);
  }
  for (Copy* copy : all_of_kind<Copy>(program)) uses.insert(uses.end(), {&copy->from, &copy->to});
  for (Save* rows : all_of_kind<Save>(program)) uses.push_back(&rows->store);
  for (Restore* rows : all_of_kind<Restore>(program)) uses.push_back(&rows->store);
  for (Fill* fill : all_of_kind<Fill>(program)) uses.push_back(&fill->buffer);
  for (If* branch : all_of_kind<If>(program)) uses.push_back(&branch->condition);
  for (While* loop : all_of_kind<While>(program)) uses.push_back(&loop->condition);
  return uses;
}

BufferIndex add_second_buffer(Plan& plan, TensorRef tensor) {
  Program& program = plan.program;
  Buffer second = *std::ranges::find(program.buffers, BufferId::of(tensor), &Buffer::id);
  second.id.slot = 1;
  second.role = Role::activation;
  second.permanent = false;
  second.in_arena = true;
  const auto place = std::ranges::lower_bound(program.planned(), second.id, {}, &Buffer::id) -
                     program.planned().begin();
  const auto added = static_cast<BufferIndex>(place);

  const auto renumber = [&](BufferIndex& index) {
    if (index != kNoBuffer && index >= added) ++index;
  };
  for (View* view : views_of(program)) renumber(view->buffer);
  for (BufferIndex* use : other_uses_of(program)) renumber(*use);
  for (Loop* loop : all_of_kind<Loop>(program)) std::ranges::for_each(loop->locals, renumber);
  for (auto& [id, procedure] : program.procedures) {
    for (View& view : procedure.inputs) renumber(view.buffer);
    for (View& view : procedure.outputs) renumber(view.buffer);
  }
  program.buffers.insert(program.buffers.begin() + place, second);
  ++program.planned_count;
  plan.placement.addresses.insert(plan.placement.addresses.begin() + place,
                                  {0, align_up(plan.placement.arena_bytes(), second.alignment)});
  close_arena(plan.workload, program, plan.placement);
  plan.timeline = timeline_of(program);
  return added;
}

}  // namespace toolkit::test
