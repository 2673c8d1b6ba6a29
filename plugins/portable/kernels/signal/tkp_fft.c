/* It is a mixed-radix FFT by decimation in time, in place. TFLM's results are KissFFT's, so the
 * order of the stages, of the sums and of the roundings must be the same as there. */
#include "tkp_fft.h"

#include "tkp_complex.h"

/* These are the points at `first` and each `gap` after it. Point k is turned by k x `angle`. */
typedef struct tkp_butterfly {
  void* first;
  int32_t gap;
  const void* turns;
  int32_t angle;
} tkp_butterfly;

TKP_INLINE const void* tkp_turns_of(tkp_kind kind, const tkp_fft_params* p) {
  if (kind == TKP_KIND_F32) return p->turns_f32;
  return kind == TKP_KIND_S16 ? (const void*)p->turns_s16 : (const void*)p->turns_s32;
}

TKP_INLINE tkp_complex tkp_wing(tkp_kind kind, const tkp_butterfly* b, int32_t k, uint32_t radix) {
  const tkp_complex z = tkp_with_headroom(kind, tkp_complex_at(kind, b->first, k * b->gap), radix);
  return k == 0 ? z : tkp_complex_product(kind, z, tkp_complex_at(kind, b->turns, k * b->angle));
}

TKP_INLINE void tkp_put_wing(tkp_kind kind, const tkp_butterfly* b, int32_t k, tkp_complex z) {
  tkp_put_complex(kind, b->first, k * b->gap, z);
}

TKP_INLINE void tkp_join_2(tkp_kind kind, const tkp_butterfly* b) {
  const tkp_complex z0 = tkp_wing(kind, b, 0, 2), z1 = tkp_wing(kind, b, 1, 2);
  tkp_put_wing(kind, b, 0, tkp_complex_sum(kind, z0, z1));
  tkp_put_wing(kind, b, 1, tkp_complex_difference(kind, z0, z1));
}

/* `quarter` is 1, or 3 for the inverse, which turns the other way. */
TKP_INLINE void tkp_join_4(tkp_kind kind, const tkp_butterfly* b, int32_t quarter) {
  const tkp_complex z0 = tkp_wing(kind, b, 0, 4), z2 = tkp_wing(kind, b, 2, 4);
  const tkp_complex even_sum = tkp_complex_sum(kind, z0, z2);
  const tkp_complex even_rest = tkp_complex_difference(kind, z0, z2);
  const tkp_complex z1 = tkp_wing(kind, b, 1, 4), z3 = tkp_wing(kind, b, 3, 4);
  const tkp_complex odd_sum = tkp_complex_sum(kind, z1, z3);
  const tkp_complex odd_rest = tkp_complex_difference(kind, z1, z3);
  tkp_put_wing(kind, b, 0, tkp_complex_sum(kind, even_sum, odd_sum));
  tkp_put_wing(kind, b, 2, tkp_complex_difference(kind, even_sum, odd_sum));
  tkp_put_wing(kind, b, quarter, tkp_minus_i_times(kind, even_rest, odd_rest));
  tkp_put_wing(kind, b, 4 - quarter, tkp_plus_i_times(kind, even_rest, odd_rest));
}

/* The turn at `third` is one of 120 degrees. */
TKP_INLINE void tkp_join_3(tkp_kind kind, const tkp_butterfly* b, int32_t third) {
  const tkp_part zero = {0, 0};
  const tkp_complex z0 = tkp_wing(kind, b, 0, 3);
  const tkp_complex z1 = tkp_wing(kind, b, 1, 3), z2 = tkp_wing(kind, b, 2, 3);
  const tkp_complex sum = tkp_complex_sum(kind, z1, z2);
  const tkp_complex half =
      tkp_complex_of(tkp_part_mean(kind, sum.x, -1, zero), tkp_part_mean(kind, sum.y, -1, zero));
  const tkp_complex along = tkp_complex_difference(kind, z0, half);
  const tkp_complex across = tkp_complex_scaled(kind, tkp_complex_difference(kind, z1, z2),
                                                tkp_complex_at(kind, b->turns, third).y);
  tkp_put_wing(kind, b, 0, tkp_complex_sum(kind, z0, sum));
  tkp_put_wing(kind, b, 1, tkp_plus_i_times(kind, along, across));
  tkp_put_wing(kind, b, 2, tkp_minus_i_times(kind, along, across));
}

