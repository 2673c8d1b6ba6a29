#include "core/recordings/recording_files.hpp"

#include <algorithm>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/limits.hpp"
#include "core/run/tensor_files.hpp"
#include "core/run/tensor_values.hpp"

namespace toolkit {
namespace {

/// Each function returns one frame after another, in the input's type.
class FrameReader {
 public:
  FrameReader(const FrameLayout& layout, const Hop& hop, const std::string& path)
      : layout_(layout), frame_(layout.frame), hop_(hop), name_(printable(path)) {}

  Bytes from_array(const NpyArray& array) {
    const std::string held = type_and_shape({.type = array.type, .shape = array.shape});
    return with_context(expectation(held), [&] {
      const std::uint64_t positions = positions_in(array.shape);
      if (positions > INT32_MAX) throw InputError("it is too long; split it");
      Tensor whole = frame_;
      whole.shape[layout_.axis] = static_cast<std::int32_t>(positions);
      const Bytes values = array.type == frame_.type
                               ? array.data
                               : convert_for(whole, array.type, array.data, warnings);
      if (layout_.parts != 1 && values.size() % frame_.size() != 0)
        throw InputError("a frame takes ", frame_.shape[layout_.axis], " places along time");
      return layout_.to_frames(whole_frames(values));
    });
  }

  Bytes from_table(const NumberTable& table) {
    const std::string held =
        cat(counted(table.rows, "row"), " of ", counted(table.columns, "value"));
    return with_context(expectation(held), [&] {
      const bool is_series = std::cmp_equal(frame_.elements(), frame_.shape[layout_.axis]) &&
                             (table.rows == 1 || table.columns == 1);
      if (table.columns != frame_.elements() && !is_series) {
        throw InputError("give each frame a row of ", counted(frame_.elements(), "value"),
                         ", with no column of labels or times");
      }
      return whole_frames(convert_table_for(frame_, table, warnings));
    });
  }

  Bytes from_sound(const Bytes& file) {
    const Tensor window = layout_.tensor_of(hop_.window_frames);
    // read_sound would fill a short one up with silence.
    const std::size_t length = parse_wav(file).length();
    std::vector<std::string> found;
    const Sound sound = read_sound(file, window, found);
    if (!std::cmp_equal(sound.input_length, window.shape[layout_.axis])) {
      throw InputError("the window slides along axis ", layout_.axis, " of ",
                       type_and_shape(window), ", and the samples lie along another");
    }
    for (const std::string& warning : found) warnings.push_back(cat(name_, ": ", warning));
    notes.push_back(cat(name_, " holds ", sound.description, ", and a frame takes ",
                        grouped(frame_.shape[layout_.axis]),
                        ". The model does not state its sample rate, and nothing is resampled."));
    const std::size_t width = traits_of(frame_.type).block_bytes;
    Bytes interleaved =
        whole_frames(sound.samples.data.slice(0, length * sound.samples.shape[1] * width));
    if (layout_.parts == 1) return interleaved;
    FrameLayout by_samples = layout_;
    by_samples.frame.shape[layout_.axis] = 1;
    by_samples.part_bytes = width;
    return layout_.to_frames(by_samples.to_tensor(interleaved));
  }

  std::vector<std::string> warnings;
  std::vector<std::string> notes;

 private:
  std::string expectation(const std::string& held) const {
    std::vector<std::string> axes;
    for (const std::int32_t size : frame_.shape) axes.push_back(std::to_string(size));
    axes[layout_.axis] = axes[layout_.axis] == "1" ? "FRAMES" : "FRAMES*" + axes[layout_.axis];
    return cat("it holds ", held, ", and a recording for ", in_quotes(frame_.name), " is ",
               traits_of(frame_.type).name, "[", join(axes, ","), "]");
  }

  /// Returns the array's length along time. Axes of size 1 do not count, and a frame that takes
  /// several positions may have axes of its own.
  std::uint64_t positions_in(Shape shape) const {
    Shape before(frame_.shape.begin(), frame_.shape.begin() + layout_.axis);
    Shape after(frame_.shape.begin() + layout_.axis + 1, frame_.shape.end());
    for (Shape* axes : {&shape, &before, &after}) std::erase(*axes, 1);
    if (shape.size() >= before.size() + after.size() &&
        std::equal(before.begin(), before.end(), shape.begin()) &&
        std::equal(after.rbegin(), after.rend(), shape.rbegin())) {
      const Tensor time{
          .shape = {shape.begin() + std::ssize(before), shape.end() - std::ssize(after)}};
      const std::uint64_t positions = time.elements();
      if (time.shape.size() <= 1 ||
          positions == static_cast<std::uint64_t>(time.shape[0]) * frame_.shape[layout_.axis]) {
        return positions;
      }
    }
    throw InputError("give one unbroken series of frames, with the axes in that order");
  }

