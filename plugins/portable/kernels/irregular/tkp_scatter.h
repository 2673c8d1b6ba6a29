/* Kernels that put elements where indices say. A kind is a tkp_kind. */
#ifndef TKP_SCATTER_H
#define TKP_SCATTER_H

#include "../tkp_call.h"

#ifdef __cplusplus
extern "C" {
#endif

/* There are `count` places in the output, of `depth` indices and `run` elements each. */
typedef struct tkp_scatter_params {
  int32_t kind, index_kind, shape_kind;
  int32_t is_bool;
  int32_t count, depth, run;
  int32_t elements; /* of the output */
  int32_t rank;
  const int32_t* extents; /* of the output; the shape operand must agree */
  int32_t value_step;     /* of SPARSE_TO_DENSE: 0 if one value serves all places, else 1 */
} tkp_scatter_params;

TKP_API int tkp_scatter_nd(const tkp_scatter_params* p, const tkp_call* call);
TKP_API int tkp_sparse_to_dense(const tkp_scatter_params* p, const tkp_call* call);

/* tkp_close_room explains `count_output`. */
typedef struct tkp_segment_params {
  int32_t kind, index_kind;
  int32_t rows, run;
  int32_t room, count_output;
} tkp_segment_params;

TKP_API int tkp_segment_sum(const tkp_segment_params* p, const tkp_call* call);

/* Input `source` holds the diagonals. If that is 1, input 0 has the other elements. */
typedef struct tkp_diagonal_params {
  int32_t source;
  int32_t matrices, rows, columns;
  int32_t element_bytes;
} tkp_diagonal_params;

TKP_API int tkp_set_diagonal(const tkp_diagonal_params* p, const tkp_call* call);

/* The input is `runs` runs of `run` bytes. The strides count runs. */
typedef struct tkp_sequence_params {
  int32_t length_kind;
  int32_t runs, run;
  int32_t batches, batch_stride;
  int32_t steps, step_stride;
} tkp_sequence_params;

TKP_API int tkp_reverse_sequence(const tkp_sequence_params* p, const tkp_call* call);

#ifdef __cplusplus
}
#endif

#endif
