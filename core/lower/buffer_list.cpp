#include "core/lower/buffer_list.hpp"

#include <algorithm>

#include "core/graph/rows.hpp"
#include "core/lower/copies.hpp"
#include "core/lower/loop_homes.hpp"
#include "core/lower/splits.hpp"

namespace toolkit {
namespace {

using Kind = BufferId::Kind;

/// How a subgraph uses one of its tensors.
enum class Use {
  none,
  copied,  // Its readers' kernels have copies of their own.
  direct,
};

bool is_first_of_tensor(BufferId id) { return id.kind == Kind::tensor && id.slot == 0; }

/// A mask of 0 asks for nothing.
std::optional<std::uint32_t> needed(tk_memories mask) {
  return mask != 0 ? std::optional(mask) : std::nullopt;
}

std::vector<SubgraphId> called_subgraphs(const Workload& workload, const Order& order) {
  std::vector<bool> is_called(order.size());
  is_called[workload.entry] = true;
  std::vector<SubgraphId> called;
  for (auto id = workload.reachable.rbegin(); id != workload.reachable.rend(); ++id) {
    if (!is_called[*id]) continue;
    called.push_back(*id);
    for (const OperatorId op : order[*id]) {
      for (const SubgraphId callee : workload.graph[OperatorRef{*id, op}].callees()) {
        is_called[callee] = true;
      }
    }
  }
  std::ranges::sort(called);
  return called;
}

class BufferLister {
 public:
  BufferLister(const Workload& workload, const Schedule& schedule)
      : workload_(workload), schedule_(schedule), rules_(workload.rules) {
    list_.called = called_subgraphs(workload, schedule.order);
    if (!schedule.copies_loop_values) homes_ = find_loop_homes(workload);
    for (const Cascade& cascade : schedule.cascades) {
      for (const Ring& ring : cascade.rings) {
        if (ring.is_saved()) saved_rows_[{workload.entry, ring.tensor}] = ring.kept_rows;
      }
    }
  }

  BufferList list() {
    for (SubgraphId id = 0; id < std::ssize(workload_.graph.subgraphs); ++id) add_tensors(id);
    add_requests(Kind::scratch);
    if (!workload_.runtime.holds_kernel_state) add_requests(Kind::persistent);
    add_variables();
    add_accumulators();
    for (const Buffer& buffer : buffers_for_copies(workload_, schedule_, list_.called))
      add(buffer, buffer.role != Role::constant);

    list_.planned_count = list_.buffers.size();
    list_.buffers.insert(list_.buffers.end(), outside_.begin(), outside_.end());
    for (BufferIndex index = 0; index < list_.buffers.size(); ++index) {
      const BufferId id = list_.buffers[index].id;
      (is_first_of_tensor(id) ? list_.of_tensors[id.subgraph][id.index] : list_.of_others[id]) =
          index;
    }
    for (const auto& [tensor, buffer] : guests_) move_home(tensor, buffer);
    return std::move(list_);
  }

 private:
  /// The home must suit the kernels that read and write its guest.
  void move_home(TensorRef tensor, const Buffer& own) {
    const BufferIndex index = list_.find(BufferId::of(homes_.at(tensor)));
    Buffer& home = list_.buffers[index];
    home.alignment = std::max(home.alignment, own.alignment);
    home.over_read = std::max(home.over_read, own.over_read);
    list_.of_tensors[tensor.subgraph][tensor.tensor] = index;
  }

  void add(Buffer buffer, bool planned) {
    if (const auto found = workload_.demands.find(buffer.id); found != workload_.demands.end()) {
      const BufferDemand& demand = found->second;
      buffer.role = demand.role.value_or(buffer.role);
      buffer.size = planned ? demand.size.value_or(buffer.size) : buffer.size;
      buffer.in_arena = demand.in_arena.value_or(buffer.in_arena);
      buffer.memory = demand.memory;
    }
    (planned ? list_.buffers : outside_).push_back(buffer);
  }

