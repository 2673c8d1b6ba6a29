/* The ABI between Toolkit (the host) and a target plugin. C99; includes nothing of the host.
 *
 * A plugin is a shared library that exports one symbol, toolkit_plugin_entry.
 *
 * Growth. Structs lead with their size and only gain fields at the end. Neither side touches a
 * field past the size that the struct's owner declared (TK_HAS_FIELD). Arrays hold pointers, so
 * their elements can grow too. Zero is the cautious value of every field. Abilities beyond the
 * two planning questions are named extensions.
 *
 * Ownership. Whoever allocates frees. What the host passes is valid for that call only. What the
 * plugin returns by pointer is valid while the library is loaded. Strings are NUL-terminated.
 *
 * Threads. One instance is used by one thread at a time; different instances may be used at once.
 *
 * Errors. No exception or longjmp may cross this boundary. */
#ifndef TOOLKIT_PLUGIN_H
#define TOOLKIT_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes only when old plugins cannot work; the host refuses any other value. */
#define TK_ABI_VERSION 1u

#define TK_EXPORT __attribute__((visibility("default")))

#define TK_HAS_FIELD(type, pointer, field) \
  ((pointer)->struct_size >= offsetof(type, field) + sizeof((pointer)->field))

typedef uint32_t tk_status;
enum {
  TK_OK = 0,
  /* No kernel here: the profile's next plugin is asked. */
  TK_UNSUPPORTED = 1,
  /* The runtime would pick a kernel that is wrong for this operator, so no plugin may have it. */
  TK_REFUSED = 2,
  /* The request is malformed or the plugin failed. Planning stops. */
  TK_ERROR = 3
};

/* With any status but TK_OK the plugin writes the reason here: one clause, no operator name. */
typedef struct tk_message {
  char text[256];
} tk_message;

/* Element types: TFLite's numbers, and Circle's negative ones. Others may appear. */
typedef int32_t tk_type;
enum {
  TK_FLOAT32 = 0,
  TK_FLOAT16 = 1,
  TK_INT32 = 2,
  TK_UINT8 = 3,
  TK_INT64 = 4,
  TK_STRING = 5,
  TK_BOOL = 6,
  TK_INT16 = 7,
  TK_COMPLEX64 = 8,
  TK_INT8 = 9,
  TK_FLOAT64 = 10,
  TK_COMPLEX128 = 11,
  TK_UINT64 = 12,
  TK_RESOURCE = 13,
  TK_VARIANT = 14,
  TK_UINT32 = 15,
  TK_UINT16 = 16,
  TK_INT4 = 17,
  TK_BFLOAT16 = 18,
  TK_INT2 = 19,
  TK_UINT4 = 20
};

/* The order of a rank-4 tensor's axes. Needs for an operand of another rank are ignored.
 *
 * The host first asks about an operator as the model has it, all channels last. Under the native
 * runtime it then converts the operands that need it and asks again; that answer must state the
 * same layouts, and is the one that is planned and executed. Other runtimes convert nothing, so a
 * kernel that needs channels first is passed over.
 *
 * A converted tensor holds axes 0, 3, 1, 2 of the original (a depthwise filter becomes 1CHW), and
 * `shape`, `quantized_axis` and `data` are in that order. What counts axes by position follows
 * input 0 (for SPLIT, input 1): the `axis` of CONCATENATION, and the constant axes, paddings,
 * begins and sizes of SPLIT, SPLIT_V, the pads, SLICE and reductions that keep their rank. What
 * names an axis (`stride_w`, a resize's height and width) keeps its meaning. All else is as in the
 * model. Copies are TRANSPOSE or RESHAPE operators, whose kernels must go by shapes alone. */
typedef uint32_t tk_layout;
enum {
  TK_LAYOUT_CHANNELS_LAST = 0,  /* as TFLite defines the operator: NHWC features, OHWI filters */
  TK_LAYOUT_CHANNELS_FIRST = 1, /* NCHW features, OIHW filters */
  /* In needs only: the kernel goes by shapes and axes alone. The host gives all such operands one
   * layout, which is channels last unless the operator is elementwise or one of those above that
   * count axes. A broadcast operand of lower rank then grows to rank 4. */
  TK_LAYOUT_ANY = 2
};

enum {
  TK_TENSOR_CONSTANT = 1u << 0,
  TK_TENSOR_VARIABLE = 1u << 1, /* state that the operator updates in place */
  TK_TENSOR_SPARSE = 1u << 2    /* `data` is compressed; `shape` is the dense shape */
};

