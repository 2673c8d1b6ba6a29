#include "core/recordings/window_check.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/error.hpp"
#include "core/run/accuracy.hpp"
#include "core/run/reference.hpp"
#include "core/run/tensor_values.hpp"

namespace toolkit {

WindowCheck::WindowCheck(const Workload& hopping, Workload whole, const Target& target,
                         const PluginCatalog& plugins)
    : hop_(hopping.hop.value()),
      whole_(std::move(whole)),
      apart_(whole_),
      executor_(whole_, apart_.program, apart_.placement, target),
      has_exact_kernels_(find_inexact_kernels(hopping, target, plugins).empty() &&
                         find_inexact_kernels(whole_, target, plugins).empty()) {
  const Subgraph& entry = whole_.graph.subgraphs[whole_.entry];
  const Subgraph& of_hop = hopping.graph.subgraphs[hopping.entry];
  const auto is_window = [&](TensorId id, const Hop::Window& window) {
    return entry.tensors[id].shape == window.shape;
  };
  const auto is_alike = [&](TensorId id, TensorId other) {
    return type_and_shape(entry.tensors[id]) == type_and_shape(of_hop.tensors[other]);
  };
  const auto has_same_type = [&](TensorId id, TensorId other) {
    return entry.tensors[id].type == of_hop.tensors[other].type;
  };
  if (!std::ranges::equal(entry.inputs, hop_.windows, is_window) ||
      !std::ranges::equal(entry.inputs, of_hop.inputs, has_same_type) ||
      !std::ranges::equal(entry.outputs, of_hop.outputs, is_alike)) {
    throw InputError("check failed: the whole model has other inputs or outputs than the plan");
  }
}

void WindowCheck::compare(const Recording& recording, std::size_t hop, const Executor& executor) {
  const std::vector<Bytes> inputs = recording.window(hop);
  for (std::size_t i = 0; i < inputs.size(); ++i)
    std::copy_n(inputs[i].data(), inputs[i].size(), executor_.input(i).data());
  executor_.limit_iterations(executor.iteration_limit());
  executor_.invoke();
  for (std::size_t i = 0; i < apart_.program.main().outputs.size(); ++i)
    compare_output(i, executor.output(i), hop);
  ++windows_;
}

void WindowCheck::compare_output(std::size_t index, Span found, std::size_t hop) {
  const Subgraph& entry = whole_.graph.subgraphs[whole_.entry];
  const Tensor& tensor = entry.tensors[entry.outputs[index]];
  const Span right = executor_.output(index).first(tensor.size());
  found = found.first(tensor.size());
  if (std::ranges::equal(found, right)) return;
  const std::string fault = cat("check failed: on ", window_text(hop_, hop), ", output ",
                                in_quotes(tensor.name), " differs from the whole model's");
  if (!is_number(tensor.type)) throw InputError(fault);

  const std::vector<std::uint8_t> copy(right.begin(), right.end());
  const Bytes expected(copy);
  const Bytes values(std::vector(found.begin(), found.end()));
  const double tolerance = tolerance_for(tensor, copy, 0);
  for (std::size_t i = 0; i < tensor.elements(); ++i) {
    const Number is = number_at(tensor.type, values, i);
    const Number should_be = number_at(tensor.type, expected, i);
    if (is == should_be || (std::isnan(is) && std::isnan(should_be))) continue;
    const auto difference = static_cast<double>(std::abs(is - should_be));
    if (has_exact_kernels_ && !(difference <= tolerance))
      throw InputError(fault, ": element ", i, " is ", is, ", not ", should_be);
    largest_difference_ = std::max(largest_difference_, difference);
  }
}

std::string WindowCheck::summary() const {
  const std::string windows = counted(windows_, "window");
  if (largest_difference_ == 0)
    return cat("On ", windows, ", every output equals the whole model's.\n");
  return cat("On ", windows, ", the outputs differ from the whole model's by at most ",
             largest_difference_,
             has_exact_kernels_ ? ", as sums of floats may.\n"
                                : "; kernels that are not bit-exact set no bound on that.\n");
}

}  // namespace toolkit
