#include "tkp_fused.h"
#include "tkp_products.h"

/* These are the rows [first_row, end_row) of the channels [first, first + count). */
typedef struct tkp_uib_tile {
  int32_t first_row;
  int32_t end_row;
  int32_t first;
  int32_t count;
} tkp_uib_tile;

/* It has the stage's result from that row on. */
static tkp_operand tkp_uib_result(const tkp_uib_stage* stage, const tkp_call* call, int32_t row) {
  const tkp_operand result = {(char*)call->scratch[0] + stage->result, row, 0};
  return result;
}

/* `filter` holds the tile's channels alone. A depthwise's input does too. */
static tkp_operand tkp_uib_run(const tkp_uib_stage* stage, const tkp_call* call,
                               const tkp_uib_tile* tile, const tkp_operand* input, void* filter,
                               int is_depthwise) {
  tkp_conv_params layer = stage->conv;
  tkp_weighting* q = &layer.weighting;
  tkp_operand inputs[3];
  const tkp_operand output = tkp_uib_result(stage, call, tile->first_row);
  const tkp_call part = {inputs, &output, NULL, NULL, tile->first_row, tile->end_row};
  inputs[0] = *input;
  inputs[1].data = filter;
  if (q->bias_input != 0) inputs[2].data = (int32_t*)call->inputs[stage->bias].data + tile->first;
  if (q->folded_bias != NULL) q->folded_bias += tile->first;
  q->multipliers += tile->first & -q->per_channel;
  q->shifts += tile->first & -q->per_channel;
  layer.window.output_channels = tile->count;
  *(is_depthwise ? &layer.window.input_channels : &layer.group_outputs) = tile->count;
  stage->run(&layer, &part);
  return output;
}

static tkp_operand tkp_uib_expand(const tkp_uib_params* p, const tkp_call* call, tkp_uib_tile tile,
                                  const tkp_operand* input) {
  int8_t* filter = (int8_t*)call->inputs[p->expand.filter].data;
  if (p->middle.run != NULL) {
    const tkp_window_axis* rows = &p->middle.conv.window.rows;
    const int32_t span = (rows->taps - 1) * rows->dilation + 1;
    tile.first_row = tkp_clamp(tile.first_row * rows->stride - rows->padding, 0, rows->input - 1);
    tile.end_row =
        tkp_clamp((tile.end_row - 1) * rows->stride - rows->padding + span, 1, rows->input);
  }
  return tkp_uib_run(&p->expand, call, &tile, input,
                     filter + (ptrdiff_t)tile.first * p->expand.conv.group_inputs, 0);
}

static tkp_operand tkp_uib_filter(const tkp_uib_params* p, const tkp_call* call,
                                  const tkp_uib_tile* tile, const tkp_operand* expanded) {
  const tkp_window* window = &p->middle.conv.window;
  const int8_t* const filter = (const int8_t*)call->inputs[p->middle.filter].data + tile->first;
  int8_t* const taps = (int8_t*)call->scratch[0] + p->taps;
  for (ptrdiff_t tap = 0; tap < (ptrdiff_t)window->rows.taps * window->columns.taps; ++tap) {
    for (ptrdiff_t i = 0; i < tile->count; ++i)
      taps[tap * tile->count + i] = filter[tap * window->output_channels + i];
  }
  return tkp_uib_run(&p->middle, call, tile, expanded, taps, 1);
}

