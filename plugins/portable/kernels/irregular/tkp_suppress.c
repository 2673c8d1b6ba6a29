#include "tkp_suppress.h"

#include <math.h>

/* A heap of boxes with the best score on top. An entry is a box, or its complement once chosen. */
typedef struct tkp_candidates {
  int32_t* heap;
  int32_t size;
  const float* scores;
} tkp_candidates;

static inline float tkp_score_of(const tkp_candidates* c, int32_t entry) {
  return c->scores[entry < 0 ? ~entry : entry];
}

TKP_APART void tkp_raise_candidate(tkp_candidates* c, int32_t hole, int32_t entry) {
  const float score = tkp_score_of(c, entry);
  for (; hole > 0 && tkp_score_of(c, c->heap[(hole - 1) / 2]) < score; hole = (hole - 1) / 2)
    c->heap[hole] = c->heap[(hole - 1) / 2];
  c->heap[hole] = entry;
}

/* The hole sinks to a leaf, to the right among equals. That gives ties LiteRT's order. */
TKP_APART int32_t tkp_best_candidate(tkp_candidates* c) {
  const int32_t best = c->heap[0];
  int32_t hole = 0;
  --c->size;
  while (hole < c->size / 2) {
    int32_t child = 2 * hole + 2;
    if (child == c->size || tkp_score_of(c, c->heap[child]) < tkp_score_of(c, c->heap[child - 1]))
      --child;
    c->heap[hole] = c->heap[child];
    hole = child;
  }
  tkp_raise_candidate(c, hole, c->heap[c->size]);
  return best;
}

/* Returns the intersection over the union. A box is any two opposite corners. */
TKP_APART float tkp_box_overlap(const float* a, const float* b) {
  float area_a = 1, area_b = 1, shared = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const int a_low = a[axis + 2] < a[axis] ? 2 : 0, b_low = b[axis + 2] < b[axis] ? 2 : 0;
    const float a_from = a[axis + a_low], a_to = a[axis + 2 - a_low];
    const float b_from = b[axis + b_low], b_to = b[axis + 2 - b_low];
    const float side = (a_to < b_to ? a_to : b_to) - (a_from > b_from ? a_from : b_from);
    if (!(side > 0)) return 0;
    area_a *= a_to - a_from;
    area_b *= b_to - b_from;
    shared *= side;
  }
  return area_a > 0 && area_b > 0 ? shared / (area_a + area_b - shared) : 0;
}

int tkp_suppress(const tkp_suppress_params* p, const tkp_call* call) {
  const float* boxes = (const float*)call->inputs[0].data;
  const int32_t wanted = *(const int32_t*)call->inputs[2].data;
  const float most_overlap = *(const float*)call->inputs[3].data;
  const float least_score = *(const float*)call->inputs[4].data;
  const float sigma = p->may_decay ? *(const float*)call->inputs[5].data : 0;
  if (wanted < 0 || wanted > p->room || !(most_overlap >= 0 && most_overlap <= 1) || !(sigma >= 0))
    return 1;

  tkp_candidates c = {(int32_t*)call->scratch[0], 0, (const float*)call->inputs[1].data};
  int32_t* compared = NULL; /* A box's score has decayed by so many of the chosen ones. */
  float* decayed = NULL;
  if (sigma > 0) {
    compared = c.heap + p->boxes;
    decayed = (float*)(compared + p->boxes);
    for (int32_t box = 0; box < p->boxes; ++box) {
      compared[box] = 0;
      decayed[box] = c.scores[box];
    }
    c.scores = decayed;
  }
  for (int32_t box = 0; box < p->boxes; ++box) {
    if (c.scores[box] > least_score) tkp_raise_candidate(&c, c.size++, box);
  }

  int32_t* chosen = (int32_t*)call->outputs[0].data;
  int32_t count = 0;
  while (count < wanted && c.size > 0) {
    int32_t box = tkp_best_candidate(&c);
    if (box < 0) continue;
    float score = c.scores[box];
    int is_alive = 1;
    for (int32_t i = count; is_alive && i-- > (compared ? compared[box] : 0);) {
      const float overlap =
          tkp_box_overlap(boxes + 4 * (ptrdiff_t)box, boxes + 4 * (ptrdiff_t)chosen[i]);
      if (decayed) score *= expf(-0.5f / sigma * overlap * overlap);
      is_alive = overlap < most_overlap && score > least_score;
    }
    if (!is_alive) continue;
    if (decayed && score != decayed[box]) {
      decayed[box] = score;
      compared[box] = count;
    } else {
      chosen[count++] = box;
      box = ~box; /* LiteRT puts it back too, which decides the order of later ties. */
    }
    tkp_raise_candidate(&c, c.size++, box);
  }

  for (int32_t i = 0; i < p->room; ++i) {
    if (i >= count) chosen[i] = 0;
    if (p->has_scores) ((float*)call->outputs[1].data)[i] = i < count ? c.scores[chosen[i]] : 0;
  }
  *(int32_t*)call->outputs[1 + p->has_scores].data = count;
  return 0;
}
