// A layer's constants are one table, in the order in which its loop reads them.
#pragma once

#include "plugins/tuned/layers/loops.hpp"
#include "plugins/tuned/layers/traversal.hpp"
#include "plugins/tuned/weighted/constants.hpp"

namespace toolkit::plugins::tuned {

template <class Loop>
struct Packing {
  Loop loop;
  PackedWords table;
  std::int64_t skew = 0;  // These two are as in tkt_dsp_layer.
  std::vector<std::int64_t> shared_factor;
};

/// Its loop takes single pixels.
Packing<ProductsLoop> pack_matrix(const Traversal& traversal, const sdk::Operator& op,
                                  const sdk::Values& values);

/// This is a dense layer by rows: a matrix for each row of the input, with nothing but weights.
Packing<ProductsLoop> pack_matrix_rows(const Traversal& traversal, const sdk::Operator& op,
                                       const sdk::Values& values);

/// The channels are repeated for so many pixels.
Packing<FilterLoop> pack_filter(const Traversal& traversal, const sdk::Operator& op,
                                const sdk::Values& values, std::int64_t pixels);

}  // namespace toolkit::plugins::tuned
