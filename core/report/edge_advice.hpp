#pragma once

#include <string>

#include "core/plan/plan.hpp"

namespace toolkit {

/// Suggests --io-type int8 where float edges that it would shrink are a large part of the peak.
/// Otherwise the text is empty.
std::string edge_type_advice(const Plan& plan);

}  // namespace toolkit
