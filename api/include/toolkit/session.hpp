// Loads a model, plans it and runs it in exactly the arena of that plan.
//
//   toolkit::Session session("model.tflite", {.profile = "linux"});
//   session.bind_input(0, std::as_bytes(std::span(image)));
//   session.invoke();
//   std::span<const std::byte> scores = session.output(0);
//
// Failures throw a std::exception that says what is wrong. One session serves one thread at a
// time; different sessions are independent.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace toolkit {

/// Each is the flag of `toolkit run` with that name.
struct SessionOptions {
  std::string profile = "linux";
  std::vector<std::string> plugin_paths{};
  std::string optimize{};  // It is "size" or "speed". If it is empty, the profile decides.
  std::optional<std::uint64_t> budget{};
  std::string signature{};
  bool keep_inputs = false;
  bool stream_input = false;
  bool io_layout_nhwc = false;
  bool logits = false;
  bool stream_output = false;
  bool io_type_int8 = false;
  double max_recompute = 1;
};

/// These settings speak of one model's tensors. Each list is as the flag of that name takes it.
struct ModelOptions {
  std::vector<std::string> input_shapes{};  // Each is like "image=1x96x96x3".
  std::vector<std::string> from{};          // These tensors become the inputs.
  std::vector<std::string> to{};            // These become the outputs.
};

/// The inputs are windows that slide, as with --hop and --hop-axis.
struct HopOptions {
  std::int32_t frames = 1;             // Each run takes so many new frames.
  std::optional<std::int32_t> axis{};  // Time runs along this axis. By default it is found.
};

struct TensorInfo {
  std::string name;
  std::string type;  // It is a name such as "int8" or "float32".
  std::vector<std::int32_t> shape;
  std::size_t size = 0;  // It counts bytes.
  float scale = 0;       // It is 0 for a tensor that is not quantised.
  std::int64_t zero_point = 0;
};

class __attribute__((visibility("default"))) Session {
 public:
  /// Fills `destination` with one row of a streamed input. Rows come in order, each once a run.
  using RowSource =
      std::function<void(std::size_t input, std::int32_t row, std::span<std::byte> destination)>;
  /// Takes one row of a streamed output, whose bytes last only for the call.
  using RowSink =
      std::function<void(std::size_t output, std::int32_t row, std::span<const std::byte> source)>;

  /// Allocates all memory. Throws also if the model does not fit the budget or the profile.
  explicit Session(const std::string& model_path, const SessionOptions& options = {});
  /// Also fixes the free dimensions of inputs, or runs only a part of the model.
  Session(const std::string& model_path, const SessionOptions& options,
          const ModelOptions& model_options);
  /// Each run is then one hop, and inputs() are its new frames, the oldest first. A run that
  /// throws empties the window.
  Session(const std::string& model_path, const SessionOptions& options,
          const ModelOptions& model_options, const HopOptions& hop);
  ~Session();
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;

  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  std::uint64_t arena_bytes() const;
  std::uint64_t ram_bytes() const;
  /// Returns what `toolkit plan --json` writes.
  std::string plan_json() const;

  /// Returns the input's place in the arena. Fill it before each run, which may overwrite it.
  std::span<std::byte> input(std::size_t index);
  /// It is valid after a run, until an input is filled again.
  std::span<const std::byte> output(std::size_t index) const;

  /// Each run then copies from or to the caller's memory, which must have the tensor's size.
  void bind_input(std::size_t index, std::span<const std::byte> memory);
  void bind_output(std::size_t index, std::span<std::byte> memory);
  /// This is for `stream_input`. An input that cannot be streamed is still taken from input().
  void bind_rows(RowSource source);
  /// This is for `stream_output`. An output that cannot be streamed is still in output().
  void bind_output_rows(RowSink sink);

  /// A run then throws when its WHILE loops, together, would pass this many turns. Bound outputs
  /// are then not written, and variables keep what it had assigned. By default there is no limit.
  void limit_iterations(std::uint64_t most);

  /// Allocates nothing.
  void invoke();
  /// Returns variables to what they were before the first run, and empties a sliding window.
  void reset();
  /// Returns whether the runs since the last reset have filled a window, so that the outputs are
  /// the whole model's on the latest one. Without HopOptions, one run does that.
  bool has_full_window() const;

 private:
  friend struct SessionFactory;
  struct State;
  explicit Session(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace toolkit
