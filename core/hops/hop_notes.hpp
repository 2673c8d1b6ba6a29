// Tells the user what a hop keeps, and where it stops.
#pragma once

#include "core/hops/form.hpp"

namespace toolkit::hops {

/// Sets the hop's counts of layers and its notes.
void describe_form(const SlidingModel& model, const Form& form, bool is_short_of_room, Hop& hop);

}  // namespace toolkit::hops
