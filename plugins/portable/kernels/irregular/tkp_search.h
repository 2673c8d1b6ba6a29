/* Kernels that look for elements. A kind is a tkp_kind; tkp_close_room explains `count_output`. */
#ifndef TKP_SEARCH_H
#define TKP_SEARCH_H

#include "../tkp_call.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tkp_where_params {
  int32_t kind;
  int32_t elements;
  int32_t rank;
  const int32_t* strides; /* in elements */
  int32_t room, count_output;
} tkp_where_params;

TKP_API int tkp_where(const tkp_where_params* p, const tkp_call* call);

/* The scratch is a hash table of 2^slot_bits int32, which is more than there are distinct values.
 */
typedef struct tkp_unique_params {
  int32_t kind, index_kind;
  int32_t elements;
  int32_t slot_bits;
  int32_t room, count_output;
} tkp_unique_params;

TKP_API int tkp_unique(const tkp_unique_params* p, const tkp_call* call);

/* The k greatest of each row, in descending order. Of equal ones, the earlier comes first. */
typedef struct tkp_top_params {
  int32_t kind, index_kind;
  int32_t rows, row_size;
  int32_t k;
} tkp_top_params;

TKP_API int tkp_top_k(const tkp_top_params* p, const tkp_call* call);

#ifdef __cplusplus
}
#endif

#endif
