// This picks the cheapest design for a layer.
#pragma once

#include "plugins/tuned/helium/design.hpp"

namespace toolkit::plugins::tuned::helium {

/// For size, a uint8 layer keeps a small scratch on the stack, and so needs no more of the arena
/// than the portable kernel.
bool prefers_stack(const sdk::Operator& op, tk_goal goal);

/// It returns nothing for a layer that no loop takes.
std::optional<Design> design_of(const Layer& layer, const sdk::Operator& op, tk_goal goal,
                                bool by_rows);

/// An image of one column has the bytes of one row. Offsets within a row must fit 32 bits.
bool can_be_one_row(const Window& window);

}  // namespace toolkit::plugins::tuned::helium
