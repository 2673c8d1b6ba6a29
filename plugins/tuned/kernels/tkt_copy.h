#ifndef TKT_COPY_H
#define TKT_COPY_H

#include "plugins/tuned/kernels/tkt_elements.h"

/* It copies at least one byte, the first one first, so `to` may lie just below `from`. */
TKT_INLINE void tkt_copy_bytes(char* to, const char* from, int32_t bytes) {
#ifdef TKT_ON_HELIUM
  __asm__ volatile(
      "dlstp.8 lr, %2\n"
      "1: vldrb.u8 q0, [%1], #16\n"
      "vstrb.8 q0, [%0], #16\n"
      "letp lr, 1b"
      : "+&r"(to), "+&r"(from)
      : "r"(bytes)
      : "d0", "d1", "lr", "memory");
#else
  memmove(to, from, (size_t)bytes);
#endif
}

#endif
