#include <string.h>

#include "tkp_custom.h"

int tkp_shift_in(const tkp_shift_in_params* p, const tkp_call* call) {
  const size_t kept = (size_t)p->kept_bytes, row = (size_t)p->row_bytes;
  const char* input = (const char*)call->inputs->data;
  char* rows = (char*)call->outputs->data;
  for (int32_t batch = 0; batch < p->batches; ++batch, input += row, rows += kept + row) {
    memmove(rows, rows + row, kept);
    memcpy(rows + kept, input, row);
  }
  return 0;
}
