/* Nothing is stored for each anchor. A scan of the scores finds the next few candidates in order,
 * only those are decoded, and the boxes that are kept so far are read from the outputs. */
#include <math.h>

#include "../tkp_math.h"
#include "tkp_custom.h"

TKP_INLINE float tkp_real_at(const tkp_encoding* encoding, const void* data, int32_t index) {
  if (encoding->type == TKP_ENCODED_F32) return ((const float*)data)[index];
  const int32_t level = encoding->type == TKP_ENCODED_S8 ? (int32_t)((const int8_t*)data)[index]
                                                         : (int32_t)((const uint8_t*)data)[index];
  return (float)(level - encoding->zero_point) * encoding->scale;
}

/* Returns the largest of `count` values. Levels are compared as they are stored. */
TKP_INLINE float tkp_largest_real(const tkp_encoding* encoding, const void* data, int32_t first,
                                  int32_t count) {
  if (encoding->type == TKP_ENCODED_F32) {
    const float* values = (const float*)data + first;
    float largest = values[0];
    for (int32_t i = 1; i < count; ++i) largest = values[i] > largest ? values[i] : largest;
    return largest;
  }
  const uint8_t* levels = (const uint8_t*)data + first;
  const int32_t sign = encoding->type == TKP_ENCODED_S8 ? 128 : 0;
  int32_t highest = 0;
  for (int32_t i = 0; i < count; ++i) highest = tkp_max(highest, levels[i] ^ sign);
  return (float)(highest - sign - encoding->zero_point) * encoding->scale;
}

/* Goes through the anchors by falling score, and then by rising index. */
typedef struct tkp_ranking {
  int32_t first_class, classes; /* an anchor's score is the best of these */
  float least_score;
  int32_t next, count; /* of the batch in the scratch */
  tkp_candidate last;  /* its anchor is negative at the start */
} tkp_ranking;

TKP_APART void tkp_rank_batch(const tkp_detect_params* p, const tkp_call* call, tkp_ranking* r) {
  tkp_candidate* batch = (tkp_candidate*)call->scratch[0];
  int32_t first = p->score_step - p->classes + r->first_class;
  int32_t count = 0;
  for (int32_t anchor = 0; anchor < p->anchor_count; ++anchor, first += p->score_step) {
    const float score = tkp_largest_real(&p->scores, call->inputs[1].data, first, r->classes);
    if (count == p->batch ? !(score > batch[count - 1].score) : !(score >= r->least_score))
      continue;
    if (r->last.anchor >= 0 &&
        (anchor <= r->last.anchor ? score >= r->last.score : score > r->last.score)) {
      continue;
    }
    int32_t place = count < p->batch ? count++ : count - 1;
    for (; place > 0 && batch[place - 1].score < score; --place) batch[place] = batch[place - 1];
    batch[place].score = score;
    batch[place].anchor = anchor;
  }
  r->next = 0;
  r->count = count;
}

/* Moves `last` on. Returns 0 at the end. */
TKP_INLINE int tkp_rank_next(const tkp_detect_params* p, const tkp_call* call, tkp_ranking* r) {
  if (r->last.anchor < 0 || r->next == p->batch) tkp_rank_batch(p, call, r);
  if (r->next == r->count) return 0;
  r->last = ((const tkp_candidate*)call->scratch[0])[r->next++];
  return 1;
}

/* Gives the least y and x, then the greatest. It counts in double as LiteRT does, since the last
 * bit decides an overlap that lies at the limit. */
TKP_APART void tkp_decode_box(const tkp_detect_params* p, const tkp_call* call, int32_t anchor,
                              float* box) {
  const void *offsets = call->inputs[0].data, *anchors = call->inputs[2].data;
  for (int32_t axis = 0; axis < 2; ++axis) {
    const int32_t at = anchor * p->offset_step + axis;
    const double shift = (double)tkp_real_at(&p->offsets, offsets, at) /
                         (double)(axis == 0 ? p->y_scale : p->x_scale);
    const double growth = (double)tkp_real_at(&p->offsets, offsets, at + 2) /
                          (double)(axis == 0 ? p->h_scale : p->w_scale);
    const double middle = (double)tkp_real_at(&p->anchors, anchors, 4 * anchor + axis);
    const double size = (double)tkp_real_at(&p->anchors, anchors, 4 * anchor + axis + 2);
    const float centre = (float)(shift * size + middle);
    const float half = (float)(0.5 * exp(growth) * size);
    box[axis] = centre - half;
    box[axis + 2] = centre + half;
  }
}

TKP_INLINE float tkp_common_length(const float* a, const float* b) {
  const float length = (a[2] < b[2] ? a[2] : b[2]) - (a[0] > b[0] ? a[0] : b[0]);
  return length > 0 ? length : 0;
}