/* The turn at `fifth` is one of 72 degrees. Points 1 and 4 are the outer pair, 2 and 3 the inner.
 */
TKP_INLINE void tkp_join_5(tkp_kind kind, const tkp_butterfly* b, int32_t fifth) {
  const tkp_complex z0 = tkp_wing(kind, b, 0, 5);
  const tkp_complex z1 = tkp_wing(kind, b, 1, 5), z4 = tkp_wing(kind, b, 4, 5);
  const tkp_complex z2 = tkp_wing(kind, b, 2, 5), z3 = tkp_wing(kind, b, 3, 5);
  const tkp_complex outer_sum = tkp_complex_sum(kind, z1, z4);
  const tkp_complex inner_sum = tkp_complex_sum(kind, z2, z3);
  const tkp_complex outer_rest = tkp_complex_difference(kind, z1, z4);
  const tkp_complex inner_rest = tkp_complex_difference(kind, z2, z3);
  tkp_put_wing(kind, b, 0, tkp_complex_sum(kind, z0, tkp_complex_sum(kind, outer_sum, inner_sum)));
  for (int32_t k = 1; k <= 2; ++k) {
    const tkp_complex outer_turn = tkp_complex_at(kind, b->turns, k * fifth);
    const tkp_complex inner_turn = tkp_complex_at(kind, b->turns, (3 - k) * fifth);
    tkp_complex along =
        tkp_complex_sum(kind, z0, tkp_complex_scaled(kind, outer_sum, outer_turn.x));
    along = tkp_complex_sum(kind, along, tkp_complex_scaled(kind, inner_sum, inner_turn.x));
    const tkp_complex outer = tkp_complex_scaled(kind, outer_rest, outer_turn.y);
    const tkp_complex inner = tkp_complex_scaled(kind, inner_rest, inner_turn.y);
    /* These are -i x (outer + inner), and i x (outer - inner). */
    const tkp_complex across =
        k == 1 ? tkp_complex_of(tkp_part_sum(kind, outer.y, inner.y),
                                tkp_part_difference(kind, tkp_part_negated(kind, outer.x), inner.x))
               : tkp_complex_of(tkp_part_difference(kind, inner.y, outer.y),
                                tkp_part_difference(kind, outer.x, inner.x));
    tkp_put_wing(kind, b, k == 1 ? 4 : 2, tkp_complex_sum(kind, along, across));
    tkp_put_wing(kind, b, k == 1 ? 1 : 3, tkp_complex_difference(kind, along, across));
  }
}

TKP_INLINE void tkp_fft_stage(tkp_kind kind, int32_t radix, const tkp_fft_params* p, int32_t gap,
                              void* points) {
  const size_t point_bytes = 2 * tkp_kind_bytes(kind);
  const int32_t blocks = (int32_t)((uint32_t)p->spans[0] / (uint32_t)(radix * gap));
  const int32_t per_wing = blocks * gap, quarter = p->is_inverse ? 3 : 1;
  tkp_butterfly b = {points, gap, tkp_turns_of(kind, p), 0};
  for (int32_t left = per_wing; left > 0; --left) {
    if (radix == 2) tkp_join_2(kind, &b);
    if (radix == 3) tkp_join_3(kind, &b, per_wing);
    if (radix == 4) tkp_join_4(kind, &b, quarter);
    if (radix == 5) tkp_join_5(kind, &b, per_wing);
    b.first = (char*)b.first + point_bytes;
    b.angle += blocks;
    if (b.angle != per_wing) continue;
    b.first = (char*)b.first + (size_t)((radix - 1) * gap) * point_bytes;
    b.angle = 0;
  }
}

