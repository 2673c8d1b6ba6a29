#include "tkp_decompress.h"

#include "../tkp_math.h"

/* Tables may lie at any address. */
TKP_INLINE uint8_t* tkp_append_entry(uint8_t* out, const uint8_t* table, int32_t entry,
                                     int32_t bytes) {
  table += (ptrdiff_t)entry * bytes;
  do {
    *out++ = *table++;
  } while (--bytes != 0);
  return out;
}

TKP_INLINE int tkp_look_up_all(const int32_t* f, const uint8_t* codes, const uint8_t* table,
                               uint8_t* out, int32_t bytes) {
  const int32_t bits = f[TKP_CODED_BITS], entries = f[TKP_CODED_ENTRIES];
  const uint32_t mask = ((uint32_t)1 << bits) - 1;
  uint32_t held = 0;
  int32_t held_bits = 0, channel = 0;
  for (int32_t left = f[TKP_CODED_ELEMENTS]; left > 0; left -= f[TKP_CODED_RUN]) {
    const int32_t first = channel * f[TKP_CODED_STRIDE];
    for (int32_t i = f[TKP_CODED_RUN]; i > 0; --i) {
      held_bits -= bits;
      if (held_bits < 0) {
        held = held << 8 | *codes++;
        held_bits += 8;
      }
      const int32_t entry = first + (int32_t)(held >> held_bits & mask);
      if (entry >= entries) return 1;
      out = tkp_append_entry(out, table, entry, bytes);
    }
    if (++channel == f[TKP_CODED_CHANNELS]) channel = 0;
  }
  return 0;
}

/* Most weights are single bytes, which get a loop of their own. */
TKP_APART int tkp_decompress_lookup(const int32_t* f, const uint8_t* codes, const uint8_t* table,
                                    uint8_t* out) {
  const int32_t bytes = f[TKP_CODED_ELEMENT_BYTES];
  if (bytes == 1) return tkp_look_up_all(f, codes, table, out, 1);
  return tkp_look_up_all(f, codes, table, out, bytes);
}

/* A bit for each element says whether it is the table's next. */
TKP_APART int tkp_decompress_pruned(const int32_t* f, const uint8_t* codes, const uint8_t* table,
                                    uint8_t* out, const int8_t* zero_points) {
  const int32_t bytes = f[TKP_CODED_ELEMENT_BYTES];
  int32_t entry = 0, channel = 0;
  for (int32_t i = 0; i < f[TKP_CODED_ELEMENTS];) {
    for (const int32_t end = i + f[TKP_CODED_RUN]; i < end; ++i) {
      if ((codes[i >> 3] << (i & 7) & 0x80) != 0) {
        if (entry == f[TKP_CODED_ENTRIES]) return 1;
        out = tkp_append_entry(out, table, entry++, bytes);
      } else {
        for (int32_t byte = 0; byte < bytes; ++byte) *out++ = (uint8_t)zero_points[channel];
      }
    }
    if (++channel == f[TKP_CODED_CHANNELS]) channel = 0;
  }
  return 0;
}

/* An entry's top bit marks a symbol, and the next four are a number of bits. For a symbol, the code
 * took so many of those last read. Otherwise one more are read, and index the table that lies as
 * far ahead as the entry's other bits say. */
TKP_APART int tkp_decompress_huffman(const int32_t* f, const uint8_t* codes, const uint8_t* table,
                                     uint8_t* out) {
  const int32_t entry_bytes = f[TKP_CODED_ENTRY_BYTES], value_bits = 8 * entry_bytes - 5;
  uint32_t held = 0;
  int32_t held_bits = 0, next = 0;
  for (int32_t left = f[TKP_CODED_ELEMENTS]; left > 0; --left) {
    int32_t bits = f[TKP_CODED_BITS];
    uint32_t at = 0, entry, is_symbol;
    do {
      /* The last index may reach past the codes, but no code may. */
      for (; held_bits < bits; held_bits += 8, ++next)
        held = held << 8 | (next < f[TKP_CODED_CODE_BYTES] ? codes[next] : 0u);
      at += held >> (held_bits - bits) & (((uint32_t)1 << bits) - 1);
      if (at >= (uint32_t)f[TKP_CODED_ENTRIES]) return 1;
      const uint8_t* stored = table + (size_t)at * (size_t)entry_bytes;
      entry = 0;
      for (int32_t byte = entry_bytes; byte-- > 0;) entry = entry << 8 | stored[byte];
      const int32_t count = (int32_t)(entry >> value_bits & 15);
      is_symbol = entry >> (value_bits + 4);
      held_bits -= is_symbol ? tkp_min(count, bits) : bits;
      if (next - (held_bits >> 3) > f[TKP_CODED_CODE_BYTES]) return 1;
      at += entry & (((uint32_t)1 << value_bits) - 1);
      bits = count + 1;
    } while (!is_symbol);
    *out++ = (uint8_t)entry;
    if (f[TKP_CODED_ELEMENT_BYTES] == 2) *out++ = (uint8_t)(entry >> 8);
  }
  return 0;
}

int tkp_decompress(const tkp_decompress_params* p, const tkp_call* call) {
  for (ptrdiff_t i = 0; i < p->outputs; ++i) {
    const int32_t* f = p->fields + i * TKP_CODED_FIELDS;
    const uint8_t* codes = (const uint8_t*)call->inputs[2 * i].data;
    const uint8_t* table = (const uint8_t*)call->inputs[2 * i + 1].data + TKP_CODED_HEADER_BYTES;
    uint8_t* out = (uint8_t*)call->outputs[i].data;
    int failed;
    if (f[TKP_CODED_METHOD] == TKP_CODED_LOOKUP) {
      failed = tkp_decompress_lookup(f, codes, table, out);
    } else if (f[TKP_CODED_METHOD] == TKP_CODED_HUFFMAN) {
      failed = tkp_decompress_huffman(f, codes, table, out);
    } else {
      failed =
          tkp_decompress_pruned(f, codes, table, out, p->zero_points + f[TKP_CODED_ZERO_POINT]);
    }
    if (failed) return 1;
  }
  return 0;
}
