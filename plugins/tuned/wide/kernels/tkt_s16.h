/* This is what the kernels for int16 activations and int8 weights share. A loop in assembly sums a
 * tile of channels in 32 bits, and a second pass rescales them. */
#ifndef TKT_S16_H
#define TKT_S16_H

#include "tkt_span.h"

#ifndef TKP_MATH_H
#include "plugins/portable/kernels/tkp_math.h"
#endif

/* No sum of a slice of products can overflow 32 bits. */
enum { TKT_S16_TILE = 32, TKT_S16_SLICE = 480 };

/* It sums some groups of channels for one or two pixels. The assembly knows the offsets, and uses
 * up `sums` and `groups`. */
typedef struct tkt_s16_job {
  int32_t depth;           /* 0 */
  const int8_t* inputs[2]; /* 4 */
  const int8_t* weights;   /* 12 */
  int32_t* sums;           /* 16: the second pixel's lie a tile higher */
  int32_t groups;          /* 20 */
  int32_t group_skip;      /* 24: the weights between a group's last and the next group's first */
} tkt_s16_job;

typedef void tkt_s16_products(tkt_s16_job* job);

/* It sums some groups of a depthwise filter for one pixel. The assembly loads these in order. */
typedef struct tkt_s16_filter_job {
  const int8_t* weights;
  int32_t* sums;
  int32_t groups;
  int32_t offset; /* It is added to each tap's pointer. */
  const int8_t** taps;
  int32_t tap_count;
  int32_t group_skip;
} tkt_s16_filter_job;

typedef void tkt_s16_filter(const tkt_s16_filter_job* job);

/* This channel is rescaled in 64 bits. */
typedef struct tkt_s16_exact {
  int32_t channel;
  int32_t multiplier;
  int32_t shift;
  int32_t bias_low;
  int32_t bias_high;
} tkt_s16_exact;

typedef struct tkt_s16_scaling tkt_s16_scaling;

/* These are the sums of some channels of at least one pixel. The assembly loads these members, and
 * the first three of tkt_s16_scaling, in order. */
typedef struct tkt_s16_tile {
  const int32_t* sums;
  int16_t* output; /* It is the first pixel's channel 0. */
  int32_t first;   /* This channel is a multiple of four. */
  int32_t channels;
  int32_t pixels;
  int32_t sum_step; /* These two lead from one pixel to the next, in elements. */
  int32_t output_step;
} tkt_s16_tile;

typedef void tkt_s16_rescale(const tkt_s16_scaling* scaling, const tkt_s16_tile* tile);

struct tkt_s16_scaling {
  const void* factors;
  int32_t least;
  int32_t most;
  tkt_s16_rescale* rescale;
  /* These are the tkt_s16_exact that `rescale` cannot do, in order, or NULL. Channel INT32_MAX ends
   * them. Where sums need 64 bits, all channels are here. */
  const void* exact;
};

TKT_APART int16_t tkt_s16_rescale_exactly(const tkt_s16_scaling* scaling,
                                          const tkt_s16_exact* exact, int64_t sum) {
  const uint64_t bias = (uint64_t)(uint32_t)exact->bias_high << 32 | (uint32_t)exact->bias_low;
  const int64_t total = (int64_t)((uint64_t)sum + bias);
  return (int16_t)tkp_clamp(tkp_rescale_wide(total, exact->multiplier, exact->shift),
                            scaling->least, scaling->most);
}

TKT_APART void tkt_s16_mend(const tkt_s16_scaling* scaling, const tkt_s16_tile* tile) {
  const tkt_s16_exact* exact = (const tkt_s16_exact*)scaling->exact;
  for (; exact->channel < tile->first + tile->channels; ++exact) {
    for (ptrdiff_t i = 0; exact->channel >= tile->first && i < tile->pixels; ++i) {
      tile->output[i * tile->output_step + exact->channel] = tkt_s16_rescale_exactly(
          scaling, exact, tile->sums[i * tile->sum_step + exact->channel - tile->first]);
    }
  }
}

TKT_INLINE void tkt_s16_finish(const tkt_s16_scaling* scaling, const tkt_s16_tile* tile) {
  scaling->rescale(scaling, tile);
  if (scaling->exact != NULL) tkt_s16_mend(scaling, tile);
}

/* These are the weights of a convolution or dense layer, by group and then along the depth. */
typedef struct tkt_s16_matrix {
  const int8_t* packed;
  int32_t depth; /* It includes the zeros that pad it. */
  int32_t channels;
  int32_t lane_bits;          /* A group has two to this power channels. */
  tkt_s16_products* loops[2]; /* They are for one pixel and for two. */
  tkt_s16_scaling scaling;
} tkt_s16_matrix;

/* It sums `job->depth` products from `start` on, for `count` channels from `first` on. */
TKT_INLINE void tkt_s16_sum(const tkt_s16_matrix* m, tkt_s16_job* job, int32_t pixels,
                            int32_t start, int32_t first, int32_t count, int32_t* sums) {
  job->weights = m->packed + (first * m->depth + (start << m->lane_bits));
  job->sums = sums;
  job->groups = ((count - 1) >> m->lane_bits) + 1;
  job->group_skip = (m->depth - job->depth) << m->lane_bits;
  m->loops[pixels - 1](job);
}

#endif
