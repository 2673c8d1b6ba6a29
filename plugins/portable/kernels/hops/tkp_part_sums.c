#include "../tkp_kind.h"
#include "tkp_hops.h"

/* It sums four neighbouring columns, or one. */
TKP_INLINE void tkp_sum_columns(tkp_kind kind, int lanes, const void* column, int32_t count,
                                int32_t width, int32_t* sums) {
  int32_t a = 0, b = 0, c = 0, d = 0;
  for (;;) {
    a = tkp_wrapping_add(a, tkp_get(kind, column, 0));
    if (lanes == 4) {
      b = tkp_wrapping_add(b, tkp_get(kind, column, 1));
      c = tkp_wrapping_add(c, tkp_get(kind, column, 2));
      d = tkp_wrapping_add(d, tkp_get(kind, column, 3));
    }
    if (--count == 0) break;
    column = tkp_element(kind, column, width);
  }
  sums[0] = a;
  sums[1] = b;
  sums[2] = c;
  sums[3] = d;
}

TKP_INLINE void tkp_part_sums(tkp_kind kind, tkp_kind sum_kind, const tkp_part_sums_params* p,
                              const tkp_call* call) {
  const int32_t count = p->count, width = p->width;
  void* const output = call->outputs->data;
  int32_t sums[4];
  for (int32_t block = 0, at = 0; block < p->blocks; ++block) {
    const void* const input = tkp_element(kind, call->inputs->data, block * count * width);
    int32_t x = 0;
    for (; x + 4 <= width; x += 4, at += 4) {
      tkp_sum_columns(kind, 4, tkp_element(kind, input, x), count, width, sums);
      tkp_put(sum_kind, output, at, sums[0]);
      tkp_put(sum_kind, output, at + 1, sums[1]);
      tkp_put(sum_kind, output, at + 2, sums[2]);
      tkp_put(sum_kind, output, at + 3, sums[3]);
    }
    for (; x < width; ++x, ++at) {
      tkp_sum_columns(kind, 1, tkp_element(kind, input, x), count, width, sums);
      tkp_put(sum_kind, output, at, sums[0]);
    }
  }
}

TKP_APART void tkp_finish_sum(const tkp_total_sums_params* p, int32_t sum, void* output,
                              int32_t at) {
  if (p->divisor != 0) {
    sum = tkp_wrapping_add(sum, sum > 0 ? p->divisor / 2 : -p->divisor / 2) / p->divisor;
  } else {
    sum = tkp_rescale(tkp_wrapping_add(sum, p->bias), p->multiplier, p->shift);
    sum = tkp_wrapping_add(sum, p->output_offset);
  }
  tkp_put(p->output_bytes == 1 ? TKP_KIND_S8 : TKP_KIND_S16, output, at,
          tkp_clamp(sum, p->least, p->most));
}

TKP_INLINE void tkp_total_sums(tkp_kind kind, const tkp_total_sums_params* p,
                               const tkp_call* call) {
  const int32_t count = p->parts.count, width = p->parts.width;
  int32_t sums[4];
  for (int32_t block = 0, at = 0; block < p->parts.blocks; ++block) {
    const void* const input = tkp_element(kind, call->inputs->data, block * count * width);
    for (int32_t x = 0; x < width;) {
      const int lanes = x + 4 <= width ? 4 : 1;
      if (lanes == 4) {
        tkp_sum_columns(kind, 4, tkp_element(kind, input, x), count, width, sums);
      } else {
        tkp_sum_columns(kind, 1, tkp_element(kind, input, x), count, width, sums);
      }
      for (int lane = 0; lane < lanes; ++lane, ++x)
        tkp_finish_sum(p, sums[lane], call->outputs->data, at++);
    }
  }
}

#define TKP_PART_SUMS(name, kind, sum_kind)                       \
  int name(const tkp_part_sums_params* p, const tkp_call* call) { \
    tkp_part_sums(kind, sum_kind, p, call);                       \
    return 0;                                                     \
  }

TKP_PART_SUMS(tkp_part_sums_s8_s16, TKP_KIND_S8, TKP_KIND_S16)
TKP_PART_SUMS(tkp_part_sums_s8, TKP_KIND_S8, TKP_KIND_S32)
TKP_PART_SUMS(tkp_part_sums_u8, TKP_KIND_U8, TKP_KIND_S32)
TKP_PART_SUMS(tkp_part_sums_s16, TKP_KIND_S16, TKP_KIND_S32)

TKP_TYPED_KERNEL(tkp_total_sums_s16, tkp_total_sums_params, tkp_total_sums, TKP_KIND_S16)
TKP_TYPED_KERNEL(tkp_total_sums_s32, tkp_total_sums_params, tkp_total_sums, TKP_KIND_S32)
