#include "core/run/tensor_files.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/limits.hpp"
#include "core/formats/npy.hpp"

namespace toolkit {
namespace {

bool is_npy(const std::string& path) { return lowercase_extension(path) == ".npy"; }

Shape stacked(Shape shape, std::size_t runs) {
  shape.insert(shape.begin(), static_cast<std::int32_t>(runs));
  return shape;
}

std::string list_of(const std::vector<Tensor>& tensors) {
  std::vector<std::string> items;
  items.reserve(tensors.size());
  for (const Tensor& tensor : tensors)
    items.push_back(in_quotes(tensor.name) + " " + type_and_shape(tensor));
  return join(items, ", ");
}

/// Returns the data of one run, or of all.
Bytes read_npy(const Bytes& file, const Tensor& tensor, std::size_t runs) {
  const NpyArray array = parse_npy(file);
  if (array.type != traits_of(tensor.type).name ||
      (array.shape != tensor.shape && (runs == 1 || array.shape != stacked(tensor.shape, runs)))) {
    throw InputError("it holds ", array.type, "[", join(array.shape, ","),
                     "], but the model expects ", list_of({tensor}),
                     runs == 1 ? "" : cat(", or ", runs, " of those stacked"));
  }
  return array.data;
}

}  // namespace

std::vector<Tensor> tensors_of(const Subgraph& subgraph, const std::vector<TensorId>& ids) {
  std::vector<Tensor> tensors(ids.size());
  std::ranges::transform(ids, tensors.begin(), [&](TensorId id) { return subgraph.tensors[id]; });
  return tensors;
}

void check_tensor_paths(const std::vector<std::string>& paths, const std::vector<Tensor>& tensors,
                        const char* role) {
  if (paths.size() == 1 && !is_npy(paths.front())) return;
  if (paths.size() == tensors.size() && std::ranges::all_of(paths, is_npy)) return;
  throw UsageError("the model has ", counted(tensors.size(), role), " (", list_of(tensors),
                   "): give --", role, " a .npy file for each, or one raw file with all");
}

std::vector<std::vector<Bytes>> read_tensor_files(const std::vector<std::string>& paths,
                                                  const std::vector<Tensor>& tensors,
                                                  std::size_t runs) {
  check_tensor_paths(paths, tensors, "input");
  std::vector<std::vector<Bytes>> values(1);
  std::vector<Bytes> files;
  bool several = false;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    files.push_back(read_file(paths[i], limits::kRunBytes));
    if (!is_npy(paths[i])) continue;
    files[i] = with_context(paths[i], [&] { return read_npy(files[i], tensors[i], runs); });
    several = several || files[i].size() != tensors[i].size();
  }

  const bool raw = !paths.empty() && !is_npy(paths.front());
  if (raw) {
    std::uint64_t bytes = 0;
    for (const Tensor& tensor : tensors) bytes += tensor.size();
    several = files[0].size() != bytes;
    if (several && files[0].size() != bytes * runs) {
      throw InputError(paths[0], ": it holds ", counted(files[0].size(), "byte"),
                       ", but the model expects ", grouped(bytes),
                       runs == 1 ? "" : cat(" or ", runs, " times that"), ": ", list_of(tensors));
    }
  }
  values.resize(several ? runs : 1);
  std::size_t raw_offset = 0;
  for (std::size_t run = 0; run < values.size(); ++run) {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      const std::size_t size = tensors[i].size();
      values[run].push_back(raw ? files[0].slice(raw_offset, size)
                                : files[i].slice(files[i].size() == size ? 0 : run * size, size));
      raw_offset += size;
    }
  }
  return values;
}

void write_tensor_files(const std::vector<std::string>& paths, const std::vector<Tensor>& tensors,
                        const std::vector<std::vector<Bytes>>& values) {
  std::vector<std::string> contents(paths.size());
  for (const std::vector<Bytes>& run : values) {
    for (std::size_t i = 0; i < run.size() && !paths.empty(); ++i) {
      contents[is_npy(paths.front()) ? i : 0] += run[i].text();
    }
  }
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (!is_npy(paths[i])) continue;
    const Shape shape =
        values.size() == 1 ? tensors[i].shape : stacked(tensors[i].shape, values.size());
    contents[i] =
        with_context(paths[i], [&] { return encode_npy(tensors[i].type, shape, contents[i]); });
  }
  for (std::size_t i = 0; i < paths.size(); ++i) write_file(paths[i], contents[i]);
}

}  // namespace toolkit