  std::vector<Use> uses_in(SubgraphId id) const {
    const Subgraph& subgraph = workload_.graph.subgraphs[id];
    std::vector<Use> uses(subgraph.tensors.size());
    if (!std::ranges::binary_search(list_.called, id)) return uses;
    for (const TensorId input : subgraph.inputs) uses[input] = Use::direct;
    for (const TensorId output : subgraph.outputs) uses[output] = Use::direct;
    for (const OperatorId op : schedule_.order[id]) {
      const std::vector<TensorId>& inputs = subgraph.operators[op].inputs;
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (inputs[i] == kNoTensor) continue;
        const bool copied = (workload_.kernel({id, op}).inputs[i].flags & TK_OPERAND_COPIED) != 0;
        uses[inputs[i]] = std::max(uses[inputs[i]], copied ? Use::copied : Use::direct);
      }
      for (const TensorId output : subgraph.operators[op].outputs) uses[output] = Use::direct;
    }
    return uses;
  }

  std::vector<Buffer> tensor_buffers(SubgraphId id) const {
    const Subgraph& subgraph = workload_.graph.subgraphs[id];
    std::vector<Buffer> buffers;
    buffers.reserve(subgraph.tensors.size());
    for (const Tensor& tensor : subgraph.tensors) {
      buffers.push_back(
          {.id = BufferId::of({id, static_cast<TensorId>(buffers.size())}),
           .size = tensor.sparsity || tensor.encoded ? tensor.data.size() : tensor.size(),
           .alignment = std::max(traits_of(tensor.type).alignment, 1U)});
    }
    if (id == workload_.entry) describe_entry(subgraph, buffers);
    for (Buffer& buffer : buffers) {
      const Tensor& tensor = subgraph.tensors[buffer.id.index];
      if (tensor.is_constant() || tensor.is_variable) {
        buffer.role = tensor.is_variable ? Role::state : Role::constant;
        buffer.permanent = true;
        buffer.in_arena = !tensor.is_variable || workload_.runtime.state_in_arena;
      }
      if (const auto pin = workload_.pinned.find(buffer.id.tensor());
          pin != workload_.pinned.end()) {
        buffer.pinned = pin->second;
        buffer.in_arena = true;
      }
    }
    const auto add_needs = [&](const std::vector<TensorId>& ids,
                               const std::vector<OperandNeeds>& needs) {
      for (std::size_t i = 0; i < ids.size(); ++i) {
        if (ids[i] == kNoTensor) continue;
        Buffer& buffer = buffers[ids[i]];
        buffer.alignment = std::max(buffer.alignment, needs[i].alignment);
        buffer.over_read = std::max(buffer.over_read, needs[i].over_read);
        const bool is_constant = buffer.role == Role::constant;
        if (needs[i].memories == 0 || (is_constant && (needs[i].flags & TK_OPERAND_COPIED) != 0))
          continue;
        buffer.memories = buffer.allowed_memories() & needs[i].memories;
        // It follows the arena, so that several models can still share that.
        if (is_constant && !rules_.constants_in_arena) buffer.in_arena = false;
      }
    };
    for (OperatorId op = 0; op < std::ssize(workload_.kernels[id]); ++op) {
      add_needs(subgraph.operators[op].inputs, workload_.kernels[id][op].inputs);
      add_needs(subgraph.operators[op].outputs, workload_.kernels[id][op].outputs);
    }
    return buffers;
  }

  void describe_entry(const Subgraph& entry, std::vector<Buffer>& buffers) const {
    for (const TensorId output : entry.outputs) buffers[output].role = Role::output;
    for (const TensorId input : entry.inputs) {
      buffers[input].role = Role::input;
      buffers[input].permanent = rules_.keep_inputs;
    }
    for (const Cascade& cascade : schedule_.cascades) {
      for (const Ring& ring : cascade.rings) {
        buffers[ring.tensor].size = ring.rows * row_bytes(entry.tensors[ring.tensor]);
      }
    }
    pin_edges(workload_, buffers);
  }

  bool takes_ram(const Buffer& buffer, Use use) const {
    if (buffer.role == Role::constant)
      return (rules_.constants_in_arena || buffer.memories) && use == Use::direct;
    if (buffer.role == Role::input && rules_.external_inputs) return buffer.pinned.has_value();
    return use != Use::none || workload_.runtime.allocates_unused_tensors;
  }

