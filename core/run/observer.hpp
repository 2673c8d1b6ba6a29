#pragma once

#include <functional>

#include "core/run/storage.hpp"

namespace toolkit {

/// This is one execution of a step.
struct StepRun {
  std::size_t index;  // It is the step's place in the timeline.
  const Step& step;
  RowRange rows;  // They are empty for a step that runs whole.
};

/// It is told of each step but those that run subgraphs, and of each band of a step.
class RunObserver {
 public:
  virtual ~RunObserver() = default;
  virtual void before(const StepRun& /*run*/) {}
  virtual void after(const StepRun& /*run*/) {}
  /// These come between the two for an asynchronous call: when it has returned, and before its
  /// wait. Other steps may run in between.
  virtual void started(const StepRun& /*run*/) {}
  virtual void waiting(const StepRun& /*run*/) {}
  /// The caller has supplied these rows of an input.
  virtual void supplied(const Read& /*read*/, RowRange /*rows*/) {}
  /// A procedure is about to start, and has its inputs.
  virtual void entering(SubgraphId /*subgraph*/) {}
  /// A step that runs subgraphs has its outputs.
  virtual void returned(const Step& /*step*/) {}
};

/// Fills `destination` with one row of a streamed input. Rows are asked for in order, each once.
using RowSupplier = std::function<void(std::size_t input, std::int32_t row, Span destination)>;
/// Takes one row of a streamed output. Rows come in order, each once.
using RowTaker = std::function<void(std::size_t output, std::int32_t row, Span source)>;

}  // namespace toolkit
