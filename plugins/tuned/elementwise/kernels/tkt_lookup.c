/* This loop applies any function of one byte. Its constants are the 256 results. */
#include "plugins/tuned/elementwise/kernels/tkt_map.h"

#ifdef TKT_ON_HELIUM

TKT_MAP_ASSEMBLY(tkt_lookup) {
  __asm__(
      "ldr r2, [sp]\n"
      "push {lr}\n"
      "dlstp.8 lr, r2\n"
      "1: vldrb.u8 q0, [r1], #16\n"
      "vldrb.u8 q1, [r0, q0]\n"
      "vstrb.8 q1, [r3], #16\n"
      "letp lr, 1b\n"
      "pop {pc}");
}

#else

/* Loads that follow one another overlap. */
TKT_INLINE void tkt_look_up_four(const uint8_t* table, const uint8_t* x, uint8_t* y) {
  const uint8_t a = x[0], b = x[1], c = x[2], d = x[3];
  const uint8_t e = table[a], f = table[b], g = table[c], h = table[d];
  y[0] = e;
  y[1] = f;
  y[2] = g;
  y[3] = h;
}

TKT_MAP_LOOP(tkt_lookup) {
  const uint8_t *const table = (const uint8_t*)constants, *x = (const uint8_t*)first;
  uint8_t* y = (uint8_t*)output;
  (void)second;
  for (const uint8_t* const end = x + (count & ~7); x != end; x += 8, y += 8) {
    tkt_look_up_four(table, x, y);
    tkt_look_up_four(table, x + 4, y + 4);
  }
  for (int32_t i = 0; i < (count & 7); ++i) y[i] = table[x[i]];
}

#endif
