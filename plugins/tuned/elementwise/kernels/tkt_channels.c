/* This loop gives each channel of `count` pixels a function of its own, for 8-bit elements:
 *
 *   (x x slope + offset) >> 17, saturated.
 *
 * A bent function has a second slope and offset, for an x below the bend. The constants are the
 * number of channels and the bend; then, for each four channels, their slopes and their offsets,
 * and those below the bend. They were tried on every x. */
#include "plugins/tuned/elementwise/kernels/tkt_map.h"

TKT_INLINE uint8_t tkt_on_line(int type, int is_bent, const int32_t* line, int32_t bend,
                               int32_t x) {
  if (is_bent && x < bend) line += 8;
  x = x * line[0] + line[4];
  /* NOLINTNEXTLINE(bugprone-branch-clone) */
  TKT_NARROW(type, 17, x);
  return (uint8_t)x;
}

#ifdef TKT_ON_HELIUM

/* clang-format off */
/* These leave the sums of two pixels in q0 and q1. */
#define TKT_TWO_SUMS_0(load)        \
  load "q0, [%[x]]\n"               \
  "add %[x], %[x], %[step]\n"       \
  "vmul.i32 q0, q0, q2\n"           \
  load "q1, [%[x]]\n"               \
  "vadd.i32 q0, q0, q3\n"           \
  "vmul.i32 q1, q1, q2\n"           \
  "add %[x], %[x], %[step]\n"       \
  "vadd.i32 q1, q1, q3\n"
#define TKT_BENT_SUM(load, q)       \
  load q ", [%[x]]\n"               \
  "add %[x], %[x], %[step]\n"       \
  "vptete.s32 ge, " q ", %[bend]\n" \
  "vmult.i32 " q ", " q ", q2\n"    \
  "vmule.i32 " q ", " q ", q4\n"    \
  "vaddt.i32 " q ", " q ", q3\n"    \
  "vadde.i32 " q ", " q ", q5\n"
#define TKT_TWO_SUMS_1(load) TKT_BENT_SUM(load, "q0") TKT_BENT_SUM(load, "q1")
#define TKT_LOAD_BENDS_0 ""
#define TKT_LOAD_BENDS_1 "vldrw.32 q4, [%[lines], #32]\n vldrw.32 q5, [%[lines], #48]\n"
#define TKT_BEND_REGISTERS_0 "lr"
#define TKT_BEND_REGISTERS_1 "lr", "d8", "d9", "d10", "d11"

/* It takes two pixels at a time. An odd last one is both of a pair, so the step is then 0. */
#define TKT_FOUR_CHANNELS(name, type, is_bent)                                                      \
  TKT_INLINE void name##_pairs(const int32_t* lines, int32_t bend, const uint8_t* x,                \
                               uint8_t* y, int32_t step, int32_t pairs) {                           \
    __asm__ volatile("vldrw.32 q2, [%[lines]]\n"                                                    \
                     "dls lr, %[pairs]\n"                                                           \
                     "vldrw.32 q3, [%[lines], #16]\n" TKT_LOAD_BENDS_##is_bent                      \
                     "1: " TKT_TWO_SUMS_##is_bent(TKT_WIDEN_##type)                                 \
                     TKT_RAISE_##type "q0, q0, #7\n"                                                \
                     TKT_RAISE_##type "q1, q1, #7\n"                                                \
                     "vqdmulh.s32 q0, q0, %[down]\n"                                                \
                     "vstrb.32 q0, [%[y]]\n"                                                        \
                     "vshr.u32 q1, q1, #24\n"                                                       \
                     "add %[y], %[y], %[step]\n"                                                    \
                     "vstrb.32 q1, [%[y]]\n"                                                        \
                     "add %[y], %[y], %[step]\n"                                                    \
                     "le lr, 1b"                                                                    \
                     : [x] "+&l"(x), [y] "+&l"(y)                                                   \
                     : [lines] "r"(lines), [step] "r"(step), [pairs] "r"(pairs),                    \
                       [bend] "r"(bend), [down] "r"(128)                                            \
                     : "d0", "d1", "d2", "d3", "d4", "d5", "d6", "d7", "memory",                    \
                       TKT_BEND_REGISTERS_##is_bent);                                               \
  }                                                                                                 \
  TKT_INLINE void name##_four(const int32_t* lines, int32_t bend, const uint8_t* x, uint8_t* y,     \
                              int32_t step, int32_t count) {                                        \
    if (count > 1) name##_pairs(lines, bend, x, y, step, count >> 1);                               \
    if (count & 1) name##_pairs(lines, bend, x + (count - 1) * step, y + (count - 1) * step, 0, 1); \
  }
/* clang-format on */

#else

#define TKT_FOUR_CHANNELS(name, type, is_bent)                                                \
  TKT_APART void name##_four(const int32_t* __restrict lines, int32_t bend, const uint8_t* x, \
                             uint8_t* y, int32_t step, int32_t count) {                       \
    for (const uint8_t* const end = y + count * step; y != end; x += step, y += step) {       \
      const int32_t a = tkt_element(type, x, 0), b = tkt_element(type, x, 1);                 \
      y[0] = tkt_on_line(type, is_bent, lines, bend, a);                                      \
      y[1] = tkt_on_line(type, is_bent, lines + 1, bend, b);                                  \
      const int32_t c = tkt_element(type, x, 2), d = tkt_element(type, x, 3);                 \
      y[2] = tkt_on_line(type, is_bent, lines + 2, bend, c);                                  \
      y[3] = tkt_on_line(type, is_bent, lines + 3, bend, d);                                  \
    }                                                                                         \
  }

#endif

#define TKT_CHANNELS(name, type, is_bent)                                                 \
  TKT_FOUR_CHANNELS(name, type, is_bent)                                                  \
  TKT_MAP_LOOP(name) {                                                                    \
    const int32_t* lines = (const int32_t*)constants + 2;                                 \
    const int32_t channels = lines[-2], bend = lines[-1];                                 \
    const uint8_t* x = (const uint8_t*)first;                                             \
    uint8_t* y = (uint8_t*)output;                                                        \
    (void)second;                                                                         \
    for (int32_t left = channels >> 2; left != 0; --left, x += 4, y += 4) {               \
      name##_four(lines, bend, x, y, channels, count);                                    \
      lines += (is_bent) ? 16 : 8;                                                        \
    }                                                                                     \
    for (int32_t lane = 0; lane < (channels & 3); ++lane) {                               \
      for (int32_t at = lane; at < count * channels; at += channels) {                    \
        y[at] = tkt_on_line(type, is_bent, lines + lane, bend, tkt_element(type, x, at)); \
      }                                                                                   \
    }                                                                                     \
  }
