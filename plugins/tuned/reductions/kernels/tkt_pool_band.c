/* This kernel pools a band of a sequence, which is an image of one column. The band's rows lie one
 * after the other, so the loop takes them as the pixels of one row. */
#include "plugins/tuned/reductions/kernels/tkt_pool.h"

typedef struct tkt_pool_band_params {
  tkt_pool_loop* loop;
  tkt_pool_loop* edge_loop; /* It takes the windows that reach past an end, if there are any. */
  tkt_area area;            /* It is that of a window that lies inside the sequence. */
  tkp_window_axis axis;
  int32_t whole_end; /* The windows from this one on reach past the end. */
} tkt_pool_band_params;

/* The first window starts at row `at`. */
TKT_INLINE void tkt_pool_run(tkt_pool_loop* loop, const tkt_area* area, const tkp_call* call,
                             int32_t at, int32_t y, int32_t pixels) {
  const ptrdiff_t bytes = area->pixel_bytes;
  loop(area, (const char*)call->inputs->data + (at - call->inputs->first_row) * bytes,
       (char*)call->outputs->data + (y - call->outputs->first_row) * bytes, pixels);
}

/* It takes the windows one by one, since some reach past an end. */
TKT_APART void tkt_pool_at_edge(const tkt_pool_band_params* p, const tkp_call* call) {
  tkt_area area = p->area;
  for (int32_t y = call->first_row; y < call->end_row; ++y) {
    const int32_t start = y * p->axis.stride - p->axis.padding, at = tkt_max(start, 0);
    area.width = (tkt_min(start + p->axis.taps, p->axis.input) - at) * area.pixel_bytes;
    tkt_pool_run(p->edge_loop, &area, call, at, y, 1);
  }
}

TKT_KERNEL int tkt_pool_band(const tkt_pool_band_params* p, const tkp_call* call) {
  const int32_t y = call->first_row, at = y * p->axis.stride - p->axis.padding;
  if (at >= 0 && call->end_row <= p->whole_end) {
    tkt_pool_run(p->loop, &p->area, call, at, y, call->end_row - y);
  } else {
    tkt_pool_at_edge(p, call);
  }
  return 0;
}
