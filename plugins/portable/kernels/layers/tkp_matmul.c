/* Operands are read where they lie, by steps, so an adjoint needs no transposed copy. */
#include "tkp_products.h"

TKP_INLINE void tkp_matmul_batches(tkp_kind kind, const tkp_matmul_params* p,
                                   const tkp_call* call) {
  const tkp_weighting* q = &p->weighting;
  const tkp_kind right_kind = kind & TKP_WEIGHTS_S8 ? TKP_KIND_S8 : kind;
  char* output = (char*)call->outputs->data;
  for (int32_t batch = 0; batch < p->batches[0] * p->batches[1] * p->batches[2]; ++batch) {
    const int32_t left = tkp_matrix_start(p->batches, &p->left, batch);
    const int32_t right = tkp_matrix_start(p->batches, &p->right, batch);
    for (int32_t row = 0; row < p->rows; ++row) {
      const tkp_run x = tkp_run_at(kind, call->inputs[0].data, left + row * p->left.line_step,
                                   p->left.depth_step, q->input_offset);
      for (int32_t column = 0; column < p->columns; ++column) {
        const tkp_run w =
            tkp_run_at(right_kind, call->inputs[1].data, right + column * p->right.line_step,
                       p->right.depth_step, q->filter_offset);
        tkp_finish(kind, q, tkp_dot((tkp_total){0, 0, 0}, x, w, p->depth), NULL, column, output);
      }
      output += (size_t)p->columns * tkp_kind_bytes(kind);
    }
  }
}

TKP_TYPED_KERNEL(tkp_matmul_f32, tkp_matmul_params, tkp_matmul_batches, TKP_KIND_F32)
TKP_TYPED_KERNEL(tkp_matmul_s8, tkp_matmul_params, tkp_matmul_batches, TKP_KIND_S8)
TKP_TYPED_KERNEL(tkp_matmul_u8, tkp_matmul_params, tkp_matmul_batches, TKP_KIND_U8)
TKP_TYPED_KERNEL(tkp_matmul_s16_wide, tkp_matmul_params, tkp_matmul_batches, TKP_KIND_S16_WIDE)
TKP_TYPED_KERNEL(tkp_matmul_s16_wide_by_s8, tkp_matmul_params, tkp_matmul_batches,
                 TKP_KIND_WITH(TKP_KIND_S16_WIDE, TKP_WEIGHTS_S8))
