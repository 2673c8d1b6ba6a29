// A model's inputs and outputs as files: a .npy for each tensor, or one raw file for all.
#pragma once

#include <string>
#include <vector>

#include "core/graph/graph.hpp"

namespace toolkit {

std::vector<Tensor> tensors_of(const Subgraph& subgraph, const std::vector<TensorId>& ids);

/// By run, then by tensor. Files hold one run's data, or those of `runs` runs; in a .npy these are
/// stacked along a new first axis. Throws, saying what was expected, for any other content.
std::vector<std::vector<Bytes>> read_tensor_files(const std::vector<std::string>& paths,
                                                  const std::vector<Tensor>& tensors,
                                                  std::size_t runs);

/// Throws a UsageError unless there is a .npy for each tensor, or one raw file.
void check_tensor_paths(const std::vector<std::string>& paths, const std::vector<Tensor>& tensors,
                        const char* role);

/// `values` is by run, then by tensor.
void write_tensor_files(const std::vector<std::string>& paths, const std::vector<Tensor>& tensors,
                        const std::vector<std::vector<Bytes>>& values);

}  // namespace toolkit
