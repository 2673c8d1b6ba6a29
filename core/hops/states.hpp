// Chooses how early each top edge is made, so that the least has to be kept.
#pragma once

#include "core/hops/form.hpp"

namespace toolkit::hops {

/// Sets the leads and the states of the form's series, and its `state_bytes`.
void choose_states(const SlidingModel& model, const Hop& hop, Form& form);

}  // namespace toolkit::hops