/* One level of a sparse tensor, in TFLite's format. */
typedef struct tk_sparse_level {
  uint32_t struct_size;
  int32_t axis;       /* of the tensor; a block's own levels name the axis that they subdivide */
  int32_t dense_size; /* of a level that stores every position */
  uint32_t segment_count; /* 0 for such a level */
  uint32_t index_count;
  const int32_t* segments;
  const int32_t* indices;
} tk_sparse_level;

typedef struct tk_tensor {
  uint32_t struct_size;
  uint32_t flags;
  const char* name;
  tk_type type;
  tk_layout layout;
  const char* type_name; /* "int8", for messages */
  uint32_t rank;
  const int32_t* shape; /* no dimension is negative */
  uint64_t size;        /* bytes when dense; 0 for a type of no fixed size */
  /* real = scale x (value - zero point). 0 entries: not quantised; above 1: along that axis. */
  uint32_t scale_count;
  int32_t quantized_axis;
  const float* scales;
  const int64_t* zero_points; /* scale_count of them */
  const void* data;           /* constants only; not necessarily aligned */
  uint64_t data_size;         /* at least `size`, unless sparse */
  /* In traversal order: the first `rank` step over blocks, the others within one. The host does
   * not check their content. None with TK_TENSOR_SPARSE: an encoding that the ABI cannot tell. */
  const tk_sparse_level* const* sparse_levels;
  uint32_t sparse_level_count;
} tk_tensor;

typedef uint32_t tk_value_kind;
enum {
  TK_VALUE_INT = 0,
  TK_VALUE_REAL = 1,
  TK_VALUE_TEXT = 2,
  TK_VALUE_INTS = 3,
  TK_VALUE_BOOL = 4
};

/* An operator's option or a profile's. Only the members of its kind are set. */
typedef struct tk_value {
  uint32_t struct_size;
  tk_value_kind kind;
  const char* name;
  int64_t integer; /* INT and BOOL. An operator's enums and booleans are INT. */
  double real;
  const char* text;
  const int64_t* integers;
  uint32_t integer_count;
} tk_value;

/* Values of the option "padding". Under the runtime "native", the host offers CONV_2D and
 * DEPTHWISE_CONV_2D with explicit padding in place of a PAD: the options "padding_top",
 * "padding_bottom", "padding_left" and "padding_right" then count rows and columns of real zeros,
 * each fewer than the dilated filter spans. The host plans this only for a kernel that answers with
 * TK_KERNEL_EXPLICIT_PADDING. After any other answer, errors included, it keeps the PAD. */
enum { TK_PADDING_SAME = 0, TK_PADDING_VALID = 1, TK_PADDING_EXPLICIT = 2 };

typedef struct tk_operator {
  uint32_t struct_size;
  int32_t version;
  const char* name;        /* as TFLite spells it: "CONV_2D", "CUSTOM" */
  const char* custom_name; /* "" unless the operator is custom */
  uint32_t input_count;
  uint32_t output_count;
  const tk_tensor* const* inputs; /* NULL entry: an optional input that is absent */
  const tk_tensor* const* outputs;
  /* Named as in TFLite's schema ("stride_w"). None if the file has no options table. */
  const tk_value* const* options;
  uint32_t option_count;
  const void* custom_options;
  uint64_t custom_options_size;
  /* Of an operator named "GROUP" (groups.h): the operators that it stands for, in order. */
  const struct tk_operator* const* members;
  uint32_t member_count;
  /* Which of the plugin's kernels for this operator is meant: see TK_KERNEL_HAS_NEXT. */
  uint32_t variant;
} tk_operator;

/* How an operand may share memory. Without a flag it overlaps no other operand. */
enum {
  /* On an input: output 0 has the same bytes. At the same address the kernel changes nothing, so
   * the input may have later readers. */
  TK_SHARE_VIEW = 1u << 0,
  /* On an input that nothing reads later: output 0, no larger, may start at the same address. */
  TK_SHARE_IN_PLACE = 1u << 1,
  /* On an input that nothing reads later: output 0 may overlap it if it starts at least
   * `trail_distance` bytes lower. The kernel writes whole pixels (runs of the last axis) in
   * address order, and for each reads no lower than that pixel's window. */
  TK_SHARE_TRAIL = 1u << 2,
  /* On an input of a concatenation or an output of a split or a slice: where it is one contiguous
   * run of the whole it may live there, and the kernel then leaves those bytes as they are. */
  TK_SHARE_PART = 1u << 3
};

