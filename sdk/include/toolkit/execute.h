/* The extension through which the host runs a plugin's kernels. plugin.h's rules hold here too. */
#ifndef TOOLKIT_EXECUTE_H
#define TOOLKIT_EXECUTE_H

#include "toolkit/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TK_EXECUTE_EXTENSION "toolkit.execute/1"

/* Where a tensor is. A row is one index of axis 1 of a rank-4 tensor whose batch is 1, or under
 * TK_KERNEL_GENERAL_ROWS of any such tensor of rank 3 or more.
 *
 * Row r lies at data + i x (bytes of a row), where i = r - first_row, modulo ring_rows unless that
 * is 0. A whole tensor has both at 0, and only kernels that declare rows see anything else. */
typedef struct tk_operand {
  uint32_t struct_size;
  int32_t first_row;
  int32_t ring_rows;
  void* data; /* NULL for an absent or empty tensor. Never write to a constant. */
} tk_operand;

/* The memory for one execution. Alignment, over-reads and sharing are as the kernel declared. */
typedef struct tk_call {
  uint32_t struct_size;
  /* The output rows [first_row, end_row) to compute; under TK_ROWS_ACCUMULATE, the input rows to
   * take in. Ranges come in ascending order, without gaps. Both 0: the whole operator. */
  int32_t first_row;
  int32_t end_row;
  const tk_operand* const* inputs; /* one for each of the operator's; no entry is NULL */
  const tk_operand* const* outputs;
  void* const* scratch;    /* in the order of the requests; undefined content */
  void* const* persistent; /* the same for every call of one prepared operator */
  void* accumulator;       /* for a range under TK_ROWS_ACCUMULATE; kept between its calls */
} tk_call;

/* An operator that is ready to run. The plugin defines it. */
typedef struct tk_prepared tk_prepared;

enum {
  /* The device's kernels cannot run here, and others with the same results stand in for them. */
  TK_EXECUTE_SUBSTITUTES = 1u << 0
};

typedef struct tk_execute {
  uint32_t struct_size;
  uint32_t flags;

  /* Does all the work that can be done ahead, for an operator that query_kernel accepted.
   * `values` are the host's integers, such as multipliers (docs/reference/prepared-values.md).
   * `call` is the operator's first: its constants are in place and stay valid until release, and
   * its persistent buffers may be filled now. Its other memory must not be touched yet. */
  tk_status (*prepare)(tk_instance* instance, const tk_operator* op, const tk_value* const* values,
                       uint32_t value_count, const tk_call* call, tk_prepared** prepared,
                       tk_message* why);

  /* Allocates nothing. Returns TK_ERROR for data that it cannot take, such as an index out of
   * range, and must stay within its buffers whatever the data. */
  tk_status (*invoke)(tk_prepared* prepared, const tk_call* call, tk_message* why);

  /* Called once for each successful prepare, before the instance is destroyed. */
  void (*release)(tk_prepared* prepared);
} tk_execute;

#ifdef __cplusplus
}
#endif

#endif
