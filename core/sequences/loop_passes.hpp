// These passes make a loop carry less. Each edits one slot, and returns whether it changed it.
#pragma once

#include <cstddef>

#include "core/sequences/loop_editor.hpp"

namespace toolkit {

using LoopPass = bool(LoopEditor& loop, std::size_t slot);

/// A constant that the loop only passes on becomes one of its subgraphs, and stays in flash.
LoopPass sink_constant;

/// The converter's loops carry floats, and quantise a whole sequence again in each turn. This
/// quantises it once, before the loop.
LoopPass carry_quantized;

/// A sequence of which only the last item is read becomes that item.
LoopPass keep_last_item;

/// A large constant of equal elements that a loop starts from is filled in, and takes no flash.
LoopPass fill_initial_value;

}  // namespace toolkit
