/* An output voxel gathers its sums in place, tap by tap, so the weights are read in order. */
#include "tkp_volume.h"

#include "../tkp_math.h"

/* It returns the input that reaches an output by a tap, or -1. */
TKP_INLINE int32_t tkp_volume_source(int is_transposed, const tkp_window_axis* axis, int32_t output,
                                     int32_t tap) {
  if (is_transposed) return tkp_transposed_source(axis, output, tap);
  const int32_t input = output * axis->stride - axis->padding + tap * axis->dilation;
  return input >= 0 && input < axis->input ? input : -1;
}

TKP_INLINE void tkp_add_volume_tap(int is_transposed, const tkp_window* window, const float* x,
                                   const float* weights, float* sums) {
  const int32_t inputs = window->input_channels;
  const int32_t outputs = window->output_channels;
  if (is_transposed) {
    for (int32_t o = 0; o < outputs; ++o) {
      float sum = sums[o];
      for (int32_t i = 0; i < inputs; ++i) sum += x[i] * *weights++;
      sums[o] = sum;
    }
    return;
  }
  for (int32_t i = 0; i < inputs; ++i) {
    const float value = x[i];
    for (int32_t o = 0; o < outputs; ++o) sums[o] += value * *weights++;
  }
}

/* `at` is the output's plane, row and column. */
TKP_INLINE void tkp_add_volume_taps(int is_transposed, const tkp_volume_params* p,
                                    const float* volume, const float* weights, const int32_t* at,
                                    float* sums) {
  const tkp_window* window = &p->window;
  const ptrdiff_t tap_weights = (ptrdiff_t)window->input_channels * window->output_channels;
  for (int32_t i = 0; i < p->planes.taps; ++i) {
    const ptrdiff_t plane = tkp_volume_source(is_transposed, &p->planes, at[0], i);
    for (int32_t j = 0; plane >= 0 && j < window->rows.taps; ++j) {
      const ptrdiff_t row = tkp_volume_source(is_transposed, &window->rows, at[1], j);
      for (int32_t k = 0; row >= 0 && k < window->columns.taps; ++k) {
        const ptrdiff_t column = tkp_volume_source(is_transposed, &window->columns, at[2], k);
        if (column < 0) continue;
        const ptrdiff_t voxel = (plane * window->rows.input + row) * window->columns.input + column;
        const int32_t tap = (i * window->rows.taps + j) * window->columns.taps + k;
        tkp_add_volume_tap(is_transposed, window, volume + voxel * window->input_channels,
                           weights + tap * tap_weights, sums);
      }
    }
  }
}

TKP_INLINE int tkp_convolve_volumes(int is_transposed, const tkp_volume_params* p,
                                    const tkp_call* call) {
  const tkp_window* window = &p->window;
  const int32_t channels = window->output_channels;
  const float* volume = (const float*)call->inputs[is_transposed ? 2 : 0].data;
  const float* weights = (const float*)call->inputs[1].data;
  const float* bias = p->bias_input != 0 ? (const float*)call->inputs[p->bias_input].data : NULL;
  float* sums = (float*)call->outputs->data;
  int32_t at[3];
  for (int32_t batch = 0; batch < window->batches; ++batch) {
    for (at[0] = 0; at[0] < p->planes.output; ++at[0]) {
      for (at[1] = 0; at[1] < window->rows.output; ++at[1]) {
        for (at[2] = 0; at[2] < window->columns.output; ++at[2], sums += channels) {
          for (int32_t o = 0; o < channels; ++o) sums[o] = 0;
          tkp_add_volume_taps(is_transposed, p, volume, weights, at, sums);
          for (int32_t o = 0; o < channels; ++o) {
            sums[o] = tkp_clamp_f32(bias != NULL ? sums[o] + bias[o] : sums[o], p->real_least,
                                    p->real_most);
          }
        }
      }
    }
    volume += (ptrdiff_t)p->planes.input * window->rows.input * window->columns.input *
              window->input_channels;
  }
  return 0;
}

int tkp_conv_3d_f32(const tkp_volume_params* p, const tkp_call* call) {
  return tkp_convolve_volumes(0, p, call);
}

int tkp_transpose_conv_3d_f32(const tkp_volume_params* p, const tkp_call* call) {
  return tkp_convolve_volumes(1, p, call);
}
