/* The extension through which a plugin writes its kernels' calls as C. plugin.h's rules hold here
 * too.
 *
 * The host writes one C99 file. It has the arena, the constants, the loops and the control flow,
 * and for each operator a function that returns int, whose statements the plugin supplies. They see
 * <stddef.h>, <stdint.h> and <string.h>. They must compile without warnings, and keep nothing in
 * writable static storage: all RAM comes from the plan. Names that begin with tk_ are the host's.
 */
#ifndef TOOLKIT_EMIT_H
#define TOOLKIT_EMIT_H

#include "toolkit/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TK_EMIT_EXTENSION "toolkit.emit/1"

/* A plugin that gives its tk_emit under this name too lets the host copy its tables to RAM before
 * each call. In the statements, the host then puts an address constant in the place of a table's
 * name, which points to the same type. So they may use that name only as such a pointer. */
#define TK_MOVABLE_TABLES_EXTENSION "toolkit.movable-tables/1"

/* tk_operand of execute.h, as C expressions. Each may be used any number of times, and needs no
 * parentheses after a cast. */
typedef struct tk_emit_operand {
  uint32_t struct_size;
  int32_t ring_rows;
  const char* first_row; /* an int32_t */
  /* A pointer, to be cast; "NULL" for an absent or empty tensor. A constant's is an address
   * constant, unless the plan copies it to RAM. A constant that no text mentions takes no flash. */
  const char* data;
} tk_emit_operand;

/* tk_call of execute.h, as C expressions. Alignment, over-reads and sharing are as declared. */
typedef struct tk_emit_call {
  uint32_t struct_size;
  const char* first_row; /* each an int32_t; both NULL if the operator runs whole */
  const char* end_row;
  const tk_emit_operand* const* inputs; /* one for each of the operator's; no entry is NULL */
  const tk_emit_operand* const* outputs;
  const char* const* scratch; /* in the order of the requests */
  const char* const* persistent;
  const char* accumulator; /* "NULL" if there is none */
} tk_emit_call;

/* Values that the plugin prepares for flash, such as multipliers or packed weights. */
typedef struct tk_emit_table {
  uint32_t struct_size;
  tk_type type;     /* of the C array: TK_FLOAT32, or an integer of 8 to 64 bits */
  const char* role; /* becomes part of its name: "multipliers" */
  const void* data;
  uint64_t size;      /* bytes */
  uint32_t alignment; /* a power of two; 0: that of the type */
  uint32_t over_read;
} tk_emit_table;

/* Receives what the plugin writes. Every function copies its arguments. */
typedef struct tk_emit_sink {
  uint32_t struct_size;
  void* context;
  /* Appends a statement or a declaration to the operator's function. One that returns a value
   * other than 0 fails the run. The host ends the function with `return 0` if it needs one. */
  void (*statement)(void* context, const char* text);
  /* Likewise, for a function that runs once before the first run and once after each reset, to
   * fill the operator's persistent buffers. It may use only those and constants. */
  void (*setup)(void* context, const char* text);
  /* File-scope text that goes before all functions: includes, checks, static kernels. Of the
   * texts with one `name`, from any plugin, the first is kept. Their order is kept too. */
  void (*support)(void* context, const char* name, const char* text);
  /* Returns the name of a static constant array; valid until emit returns. Equal tables are
   * stored once, and one that no text mentions is left out. An empty one is "NULL". */
  const char* (*table)(void* context, const tk_emit_table* table);
  /* Names a library that the firmware supplies, as its CMake target is called: "cmsis-nn". */
  void (*library)(void* context, const char* name);
  /* Names a source file of that library which the call needs, from the library's root. Older hosts
   * do not have this: see struct_size. It may be NULL. */
  void (*library_file)(void* context, const char* library, const char* path);
} tk_emit_sink;

typedef struct tk_emit {
  uint32_t struct_size;
  /* Writes an operator that query_kernel accepted under the runtime "native". `values` are as for
   * tk_execute's prepare. The same arguments must give the same text. Returns TK_OK,
   * TK_UNSUPPORTED if this kernel cannot be written as C, or TK_ERROR. */
  tk_status (*emit)(tk_instance* instance, const tk_operator* op, const tk_value* const* values,
                    uint32_t value_count, const tk_emit_call* call, const tk_emit_sink* sink,
                    tk_message* why);
} tk_emit;

#ifdef __cplusplus
}
#endif

#endif
