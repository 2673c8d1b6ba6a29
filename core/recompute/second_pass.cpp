#include "core/recompute/second_pass.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "core/edit/editor.hpp"
#include "core/graph/geometry.hpp"
#include "core/graph/rows.hpp"

namespace toolkit {
namespace {

constexpr std::size_t kMostRepeated = 16;
constexpr const char* kAgain = "[again]";

class PassFinder {
 public:
  PassFinder(const Subgraph& subgraph, InputUse inputs)
      : subgraph_(subgraph),
        writers_(producers(subgraph)),
        readers_(subgraph.tensors.size()),
        outlives_run_(subgraph.tensors.size()) {
    for (OperatorId id = 0; id < std::ssize(subgraph.operators); ++id) {
      for (const TensorId input : subgraph.operators[id].inputs) {
        if (input != kNoTensor) readers_[input].push_back(id);
      }
    }
    for (const TensorId output : subgraph.outputs) outlives_run_[output] = true;
    if (inputs == InputUse::kept) {
      for (const TensorId input : subgraph.inputs) outlives_run_[input] = true;
    }
    if (inputs == InputUse::streamed) {
      for (const TensorId input : subgraph.inputs) {
        if (has_rows(subgraph.tensors[input])) streamed_.insert(input);
      }
    }
  }

  std::vector<SecondPass> find(std::uint64_t least_saving, std::uint64_t most_macs) const {
    std::vector<SecondPass> passes;
    for (TensorId tensor = 0; tensor < std::ssize(readers_); ++tensor) {
      if (outlives_run_[tensor] || size_of(tensor) < least_saving) continue;
      const std::vector<OperatorId>& readers = readers_[tensor];
      for (std::size_t i = 1; i < readers.size(); ++i) {
        if (readers[i] - readers[i - 1] > 1)
          walk_back({tensor, readers[i]}, least_saving, most_macs, passes);
      }
    }
    return passes;
  }

 private:
  std::uint64_t size_of(TensorId id) const { return subgraph_.tensors[id].size(); }

  bool can_repeat(TensorId id) const {
    if (writers_[id] < 0) return false;
    const Operator& op = subgraph_.operators[writers_[id]];
    return op.outputs.size() == 1 && op.code != OpCode::CUSTOM && is_pure(subgraph_, op);
  }

  bool waits_anyway(TensorId id, OperatorId until) const {
    return subgraph_.tensors[id].is_constant() || outlives_run_[id] ||
           (readers_[id].back() >= until && !streamed_.contains(id));
  }

  /// Replaces the largest tensor that would wait by the inputs of its writer, again and again.
  void walk_back(SecondPass pass, std::uint64_t least_saving, std::uint64_t most_macs,
                 std::vector<SecondPass>& passes) const {
    const std::uint64_t size = size_of(pass.tensor);
    std::set<TensorId> waiting{pass.tensor};
    std::set<OperatorId> repeated;
    while (repeated.size() < kMostRepeated) {
      auto choices = waiting | std::views::filter([&](TensorId id) { return can_repeat(id); });
      if (choices.empty()) return;
      const TensorId made =
          *std::ranges::max_element(choices, {}, [&](TensorId id) { return size_of(id); });
      const Operator& op = subgraph_.operators[writers_[made]];
      pass.added_macs += count_macs(subgraph_, op);
      if (pass.added_macs > most_macs) return;
      repeated.insert(writers_[made]);
      waiting.erase(made);
      for (const TensorId input : op.inputs) {
        if (input != kNoTensor && !repeated.contains(writers_[input]) &&
            !waits_anyway(input, pass.first_late_reader)) {
          waiting.insert(input);
        }
      }
      std::uint64_t bytes = 0;
      for (const TensorId id : waiting) bytes += size_of(id);
      if (bytes + pass.saved_bytes + least_saving > size) continue;
      pass.saved_bytes = size - bytes;
      pass.repeated.assign(repeated.begin(), repeated.end());
      passes.push_back(pass);
    }
  }

  const Subgraph& subgraph_;
  std::vector<OperatorId> writers_;
  std::vector<std::vector<OperatorId>> readers_;  // Each list is in running order.
  std::vector<bool> outlives_run_;
  std::set<TensorId> streamed_;
};

class PassWriter {
 public:
  PassWriter(Subgraph& subgraph, InputUse inputs)
      : given_(subgraph.operators), editor_(subgraph), streams_(inputs == InputUse::streamed) {}

  void add(const SecondPass& pass) {
    const std::vector<OperatorId> order = editor_.operators();
    const auto is_late_reader = [&](OperatorId id) {
      return place_of(id) >= pass.first_late_reader && editor_.readers(pass.tensor).contains(id);
    };
    std::vector<OperatorId> late;
    std::ranges::copy_if(order, std::back_inserter(late), is_late_reader);
    if (late.empty()) return;

    std::map<TensorId, TensorId> copies;
    for (const OperatorId id : pass.repeated) {
      Operator op = given_[id];
      for (TensorId& input : op.inputs)
        input = copies.contains(input) ? copies[input] : held(input);
      const TensorId copy = add_copy(op.outputs[0], kAgain);
      copies[std::exchange(op.outputs[0], copy)] = copy;
      places_[editor_.insert_before(late.front(), std::move(op))] = place_of(late.front());
    }
    for (const OperatorId id : late) {
      Operator op = editor_.op(id);
      std::ranges::replace(op.inputs, pass.tensor, copies.at(pass.tensor));
      editor_.replace(id, std::move(op));
    }
  }

 private:
  /// A new operator has the place of the given one that it precedes.
  OperatorId place_of(OperatorId id) const { return id < std::ssize(given_) ? id : places_.at(id); }

  TensorId add_copy(TensorId id, const char* suffix) {
    Tensor copy = editor_.tensor(id);
    copy.name += suffix;
    return editor_.add_tensor(std::move(copy));
  }

  /// The caller gives each row of a streamed input once, so the first pass keeps a copy.
  TensorId held(TensorId id) {
    if (id == kNoTensor || !streams_ || !editor_.is_input(id) || !has_rows(editor_.tensor(id)))
      return id;
    if (!held_inputs_.contains(id)) {
      const OperatorId first_reader = *editor_.readers(id).begin();
      Operator copy{OpCode::CONCATENATION, {id}, {held_inputs_[id] = add_copy(id, "[kept]")}};
      copy.options.set("axis", -1);
      places_[editor_.insert_before(first_reader, std::move(copy))] = first_reader;
    }
    return held_inputs_[id];
  }

  const std::vector<Operator> given_;
  Editor editor_;
  bool streams_;
  std::map<OperatorId, OperatorId> places_;
  std::map<TensorId, TensorId> held_inputs_;
};

}  // namespace

std::vector<SecondPass> find_second_passes(const Subgraph& subgraph, InputUse inputs,
                                           std::uint64_t least_saving, std::uint64_t most_macs) {
  return PassFinder(subgraph, inputs).find(std::max<std::uint64_t>(least_saving, 1), most_macs);
}

void add_second_passes(Subgraph& subgraph, std::vector<SecondPass> passes, InputUse inputs) {
  // A later tensor goes first, so that its second pass can read that of an earlier one.
  std::ranges::sort(passes, std::greater(), [](const SecondPass& pass) {
    return std::pair(pass.repeated.back(), pass.first_late_reader);
  });
  PassWriter writer(subgraph, inputs);
  for (const SecondPass& pass : passes) writer.add(pass);
}

}  // namespace toolkit
