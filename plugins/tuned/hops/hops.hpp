// This kernel is for the states of --hop.
#pragma once

#include "plugins/tuned/family/family.hpp"

namespace toolkit::plugins::tuned {

extern const Family kKeptRows;

}  // namespace toolkit::plugins::tuned
