#include "plugins/portable/emit/work.hpp"

namespace toolkit::plugins::portable {

void count_work(const sdk::Operator& op, const Layer& layer, bool by_rows, costs::Work& work) {
  work.kernel = layer.function;
  const Counting counting{op, layer, by_rows, work};
  count_custom_work(counting);
  count_irregular_work(counting);
  count_layer_work(counting);
  count_map_work(counting);
  count_move_work(counting);
  count_hop_work(counting);
  count_hybrid_work(counting);
  count_signal_work(counting);
  count_volume_work(counting);
}

}  // namespace toolkit::plugins::portable
