#include "tkp_frames.h"

#include <string.h>

#include "../tkp_kind.h"

int tkp_taper(const tkp_taper_params* p, const tkp_call* call) {
  const int32_t size = p->size, shift = p->shift;
  const int16_t* input = (const int16_t*)call->inputs[0].data;
  const int16_t* const weights = (const int16_t*)call->inputs[1].data;
  int16_t* output = (int16_t*)call->outputs->data;
  for (int32_t left = p->count; left > 0; left -= size, input += size, output += size) {
    for (int32_t i = 0; i < size; ++i)
      output[i] = (int16_t)tkp_clamp((input[i] * weights[i]) >> shift, INT16_MIN, INT16_MAX);
  }
  return 0;
}

/* It copies `count` samples, from the `first` on, of the history followed by the input. It may
 * write to the history itself. */
TKP_APART void tkp_copy_samples(int16_t* to, int32_t count, int32_t first, const int16_t* history,
                                int32_t kept, const int16_t* input) {
  const int32_t old = tkp_clamp(kept - first, 0, count);
  for (int32_t i = 0; i < old; ++i) to[i] = history[first + i];
  for (int32_t i = old; i < count; ++i) to[i] = input[first - kept + i];
}

int tkp_framer(const tkp_frames_params* p, const tkp_call* call) {
  const int32_t length = p->frames * p->step;
  const int16_t* input = (const int16_t*)call->inputs[0].data;
  int16_t* history = (int16_t*)call->inputs[1].data;
  int32_t* const steps_seen = (int32_t*)call->inputs[2].data;
  int16_t* output = (int16_t*)call->outputs[0].data;
  const int32_t lacking = p->first_gap - tkp_clamp(*steps_seen, 0, p->first_gap);
  for (int32_t stream = 0; stream < p->streams; ++stream, input += length, history += p->kept) {
    for (int32_t frame = 0; frame < p->frames; ++frame, output += p->size) {
      if (frame < lacking) {
        memset(output, 0, (size_t)p->size * sizeof *output);
      } else {
        tkp_copy_samples(output, p->size, frame * p->step, history, p->kept, input);
      }
    }
    tkp_copy_samples(history, p->kept, length, history, p->kept, input);
  }
  *steps_seen = p->first_gap - tkp_max(lacking - p->frames, 0);
  *(uint8_t*)call->outputs[1].data = lacking == 0;
  return 0;
}

int tkp_stacker(const tkp_frames_params* p, const tkp_call* call) {
  const int16_t* const input = (const int16_t*)call->inputs[0].data;
  int16_t* const history = (int16_t*)call->inputs[1].data;
  int32_t* const runs_to_go = (int32_t*)call->inputs[2].data; /* It is 0 only after a reset. */
  int16_t* const output = (int16_t*)call->outputs[0].data;
  if (*runs_to_go <= 0) {
    for (int32_t at = 0; at < p->kept; at += p->step)
      tkp_copy_samples(history + at, p->step, 0, history, 0, input);
    *runs_to_go = p->first_gap + 1;
  }
  const int is_complete = --*runs_to_go == 0;
  if (is_complete) {
    tkp_copy_samples(output, p->size, 0, history, p->kept, input);
    *runs_to_go = p->later_gap + 1;
  } else {
    memset(output, 0, (size_t)p->size * sizeof *output);
  }
  tkp_copy_samples(history, p->kept, p->step, history, p->kept, input);
  *(uint8_t*)call->outputs[1].data = (uint8_t)is_complete;
  return 0;
}

/* The history is a ring, so the time does not grow with the delay. */
int tkp_delay(const tkp_frames_params* p, const tkp_call* call) {
  const int32_t length = p->step, delay = p->kept;
  const int16_t* input = (const int16_t*)call->inputs[0].data;
  int16_t* ring = (int16_t*)call->inputs[1].data;
  int32_t* const oldest = (int32_t*)call->inputs[2].data;
  int16_t* output = (int16_t*)call->outputs->data;
  const int32_t start = tkp_clamp(*oldest, 0, delay - 1);
  for (int32_t stream = 0; stream < p->streams; ++stream, ring += delay) {
    int32_t at = start;
    for (int32_t i = 0; i < length; ++i) {
      const int16_t sample = *input++;
      *output++ = ring[at];
      ring[at] = sample;
      if (++at == delay) at = 0;
    }
    *oldest = at;
  }
  return 0;
}

/* It adds sample `index` of the frame to that of the earlier frames' sum, which ends at `kept`. */
TKP_INLINE void tkp_add_overlap(tkp_kind kind, const void* frame, const void* sums, int32_t kept,
                                int32_t index, void* to, int32_t place) {
  if (kind == TKP_KIND_F32) {
    const float earlier = index < kept ? ((const float*)sums)[index] : 0.0f;
    ((float*)to)[place] = earlier + ((const float*)frame)[index];
  } else {
    const int32_t sum =
        tkp_get(kind, frame, index) + (index < kept ? tkp_get(kind, sums, index) : 0);
    tkp_put(kind, to, place, tkp_clamp(sum, INT16_MIN, INT16_MAX));
  }
}

TKP_INLINE void tkp_overlap_add(tkp_kind kind, const tkp_frames_params* p, const tkp_call* call) {
  const int32_t step = p->step, kept = p->kept;
  const size_t bytes = tkp_kind_bytes(kind);
  const char* frame = (const char*)call->inputs[0].data;
  char* sums = (char*)call->inputs[1].data;
  char* output = (char*)call->outputs->data;
  for (int32_t stream = 0; stream < p->streams; ++stream, sums += (size_t)kept * bytes) {
    for (int32_t left = p->frames; left > 0; --left) {
      for (int32_t i = 0; i < step; ++i) tkp_add_overlap(kind, frame, sums, kept, i, output, i);
      for (int32_t i = 0; i < kept; ++i)
        tkp_add_overlap(kind, frame, sums, kept, step + i, sums, i);
      frame += (size_t)p->size * bytes;
      output += (size_t)step * bytes;
    }
  }
}

TKP_TYPED_KERNEL(tkp_overlap_add_s16, tkp_frames_params, tkp_overlap_add, TKP_KIND_S16)
TKP_TYPED_KERNEL(tkp_overlap_add_f32, tkp_frames_params, tkp_overlap_add, TKP_KIND_F32)
