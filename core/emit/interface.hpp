// These are the names and signatures that the emitted header declares and the emitted sources use.
//
// A parameter that the header calls `arena` is `tk_arena` in the sources, where plugins' statements
// see it.
#pragma once

#include "core/emit/c_text.hpp"
#include "core/emit/firmware_model.hpp"
#include "core/emit/memory_map.hpp"

namespace toolkit {

/// Returns whether anything outlasts a run, and so must be set up before the first.
bool has_state(const Program& program);

/// Returns the plugins whose devices must be started before its first run.
std::set<std::string> devices_of(const Plan& plan);

/// Returns the alignment and over-read that the readers of the entry's input ask for.
OperandNeeds input_needs(const Plan& plan, TensorId input);

/// This is a region, by its C names.
struct MemoryBlock {
  Region region;
  std::string word;     // It is like "arena" or "arena_dtcm".
  std::string macro;    // It is like "NET_ARENA", and _BYTES and others follow it.
  std::string address;  // It is the static array, or the parameter.
};

/// This is what the models share.
struct SharedInterface {
  SharedInterface(const std::vector<FirmwareModel>& models, const FirmwareOptions& options);

  std::string name;
  std::string macro;
  bool caller_arena;
  bool hook;
  bool streams;                     // If true, invoke takes a row source.
  bool streams_outputs;             // If true, it takes a row sink.
  std::vector<MemoryBlock> blocks;  // The memories come first, then any external scratch.
  std::set<std::string> devices;    // These plugins have one to start.
  std::uint64_t flag_bytes = 0;     // Each of those has one, and each model with state.

  /// Returns those that every function takes first: none, unless the caller supplies the memory.
  std::vector<Parameter> memory_parameters(const std::string& lead) const;
};

/// This is an input or an output of a model.
struct Port {
  enum class Supply { arena, external, rows };

  TensorId id = 0;
  const Tensor* tensor = nullptr;
  std::string name;   // It is like "net_input_0".
  std::string macro;  // It is like "NET_INPUT_0".
  Supply supply = Supply::arena;
  BufferIndex buffer = kNoBuffer;  // One that passes by rows has none.
};

struct ModelInterface {
  ModelInterface(const SharedInterface& shared_interface, const FirmwareModel& firmware_model,
                 std::size_t position);

  const SharedInterface& shared;
  const FirmwareModel& model;
  std::size_t index;
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  const Workload& workload() const { return model.plan->workload; }
  const Plan& plan() const { return *model.plan; }
  std::vector<Parameter> invoke_parameters(const std::string& lead) const;
  /// Returns those of invoke, and then the probe if there is a self-test.
  std::vector<Parameter> run_parameters(const std::string& lead) const;
  /// Returns the function that takes them.
  std::string probed_invoke() const { return "tk_probed_" + model.name; }

  bool takes_sink() const;

  /// Returns whether each run ends by overwriting the input.
  bool spoils(const Port& input) const;
  bool keeps_inputs() const;
};

}  // namespace toolkit
