/* Complex numbers of int16, int32 or float parts. Integers are fractions of their full scale. They
 * wrap, and each product is rounded to the nearest, halves up. */
#ifndef TKP_COMPLEX_H
#define TKP_COMPLEX_H

#include "../tkp_kind.h"

/* A kind uses one member. */
typedef struct tkp_part {
  float real;
  int32_t fixed;
} tkp_part;

typedef struct tkp_complex {
  tkp_part x, y;
} tkp_complex;

TKP_INLINE tkp_part tkp_real_part(float real) {
  const tkp_part part = {real, 0};
  return part;
}

TKP_INLINE tkp_part tkp_fixed_part(tkp_kind kind, uint32_t bits) {
  const tkp_part part = {0, kind == TKP_KIND_S16 ? (int16_t)bits : (int32_t)bits};
  return part;
}

TKP_INLINE tkp_part tkp_part_at(tkp_kind kind, const void* data, int32_t index) {
  if (kind == TKP_KIND_F32) return tkp_real_part(((const float*)data)[index]);
  return tkp_fixed_part(kind, (uint32_t)tkp_get(kind, data, index));
}

TKP_INLINE tkp_part tkp_part_sum(tkp_kind kind, tkp_part a, tkp_part b) {
  if (kind == TKP_KIND_F32) return tkp_real_part(a.real + b.real);
  return tkp_fixed_part(kind, (uint32_t)a.fixed + (uint32_t)b.fixed);
}

TKP_INLINE tkp_part tkp_part_negated(tkp_kind kind, tkp_part a) {
  return kind == TKP_KIND_F32 ? tkp_real_part(-a.real)
                              : tkp_fixed_part(kind, 0 - (uint32_t)a.fixed);
}

TKP_INLINE tkp_part tkp_part_difference(tkp_kind kind, tkp_part a, tkp_part b) {
  if (kind == TKP_KIND_F32) return tkp_real_part(a.real - b.real);
  return tkp_fixed_part(kind, (uint32_t)a.fixed - (uint32_t)b.fixed);
}

/* It returns (a + sign x b) / 2, rounded down. Only an int32 sum wraps. */
TKP_INLINE tkp_part tkp_part_mean(tkp_kind kind, tkp_part a, int sign, tkp_part b) {
  const tkp_kind wide = kind == TKP_KIND_S16 ? TKP_KIND_S32 : kind;
  const tkp_part sum = sign > 0 ? tkp_part_sum(wide, a, b) : tkp_part_difference(wide, a, b);
  if (kind == TKP_KIND_F32) return tkp_real_part(sum.real * 0.5f);
  return tkp_fixed_part(kind, (uint32_t)(sum.fixed >> 1));
}

/* It returns a x b + sign x c x d, and rounds integers once. Neither b nor d is the least integer.
 */
TKP_INLINE tkp_part tkp_part_products(tkp_kind kind, tkp_part a, tkp_part b, int sign, tkp_part c,
                                      tkp_part d) {
  if (kind == TKP_KIND_F32) {
    const float first = a.real * b.real, second = c.real * d.real;
    return tkp_real_part(sign == 0 ? first : sign > 0 ? first + second : first - second);
  }
  if (kind == TKP_KIND_S16) {
    const int32_t sum = (1 << 14) + a.fixed * b.fixed + sign * (c.fixed * d.fixed);
    return tkp_fixed_part(kind, (uint32_t)(sum >> 15));
  }
  const int64_t sum = (1 << 30) + (int64_t)a.fixed * b.fixed + sign * ((int64_t)c.fixed * d.fixed);
  return tkp_fixed_part(kind, (uint32_t)(sum >> 31));
}

TKP_INLINE tkp_part tkp_part_product(tkp_kind kind, tkp_part a, tkp_part b) {
  return tkp_part_products(kind, a, b, 0, a, b);
}

TKP_INLINE tkp_complex tkp_complex_of(tkp_part x, tkp_part y) {
  const tkp_complex z = {x, y};
  return z;
}

TKP_INLINE tkp_complex tkp_complex_at(tkp_kind kind, const void* data, int32_t index) {
  const void* const pair = tkp_element(kind, data, 2 * index);
  return tkp_complex_of(tkp_part_at(kind, pair, 0), tkp_part_at(kind, pair, 1));
}

TKP_INLINE void tkp_put_complex(tkp_kind kind, void* data, int32_t index, tkp_complex z) {
  void* const pair = (char*)data + (size_t)index * 2 * tkp_kind_bytes(kind);
  if (kind == TKP_KIND_F32) {
    ((float*)pair)[0] = z.x.real;
    ((float*)pair)[1] = z.y.real;
  } else {
    tkp_put(kind, pair, 0, z.x.fixed);
    tkp_put(kind, pair, 1, z.y.fixed);
  }
}

TKP_INLINE tkp_complex tkp_complex_sum(tkp_kind kind, tkp_complex a, tkp_complex b) {
  return tkp_complex_of(tkp_part_sum(kind, a.x, b.x), tkp_part_sum(kind, a.y, b.y));
}

TKP_INLINE tkp_complex tkp_complex_difference(tkp_kind kind, tkp_complex a, tkp_complex b) {
  return tkp_complex_of(tkp_part_difference(kind, a.x, b.x), tkp_part_difference(kind, a.y, b.y));
}

/* It returns a + ib. */
TKP_INLINE tkp_complex tkp_plus_i_times(tkp_kind kind, tkp_complex a, tkp_complex b) {
  return tkp_complex_of(tkp_part_difference(kind, a.x, b.y), tkp_part_sum(kind, a.y, b.x));
}

/* It returns a - ib. */
TKP_INLINE tkp_complex tkp_minus_i_times(tkp_kind kind, tkp_complex a, tkp_complex b) {
  return tkp_complex_of(tkp_part_sum(kind, a.x, b.y), tkp_part_difference(kind, a.y, b.x));
}

TKP_INLINE tkp_complex tkp_conjugate(tkp_kind kind, tkp_complex z) {
  return tkp_complex_of(z.x, tkp_part_negated(kind, z.y));
}

TKP_INLINE tkp_complex tkp_complex_scaled(tkp_kind kind, tkp_complex z, tkp_part factor) {
  return tkp_complex_of(tkp_part_product(kind, z.x, factor), tkp_part_product(kind, z.y, factor));
}

TKP_INLINE tkp_complex tkp_complex_product(tkp_kind kind, tkp_complex z, tkp_complex turn) {
  return tkp_complex_of(tkp_part_products(kind, z.x, turn.x, -1, z.y, turn.y),
                        tkp_part_products(kind, z.x, turn.y, 1, z.y, turn.x));
}

/* It divides integers, so that a sum of so many still fits. Floats stay as they are. */
TKP_INLINE tkp_complex tkp_with_headroom(tkp_kind kind, tkp_complex z, uint32_t terms) {
  if (kind == TKP_KIND_F32) return z;
  const uint32_t one = kind == TKP_KIND_S16 ? INT16_MAX : INT32_MAX;
  return tkp_complex_scaled(kind, z, tkp_fixed_part(kind, one / terms));
}

#endif
