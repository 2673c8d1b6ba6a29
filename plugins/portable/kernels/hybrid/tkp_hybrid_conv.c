#include "tkp_levels.h"

/* A pixel's function gets this in place of the parameters. */
typedef struct tkp_hybrid_image {
  const tkp_hybrid_conv_params* p;
  const tkp_call* call;
  tkp_range range;
} tkp_hybrid_image;

TKP_INLINE int32_t tkp_image_floats(const tkp_window* window) {
  return window->rows.input * window->columns.input * window->input_channels;
}

/* An image's range is known before any of its outputs is written. */
TKP_APART int tkp_slide_by_images(const tkp_hybrid_conv_params* p, const tkp_call* call,
                                  tkp_pixel_function* pixel) {
  tkp_window window = p->window;
  tkp_operand input = call->inputs[0];
  tkp_operand output = call->outputs[0];
  const tkp_call one = {&input, &output, NULL, NULL, 0, 0};
  window.batches = 1;
  for (int32_t batch = 0; batch < p->window.batches; ++batch) {
    const tkp_hybrid_image image = {
        p, call,
        tkp_range_of((const float*)input.data, 1, tkp_image_floats(&window),
                     p->weighting.is_asymmetric)};
    tkp_slide(&window, sizeof(float), pixel, &image, &one);
    input.data = (float*)input.data + tkp_image_floats(&window);
    output.data = (float*)output.data +
                  (ptrdiff_t)window.rows.output * window.columns.output * window.output_channels;
  }
  return 0;
}

TKP_INLINE tkp_sums tkp_group_sums(const tkp_hybrid_conv_params* p, const tkp_call* call,
                                   tkp_slot* slots) {
  const tkp_sums sums = {call->inputs[1].data,
                         p->weighting.is_packed,
                         p->window.rows.taps * p->window.columns.taps * p->group_inputs,
                         1,
                         p->group_outputs,
                         slots,
                         1};
  return sums;
}

static void tkp_hybrid_conv_pixel(const void* context, const tkp_call* one, const tkp_patch* patch,
                                  void* output) {
  const tkp_hybrid_image* image = (const tkp_hybrid_image*)context;
  const tkp_hybrid_conv_params* p = image->p;
  const tkp_window* window = &p->window;
  const int32_t input_step = window->columns.dilation * window->input_channels;
  /* Neighbouring taps are one run where they are contiguous in the image too. */
  const int32_t joined = input_step == p->group_inputs ? patch->columns : 1;
  tkp_sums sums = tkp_group_sums(p, image->call, (tkp_slot*)output);
  int32_t filter = patch->first_tap * p->group_inputs;
  (void)one;
  for (int32_t input = 0; input < window->input_channels; input += p->group_inputs) {
    size_t row = patch->first_row;
    tkp_clear_sums(&sums);
    for (int32_t y = 0; y < patch->rows; ++y, row = tkp_next_row(patch, row)) {
      for (int32_t x = 0; x < patch->columns; x += joined) {
        tkp_add_products(&sums, filter + (y * window->columns.taps + x) * p->group_inputs,
                         &image->range,
                         (const float*)(patch->data + row) + input + (ptrdiff_t)x * input_step, 1,
                         joined * p->group_inputs);
      }
    }
    sums.slots += sums.units;
    filter = tkp_wrapping_add(filter, sums.units * sums.unit_step);
  }
  tkp_finish_sums(&p->weighting, image->call, image->range.scale, (tkp_slot*)output,
                  window->output_channels);
}

int tkp_hybrid_conv(const tkp_hybrid_conv_params* p, const tkp_call* call) {
  return tkp_slide_by_images(p, call, tkp_hybrid_conv_pixel);
}

TKP_INLINE void tkp_add_depthwise_tap(tkp_kind kind, const tkp_hybrid_image* image,
                                      const float* pixel, int32_t first, tkp_slot* slots) {
  const void* weights = image->call->inputs[1].data;
  const tkp_range range = image->range;
  const int32_t inputs = image->p->window.input_channels;
  const int32_t multiplier = image->p->group_outputs;
  for (int32_t input = 0; input < inputs; ++input) {
    const int32_t value = tkp_level_of(&range, pixel[input]) - range.zero_point;
    for (int32_t i = 0; i < multiplier; ++i, ++slots)
      slots->sum = tkp_wrapping_add(slots->sum, value * tkp_get(kind, weights, first++));
  }
}

static void tkp_hybrid_depthwise_pixel(const void* context, const tkp_call* one,
                                       const tkp_patch* patch, void* output) {
  const tkp_hybrid_image* image = (const tkp_hybrid_image*)context;
  const tkp_window* window = &image->p->window;
  const ptrdiff_t input_step = (ptrdiff_t)window->columns.dilation * window->input_channels;
  tkp_slot* slots = (tkp_slot*)output;
  size_t row = patch->first_row;
  (void)one;
  for (int32_t channel = 0; channel < window->output_channels; ++channel) slots[channel].sum = 0;
  for (int32_t y = 0; y < patch->rows; ++y, row = tkp_next_row(patch, row)) {
    for (int32_t x = 0; x < patch->columns; ++x) {
      const float* pixel = (const float*)(patch->data + row) + x * input_step;
      const int32_t first =
          (patch->first_tap + y * window->columns.taps + x) * window->output_channels;
      if (image->p->weighting.is_packed) {
        tkp_add_depthwise_tap(TKP_KIND_S4, image, pixel, first, slots);
      } else {
        tkp_add_depthwise_tap(TKP_KIND_S8, image, pixel, first, slots);
      }
    }
  }
  tkp_finish_sums(&image->p->weighting, image->call, image->range.scale, slots,
                  window->output_channels);
}

int tkp_hybrid_depthwise(const tkp_hybrid_conv_params* p, const tkp_call* call) {
  return tkp_slide_by_images(p, call, tkp_hybrid_depthwise_pixel);
}

TKP_INLINE void tkp_add_sources(const tkp_window* window, const tkp_sums* sums,
                                const tkp_range* range, const float* image, int32_t y, int32_t x) {
  const int32_t depth = window->input_channels;
  for (int32_t i = 0; i < window->rows.taps; ++i) {
    const int32_t row = tkp_transposed_source(&window->rows, y, i);
    for (int32_t j = 0; row >= 0 && j < window->columns.taps; ++j) {
      const int32_t column = tkp_transposed_source(&window->columns, x, j);
      if (column < 0) continue;
      tkp_add_products(sums, (i * window->columns.taps + j) * depth, range,
                       image + ((ptrdiff_t)row * window->columns.input + column) * depth, 1, depth);
    }
  }
}

int tkp_hybrid_transpose_conv(const tkp_hybrid_conv_params* p, const tkp_call* call) {
  const tkp_window* window = &p->window;
  const float* image = (const float*)call->inputs[2].data;
  tkp_sums sums = tkp_group_sums(p, call, (tkp_slot*)call->outputs->data);
  for (int32_t batch = 0; batch < window->batches; ++batch, image += tkp_image_floats(window)) {
    const tkp_range range =
        tkp_range_of(image, 1, tkp_image_floats(window), p->weighting.is_asymmetric);
    for (int32_t y = 0; y < window->rows.output; ++y) {
      for (int32_t x = 0; x < window->columns.output; ++x, sums.slots += sums.units) {
        tkp_clear_sums(&sums);
        tkp_add_sources(window, &sums, &range, image, y, x);
        tkp_finish_sums(&p->weighting, call, range.scale, sums.slots, sums.units);
      }
    }
  }
  return 0;
}