/* It adds one slice's share to the sums of `pixels` pixels. The first slice starts them. */
static void tkp_uib_project(const tkp_uib_params* p, const tkp_call* call, const tkp_uib_tile* tile,
                            int32_t pixels, const int8_t* x) {
  const tkp_conv_params* layer = &p->project.conv;
  const int32_t channels = layer->window.output_channels;
  const int32_t depth = layer->group_inputs;
  const int32_t offset = layer->weighting.folded_bias != NULL ? 0 : layer->weighting.input_offset;
  const int8_t* const filter = (const int8_t*)call->inputs[p->project.filter].data + tile->first;
  uint32_t* sums = (uint32_t*)tkp_uib_result(&p->project, call, 0).data;
  for (; pixels > 0; --pixels, x += tile->count, sums += channels) {
    ptrdiff_t channel = 0;
    for (; channels - channel >= TKP_LANES; channel += TKP_LANES) {
      tkp_lanes* lanes = (tkp_lanes*)(sums + channel);
      if (tile->first == 0) *lanes = tkp_lanes_at(NULL, 0);
      tkp_dot_lanes(lanes, x, offset, filter + channel * depth, depth, tile->count);
    }
    for (; channel < channels; ++channel) {
      uint32_t sum = tile->first == 0 ? 0 : sums[channel];
      for (ptrdiff_t i = 0; i < tile->count; ++i)
        sum += (uint32_t)((x[i] + offset) * filter[channel * depth + i]);
      sums[channel] = sum;
    }
  }
}

/* The bytes may start where the sums do, since each lies no higher than its sum. */
static void tkp_uib_finish(const tkp_uib_params* p, const tkp_call* call, int32_t pixels,
                           int8_t* output) {
  const tkp_weighting* q = &p->project.conv.weighting;
  const int32_t channels = p->project.conv.window.output_channels;
  const void* bias = q->bias_input != 0 ? call->inputs[p->project.bias].data : q->folded_bias;
  const int32_t* sums = (const int32_t*)tkp_uib_result(&p->project, call, 0).data;
  for (; pixels > 0; --pixels, sums += channels, output += channels) {
    for (int32_t channel = 0; channel < channels; ++channel) {
      tkp_finish(TKP_KIND_S8, q, tkp_get_total(tkp_sum_kind(TKP_KIND_S8), sums, channel), bias,
                 channel, output);
    }
  }
}

static void tkp_uib_band(const tkp_uib_params* p, const tkp_call* call, const tkp_operand* input,
                         int32_t first_row, int32_t end_row) {
  const tkp_window* window = &p->project.conv.window;
  const int32_t pixels = (end_row - first_row) * window->columns.output;
  tkp_uib_tile tile = {first_row, end_row, 0, 0};
  for (; tile.first < window->input_channels; tile.first += tile.count) {
    tile.count = tkp_clamp(window->input_channels - tile.first, 1, TKP_UIB_SLICE);
    tkp_operand slice = tkp_uib_expand(p, call, tile, input);
    if (p->middle.run != NULL) slice = tkp_uib_filter(p, call, &tile, &slice);
    tkp_uib_project(p, call, &tile, pixels, (const int8_t*)slice.data);
  }
  const size_t row_bytes = (size_t)window->columns.output * (size_t)window->output_channels;
  const tkp_operand projected = tkp_uib_result(&p->project, call, first_row);
  tkp_uib_finish(
      p, call, pixels,
      (int8_t*)tkp_row(p->add != NULL ? &projected : call->outputs, first_row, row_bytes));
  if (p->add != NULL) {
    tkp_operand terms[2];
    const tkp_call sum = {terms, call->outputs, NULL, NULL, first_row, end_row};
    terms[p->projected_input] = projected;
    terms[1 - p->projected_input] = call->inputs[0];
    p->add(&p->residual, &sum);
  }
}

int tkp_uib_s8(const tkp_uib_params* p, const tkp_call* call) {
  const int32_t rows = p->project.conv.window.rows.output;
  tkp_operand input = call->inputs[0];
  if (p->start.run != NULL) {
    tkp_operand inputs[3];
    const tkp_call start = {inputs, &input, NULL, NULL, 0, 0};
    inputs[0] = input;
    inputs[1] = call->inputs[p->start.filter];
    inputs[2] = call->inputs[p->start.bias];
    input = tkp_uib_result(&p->start, call, 0);
    p->start.run(&p->start.conv, &start);
  }
  for (int32_t row = 0; row < rows; row += p->band)
    tkp_uib_band(p, call, &input, row, tkp_clamp(row + p->band, 1, rows));
  return 0;
}
