#include "tkp_rescale.h"

#include <math.h>

#include "../tkp_math.h"

int tkp_fake_quant(const tkp_grid_params* p, const tkp_call* call) {
  const float* in = (const float*)call->inputs[0].data;
  float* out = (float*)call->outputs[0].data;
  for (int32_t i = 0; i < p->elements; ++i) {
    const float above = tkp_clamp_f32(in[i], p->least, p->most) - p->least;
    out[i] = roundf(above * p->inverse_step) * p->step + p->least;
  }
  return 0;
}

int tkp_response_norm(const tkp_response_params* p, const tkp_call* call) {
  const float* in = (const float*)call->inputs[0].data;
  float* out = (float*)call->outputs[0].data;
  for (int32_t pixel = 0; pixel < p->pixels; ++pixel, in += p->channels) {
    for (int32_t c = 0; c < p->channels; ++c) {
      const int32_t end = tkp_min(c + p->radius + 1, p->channels);
      float squares = 0;
      for (int32_t i = tkp_max(c - p->radius, 0); i < end; ++i) squares += in[i] * in[i];
      *out++ = in[c] * powf(p->bias + p->alpha * squares, -p->beta);
    }
  }
  return 0;
}

/* The second pass sums distances from the first one's mean, and corrects it. So floats suffice
 * where the mean is far larger than the deviation. */
int tkp_instance_norm(const tkp_instance_params* p, const tkp_call* call) {
  const float* gammas = (const float*)call->inputs[1].data;
  const float* betas = (const float*)call->inputs[2].data;
  const ptrdiff_t stride = p->value_stride, end = p->size * stride;
  const float size = (float)p->size;
  for (int32_t n = 0; n < p->batches * p->channels; ++n) {
    const ptrdiff_t c = n % p->channels, first = (n - c) * p->size + c * p->channel_stride;
    const float* in = (const float*)call->inputs[0].data + first;
    float* out = (float*)call->outputs[0].data + first;
    float centre = 0, shift = 0, squares = 0;
    for (ptrdiff_t i = 0; i < end; i += stride) centre += in[i];
    centre /= size;
    for (ptrdiff_t i = 0; i < end; i += stride) {
      const float distance = in[i] - centre;
      shift += distance;
      squares += distance * distance;
    }
    shift /= size;
    const float variance = squares / size - shift * shift;
    const float factor =
        gammas[c * p->gamma_step] / sqrtf((variance < 0 ? 0 : variance) + p->epsilon);
    const float offset = betas[c * p->beta_step] - shift * factor;
    for (ptrdiff_t i = 0; i < end; i += stride)
      out[i] = tkp_clamp_f32((in[i] - centre) * factor + offset, p->least, p->most);
  }
  return 0;
}
