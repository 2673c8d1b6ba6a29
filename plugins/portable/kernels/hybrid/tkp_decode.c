#include "../tkp_kind.h"
#include "tkp_hybrid.h"

TKP_INLINE void tkp_decode_run(tkp_kind kind, const tkp_decode_params* p, const void* data,
                               int32_t line, float* output) {
  const float scale = p->scales[line % p->scale_count];
  const int32_t zero_point = p->zero_points != NULL ? p->zero_points[line % p->scale_count] : 0;
  for (int32_t i = 0; i < p->length; ++i)
    output[i] = (float)(tkp_get(kind, data, line * p->length + i) - zero_point) * scale;
}

TKP_APART void tkp_decode_line(const tkp_decode_params* p, const void* data, int32_t line,
                               float* output) {
  if (p->is_packed) {
    tkp_decode_run(TKP_KIND_S4, p, data, line, output);
  } else if (p->is_unsigned) {
    tkp_decode_run(TKP_KIND_U8, p, data, line, output);
  } else {
    tkp_decode_run(TKP_KIND_S8, p, data, line, output);
  }
}

int tkp_decode_all(const tkp_decode_params* p, const tkp_call* call) {
  float* output = (float*)call->outputs->data;
  for (int32_t line = 0; line < p->lines; ++line, output += p->length)
    tkp_decode_line(p, call->inputs[0].data, line, output);
  return 0;
}

int tkp_decode_embedding(const tkp_decode_params* p, const tkp_call* call) {
  const int32_t* indices = (const int32_t*)call->inputs[0].data;
  float* output = (float*)call->outputs->data;
  for (int32_t i = 0; i < p->lookups; ++i, output += p->length) {
    if (indices[i] < 0 || indices[i] >= p->lines) return 1;
    tkp_decode_line(p, call->inputs[1].data, indices[i], output);
  }
  return 0;
}
