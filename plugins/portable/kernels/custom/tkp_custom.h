/* The kernels of the custom operators that many models have. */
#ifndef TKP_CUSTOM_H
#define TKP_CUSTOM_H

#include "../tkp_window.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { TKP_ENCODED_F32, TKP_ENCODED_S8, TKP_ENCODED_U8 };

/* How a tensor stores real numbers. */
typedef struct tkp_encoding {
  int32_t type;
  int32_t zero_point;
  float scale;
} tkp_encoding;

typedef struct tkp_candidate {
  float score;
  int32_t anchor;
} tkp_candidate;

/* The inputs are the boxes' offsets, the scores and the anchors. The outputs are the boxes, their
 * classes, their scores and their count. The scratch holds `batch` candidates. */
typedef struct tkp_detect_params {
  tkp_encoding offsets, scores, anchors;
  int32_t anchor_count;
  int32_t offset_step; /* values for each anchor; the first four are y, x, height and width */
  int32_t score_step;
  int32_t classes; /* an anchor's last scores; one before them is the background's */
  int32_t most_boxes;
  int32_t most_per_class;
  int32_t rows_per_box;
  int32_t batch;
  float least_score;
  float most_overlap;
  float y_scale, x_scale, h_scale, w_scale;
} tkp_detect_params;

/* Suppresses among all anchors, each with its best score. */
TKP_API int tkp_detect_fast(const tkp_detect_params* p, const tkp_call* call);
/* Suppresses within each class. */
TKP_API int tkp_detect_regular(const tkp_detect_params* p, const tkp_call* call);

/* For unpooling too, the window's input is the larger image. An index counts a window's taps row
 * by row, and is a float 0.1 above that. */
typedef struct tkp_indexed_pool_params {
  tkp_window window;
  float least, most;
} tkp_indexed_pool_params;

TKP_API int tkp_pool_with_indices(const tkp_indexed_pool_params* p, const tkp_call* call);
TKP_API int tkp_unpool(const tkp_indexed_pool_params* p, const tkp_call* call);

/* The output keeps its rows between runs. It loses the first, and gains the input as its last. */
typedef struct tkp_shift_in_params {
  int32_t batches;
  int32_t kept_bytes;
  int32_t row_bytes;
} tkp_shift_in_params;

TKP_API int tkp_shift_in(const tkp_shift_in_params* p, const tkp_call* call);

#ifdef __cplusplus
}
#endif

#endif