/* The stages want the points in the order of their reversed digits. This returns the place of the
 * point that follows the one at `place`. */
TKP_INLINE int32_t tkp_next_place(const int32_t* span, int32_t place) {
  for (place += span[1]; place >= span[0]; ++span) place += span[2] - span[0];
  return place;
}

TKP_INLINE void tkp_place_samples(tkp_kind kind, const tkp_fft_params* p, const void* samples,
                                  void* points) {
  const int32_t given = p->given, length = 2 * p->spans[0];
  for (int32_t i = 0, place = 0; i < length; i += 2, place = tkp_next_place(p->spans, place)) {
    tkp_complex z = {{0, 0}, {0, 0}};
    if (i < given) z.x = tkp_part_at(kind, samples, i);
    if (i + 1 < given) z.y = tkp_part_at(kind, samples, i + 1);
    tkp_put_complex(kind, points, place, z);
  }
}

/* Bins k and count - k depend on each other's points alone. This gives the spectra of the even and
 * of the odd samples at k; of a spectrum, it gives the points' halves likewise. */
TKP_INLINE void tkp_split_pair(tkp_kind kind, const tkp_fft_params* p, const void* data, int32_t k,
                               tkp_complex* even, tkp_complex* odd) {
  const tkp_complex mirrored = tkp_conjugate(kind, tkp_complex_at(kind, data, p->spans[0] - k));
  const tkp_complex low = tkp_with_headroom(kind, tkp_complex_at(kind, data, k), 2);
  const tkp_complex high = tkp_with_headroom(kind, mirrored, 2);
  *even = tkp_complex_sum(kind, low, high);
  *odd = tkp_complex_product(kind, tkp_complex_difference(kind, low, high),
                             tkp_complex_at(kind, tkp_turns_of(kind, p), p->first_split + k - 1));
}

TKP_INLINE void tkp_points_to_bins(tkp_kind kind, const tkp_fft_params* p, void* bins) {
  const int32_t count = p->spans[0];
  const tkp_part zero = {0, 0};
  const tkp_complex sums = tkp_with_headroom(kind, tkp_complex_at(kind, bins, 0), 2);
  tkp_put_complex(kind, bins, 0, tkp_complex_of(tkp_part_sum(kind, sums.x, sums.y), zero));
  tkp_put_complex(kind, bins, count,
                  tkp_complex_of(tkp_part_difference(kind, sums.x, sums.y), zero));
  for (int32_t k = 1; 2 * k <= count; ++k) {
    tkp_complex even, odd;
    tkp_split_pair(kind, p, bins, k, &even, &odd);
    tkp_put_complex(kind, bins, k,
                    tkp_complex_of(tkp_part_mean(kind, even.x, 1, odd.x),
                                   tkp_part_mean(kind, even.y, 1, odd.y)));
    tkp_put_complex(kind, bins, count - k,
                    tkp_complex_of(tkp_part_mean(kind, even.x, -1, odd.x),
                                   tkp_part_mean(kind, odd.y, -1, even.y)));
  }
}

TKP_INLINE void tkp_bins_to_points(tkp_kind kind, const tkp_fft_params* p, const void* bins,
                                   void* points) {
  const int32_t count = p->spans[0];
  const tkp_part first = tkp_part_at(kind, bins, 0), last = tkp_part_at(kind, bins, 2 * count);
  const tkp_complex sums =
      tkp_complex_of(tkp_part_sum(kind, first, last), tkp_part_difference(kind, first, last));
  tkp_put_complex(kind, points, 0, tkp_with_headroom(kind, sums, 2));
  for (int32_t k = 1, place = 0; 2 * k <= count; ++k) {
    /* The digits of count - k complement those of k - 1. */
    const int32_t mirrored = count - 1 - place;
    tkp_complex even, odd;
    tkp_split_pair(kind, p, bins, k, &even, &odd);
    place = tkp_next_place(p->spans, place);
    tkp_put_complex(kind, points, place, tkp_complex_sum(kind, even, odd));
    tkp_put_complex(kind, points, mirrored,
                    tkp_conjugate(kind, tkp_complex_difference(kind, even, odd)));
  }
}

