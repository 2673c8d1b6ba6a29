/* This kernel walks over the operands of an elementwise operator, and calls a loop on each run. */
#ifndef TKT_MAP_H
#define TKT_MAP_H

#include "plugins/tuned/kernels/tkt_elements.h"

/* `count` is at least 1. The output may be either input. */
typedef void tkt_map_loop(const void* constants, const void* first, const void* second,
                          void* output, int32_t count);

/* In an input that is broadcast, both sizes are 0. */
typedef struct tkt_map_input {
  int32_t index;
  int32_t row_bytes;
  int32_t run_bytes;
} tkt_map_input;

typedef struct tkt_map_params {
  tkt_map_loop* loop;
  const void* constants;
  tkt_map_input first;
  tkt_map_input second;
  int32_t rows;
  int32_t row_bytes; /* These two are the output's. */
  int32_t run_bytes;
  int32_t count;
} tkt_map_params;

TKT_KERNEL int tkt_map(const tkt_map_params* p, const tkp_call* call) {
  const int32_t end_row = tkp_end_row(call, p->rows);
  for (int32_t y = call->first_row; y < end_row; ++y) {
    const char* first =
        (const char*)tkp_row(call->inputs + p->first.index, y, (size_t)p->first.row_bytes);
    const char* second =
        (const char*)tkp_row(call->inputs + p->second.index, y, (size_t)p->second.row_bytes);
    char* output = (char*)tkp_row(call->outputs, y, (size_t)p->row_bytes);
    const char* const end = output + p->row_bytes;
    do {
      p->loop(p->constants, first, second, output, p->count);
      first += p->first.run_bytes;
      second += p->second.run_bytes;
      output += p->run_bytes;
    } while (output != end);
  }
  return 0;
}

/* These start a tkt_map_loop in C, and one in assembly. */
#define TKT_MAP_LOOP(name)                                                                        \
  TKT_APART void name(const void* constants, const void* first, const void* second, void* output, \
                      int32_t count)
#define TKT_MAP_ASSEMBLY(name)                                                       \
  TKT_LOOP void name(TKT_UNUSED const void* constants, TKT_UNUSED const void* first, \
                     TKT_UNUSED const void* second, TKT_UNUSED void* output,         \
                     TKT_UNUSED int32_t count)

#endif
