#include <string.h>

#include "tkp_hops.h"

int tkp_keep_rows(const tkp_keep_rows_params* p, const tkp_call* call) {
  const size_t head = (size_t)p->head_bytes, kept = (size_t)p->kept_bytes;
  const size_t tail = (size_t)p->tail_bytes;
  char* rows = (char*)call->outputs->data;
  for (size_t block = 0; block < (size_t)p->blocks; ++block, rows += head + kept + tail) {
    if (head != 0) memcpy(rows, (const char*)call->inputs[1].data + block * head, head);
    memmove(rows + head, rows + head + p->shift_bytes, kept);
    memcpy(rows + head + kept, (const char*)call->inputs->data + block * (size_t)p->tail_step,
           tail);
  }
  return 0;
}