enum {
  /* On a constant input: the kernel works from a copy of its own, such as packed weights. A plan
   * that copies constants to RAM leaves this one where it is. The kernel still gets its address. */
  TK_OPERAND_COPIED = 1u << 0
};

/* Where a buffer may lie. Bit i stands for memory i of tk_config; 0 is anywhere, flash included.
 * A constant with a mask is copied there before the first run, unless it is TK_OPERAND_COPIED. An
 * accumulator lies where output 0 may. Only the runtime "native" can see to this: under any other,
 * a kernel with a mask is passed over. */
typedef uint32_t tk_memories;

typedef struct tk_operand_needs {
  uint32_t struct_size;
  uint32_t alignment; /* a power of two; 0: that of the element type */
  uint32_t over_read; /* bytes read past the end. They must exist; their values do not matter. */
  tk_layout layout;
  uint32_t sharing; /* TK_SHARE_ flags */
  uint64_t trail_distance;
  uint32_t flags; /* TK_OPERAND_ flags */
  tk_memories memories;
  /* The kernel wants the last axis to be a multiple of this, at most 1024; 0 and 1 ask for nothing.
   *
   * The host first asks about the operator as the model has it. Under the native runtime it then
   * pads it into an ordinary operator with more channels, whose new weights and biases are real
   * zeros, and asks again. The kernel must accept that one, and ask for no more. It computes the
   * new channels like any others. It may get a higher multiple that suits its neighbours.
   *
   * The host pads CONV_2D without groups, DEPTHWISE_CONV_2D without a multiplier, FULLY_CONNECTED,
   * the average and max pools, MEAN, REDUCE_MAX, PAD and the resizes over other axes, the
   * activations, and ABS, NEG, ADD, SUB, MUL, MAXIMUM, MINIMUM, QUANTIZE and DEQUANTIZE. Operands
   * must be dense float32, int8, uint8 or int16, and weights constant. An operand that is broadcast
   * over the channels stays as it is, and must not be float32. Where the host cannot pad, or the
   * kernel needs channels first too, it passes the kernel over. Copies are PAD and SLICE operators.
   */
  uint32_t channel_multiple;
} tk_operand_needs;

/* Whether the kernel can compute a range of output rows, and from what. */
typedef uint32_t tk_rows;
enum {
  TK_ROWS_WHOLE = 0, /* only the whole output */
  TK_ROWS_BAND = 1,  /* a range, from contiguous rows that do not overlap the output */
  TK_ROWS_RING = 2,  /* a range, from and to ring buffers of rows */
  TK_ROWS_ACCUMULATE =
      3 /* takes input 0 by ranges, from a ring; the last one completes the output */
};

enum {
  TK_KERNEL_EXPLICIT_PADDING = 1u << 0,
  /* Every load and store is aligned to its own size, provided that the compiler adds no others
   * and that memcpy, memmove, memset and memcmp make none. The host sees to both in emitted C.
   * Where one of the profile's memories faults on unaligned access, no other kernel is chosen. */
  TK_KERNEL_ALIGNED_ACCESS = 1u << 1,
  /* It saves less time than a rewrite of the graph may. The host may then change the operator so
   * that it goes to the profile's last plugin, or comes from there. */
  TK_KERNEL_DISPENSABLE = 1u << 2,
  /* The plugin has another kernel for this operator, which is slower and needs less RAM. Under the
   * native runtime the host then asks again with `variant` one higher, up to 15, and passes the
   * variant that it chose to every function. It takes the earliest that keeps the least RAM or, for
   * speed, that fits. Variants may differ in every answer. The first that the host can serve sets
   * the operands' layouts and padding, and a later one that needs others is passed over. */
  TK_KERNEL_HAS_NEXT = 1u << 3,
  /* The call only starts the work, which ends at the wait of device.h. */
  TK_KERNEL_ASYNCHRONOUS = 1u << 4,
  /* Without this, `rows` counts only for tensors of rank 4, and ranges of the output come only to
   * convolutions, pools, PAD, the resizes, elementwise operators, those over the last axis, and
   * CONCATENATION along the width or the channels. With it, `rows` holds for any rank from 3 up and
   * any operator that docs/reference/cascades.md lists as a stage. */
  TK_KERNEL_GENERAL_ROWS = 1u << 8
};

