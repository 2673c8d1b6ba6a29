// These call the kernel of a row's operator for each row of a range: here, or in emitted C.
#pragma once

#include <memory>

#include "plugins/costs/writer.hpp"
#include "plugins/portable/rows/row_operator.hpp"
#include "toolkit/execute.hpp"

namespace toolkit::plugins::portable {

std::unique_ptr<sdk::Prepared> run_each_row(RowWalk walk, std::unique_ptr<sdk::Prepared> one_row);

costs::Writer write_each_row(RowWalk walk, const costs::Writer& one_row);

}  // namespace toolkit::plugins::portable
