#include "plugins/portable/fused/block.hpp"

#include "plugins/portable/portable.hpp"
#include "toolkit/support/operands.hpp"

namespace toolkit::plugins::portable {

std::optional<std::uint32_t> next_in_chain(const sdk::Graph& graph, std::uint32_t position,
                                           std::string_view name) {
  if (graph[position].output_count() != 1) return {};
  const std::optional<std::uint32_t> next = graph.only_reader(graph[position].output());
  return next && graph[*next].name() == name ? next : std::nullopt;
}

sdk::Kernel member_kernel(const sdk::Operator& member) {
  sdk::Answer answer = choose(member);
  if (const auto* no = std::get_if<sdk::Rejection>(&answer)) throw Unsupported(no->reason);
  require(!has_unusual_weights(member), "it takes no hybrid, int4 or int16 weights");
  require(member.input(0).elements() != 0 && member.output().elements() != 0, "it is empty");
  return std::get<sdk::Kernel>(std::move(answer));
}

std::unique_ptr<Layer> member_layer(const sdk::Operator& group, const sdk::Values& values,
                                    std::size_t member) {
  return prepare(group.members()[member], sdk::MemberValues(values, member).get());
}

}  // namespace toolkit::plugins::portable
