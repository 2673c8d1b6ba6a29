/* This is an int8 SVDF. It follows a file of loops. */
#include "tkt_recurrent.h"

#ifndef TKP_MATH_H
#include "plugins/portable/kernels/tkp_math.h"
#endif

typedef struct tkt_svdf_params {
  const uint32_t*
      packed;            /* It has the feature weights, by fours. The biases hold the zero point. */
  const int32_t* biases; /* They hold the state's zero point. */
  int32_t batches;
  int32_t depth;
  int32_t filters;
  int32_t rank;
  int32_t memory;
  tkt_factor to_state;
  int32_t state_zero_point;
  int32_t output_multiplier;
  int32_t output_shift;
  int32_t output_offset;
} tkt_svdf_params;

/* The weighted histories may sum to anything, and wrap as in the portable kernel. */
TKT_INLINE int tkt_svdf_of(size_t state_bytes, const tkt_svdf_params* params,
                           const tkp_call* call) {
  enum { TIME_WEIGHTS = 2, STATE = 4 };
  const tkt_svdf_params p = *params;
  const int32_t last = p.memory - 1;
  const int8_t* x = (const int8_t*)call->inputs->data;
  int8_t* output = (int8_t*)call->outputs->data;
  void* history = call->inputs[STATE].data;
  for (int32_t batch = 0; batch < p.batches; ++batch, x += p.depth) {
    const void* weights = call->inputs[TIME_WEIGHTS].data;
    const uint32_t* packed = p.packed;
    const int32_t* bias = p.biases;
    int32_t features[TKT_ROWS];
    int32_t left = p.rank;
    uint32_t sum = 0;
    for (uint32_t filter = 0; filter < (uint32_t)p.filters; ++filter) {
      if (filter % TKT_ROWS == 0) packed = tkt_four_rows(packed, x, p.depth, features);
      const int32_t feature = tkt_times(features[filter % TKT_ROWS], p.to_state);
      if (state_bytes == 2) {
        const int32_t newest = tkt_to_int16(feature);
        sum = tkt_age_int16(sum, (int16_t*)history, (const int16_t*)weights, last);
        sum += (uint32_t)(newest * ((const int16_t*)weights)[last]);
        ((int16_t*)history)[last] = (int16_t)newest;
      } else {
        const int8_t newest = (int8_t)(tkt_to_int8(feature) + p.state_zero_point);
        sum = tkt_age_int8(sum, (int8_t*)history, (const int8_t*)weights, last);
        sum += (uint32_t)(newest * ((const int8_t*)weights)[last]);
        ((int8_t*)history)[last] = newest;
      }
      history = (char*)history + (size_t)p.memory * state_bytes;
      weights = (const char*)weights + (size_t)p.memory * state_bytes;
      if (--left != 0) continue;
      const int32_t total = tkp_wrapping_add((int32_t)sum, *bias++);
      const int32_t scaled = tkp_rescale(total, p.output_multiplier, p.output_shift);
      *output++ = (int8_t)tkt_to_int8(tkp_wrapping_add(scaled, p.output_offset));
      left = p.rank;
      sum = 0;
    }
  }
  return 0;
}

typedef tkt_svdf_params tkt_svdf_state16_params;

TKT_KERNEL int tkt_svdf(const tkt_svdf_params* p, const tkp_call* call) {
  return tkt_svdf_of(1, p, call);
}

TKT_KERNEL int tkt_svdf_state16(const tkt_svdf_params* p, const tkp_call* call) {
  return tkt_svdf_of(2, p, call);
}
