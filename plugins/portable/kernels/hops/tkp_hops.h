/* The kernels with which a window that slides keeps rows from one run to the next. */
#ifndef TKP_HOPS_H
#define TKP_HOPS_H

#include "../tkp_call.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The output keeps its bytes between runs. Each of its blocks becomes a head from input 1, kept
 * bytes that move down by `shift_bytes`, and a tail from input 0. */
typedef struct tkp_keep_rows_params {
  int32_t blocks;
  int32_t head_bytes;
  int32_t kept_bytes;
  int32_t shift_bytes;
  int32_t tail_bytes;
  int32_t tail_step; /* between the blocks of input 0 */
} tkp_keep_rows_params;

TKP_API int tkp_keep_rows(const tkp_keep_rows_params* p, const tkp_call* call);

/* The input is [blocks, count, width], and the output [blocks, width]. */
typedef struct tkp_part_sums_params {
  int32_t blocks;
  int32_t count;
  int32_t width;
} tkp_part_sums_params;

TKP_API int tkp_part_sums_s8_s16(const tkp_part_sums_params* p, const tkp_call* call);
TKP_API int tkp_part_sums_s8(const tkp_part_sums_params* p, const tkp_call* call);
TKP_API int tkp_part_sums_u8(const tkp_part_sums_params* p, const tkp_call* call);
TKP_API int tkp_part_sums_s16(const tkp_part_sums_params* p, const tkp_call* call);

/* It adds up such sums. With a divisor it then divides as a pool does, and otherwise rescales as
 * MEAN and SUM do. */
typedef struct tkp_total_sums_params {
  tkp_part_sums_params parts;
  int32_t divisor;
  int32_t bias;
  int32_t multiplier;
  int32_t shift;
  int32_t output_offset;
  int32_t least;
  int32_t most;
  int32_t output_bytes;
} tkp_total_sums_params;

TKP_API int tkp_total_sums_s16(const tkp_total_sums_params* p, const tkp_call* call);
TKP_API int tkp_total_sums_s32(const tkp_total_sums_params* p, const tkp_call* call);

#ifdef __cplusplus
}
#endif

#endif
