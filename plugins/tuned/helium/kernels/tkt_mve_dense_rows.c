/* This is a fully connected layer whose input comes in by rows. */
#include "tkt_mve.h"

typedef struct tkt_mve_dense_rows_params tkt_mve_dense_rows_params;

/* It adds one row's products to the sums, a group at a time. */
#define TKT_MVE_ROW_PARAMETERS                                                           \
  TKT_UNUSED int32_t *sums, TKT_UNUSED const int32_t *end, TKT_UNUSED const int8_t *row, \
      TKT_UNUSED const int8_t *weights, TKT_UNUSED size_t row_size
typedef void tkt_mve_row_loop(TKT_MVE_ROW_PARAMETERS);

/* It takes `excess` from each sum, and makes the outputs. */
#define TKT_MVE_ROUND_PARAMETERS                                                 \
  TKT_UNUSED const tkt_mve_dense_rows_params *p, TKT_UNUSED const int32_t *sums, \
      TKT_UNUSED int8_t *output, TKT_UNUSED int32_t excess
typedef void tkt_mve_round_loop(TKT_MVE_ROUND_PARAMETERS);

struct tkt_mve_dense_rows_params {
  /* The assembly knows where the first five lie. */
  const uint32_t* factors;
  size_t units;
  int32_t offset;
  int32_t least;
  int32_t most;
  const void* weights;
  int32_t rows;
  size_t row_size;
  size_t sums; /* Weights with a zero point have one more than the units, which is the excess. */
  tkt_mve_row_loop* eights;
  tkt_mve_row_loop* rest;
  tkt_mve_round_loop* finish; /* Arduino has a macro `round`. */
};

TKT_KERNEL int tkt_mve_dense_rows(const tkt_mve_dense_rows_params* p, const tkp_call* call) {
  int32_t* const sums = (int32_t*)call->accumulator;
  const size_t size = p->row_size;
  const size_t grouped = p->sums / 8 * 8;
  if (call->first_row == 0) {
    for (size_t i = 0; i < p->sums; ++i) ((volatile int32_t*)sums)[i] = 0; /* It is no memset. */
  }
  for (int32_t y = call->first_row; y < call->end_row; ++y) {
    const int8_t* const row = (const int8_t*)tkp_row(call->inputs, y, size);
    const int8_t* const weights = (const int8_t*)p->weights + (size_t)y * p->sums * size;
    if (p->eights != NULL) p->eights(sums, sums + grouped, row, weights, size);
    if (p->rest != NULL)
      p->rest(sums + grouped, sums + p->sums, row, weights + grouped * size, size);
  }
  if (call->end_row == p->rows) {
    p->finish(p, sums, (int8_t*)call->outputs->data, p->sums != p->units ? sums[p->units] : 0);
  }
  return 0;
}
