#include "tkp_window.h"

#include "tkp_math.h"

typedef struct tkp_taps {
  int32_t first;
  int32_t count;
  int32_t input; /* what the first one reads */
} tkp_taps;

TKP_INLINE tkp_taps tkp_taps_inside(const tkp_window_axis* axis, int32_t output) {
  tkp_taps taps = {0, axis->taps, output * axis->stride - axis->padding};
  if (taps.input < 0) {
    taps.first = (axis->dilation - 1 - taps.input) / axis->dilation;
    taps.count -= taps.first;
    taps.input += taps.first * axis->dilation;
  }
  if (taps.input + (taps.count - 1) * axis->dilation >= axis->input) {
    taps.count = (axis->input - taps.input + axis->dilation - 1) / axis->dilation;
  }
  if (taps.count <= 0) taps.first = taps.count = taps.input = 0;
  return taps;
}

int tkp_slide(const tkp_window* window, size_t element_bytes, tkp_pixel_function* pixel,
              const void* params, const tkp_call* call) {
  const size_t input_pixel = (size_t)window->input_channels * element_bytes;
  const size_t output_pixel = (size_t)window->output_channels * element_bytes;
  const size_t input_row = (size_t)window->columns.input * input_pixel;
  const size_t output_row = (size_t)window->columns.output * output_pixel;
  const int32_t end_row = tkp_end_row(call, window->rows.output);
  for (int32_t batch = 0; batch < window->batches; ++batch) {
    for (int32_t y = call->first_row; y < end_row; ++y) {
      const tkp_taps rows = tkp_taps_inside(&window->rows, y);
      const int32_t top =
          rows.count != 0 ? batch * window->rows.input + rows.input : call->inputs->first_row;
      tkp_patch patch = tkp_patch_at(call->inputs, top, input_row);
      const char* const left = patch.data;
      char* output = (char*)tkp_row(call->outputs, batch * window->rows.output + y, output_row);
      patch.row_step *= (size_t)window->rows.dilation;
      for (int32_t x = 0; x < window->columns.output; ++x, output += output_pixel) {
        const tkp_taps columns = tkp_taps_inside(&window->columns, x);
        patch.data = left + (size_t)columns.input * input_pixel;
        patch.rows = columns.count != 0 ? rows.count : 0;
        patch.columns = columns.count;
        patch.first_tap = rows.first * window->columns.taps + columns.first;
        pixel(params, call, &patch, output);
      }
    }
  }
  return 0;
}
