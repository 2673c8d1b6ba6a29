/* The extension through which a plugin tells what its emitted kernels take in time, code and stack.
 * plugin.h's rules hold here too. The host counts constants itself, from what emit.h writes. */
#ifndef TOOLKIT_COST_H
#define TOOLKIT_COST_H

#include "toolkit/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TK_COST_EXTENSION "toolkit.cost/1"

typedef struct tk_cost_query {
  uint32_t struct_size;
  uint32_t by_rows; /* 1 if the kernel is called on ranges of rows, and 0 if it runs whole */
  /* The flash that holds code and constants, as the profile states it. Sizes are in bytes. */
  uint32_t wait_states;
  uint32_t line_bytes;
  uint64_t code_cache;
  uint64_t data_cache;
} tk_cost_query;

/* The host owns it, and zeroes all but the size. */
typedef struct tk_kernel_cost {
  uint32_t struct_size;
  uint32_t stack_bytes; /* a bound, for the operator's function and all that it calls */
  uint64_t cycles;      /* for the whole operator in one call, with the flash's wait states */
  uint64_t call_cycles; /* what each further call adds, when it runs by rows */
  uint64_t code_bytes;  /* a bound, for the operator's function and the parameters inside it */
  /* The multiply-accumulates that one call for the whole operator does beyond the operator's own,
   * to save RAM. An earlier host's `struct_size` ends before it. */
  uint64_t repeated_macs;
} tk_kernel_cost;

/* Receives the code that operators may share. Of the pieces with one `name`, the largest is
 * counted. The host adds "memcpy", "memmove", "memset" and "__aeabi_idiv" if its own code calls
 * them. A name must mean the same code under both goals, which one firmware may mix. */
typedef struct tk_code_sink {
  uint32_t struct_size;
  void* context;
  void (*add)(void* context, const char* name, uint64_t bytes);
} tk_code_sink;

typedef struct tk_cost {
  uint32_t struct_size;
  /* Takes an operator that query_kernel accepted under the runtime "native". `values` are as for
   * tk_emit's emit. Returns TK_OK, TK_UNSUPPORTED if it has no figures for this kernel or this
   * core, or TK_ERROR. */
  tk_status (*estimate)(tk_instance* instance, const tk_operator* op, const tk_value* const* values,
                        uint32_t value_count, const tk_cost_query* query, tk_kernel_cost* cost,
                        const tk_code_sink* shared_code, tk_message* why);
} tk_cost;

#ifdef __cplusplus
}
#endif

#endif
