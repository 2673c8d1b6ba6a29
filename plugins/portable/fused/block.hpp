// This is what the fused kernels share.
#pragma once

#include <functional>
#include <optional>

#include "plugins/costs/work.hpp"
#include "plugins/portable/layer.hpp"
#include "toolkit/groups.hpp"

namespace toolkit::plugins::portable {

/// This is one kind of group that has a kernel.
struct Block {
  std::string_view name;
  std::uint32_t claim_flags;
  /// It returns the positions of the block that starts at this one, or none. It goes by the wiring
  /// alone.
  std::vector<std::uint32_t> (*find)(const sdk::Graph& graph, std::uint32_t first);
  /// These take a group that `find` covers whole, and whose members have portable kernels.
  /// `choose` throws Unsupported.
  sdk::Kernel (*choose)(const sdk::Operator& group);
  std::unique_ptr<Layer> (*prepare)(const sdk::Operator& group, const sdk::Values& values);
  /// It adds to the work that a member would do alone. It may be null.
  void (*add_work)(const sdk::Operator& group, std::size_t member, costs::Work& work);
  /// It counts the multiply-accumulates beyond those of the members. It may be null.
  std::uint64_t (*repeated_macs)(const sdk::Operator& group) = nullptr;
  /// These bound the kernel's own code and frames, on every core that has costs.
  std::uint64_t code_bytes;
  std::uint32_t stack_bytes;
  /// Its parameters have room for absent stages too, so a step is as large as so many members.
  std::size_t least_members;
};

extern const Block kDenseSoftmax;
extern const Block kInvertedBottleneck;

/// It returns the operator of that name which alone reads the output of the one at `position`.
std::optional<std::uint32_t> next_in_chain(const sdk::Graph& graph, std::uint32_t position,
                                           std::string_view name);

sdk::Kernel member_kernel(const sdk::Operator& member);
std::unique_ptr<Layer> member_layer(const sdk::Operator& group, const sdk::Values& values,
                                    std::size_t member);

}  // namespace toolkit::plugins::portable
