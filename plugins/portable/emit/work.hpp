// What the portable kernels do, counted loop by loop.
#pragma once

#include "plugins/costs/work.hpp"
#include "plugins/portable/layer.hpp"

namespace toolkit::plugins::portable {

void count_work(const sdk::Operator& op, const Layer& layer, bool by_rows, costs::Work& work);

/// This is a layer to count, and where its counts go.
struct Counting {
  const sdk::Operator& op;
  const Layer& layer;
  bool by_rows;
  costs::Work& work;

  /// It calls `count` if the layer has parameters of its type.
  template <class Params>
  void with(void (*count)(const Params& params, const Counting& counting)) const {
    if (const auto* typed = dynamic_cast<const LayerOf<Params>*>(&layer))
      count(typed->params, *this);
  }

  bool is(std::string_view prefix) const { return layer.function.starts_with(prefix); }
};

/// It counts calls of memcpy, each for so many bytes.
void count_copies(double copies, std::int64_t bytes, costs::Work& work);

void count_custom_work(const Counting& counting);
void count_hop_work(const Counting& counting);
void count_hybrid_work(const Counting& counting);
void count_irregular_work(const Counting& counting);
void count_layer_work(const Counting& counting);
void count_map_work(const Counting& counting);
void count_move_work(const Counting& counting);
void count_signal_work(const Counting& counting);
void count_volume_work(const Counting& counting);

}  // namespace toolkit::plugins::portable
