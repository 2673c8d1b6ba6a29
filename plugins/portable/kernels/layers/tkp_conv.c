#include "tkp_products.h"

/* This is one row of a patch, as runs that are contiguous in both the image and the filter. */
typedef struct tkp_conv_runs {
  int32_t count;
  int32_t length;
  int32_t input_step;
  int32_t filter_row; /* A row of the filter has this many elements. */
  int32_t filter_size;
} tkp_conv_runs;

TKP_INLINE tkp_conv_runs tkp_runs_of(const tkp_conv_params* p, const tkp_patch* patch) {
  const tkp_window* window = &p->window;
  const int32_t filter_row = window->columns.taps * p->group_inputs;
  tkp_conv_runs runs = {patch->columns, p->group_inputs,
                        window->columns.dilation * window->input_channels, filter_row,
                        window->rows.taps * filter_row};
  if (runs.input_step == runs.length) {
    runs.length *= runs.count;
    runs.count = 1;
  }
  return runs;
}

/* `first_input` is the first channel of the group that `channel` belongs to. */
TKP_INLINE void tkp_conv_channel(tkp_kind kind, const tkp_conv_params* p, const tkp_call* call,
                                 const tkp_patch* patch, int32_t first_input, int32_t channel,
                                 void* output) {
  const tkp_conv_runs runs = tkp_runs_of(p, patch);
  const tkp_bias bias = tkp_patch_bias(p, call, patch);
  const int32_t filter = channel * runs.filter_size + patch->first_tap * p->group_inputs;
  tkp_total total = {0, 0, 0};
  size_t row = patch->first_row;
  for (int32_t y = 0; y < patch->rows; ++y, row = tkp_next_row(patch, row)) {
    for (int32_t i = 0; i < runs.count; ++i) {
      total = tkp_dot(
          total,
          tkp_run_at(kind, patch->data + row, first_input + i * runs.input_step, 1,
                     bias.input_offset),
          tkp_run_at(tkp_weight_kind(kind), call->inputs[1].data,
                     filter + y * runs.filter_row + i * runs.length, 1, p->weighting.filter_offset),
          runs.length);
    }
  }
  tkp_finish(kind, &p->weighting, total, bias.values, channel, output);
}

/* It computes channels [channel, end) of one group, four at a time. It returns the first that is
 * left over. */
TKP_INLINE int32_t tkp_conv_lanes(const tkp_conv_params* p, const tkp_call* call,
                                  const tkp_patch* patch, int32_t first_input, int32_t channel,
                                  int32_t end, int8_t* output) {
  const tkp_conv_runs runs = tkp_runs_of(p, patch);
  const tkp_bias bias = tkp_patch_bias(p, call, patch);
  const int8_t* const image = (const int8_t*)patch->data + first_input;
  const int8_t* const weights = (const int8_t*)tkp_element(TKP_KIND_S8, call->inputs[1].data,
                                                           patch->first_tap * p->group_inputs);
  const int is_one_run = patch->rows == 1 && runs.count == 1;
  for (; end - channel >= TKP_LANES; channel += TKP_LANES) {
    const int8_t* const filter = weights + (ptrdiff_t)channel * runs.filter_size;
    tkp_lanes lanes = tkp_lanes_at(bias.values, channel);
    size_t row = patch->first_row;
    if (is_one_run) {
      tkp_dot_lanes(&lanes, image + row, bias.input_offset, filter, runs.filter_size, runs.length);
    } else {
      for (ptrdiff_t y = 0; y < patch->rows; ++y, row = tkp_next_row(patch, row)) {
        for (ptrdiff_t i = 0; i < runs.count; ++i) {
          tkp_dot_lanes(&lanes, image + row + i * runs.input_step, bias.input_offset,
                        filter + y * runs.filter_row + i * runs.length, runs.filter_size,
                        runs.length);
        }
      }
    }
    tkp_finish_lanes(&p->weighting, &lanes, channel, output);
  }
  return channel;
}

TKP_INLINE void tkp_conv_pixel(tkp_kind kind, const tkp_conv_params* p, const tkp_call* call,
                               const tkp_patch* patch, void* output) {
  int32_t channel = 0;
  for (int32_t input = 0; input < p->window.input_channels; input += p->group_inputs) {
    const int32_t end = channel + p->group_outputs;
    if (kind == TKP_KIND_S8)
      channel = tkp_conv_lanes(p, call, patch, input, channel, end, (int8_t*)output);
    for (; channel < end; ++channel) tkp_conv_channel(kind, p, call, patch, input, channel, output);
  }
}

TKP_SLIDING_KERNEL(tkp_conv_f32, tkp_conv_params, tkp_conv_pixel, TKP_KIND_F32)
TKP_SLIDING_KERNEL(tkp_conv_s8, tkp_conv_params, tkp_conv_pixel, TKP_KIND_S8)
TKP_SLIDING_KERNEL(tkp_conv_u8, tkp_conv_params, tkp_conv_pixel, TKP_KIND_U8)
TKP_SLIDING_KERNEL(tkp_conv_s16, tkp_conv_params, tkp_conv_pixel, TKP_KIND_S16)
TKP_SLIDING_KERNEL(tkp_conv_s16_wide, tkp_conv_params, tkp_conv_pixel, TKP_KIND_S16_WIDE)
TKP_SLIDING_KERNEL(tkp_conv_s8_by_s4, tkp_conv_params, tkp_conv_pixel,
                   TKP_KIND_WITH(TKP_KIND_S8, TKP_WEIGHTS_S4))
TKP_SLIDING_KERNEL(tkp_conv_s16_by_s4, tkp_conv_params, tkp_conv_pixel,
                   TKP_KIND_WITH(TKP_KIND_S16, TKP_WEIGHTS_S4))
TKP_SLIDING_KERNEL(tkp_conv_s16_wide_by_s4, tkp_conv_params, tkp_conv_pixel,
                   TKP_KIND_WITH(TKP_KIND_S16_WIDE, TKP_WEIGHTS_S4))
