/* Kernels that move elements of any type without computing on them. Sizes are in bytes. */
#ifndef TKP_MOVE_H
#define TKP_MOVE_H

#include "tkp_call.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tkp_copy_params {
  int32_t bytes;
  const uint8_t* table;
} tkp_copy_params;

TKP_API int tkp_copy(const tkp_copy_params* p, const tkp_call* call);     /* from input 0 */
TKP_API int tkp_constant(const tkp_copy_params* p, const tkp_call* call); /* from the table */
TKP_API int tkp_zeros(const tkp_copy_params* p, const tkp_call* call);

/* Nested loops that copy `run` bytes at a time between a strided tensor and a dense one. */
typedef struct tkp_strided_params {
  int32_t source; /* which input */
  int32_t offset;
  int32_t run;
  int32_t rank;        /* at least 1 */
  const int32_t* axes; /* for each loop: its extent and its stride */
  /* Where the last input gives a corner at run time. */
  int32_t corner_rank;
  int32_t index_bytes;
  const int32_t* corner_axes; /* for each axis: the greatest start and the stride */
  int32_t output_bytes;
} tkp_strided_params;

TKP_API int tkp_strided(const tkp_strided_params* p, const tkp_call* call);
TKP_API int tkp_slice_at(const tkp_strided_params* p,
                         const tkp_call* call); /* the corner is input 1 */
TKP_API int tkp_update_at(const tkp_strided_params* p,
                          const tkp_call* call); /* input 2, and is clamped */

/* The whole is `rows` x `repeats` groups, each of one run from every part. */
typedef struct tkp_parts_params {
  int32_t whole; /* which input a split reads */
  int32_t rows;
  int32_t repeats;
  int32_t group_bytes;
  int32_t part_count;
  const int32_t* runs;
  const uint8_t* tables; /* null, or 256 bytes for each part that recode it in a join */
} tkp_parts_params;

TKP_API int tkp_join(const tkp_parts_params* p, const tkp_call* call);
TKP_API int tkp_split(const tkp_parts_params* p, const tkp_call* call);

typedef struct tkp_pad_params {
  int32_t rank; /* at least 2; the first axis is the rows */
  /* For each axis: positions before, in and after the input; the input's and output's strides. */
  const int32_t* axes;
  int32_t element_bytes;
  int32_t value_is_input; /* input 2 */
  const uint8_t* value;   /* otherwise */
  int32_t edge;           /* of a mirror: 1 if it leaves out the outermost position, else 0 */
} tkp_pad_params;

TKP_API int tkp_pad(const tkp_pad_params* p, const tkp_call* call);
TKP_API int tkp_mirror_pad(const tkp_pad_params* p, const tkp_call* call);

/* Between an image and the batch of its block_h x block_w phases, which covers it with a margin. */
typedef struct tkp_phases_params {
  int32_t batches, height, width; /* of the image */
  int32_t phase_h, phase_w;
  int32_t block_h, block_w;
  int32_t top, left;
  int32_t pixel_bytes;
  int32_t margin_byte;
} tkp_phases_params;

TKP_API int tkp_space_to_batch(const tkp_phases_params* p, const tkp_call* call);
TKP_API int tkp_batch_to_space(const tkp_phases_params* p, const tkp_call* call);

/* For each batch and each of `outer` tables, `count` lookups by `depth` indices each. */
typedef struct tkp_gather_params {
  int32_t source; /* which input, 0 or 1; the other holds the indices */
  int32_t index_bytes;
  int32_t batches, outer, count, depth;
  const int32_t* extents; /* that the indices range over */
  int32_t table_bytes;
  int32_t run;
} tkp_gather_params;

TKP_API int tkp_gather(const tkp_gather_params* p, const tkp_call* call);

typedef struct tkp_one_hot_params {
  int32_t index_bytes, element_bytes;
  int32_t outer, depth, inner;
} tkp_one_hot_params;

TKP_API int tkp_one_hot(const tkp_one_hot_params* p, const tkp_call* call);

/* It gives the shape to which two shapes broadcast. */
typedef struct tkp_common_shape_params {
  int32_t index_bytes;
  int32_t ranks[2];
} tkp_common_shape_params;

TKP_API int tkp_common_shape(const tkp_common_shape_params* p, const tkp_call* call);

#ifdef __cplusplus
}
#endif

#endif