TKP_APART int tkp_boxes_overlap(const float* a, const float* b, float most) {
  const float area_a = (a[2] - a[0]) * (a[3] - a[1]), area_b = (b[2] - b[0]) * (b[3] - b[1]);
  if (area_a <= 0 || area_b <= 0) return 0;
  const float common = tkp_common_length(a, b) * tkp_common_length(a + 1, b + 1);
  return common / (area_a + area_b - common) > most;
}

TKP_INLINE float* tkp_box_in_row(const tkp_call* call, int32_t row) {
  return (float*)call->outputs[0].data + (ptrdiff_t)4 * row;
}

TKP_APART void tkp_put_detection(const tkp_call* call, int32_t row, const float* box, float label,
                                 float score) {
  for (int32_t i = 0; i < 4; ++i) tkp_box_in_row(call, row)[i] = box[i];
  ((float*)call->outputs[1].data)[row] = label;
  ((float*)call->outputs[2].data)[row] = score;
}

TKP_INLINE void tkp_clear_detections(const tkp_detect_params* p, const tkp_call* call) {
  static const float none[4] = {0, 0, 0, 0};
  for (int32_t row = 0; row < p->most_boxes * p->rows_per_box; ++row)
    tkp_put_detection(call, row, none, 0, 0);
}

/* Gives the box a row for each of its best classes, by falling score and then by rising class. */
TKP_INLINE void tkp_put_classes(const tkp_detect_params* p, const tkp_call* call, int32_t anchor,
                                const float* box, int32_t first_row) {
  const int32_t first = (anchor + 1) * p->score_step - p->classes;
  int32_t last = -1;
  float last_score = 0;
  for (int32_t row = 0; row < p->rows_per_box; ++row) {
    int32_t best = -1;
    float best_score = 0;
    for (int32_t label = 0; label < p->classes; ++label) {
      const float score = tkp_real_at(&p->scores, call->inputs[1].data, first + label);
      if (last >= 0 && !(label > last ? score <= last_score : score < last_score)) continue;
      if (best >= 0 && !(score > best_score)) continue;
      best = label;
      best_score = score;
    }
    if (best < 0) return;
    tkp_put_detection(call, first_row + row, box, (float)best, best_score);
    last = best;
    last_score = best_score;
  }
}

int tkp_detect_fast(const tkp_detect_params* p, const tkp_call* call) {
  tkp_ranking ranking = {0, p->classes, p->least_score, 0, 0, {0, -1}};
  int32_t count = 0;
  tkp_clear_detections(p, call);
  while (count < p->most_boxes && tkp_rank_next(p, call, &ranking)) {
    float box[4];
    int32_t kept = 0;
    tkp_decode_box(p, call, ranking.last.anchor, box);
    while (kept < count &&
           !tkp_boxes_overlap(tkp_box_in_row(call, kept * p->rows_per_box), box, p->most_overlap)) {
      ++kept;
    }
    if (kept == count)
      tkp_put_classes(p, call, ranking.last.anchor, box, p->rows_per_box * count++);
  }
  *(float*)call->outputs[3].data = (float)count;
  return 0;
}

/* Merges one class into the `count` rows so far, and returns their new count. As in LiteRT, it
 * comes after the earlier classes where scores are equal. */
TKP_INLINE int32_t tkp_merge_class(const tkp_detect_params* p, const tkp_call* call, int32_t label,
                                   int32_t count) {
  const float* labels = (const float*)call->outputs[1].data;
  const float* scores = (const float*)call->outputs[2].data;
  const float least_score = count == p->most_boxes ? scores[count - 1] : p->least_score;
  tkp_ranking ranking = {label, 1, least_score, 0, 0, {0, -1}};
  int32_t place = 0;
  for (int32_t added = 0; added < p->most_per_class && tkp_rank_next(p, call, &ranking);) {
    float box[4];
    int32_t kept = 0;
    while (place < count && scores[place] >= ranking.last.score) ++place;
    if (place == p->most_boxes) break;
    tkp_decode_box(p, call, ranking.last.anchor, box);
    while (kept < place && (labels[kept] != (float)label ||
                            !tkp_boxes_overlap(tkp_box_in_row(call, kept), box, p->most_overlap))) {
      ++kept;
    }
    if (kept < place) continue;
    count = tkp_min(count + 1, p->most_boxes);
    for (int32_t row = count - 1; row > place; --row)
      tkp_put_detection(call, row, tkp_box_in_row(call, row - 1), labels[row - 1], scores[row - 1]);
    tkp_put_detection(call, place++, box, (float)label, ranking.last.score);
    ++added;
  }
  return count;
}

int tkp_detect_regular(const tkp_detect_params* p, const tkp_call* call) {
  int32_t count = 0;
  tkp_clear_detections(p, call);
  for (int32_t label = 0; label < p->classes; ++label)
    count = tkp_merge_class(p, call, label, count);
  *(float*)call->outputs[3].data = (float)count;
  return 0;
}
