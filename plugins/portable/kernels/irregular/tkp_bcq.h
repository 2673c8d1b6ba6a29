/* Circle's binary-coded matrices. A row is a sum of planes, each a scale times a vector of signs.
 * A row's planes follow one another. Column c is bit c % 32 of word c / 32, and 1 is plus. */
#ifndef TKP_BCQ_H
#define TKP_BCQ_H

#include "../tkp_call.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tkp_bcq_params {
  int32_t rows, columns;
  const int32_t* clusters; /* for each: the planes of a row, and how many rows */
  int32_t words;           /* of a plane */
  int32_t count;           /* of the product's input vectors, or of the indices */
  /* The product's. */
  int32_t has_bias;
  float least, most;
  /* The gather's. */
  int32_t index_kind; /* a tkp_kind */
  int32_t axis;
} tkp_bcq_params;

/* The input is columns x count, and the output is rows x count. */
TKP_API int tkp_bcq_dense(const tkp_bcq_params* p, const tkp_call* call);
TKP_API int tkp_bcq_gather(const tkp_bcq_params* p, const tkp_call* call);

#ifdef __cplusplus
}
#endif

#endif
