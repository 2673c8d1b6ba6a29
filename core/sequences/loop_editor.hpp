// Edits the values that a WHILE carries from turn to turn. Each has a slot, and five tensors.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <set>

#include "core/edit/editor.hpp"
#include "core/sequences/loop_count.hpp"

namespace toolkit {

struct LoopValue {
  TensorId initial;  // These two are the caller's.
  TensorId result;
  TensorId tested;  // The test gets this one.
  TensorId before;  // The body gets this one, and gives the next.
  TensorId after;

  bool is_invariant() const { return before == after; }
};

class LoopEditor {
 public:
  /// Nothing else may call the loop's subgraphs.
  LoopEditor(Graph& graph, Editor& of_caller, OperatorId loop);

  LoopValue value(std::size_t slot) const;
  /// Returns whether no other slot has its tensors in the callees, and they all have one shape.
  bool stands_alone(std::size_t slot) const;

  void set_initial(std::size_t slot, TensorId tensor);
  void set_result(std::size_t slot, TensorId tensor);

  const LoopCount count;
  const OperatorId id;
  Editor& caller;
  Editor test;
  Editor body;
  std::set<std::size_t> dropped_slots;  // They go when the loop has been edited.

 private:
  std::map<TensorId, std::size_t> test_edges_;  // These count how often each is an edge.
  std::map<TensorId, std::size_t> body_edges_;
};

/// Calls `edit` on each slot that stands alone, of each WHILE that has its subgraphs to itself.
/// Returns how often it returned true.
std::size_t edit_loop_values(Graph& graph,
                             const std::function<bool(LoopEditor&, std::size_t slot)>& edit);

}  // namespace toolkit
