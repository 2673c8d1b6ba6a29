/* TFLM_DECODE. Output i comes from the bits of input 2i, the highest of each byte first, and from
 * the table that follows the header of input 2i + 1. */
#ifndef TKP_DECOMPRESS_H
#define TKP_DECOMPRESS_H

#include "../tkp_call.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { TKP_CODED_HEADER_BYTES = 16 };

/* The methods, as the header numbers them. */
enum { TKP_CODED_LOOKUP, TKP_CODED_HUFFMAN, TKP_CODED_PRUNED };

/* The fields of one output. */
enum {
  TKP_CODED_METHOD,
  TKP_CODED_ELEMENTS,
  TKP_CODED_ELEMENT_BYTES,
  TKP_CODED_CODE_BYTES,
  TKP_CODED_ENTRIES,     /* of the table */
  TKP_CODED_ENTRY_BYTES, /* of a Huffman table */
  TKP_CODED_BITS,        /* of an index; with Huffman codes, of the first */
  TKP_CODED_CHANNELS,
  TKP_CODED_RUN,        /* So many elements in a row have one channel. */
  TKP_CODED_STRIDE,     /* the entries of a channel's look-up table */
  TKP_CODED_ZERO_POINT, /* where its channels start in `zero_points` */
  TKP_CODED_FIELDS
};

typedef struct tkp_decompress_params {
  int32_t outputs;
  const int32_t* fields;
  const int8_t* zero_points; /* What was pruned has these values. */
} tkp_decompress_params;

/* It fails for codes that leave their table, or end too early. */
TKP_API int tkp_decompress(const tkp_decompress_params* p, const tkp_call* call);

#ifdef __cplusplus
}
#endif

#endif
