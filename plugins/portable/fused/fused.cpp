#include "plugins/portable/fused/fused.hpp"

#include "plugins/costs/estimate.hpp"
#include "plugins/portable/emit/emit.hpp"
#include "plugins/portable/fused/block.hpp"
#include "toolkit/support/operands.hpp"

namespace toolkit::plugins::portable::fused {
namespace {

constexpr const Block* kBlocks[] = {&kDenseSoftmax, &kInvertedBottleneck};
/// A convolution's step and parameters take at most so many bytes.
constexpr std::uint64_t kMemberBytes = 208;

/// A stored plan may name any operators as a group, so this finds the block again.
const Block& block_of(const sdk::Operator& group) {
  const sdk::Graph members(group);
  for (const Block* block : kBlocks) {
    if (block->name == group.custom_name() && block->find(members, 0).size() == members.size())
      return *block;
  }
  throw Unsupported("there is no portable kernel for such a group");
}

}  // namespace

std::vector<sdk::Claim> claim(const sdk::Graph& graph, std::string_view only) {
  std::vector<sdk::Claim> claims;
  for (std::uint32_t first = 0; first < graph.size(); ++first) {
    for (const Block* block : kBlocks) {
      if (!only.empty() && block->name != only) continue;
      std::vector<std::uint32_t> found = block->find(graph, first);
      if (!found.empty())
        claims.push_back({std::string(block->name), std::move(found), block->claim_flags});
    }
  }
  return claims;
}

sdk::Answer choose(const sdk::Operator& group) {
  return answer_of([&] { return block_of(group).choose(group); });
}

std::unique_ptr<Layer> prepare(const sdk::Operator& group, const sdk::Values& values) {
  return block_of(group).prepare(group, values);
}

void emit(const sdk::Operator& group, const sdk::Values& values, const tk_emit_call& call,
          const sdk::Emitter& out) {
  const Block& block = block_of(group);
  write_layer(group, *block.prepare(group, values), block.choose(group), call, out);
}

sdk::CostAnswer estimate(const sdk::Operator& group, const sdk::Values& values,
                         std::string_view core, const tk_cost_query& query) {
  const Block& block = block_of(group);
  sdk::CostAnswer answer = costs::estimate_members(
      group, query, [&](std::size_t index, const sdk::Operator& member, const tk_cost_query& part) {
        return portable::estimate(member, sdk::MemberValues(values, index).get(), core, part,
                                  [&](costs::Work& work) {
                                    if (block.add_work != nullptr)
                                      block.add_work(group, index, work);
                                  });
      });
  if (auto* cost = std::get_if<sdk::Cost>(&answer)) {
    cost->shared_code[block.choose(group).name] = block.code_bytes;
    if (block.repeated_macs != nullptr) cost->repeated_macs = block.repeated_macs(group);
    cost->stack_bytes += block.stack_bytes;
    const std::size_t members = group.members().size();
    cost->code_bytes += kMemberBytes * (std::max(block.least_members, members) - members);
  }
  return answer;
}

}  // namespace toolkit::plugins::portable::fused