  void add_tensors(SubgraphId id) {
    const std::vector<Use> uses = uses_in(id);
    list_.of_tensors.emplace_back(uses.size(), kNoBuffer);
    for (Buffer& buffer : tensor_buffers(id)) {
      const Use use = uses[buffer.id.index];
      const bool planned = takes_ram(buffer, use);
      if (planned) buffer.alignment = std::max(buffer.alignment, workload_.profile.alignment);
      const std::optional<Buffer> tail = cut_off_tail(workload_, schedule_, buffer);
      if (homes_.contains(buffer.id.tensor())) {
        guests_.emplace(buffer.id.tensor(), buffer);
      } else if (buffer.size != 0 && (planned || use != Use::none)) {
        add(buffer, planned);
      }
      add_store(buffer.id.tensor());
      if (tail) add(*tail, true);
    }
  }

  void add_store(TensorRef tensor) {
    const auto rows = saved_rows_.find(tensor);
    if (rows == saved_rows_.end()) return;
    add({.id = BufferId::of_saved_rows(tensor),
         .size = rows->second * row_bytes(workload_.graph[tensor]),
         .alignment = workload_.granule()},
        true);
  }

  void add_requests(Kind kind) {
    const bool scratch = kind == Kind::scratch;
    for (const SubgraphId id : list_.called) {
      std::vector<OperatorId> operators = schedule_.order[id];
      std::ranges::sort(operators);
      for (const OperatorId op : operators) {
        const KernelChoice& kernel = workload_.kernel({id, op});
        const std::vector<BufferRequest>& requests = scratch ? kernel.scratch : kernel.persistent;
        const std::int32_t rows = scratch ? scratch_rows(workload_, schedule_, {id, op}) : 0;
        for (std::int32_t slot = 0; slot < std::ssize(requests); ++slot) {
          if (requests[slot].size == 0) continue;
          add({.id = {kind, id, op, slot},
               .role = scratch ? Role::scratch : Role::state,
               .size = requests[slot].size_for(rows),
               .alignment = std::max(requests[slot].alignment, workload_.granule()),
               .over_read = requests[slot].over_read,
               .permanent = !scratch,
               .in_arena = scratch,
               .memories = needed(requests[slot].memories)},
              !scratch || !rules_.external_scratch);
        }
      }
    }
  }

  void add_variables() {
    const std::vector<ResourceVariable>& variables = workload_.resources.variables;
    for (std::size_t index = 0; index < variables.size(); ++index) {
      if (variables[index].size == 0) continue;
      add({.id = BufferId::of_variable(index),
           .role = Role::state,
           .size = variables[index].size,
           .alignment = std::max(variables[index].alignment, workload_.granule()),
           .permanent = true,
           .in_arena = false},
          true);
    }
  }

  void add_accumulators() {
    std::map<OperatorId, std::uint64_t> sizes;
    for (const Cascade& cascade : schedule_.cascades) {
      for (const Stage& stage : cascade.stages) {
        const KernelChoice& kernel = workload_.kernel({workload_.entry, stage.op});
        if (kernel.rows == TK_ROWS_ACCUMULATE && kernel.accumulator_size != 0) {
          sizes[stage.op] = kernel.accumulator_size;
        }
      }
    }
    for (const auto& [op, size] : sizes) {
      add({.id = {Kind::accumulator, workload_.entry, op},
           .role = Role::scratch,
           .size = size,
           .alignment = std::max(8U, workload_.granule()),
           .memories = needed(workload_.kernel({workload_.entry, op}).outputs[0].memories)},
          true);
    }
  }

  const Workload& workload_;
  const Schedule& schedule_;
  const Rules& rules_;
  BufferList list_;
  std::vector<Buffer> outside_;
  LoopHomes homes_;
  std::map<TensorRef, Buffer> guests_;  // These are the buffers that they would have had.
  std::map<TensorRef, std::int32_t> saved_rows_;
};

}  // namespace

BufferIndex BufferList::find(BufferId id) const {
  if (is_first_of_tensor(id)) return of_tensors[id.subgraph][id.index];
  const auto found = of_others.find(id);
  return found == of_others.end() ? kNoBuffer : found->second;
}

BufferList list_buffers(const Workload& workload, const Schedule& schedule) {
  return BufferLister(workload, schedule).list();
}

}  // namespace toolkit