/* The answer to query_kernel. The host owns it and zeroes all but the sizes and arrays. */
typedef struct tk_kernel {
  uint32_t struct_size;
  tk_rows rows;
  char name[64];
  tk_operand_needs* const* inputs; /* one for each of the operator's, absent ones included */
  tk_operand_needs* const* outputs;
  uint64_t accumulator_size; /* under TK_ROWS_ACCUMULATE; 8-aligned, and only given for ranges */
  uint32_t flags;            /* TK_KERNEL_ flags */
} tk_kernel;

typedef uint32_t tk_lifetime;
enum {
  TK_SCRATCH = 0,   /* in the arena, for one execution of the operator */
  TK_PERSISTENT = 1 /* RAM that the kernel keeps between runs */
};

typedef struct tk_buffer_request {
  uint32_t struct_size;
  tk_lifetime lifetime;
  const char* role; /* what it is for, unique within the operator: "im2col" */
  uint64_t size;
  uint32_t alignment; /* a power of two, or 0 for any */
  uint32_t over_read;
  /* Scratch that depends on the band: a call on a range of n rows needs band_size + n x
   * band_row_size bytes, or `size` if that is less. The rows are those of tk_call, and the range
   * may start anywhere. A call on the whole operator gets `size`. So does every call if both are 0,
   * and every persistent buffer. */
  uint64_t band_size;
  uint64_t band_row_size;
  tk_memories memories;
} tk_buffer_request;

/* Receives buffer requests, in the order in which the kernel makes them. `add` copies. */
typedef struct tk_buffer_sink {
  uint32_t struct_size;
  void* context;
  void (*add)(void* context, const tk_buffer_request* request);
} tk_buffer_sink;

/* An option that a profile may set. The host checks names, kinds and ranges against these. */
typedef struct tk_option_spec {
  uint32_t struct_size;
  tk_value_kind kind; /* BOOL, INT or TEXT */
  const char* name;
  const char* description;
  int64_t default_integer;
  int64_t minimum; /* INT only */
  int64_t maximum;
  const char* default_text;
  const char* const* choices; /* TEXT only: the allowed values, then NULL. NULL allows any. */
} tk_option_spec;

typedef uint32_t tk_goal;
enum { TK_GOAL_SIZE = 0, TK_GOAL_SPEED = 1 };

typedef struct tk_config {
  uint32_t struct_size;
  uint32_t pointer_bytes; /* on the device */
  /* Who executes the plan: "native", "tflm", "luci-interpreter" or "onert-micro". Under a name
   * that it does not know, a plugin answers TK_UNSUPPORTED for every operator. */
  const char* runtime;
  const tk_value* const* options; /* every declared option, defaults filled in */
  uint32_t option_count;
  tk_goal goal;
  const char* core; /* as the profile names it, such as "cortex-m4"; "" if it names none */
  const char* const* memories; /* the names of the profile's, in its order */
  uint32_t memory_count;
} tk_config;

/* A plugin's state for one configuration. The plugin defines it. */
typedef struct tk_instance tk_instance;

typedef struct tk_plugin {
  /* These two keep their place in every ABI version. */
  uint32_t struct_size;
  uint32_t abi_version;

  const char* name; /* as profiles list it */
  const char* version;
  const char* description;
  const tk_option_spec* const* options;
  uint32_t option_count;

  /* Returns TK_OK and sets *instance (NULL is allowed), or TK_ERROR for options that conflict. */
  tk_status (*create)(const tk_config* config, tk_instance** instance, tk_message* why);
  /* Called once for each successful create, before the library is unloaded. */
  void (*destroy)(tk_instance* instance);

  /* The kernel library and version that the answers hold for; valid until destroy. Plans record
   * it, and a plan is stale when it changes. May be NULL. */
  const char* (*kernel_library)(tk_instance* instance);

  /* Capability. The same operator must always get the same answer. */
  tk_status (*query_kernel)(tk_instance* instance, const tk_operator* op, tk_kernel* kernel,
                            tk_message* why);
  /* Scratchpad. Called only for an operator that query_kernel accepted. */
  tk_status (*query_buffers)(tk_instance* instance, const tk_operator* op,
                             const tk_buffer_sink* sink, tk_message* why);

  /* The function table of a named extension ("toolkit.execute/1"), or NULL. May be NULL. */
  const void* (*extension)(const char* name);
} tk_plugin;

/* The one export; called first, on any thread. `host_abi_version` lets one library serve several
 * hosts. A plugin that cannot match it still returns its table, so the host can name both. */
typedef const tk_plugin* tk_plugin_entry(uint32_t host_abi_version);
TK_EXPORT tk_plugin_entry toolkit_plugin_entry;

#ifdef __cplusplus
}
#endif

#endif
