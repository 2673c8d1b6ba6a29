#include <float.h>

#include "../tkp_math.h"
#include "tkp_custom.h"

/* Of equal values the first is taken. */
int tkp_pool_with_indices(const tkp_indexed_pool_params* p, const tkp_call* call) {
  const tkp_window_axis *rows = &p->window.rows, *columns = &p->window.columns;
  const int32_t depth = p->window.input_channels;
  float* values = (float*)call->outputs[0].data;
  float* indices = (float*)call->outputs[1].data;
  for (int32_t y = 0; y < p->window.batches * rows->output; ++y) {
    const float* image = (const float*)call->inputs->data +
                         (ptrdiff_t)(y / rows->output) * rows->input * columns->input * depth;
    const int32_t top = y % rows->output * rows->stride - rows->padding;
    const int32_t bottom = tkp_min(top + rows->taps, rows->input);
    for (int32_t x = 0; x < columns->output; ++x) {
      const int32_t left = x * columns->stride - columns->padding;
      const int32_t right = tkp_min(left + columns->taps, columns->input);
      for (int32_t channel = 0; channel < depth; ++channel) {
        float largest = -FLT_MAX;
        int32_t tap = 0;
        for (int32_t row = tkp_max(top, 0); row < bottom; ++row) {
          for (int32_t column = tkp_max(left, 0); column < right; ++column) {
            const float value = image[(row * columns->input + column) * depth + channel];
            if (!(value > largest)) continue;
            largest = value;
            tap = (row - top) * columns->taps + column - left;
          }
        }
        *values++ = tkp_clamp_f32(largest, p->least, p->most);
        *indices++ = (float)tap + 0.1f;
      }
    }
  }
  return 0;
}

/* A value is dropped if its index lies outside the window or the image. */
int tkp_unpool(const tkp_indexed_pool_params* p, const tkp_call* call) {
  const tkp_window_axis *rows = &p->window.rows, *columns = &p->window.columns;
  const int32_t depth = p->window.input_channels;
  const int32_t image_size = rows->input * columns->input * depth;
  const float taps = (float)(rows->taps * columns->taps);
  const float* values = (const float*)call->inputs[0].data;
  const float* indices = (const float*)call->inputs[1].data;
  float* image = (float*)call->outputs->data;
  for (int32_t batch = 0; batch < p->window.batches; ++batch, image += image_size) {
    for (int32_t i = 0; i < image_size; ++i) image[i] = 0;
    for (int32_t pixel = 0; pixel < rows->output * columns->output; ++pixel) {
      const int32_t top = pixel / columns->output * rows->stride - rows->padding;
      const int32_t left = pixel % columns->output * columns->stride - columns->padding;
      for (int32_t channel = 0; channel < depth; ++channel, ++values, ++indices) {
        if (!(*indices > -1 && *indices < taps)) continue;
        const int32_t row = top + (int32_t)*indices / columns->taps;
        const int32_t column = left + (int32_t)*indices % columns->taps;
        if (row < 0 || row >= rows->input || column < 0 || column >= columns->input) continue;
        image[(row * columns->input + column) * depth + channel] = *values;
      }
    }
  }
  return 0;
}
