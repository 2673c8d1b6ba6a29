#include "tkp_products.h"

TKP_INLINE void tkp_depthwise_channel(tkp_kind kind, const tkp_conv_params* p, const tkp_call* call,
                                      const tkp_patch* patch, int32_t channel, void* output) {
  const tkp_window* window = &p->window;
  const tkp_bias bias = tkp_patch_bias(p, call, patch);
  const int32_t input = channel / p->group_outputs;
  tkp_total total = {0, 0, 0};
  size_t row = patch->first_row;
  for (int32_t y = 0; y < patch->rows; ++y, row = tkp_next_row(patch, row)) {
    const int32_t tap = patch->first_tap + y * window->columns.taps;
    total =
        tkp_dot(total,
                tkp_run_at(kind, patch->data + row, input,
                           window->columns.dilation * window->input_channels, bias.input_offset),
                tkp_run_at(tkp_weight_kind(kind), call->inputs[1].data,
                           tap * window->output_channels + channel, window->output_channels,
                           p->weighting.filter_offset),
                patch->columns);
  }
  tkp_finish(kind, &p->weighting, total, bias.values, channel, output);
}

/* It computes four channels at a time, and returns the first that is left over. They read four
 * neighbouring input channels if `spread` is 1, and all the same one if it is 0. */
TKP_INLINE int32_t tkp_depthwise_lanes(const tkp_conv_params* p, const tkp_call* call,
                                       const tkp_patch* patch, const void* bias, int32_t offset,
                                       ptrdiff_t spread, int8_t* output) {
  const tkp_window* window = &p->window;
  const int32_t channels = window->output_channels;
  const ptrdiff_t input_step = (ptrdiff_t)window->columns.dilation * window->input_channels;
  const ptrdiff_t filter_row = (ptrdiff_t)window->columns.taps * channels;
  const ptrdiff_t last_column = (ptrdiff_t)(patch->columns - 1) * channels;
  const int8_t* const weights =
      (const int8_t*)tkp_element(TKP_KIND_S8, call->inputs[1].data, patch->first_tap * channels);
  int32_t channel = 0;
  for (; channels - channel >= TKP_LANES; channel += TKP_LANES) {
    const int8_t* const image =
        (const int8_t*)patch->data + (spread ? channel : channel / p->group_outputs);
    const tkp_lanes start = tkp_lanes_at(bias, channel);
    uint32_t sum0 = start.sums[0];
    uint32_t sum1 = start.sums[1];
    uint32_t sum2 = start.sums[2];
    uint32_t sum3 = start.sums[3];
    size_t row = patch->first_row;
    for (ptrdiff_t y = 0; y < patch->rows; ++y, row = tkp_next_row(patch, row)) {
      const int8_t* x = image + row;
      const int8_t* w = weights + channel + y * filter_row;
      const int8_t* const last = w + last_column;
      for (;; x += input_step, w += channels) {
        sum0 += (uint32_t)((x[0] + offset) * w[0]);
        sum1 += (uint32_t)((x[spread] + offset) * w[1]);
        sum2 += (uint32_t)((x[2 * spread] + offset) * w[2]);
        sum3 += (uint32_t)((x[3 * spread] + offset) * w[3]);
        if (w == last) break;
      }
    }
    const tkp_lanes lanes = {{sum0, sum1, sum2, sum3}};
    tkp_finish_lanes(&p->weighting, &lanes, channel, output);
  }
  return channel;
}

TKP_INLINE int32_t tkp_fitting_lanes(const tkp_conv_params* p, const tkp_call* call,
                                     const tkp_patch* patch, int8_t* output) {
  const tkp_bias bias = tkp_patch_bias(p, call, patch);
  if (p->group_outputs % TKP_LANES == 0) {
    return tkp_depthwise_lanes(p, call, patch, bias.values, bias.input_offset, 0, output);
  }
  if (p->group_outputs != 1) return 0;
  if (bias.input_offset == 0) return tkp_depthwise_lanes(p, call, patch, bias.values, 0, 1, output);
  return tkp_depthwise_lanes(p, call, patch, bias.values, bias.input_offset, 1, output);
}

TKP_INLINE void tkp_depthwise_pixel(tkp_kind kind, const tkp_conv_params* p, const tkp_call* call,
                                    const tkp_patch* patch, void* output) {
  int32_t channel = kind == TKP_KIND_S8 ? tkp_fitting_lanes(p, call, patch, (int8_t*)output) : 0;
  for (; channel < p->window.output_channels; ++channel) {
    tkp_depthwise_channel(kind, p, call, patch, channel, output);
  }
}

TKP_SLIDING_KERNEL(tkp_depthwise_f32, tkp_conv_params, tkp_depthwise_pixel, TKP_KIND_F32)
TKP_SLIDING_KERNEL(tkp_depthwise_s8, tkp_conv_params, tkp_depthwise_pixel, TKP_KIND_S8)
TKP_SLIDING_KERNEL(tkp_depthwise_u8, tkp_conv_params, tkp_depthwise_pixel, TKP_KIND_U8)
TKP_SLIDING_KERNEL(tkp_depthwise_s16, tkp_conv_params, tkp_depthwise_pixel, TKP_KIND_S16)
TKP_SLIDING_KERNEL(tkp_depthwise_s16_wide, tkp_conv_params, tkp_depthwise_pixel, TKP_KIND_S16_WIDE)
TKP_SLIDING_KERNEL(tkp_depthwise_s8_by_s4, tkp_conv_params, tkp_depthwise_pixel,
                   TKP_KIND_WITH(TKP_KIND_S8, TKP_WEIGHTS_S4))
TKP_SLIDING_KERNEL(tkp_depthwise_s16_by_s4, tkp_conv_params, tkp_depthwise_pixel,
                   TKP_KIND_WITH(TKP_KIND_S16, TKP_WEIGHTS_S4))
TKP_SLIDING_KERNEL(tkp_depthwise_s16_wide_by_s4, tkp_conv_params, tkp_depthwise_pixel,
                   TKP_KIND_WITH(TKP_KIND_S16_WIDE, TKP_WEIGHTS_S4))