/* Defines tkp_stage_RADIX_TYPE, which each kernel of the type shares. */
#define TKP_FFT_STAGE(radix, type, kind)                                                          \
  TKP_APART void tkp_stage_##radix##_##type(const tkp_fft_params* p, int32_t gap, void* points) { \
    tkp_fft_stage(kind, radix, p, gap, points);                                                   \
  }

#define TKP_FFT_KERNELS(name, type, kind, is_mixed)                                              \
  static inline void tkp_stages_##name(const tkp_fft_params* p, void* points) {                  \
    for (int32_t stage = p->stages; stage > 0; --stage) {                                        \
      const int32_t gap = p->spans[stage], span = p->spans[stage - 1];                           \
      if (span == 4 * gap) tkp_stage_4_##type(p, gap, points);                                   \
      if (span == 2 * gap) tkp_stage_2_##type(p, gap, points);                                   \
      if ((is_mixed) && span == 3 * gap) tkp_stage_3_##type(p, gap, points);                     \
      if ((is_mixed) && span == 5 * gap) tkp_stage_5_##type(p, gap, points);                     \
    }                                                                                            \
  }                                                                                              \
  int tkp_rfft_##name(const tkp_fft_params* p, const tkp_call* call) {                           \
    for (int32_t frame = 0; frame < p->frames; ++frame) {                                        \
      void* const bins = tkp_frame_of(kind, call->outputs, frame, 2 * p->spans[0] + 2);          \
      tkp_place_samples(kind, p, tkp_frame_of(kind, call->inputs, frame, p->given), bins);       \
      tkp_stages_##name(p, bins);                                                                \
      tkp_points_to_bins(kind, p, bins);                                                         \
    }                                                                                            \
    return 0;                                                                                    \
  }                                                                                              \
  int tkp_irfft_##name(const tkp_fft_params* p, const tkp_call* call) {                          \
    const int32_t length = 2 * p->spans[0];                                                      \
    for (int32_t frame = 0; frame < p->frames; ++frame) {                                        \
      void* const samples = tkp_frame_of(kind, call->outputs, frame, length);                    \
      tkp_bins_to_points(kind, p, tkp_frame_of(kind, call->inputs, frame, length + 2), samples); \
      tkp_stages_##name(p, samples);                                                             \
      for (int32_t i = 0; (kind) == TKP_KIND_F32 && i < length; ++i)                             \
        ((float*)samples)[i] /= (float)length;                                                   \
    }                                                                                            \
    return 0;                                                                                    \
  }

TKP_INLINE void* tkp_frame_of(tkp_kind kind, const tkp_operand* operand, int32_t frame,
                              int32_t length) {
  return (char*)operand->data + (size_t)frame * (size_t)length * tkp_kind_bytes(kind);
}

#define TKP_FFT_TYPE(type, kind)       \
  TKP_FFT_STAGE(2, type, kind)         \
  TKP_FFT_STAGE(3, type, kind)         \
  TKP_FFT_STAGE(4, type, kind)         \
  TKP_FFT_STAGE(5, type, kind)         \
  TKP_FFT_KERNELS(type, type, kind, 0) \
  TKP_FFT_KERNELS(mixed_##type, type, kind, 1)

TKP_FFT_TYPE(s16, TKP_KIND_S16)
TKP_FFT_TYPE(s32, TKP_KIND_S32)
TKP_FFT_TYPE(f32, TKP_KIND_F32)
