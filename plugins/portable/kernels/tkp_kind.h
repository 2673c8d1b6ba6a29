/* Lets one inline body serve every element type: `kind` is a constant in each kernel, so the
 * compiler keeps only its branch. */
#ifndef TKP_KIND_H
#define TKP_KIND_H

#include "tkp_call.h"
#include "tkp_math.h"

/* TKP_KIND_S16_WIDE is int16 that is summed in 64 bits. TKP_KIND_S4 is only for weights: two in a
 * byte, the first in the low half. */
typedef enum tkp_kind {
  TKP_KIND_F32,
  TKP_KIND_S8,
  TKP_KIND_U8,
  TKP_KIND_S16,
  TKP_KIND_S16_WIDE,
  TKP_KIND_S32,
  TKP_KIND_S64,
  TKP_KIND_S4,
  /* A layer adds these to its kind where its weights or its bias are not of the usual type. */
  TKP_WEIGHTS_S4 = 16,
  TKP_WEIGHTS_S8 = 32,
  TKP_WEIGHTS_S16 = 64,
  TKP_BIAS_S16 = 128,
  TKP_BIAS_S32 = 256
} tkp_kind;

#define TKP_KIND_WITH(kind, additions) ((tkp_kind)((kind) | (additions)))

TKP_INLINE tkp_kind tkp_plain_kind(tkp_kind kind) {
  return (tkp_kind)(kind & (TKP_WEIGHTS_S4 - 1));
}

/* A running result. A kind uses one member. */
typedef struct tkp_total {
  float real;
  int32_t narrow;
  int64_t wide;
} tkp_total;

TKP_INLINE size_t tkp_kind_bytes(tkp_kind kind) {
  kind = tkp_plain_kind(kind);
  if (kind == TKP_KIND_S8 || kind == TKP_KIND_U8) return 1;
  if (kind == TKP_KIND_S16 || kind == TKP_KIND_S16_WIDE) return 2;
  return kind == TKP_KIND_S64 ? 8 : 4;
}

TKP_INLINE const void* tkp_element(tkp_kind kind, const void* data, int32_t index) {
  return (const char*)data + (size_t)index * tkp_kind_bytes(kind);
}

TKP_INLINE int32_t tkp_low_half(int32_t byte) { return tkp_shift_left(byte, 28) >> 28; }

/* These two are for integers of at most 32 bits. */
TKP_INLINE int32_t tkp_get(tkp_kind kind, const void* data, int32_t index) {
  if (kind == TKP_KIND_S4)
    return tkp_low_half(((const int8_t*)data)[index >> 1] >> (index & 1) * 4);
  if (kind == TKP_KIND_S8) return ((const int8_t*)data)[index];
  if (kind == TKP_KIND_U8) return ((const uint8_t*)data)[index];
  if (kind == TKP_KIND_S32) return ((const int32_t*)data)[index];
  return ((const int16_t*)data)[index];
}

TKP_INLINE void tkp_put(tkp_kind kind, void* data, int32_t index, int32_t value) {
  if (tkp_kind_bytes(kind) == 1) {
    ((uint8_t*)data)[index] = (uint8_t)value;
  } else if (tkp_kind_bytes(kind) == 2) {
    ((int16_t*)data)[index] = (int16_t)value;
  } else {
    ((int32_t*)data)[index] = value;
  }
}

/* The kind in which sums of `kind`, and so biases, are stored. */
TKP_INLINE tkp_kind tkp_sum_kind(tkp_kind kind) {
  kind = tkp_plain_kind(kind);
  if (kind == TKP_KIND_F32) return kind;
  return kind == TKP_KIND_S16_WIDE || kind == TKP_KIND_S64 ? TKP_KIND_S64 : TKP_KIND_S32;
}

TKP_INLINE tkp_total tkp_get_total(tkp_kind kind, const void* data, int32_t index) {
  tkp_total total = {0, 0, 0};
  if (kind == TKP_KIND_F32) {
    total.real = ((const float*)data)[index];
  } else if (kind == TKP_KIND_S64) {
    total.wide = ((const int64_t*)data)[index];
  } else {
    total.narrow = tkp_get(kind, data, index);
  }
  return total;
}

TKP_INLINE void tkp_put_total(tkp_kind kind, void* data, int32_t index, tkp_total total) {
  if (kind == TKP_KIND_F32) {
    ((float*)data)[index] = total.real;
  } else if (kind == TKP_KIND_S64) {
    ((int64_t*)data)[index] = total.wide;
  } else {
    tkp_put(kind, data, index, total.narrow);
  }
}

/* Integers wrap. */
TKP_INLINE tkp_total tkp_add_totals(tkp_total a, tkp_total b) {
  a.real += b.real;
  a.narrow = tkp_wrapping_add(a.narrow, b.narrow);
  a.wide = (int64_t)((uint64_t)a.wide + (uint64_t)b.wide);
  return a;
}

/* Defines the kernel `name` as body(kind, p, call). */
#define TKP_TYPED_KERNEL(name, Params, body, kind)  \
  int name(const Params* p, const tkp_call* call) { \
    body(kind, p, call);                            \
    return 0;                                       \
  }

/* Defines the kernel `name` as tkp_slide over pixel(kind, p, call, patch, output). */
#define TKP_SLIDING_KERNEL(name, Params, pixel, kind)                                   \
  static void name##_pixel(const void* p, const tkp_call* call, const tkp_patch* patch, \
                           void* output) {                                              \
    pixel(kind, (const Params*)p, call, patch, output);                                 \
  }                                                                                     \
  int name(const Params* p, const tkp_call* call) {                                     \
    return tkp_slide(&p->window, tkp_kind_bytes(kind), name##_pixel, p, call);          \
  }

#endif
