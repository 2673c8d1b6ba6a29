#include "core/run/cascade_loop.hpp"

#include <cstring>

namespace toolkit {

CascadeLoop::CascadeLoop(const Job& job, const Cascade& cascade, Storage& storage,
                         std::vector<KernelCall*> kernels, std::size_t first_step)
    : cascade_(cascade), kernels_(std::move(kernels)), first_step_(first_step) {
  const Subgraph& subgraph = job.graph.subgraphs[job.entry];
  const auto add_destination = [&](TensorId tensor) {
    Destination& to =
        destinations_.emplace_back(cascade.ring_of(tensor), storage.tensor({job.entry, tensor}));
    if (to.ring == nullptr) return;
    for (KernelCall* kernel : kernels_) {
      kernel->rebind(tensor, [&](tk_operand& operand) {
        operand.ring_rows = wraps_after(*to.ring, subgraph.tensors[tensor]);
        to.operands.push_back(&operand);
      });
    }
  };
  for (const Stream& stream : cascade.streams) {
    stream_inputs_.push_back(std::ranges::find(subgraph.inputs, stream.tensor) -
                             subgraph.inputs.begin());
    add_destination(stream.tensor);
  }
  for (const Stage& stage : cascade.stages)
    add_destination(subgraph.operators[stage.op].outputs[0]);
}

void CascadeLoop::Destination::make_room(std::int32_t done) {
  if (ring == nullptr || ring->first_row(done) == first_row) return;
  const std::size_t row_size = bytes.size() / ring->rows;
  const std::int32_t kept_from = ring->first_row(done);
  if (done > kept_from && kept_from > first_row) {
    std::memmove(bytes.data(), bytes.data() + (kept_from - first_row) * row_size,
                 (done - kept_from) * row_size);
  }
  first_row = kept_from;
  for (tk_operand* operand : operands) operand->first_row = first_row;
}

void CascadeLoop::run(const RowSupplier& supplier, RunObserver* observer) {
  const std::size_t streams = cascade_.streams.size();
  for (std::int64_t turn = 0; turn < cascade_.turns; ++turn) {
    for (std::size_t i = 0; i < streams; ++i) {
      const RowRange rows = cascade_.rows_in(turn, cascade_.streams[i].pace);
      if (rows.empty()) continue;
      Destination& to = destinations_[i];
      to.make_room(rows.first);
      const std::size_t row_size = to.bytes.size() / to.ring->rows;
      for (std::int32_t row = rows.first; row < rows.end; ++row) {
        supplier(stream_inputs_[i], row,
                 to.bytes.subspan((row - to.first_row) % to.ring->rows * row_size, row_size));
      }
    }
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
      const RowRange rows = cascade_.rows_in(turn, cascade_.stages[i].pace);
      if (rows.empty()) continue;
      if (observer != nullptr) observer->before(first_step_ + i, rows);
      destinations_[streams + i].make_room(rows.first);
      kernels_[i]->invoke(rows.first, rows.end);
      if (observer != nullptr) observer->after(first_step_ + i, rows);
    }
  }
}

}  // namespace toolkit
