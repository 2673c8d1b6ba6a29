// This has a plugin write one operator.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "core/emit/addresses.hpp"

namespace toolkit {

/// This is what the plugins ask for, over all the models of one firmware.
struct Supplies {
  ConstantPool constants;
  std::set<std::string> support_names;
  std::string support;
  std::set<std::string> libraries;
  std::map<std::string, std::set<std::string>> library_files;  // They are by library.

  std::string stored_weights;  // This is their file, if there are any.
  std::unordered_map<std::string, std::uint64_t> stored_offsets;  // They are by block.

  /// Returns the block's offset in that file. Equal blocks are stored once.
  std::uint64_t add_stored(const std::string& block, std::uint32_t alignment);
  /// Of the texts with one name, the first is kept.
  void add_support(const char* name, const char* text);
};

struct KernelText {
  std::string statements;
  std::string setup;
  std::string wait;       // Only an asynchronous kernel has one.
  std::string functions;  // The statements call these.
};

/// In a band, the statements use these variables.
inline constexpr const char* kFirstRow = "tk_first";
inline constexpr const char* kEndRow = "tk_end";
/// Returns the variable that holds the row at the start of a sliding ring.
std::string top_row_of(const View& ring);
/// Returns the C for the place among the ring's rows where `row` lies.
std::string slot_of(const View& ring, const std::string& row);

/// Returns a buffer's address as C, as Addresses does for a plan.
using AddressOf = std::function<std::string(BufferIndex)>;

/// These return the C for the row at the start of a view's buffer, and for that buffer. For a split
/// tensor both depend on the band.
std::string start_row_of(const View& view);
std::string address_of(const View& view, const AddressOf& addresses);

KernelText write_kernel(const Workload& workload, const Target& target, const AddressOf& addresses,
                        const Call& step, bool in_band, Supplies& supplies);

/// Returns the statements that start the plugin's device.
std::string write_device_start(const Target& target, const std::string& plugin, Supplies& supplies);

/// Throws a TargetError that lists the operators whose plugins cannot write C.
void check_emittable(const Workload& workload, const Target& target);

}  // namespace toolkit
