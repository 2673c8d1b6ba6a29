/* Each output gathers the inputs that add to it, so no buffer of sums is needed. */
#include "tkp_products.h"

/* Inputs [first, end) reach one output; input i does so by tap `reach` - i x stride. */
typedef struct tkp_sources {
  int32_t first;
  int32_t end;
  int32_t reach;
} tkp_sources;

static tkp_sources tkp_sources_of(const tkp_window_axis* axis, int32_t output) {
  const int32_t reach = output + axis->padding;
  const tkp_sources result = {tkp_max(reach - axis->taps + axis->stride, 0) / axis->stride,
                              tkp_min(reach / axis->stride + 1, axis->input), reach};
  return result;
}

TKP_INLINE void tkp_gather_pixel(tkp_kind kind, const tkp_conv_params* p, const tkp_call* call,
                                 const tkp_patch* patch, tkp_sources rows, tkp_sources columns,
                                 void* output) {
  const tkp_window* window = &p->window;
  const int32_t depth = window->input_channels;
  const tkp_bias bias = tkp_bias_of(&p->weighting, call, 0);
  for (int32_t channel = 0; channel < window->output_channels; ++channel) {
    tkp_total total = {0, 0, 0};
    size_t row = patch->first_row;
    for (int32_t y = rows.first; y < rows.end; ++y, row = tkp_next_row(patch, row)) {
      const int32_t filter_row =
          channel * window->rows.taps + (rows.reach - y * window->rows.stride);
      for (int32_t x = columns.first; x < columns.end; ++x) {
        const int32_t tap =
            filter_row * window->columns.taps + (columns.reach - x * window->columns.stride);
        total = tkp_dot(total, tkp_run_at(kind, patch->data + row, x * depth, 1, bias.input_offset),
                        tkp_run_at(tkp_weight_kind(kind), call->inputs[1].data, tap * depth, 1,
                                   p->weighting.filter_offset),
                        depth);
      }
    }
    tkp_finish(kind, &p->weighting, total, bias.values, channel, output);
  }
}

TKP_INLINE void tkp_transpose_conv_rows(tkp_kind kind, const tkp_conv_params* p,
                                        const tkp_call* call) {
  const tkp_window* window = &p->window;
  const size_t pixel_bytes = (size_t)window->output_channels * tkp_kind_bytes(kind);
  const size_t input_row_bytes =
      (size_t)window->columns.input * (size_t)window->input_channels * tkp_kind_bytes(kind);
  const int32_t end = tkp_end_row(call, window->batches * window->rows.output);
  for (int32_t y = call->first_row; y < end; ++y) {
    const tkp_sources rows = tkp_sources_of(&window->rows, y % window->rows.output);
    /* An output row that no input reaches has only the bias. */
    const int32_t top = rows.first < rows.end
                            ? y / window->rows.output * window->rows.input + rows.first
                            : call->inputs[2].first_row;
    const tkp_patch patch = tkp_patch_at(call->inputs + 2, top, input_row_bytes);
    char* output = (char*)tkp_row(call->outputs, y, (size_t)window->columns.output * pixel_bytes);
    for (int32_t x = 0; x < window->columns.output; ++x, output += pixel_bytes)
      tkp_gather_pixel(kind, p, call, &patch, rows, tkp_sources_of(&window->columns, x), output);
  }
}

TKP_TYPED_KERNEL(tkp_transpose_conv_f32, tkp_conv_params, tkp_transpose_conv_rows, TKP_KIND_F32)
TKP_TYPED_KERNEL(tkp_transpose_conv_s8, tkp_conv_params, tkp_transpose_conv_rows, TKP_KIND_S8)
TKP_TYPED_KERNEL(tkp_transpose_conv_u8, tkp_conv_params, tkp_transpose_conv_rows, TKP_KIND_U8)
TKP_TYPED_KERNEL(tkp_transpose_conv_s16, tkp_conv_params, tkp_transpose_conv_rows, TKP_KIND_S16)
TKP_TYPED_KERNEL(tkp_transpose_conv_s16_wide, tkp_conv_params, tkp_transpose_conv_rows,
                 TKP_KIND_S16_WIDE)
TKP_TYPED_KERNEL(tkp_transpose_conv_s16_wide_plus_s16, tkp_conv_params, tkp_transpose_conv_rows,
                 TKP_KIND_WITH(TKP_KIND_S16_WIDE, TKP_BIAS_S16))
