/* This is a fully connected layer, with a pixel for each batch. */
#include "tkt_mve.h"

typedef struct tkt_mve_dense_params {
  tkt_mve_loops loops;
  size_t batches;
  size_t depth;
} tkt_mve_dense_params;

TKT_KERNEL int tkt_mve_dense(const tkt_mve_dense_params* p, const tkp_call* call) {
  tkt_mve_run_apart(&p->loops, (uintptr_t)call->inputs->data, (int8_t*)call->outputs->data,
                    p->batches, p->depth, NULL);
  return 0;
}
