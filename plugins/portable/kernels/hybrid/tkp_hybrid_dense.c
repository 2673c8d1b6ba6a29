#include "tkp_levels.h"

/* It computes one row of outputs from one row of inputs. */
TKP_APART void tkp_hybrid_row(const tkp_hybrid_weighting* q, const tkp_call* call,
                              const tkp_sums* sums, int32_t first, const float* x, int32_t step,
                              int32_t depth) {
  const tkp_range range = tkp_range_of(x, step, depth, q->is_asymmetric);
  tkp_clear_sums(sums);
  tkp_add_products(sums, first, &range, x, step, depth);
  tkp_finish_sums(q, call, range.scale, sums->slots, sums->units);
}

int tkp_hybrid_dense(const tkp_hybrid_dense_params* p, const tkp_call* call) {
  const float* x = (const float*)call->inputs[0].data;
  tkp_sums sums = {call->inputs[1].data,
                   p->weighting.is_packed,
                   p->depth,
                   1,
                   p->units,
                   (tkp_slot*)call->outputs->data,
                   1};
  for (int32_t batch = 0; batch < p->batches; ++batch, x += p->depth, sums.slots += p->units)
    tkp_hybrid_row(&p->weighting, call, &sums, 0, x, 1, p->depth);
  return 0;
}

int tkp_hybrid_matmul(const tkp_hybrid_matmul_params* p, const tkp_call* call) {
  tkp_sums sums = {call->inputs[1].data,
                   p->weighting.is_packed,
                   p->right.line_step,
                   p->right.depth_step,
                   p->columns,
                   (tkp_slot*)call->outputs->data,
                   1};
  for (int32_t batch = 0; batch < p->batches[0] * p->batches[1] * p->batches[2]; ++batch) {
    const float* left =
        (const float*)call->inputs[0].data + tkp_matrix_start(p->batches, &p->left, batch);
    const int32_t right = tkp_matrix_start(p->batches, &p->right, batch);
    for (ptrdiff_t row = 0; row < p->rows; ++row, sums.slots += p->columns) {
      tkp_hybrid_row(&p->weighting, call, &sums, right, left + row * p->left.line_step,
                     p->left.depth_step, p->depth);
    }
  }
  return 0;
}