  Bytes whole_frames(const Bytes& values) {
    const std::size_t rest = values.size() % frame_.size();
    if (rest != 0) {
      notes.push_back(cat(name_, " ends with ",
                          counted(rest / traits_of(frame_.type).block_bytes, "value"),
                          " of an unfinished frame, which no hop takes."));
    }
    return values.slice(0, values.size() - rest);
  }

  const FrameLayout& layout_;
  const Tensor& frame_;
  const Hop& hop_;
  std::string name_;
};

/// As for other runs, the file holds each run's inputs in turn. Where that is simply one frame
/// after another, it may end within a hop.
std::vector<Bytes> frames_in_raw(const Bytes& file, const std::vector<FrameLayout>& layouts,
                                 std::size_t hop_frames) {
  const bool is_series = layouts.size() == 1 && layouts.front().parts == 1;
  std::size_t unit = 0;
  for (const FrameLayout& layout : layouts)
    unit += layout.frame.size() * (is_series ? 1 : hop_frames);
  if (file.size() % unit != 0) {
    throw InputError("it holds ", counted(file.size(), "byte"), ", which is no whole number of ",
                     is_series ? "frames" : "hops", " of ", grouped(unit),
                     "; values of another type need a .npy");
  }
  if (is_series) return {file};
  std::vector<std::string> frames(layouts.size());
  for (std::size_t offset = 0; offset < file.size();) {
    for (std::size_t i = 0; i < layouts.size(); ++i) {
      const std::size_t size = layouts[i].frame.size() * hop_frames;
      frames[i] += layouts[i].to_frames(file.slice(offset, size)).text();
      offset += size;
    }
  }
  std::vector<Bytes> inputs(frames.size());
  std::ranges::transform(frames, inputs.begin(), bytes_of);
  return inputs;
}

void check_fills_window(std::size_t frames, const Hop& hop) {
  const std::uint64_t needed = static_cast<std::uint64_t>(hop.hops_to_fill()) * hop.frames;
  if (frames >= needed) return;
  throw InputError("it holds ", counted(frames, "frame"), ", and the first output needs ",
                   grouped(needed), ": the window has ", grouped(hop.window_frames),
                   std::cmp_equal(needed, hop.window_frames)
                       ? ""
                       : cat(", and fills by whole hops of ", grouped(hop.frames)));
}

std::vector<Tensor> entry_inputs(const Workload& workload) {
  const Subgraph& entry = workload.graph.subgraphs[workload.entry];
  return tensors_of(entry, entry.inputs);
}

}  // namespace

RecordingFiles read_recording(const std::vector<std::string>& paths, const Workload& workload) {
  const Hop& hop = workload.hop.value();
  const std::vector<FrameLayout> layouts = frame_layouts(workload);
  check_input_paths(paths, entry_inputs(workload));
  std::vector<Bytes> frames;
  std::vector<std::string> warnings;
  std::vector<std::string> notes;
  const auto count = [&](std::size_t i) { return frames[i].size() / layouts[i].frame.size(); };
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const TensorFile kind = kind_of_tensor_file(paths[i]);
    const Bytes file = read_file(paths[i], limits::kRunBytes);
    FrameReader reader(layouts[i], hop, paths[i]);
    with_context(paths[i], [&] {
      if (kind == TensorFile::raw) frames = frames_in_raw(file, layouts, hop.frames);
      if (kind == TensorFile::sound) frames.push_back(reader.from_sound(file));
      if (kind == TensorFile::array) frames.push_back(reader.from_array(parse_npy(file)));
      if (kind == TensorFile::numbers)
        frames.push_back(reader.from_table(parse_number_table(file.text())));
      if (count(i) != count(0)) {
        throw InputError("it holds ", counted(count(i), "frame"), ", where ", printable(paths[0]),
                         " holds ", grouped(count(0)));
      }
      check_fills_window(count(i), hop);
    });
    std::ranges::move(reader.warnings, std::back_inserter(warnings));
    std::ranges::move(reader.notes, std::back_inserter(notes));
  }
  return {Recording(workload, std::move(frames)), std::move(warnings), std::move(notes)};
}

std::optional<std::vector<Bytes>> read_test_inputs(const std::vector<std::string>& paths,
                                                   const Workload& workload) {
  if (paths.empty()) return {};
  if (!workload.hop) return read_samples(paths, entry_inputs(workload), 1).values.front();
  const Recording recording = read_recording(paths, workload).recording;
  std::vector<std::string> joined(workload.hop->windows.size());
  for (std::size_t hop = 0; hop < recording.hops(); ++hop) {
    const std::vector<Bytes> frames = recording.new_frames(hop);
    for (std::size_t i = 0; i < joined.size(); ++i) joined[i] += frames[i].text();
  }
  std::vector<Bytes> inputs(joined.size());
  std::ranges::transform(joined, inputs.begin(), bytes_of);
  return inputs;
}

}  // namespace toolkit
