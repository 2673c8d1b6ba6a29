// A model's inputs and outputs are files: a .npy, a .wav or a text file for each tensor, or one
// raw file for all. docs/reference/running.md says which shapes and types are taken.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/formats/npy.hpp"
#include "core/graph/graph.hpp"
#include "core/run/number_table.hpp"

namespace toolkit {

std::vector<Tensor> tensors_of(const Subgraph& subgraph, const std::vector<TensorId>& ids);

enum class TensorFile { array, numbers, sound, raw };

/// Goes by the extension. Throws a UsageError for a known format that holds no tensor.
TensorFile kind_of_tensor_file(const std::string& path);

/// Throws a UsageError unless there is a file for each tensor, or one raw file.
void check_input_paths(const std::vector<std::string>& paths, const std::vector<Tensor>& tensors);

/// Returns the table's values as the tensor stores them. It may hold any number of its values.
Bytes convert_table_for(const Tensor& tensor, const NumberTable& table,
                        std::vector<std::string>& warnings);

struct Samples {
  std::vector<std::vector<Bytes>> values;  // They are indexed by run, then by tensor.
  /// It is the model's batch size, if the files join the runs' data along the batch axis. Otherwise
  /// they stack them along a new first axis.
  std::optional<std::int32_t> batch;
  bool stacks_one_run = false;  // Even the data of a single run get that new axis.
  std::vector<std::string> warnings;
  /// There is a sentence for each recording, whose runs follow each other in time.
  std::vector<std::string> recordings;
};

/// This is a whole .wav, as an input takes it.
struct Sound {
  NpyArray samples;              // They are [length, channels], in the input's type.
  std::size_t input_length = 0;  // The input holds so many samples of each channel.
  bool is_planar = false;        // The input holds one channel after the other.
  std::string description;       // "16,000 samples at 16,000 Hz (1 s)"
};

/// A recording that is shorter than the input is filled up with silence, with a warning. Throws
/// if the input's shape, type or range is not that of sound.
Sound read_sound(const Bytes& file, const Tensor& input, std::vector<std::string>& warnings);

/// Files hold the data of one run or of `runs`; without `runs`, of as many as their shapes say.
/// A run's part of a .wav starts `frame_step` samples after that of the run before, or else where
/// that ends. Throws, saying what was expected, for any other content.
Samples read_samples(const std::vector<std::string>& paths, const std::vector<Tensor>& tensors,
                     std::optional<std::size_t> runs, std::optional<std::size_t> frame_step = {});

/// Throws unless write_samples may write these tensors to these files.
void check_output_paths(const std::vector<std::string>& paths, const std::vector<Tensor>& tensors);

/// Returns the .npy file of one tensor, which has that index in each run's values.
std::string encode_array(const Tensor& tensor, std::size_t index, const Samples& samples);

void write_samples(const std::vector<std::string>& paths, const std::vector<Tensor>& tensors,
                   const Samples& samples);

}  // namespace toolkit
