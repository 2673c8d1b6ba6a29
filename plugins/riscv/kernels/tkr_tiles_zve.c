/* These are the tiles for Zve32x. A pixel's sums for a strip of channels fill four registers, and
 * vsetvli says how many channels that is, so the code suits any vector length. */
#include "tkr_api.h"
#include "tkr_blocks.h"

#ifdef TKR_RV32

/* clang-format off */

/* Each pixel has its sums, its input pointer, a register for its input, and its place in a run. */
#define TKR_ONE(use, k) use("v16", "t0", "t4", "0", k)
#define TKR_FOUR(use, k) TKR_ONE(use, k) use("v20", "t1", "t5", "4", k) \
  use("v24", "t2", "t6", "8", k) use("v28", "t3", "a4", "12", k)

#define TKR_V_BIAS(sums, from, x, at, k) "vle32.v " sums ", (a4)\n"
#define TKR_V_POINTER(sums, from, x, at, k) "lw " from ", " at "(a6)\n"
#define TKR_V_OFFSET(sums, from, x, at, k) "add " from ", " from ", t4\n"
#define TKR_V_ADVANCE(sums, from, x, at, k) "addi " from ", " from ", " k "\n"
#define TKR_V_INPUT(sums, from, x, at, k) "lb " x ", " k "(" from ")\n"
#define TKR_V_PRODUCT(sums, from, x, at, k) "vwmacc.vx " sums ", " x ", v4\n"
#define TKR_V_TAP(sums, from, x, at, k) \
  "vle8.v v1, (" from ")\n vsext.vf2 v6, v1\n vwmacc.vv " sums ", v4, v6\n"

/* The weights come from a5, in steps of a7. */
#define TKR_V_WEIGHTS "vle8.v v1, (a5)\n add a5, a5, a7\n vsext.vf2 v4, v1\n"
#define TKR_V_STEP(each, k) each(TKR_V_INPUT, k) TKR_V_WEIGHTS each(TKR_V_PRODUCT, k)

/* The next run is at a6. */
#define TKR_V_PRODUCTS(each)                                                                  \
  "1: lw t4, %[offset](%[tile])\n lw t5, %[length](%[tile])\n"                                \
  each(TKR_V_POINTER, "") each(TKR_V_OFFSET, "")                                              \
  "andi a3, t5, -4\n beqz a3, 3f\n add a3, a3, t0\n"                                          \
  "2:" TKR_V_STEP(each, "0") TKR_V_STEP(each, "1") TKR_V_STEP(each, "2") TKR_V_STEP(each, "3") \
  each(TKR_V_ADVANCE, "4") "bne t0, a3, 2b\n lw t5, %[length](%[tile])\n"                     \
  "3: andi a3, t5, 3\n beqz a3, 5f\n add a3, a3, t0\n"                                        \
  "4:" TKR_V_STEP(each, "0") each(TKR_V_ADVANCE, "1") "bne t0, a3, 4b\n"                      \
  "5: lw a3, %[runs_end](%[tile])\n addi a6, a6, 16\n bne a6, a3, 1b\n"

#define TKR_V_TAPS(each)                                                                      \
  "lw t4, %[offset](%[tile])\n lw a3, %[runs_end](%[tile])\n add t4, t4, a2\n"                \
  "1:" each(TKR_V_POINTER, "") TKR_V_WEIGHTS each(TKR_V_OFFSET, "") each(TKR_V_TAP, "")       \
  "addi a6, a6, 16\n bne a6, a3, 1b\n"

/* The multipliers are in v4, and the shifts to the left in v12. The narrowing shift rounds halves
 * up, so a negative sum that it will shift, as v0 says, is first lowered by 1. */
#define TKR_V_LIFT(sums, from, x, at, k) "vsll.vv " sums ", " sums ", v12\n"
#define TKR_V_SCALE(sums, from, x, at, k) "vsmul.vv " sums ", " sums ", v4\n"
#define TKR_V_LOWER(sums, from, x, at, k) \
  "vsra.vi v12, " sums ", 31\n vadd.vv " sums ", " sums ", v12, v0.t\n"
#define TKR_V_NARROW(sums, from, x, at, k) \
  "vnclip.wv " sums ", " sums ", v2\n vsadd.vx " sums ", " sums ", t0\n"
#define TKR_V_STORE(sums, from, x, at, k)                                    \
  "vnclip.wi " sums ", " sums ", 0\n vmax.vx " sums ", " sums ", t1\n"       \
  "vmin.vx " sums ", " sums ", t2\n vse8.v " sums ", (t3)\n add t3, t3, t4\n"

#define TKR_V_FINISH(each)                                                                    \
  "lbu t2, %[per_channel](%[p])\n lbu t3, %[is_rectified](%[p])\n"                            \
  "lw t0, %[multipliers](%[tile])\n lw t1, %[shifts](%[tile])\n bnez t2, 1f\n"                \
  "lw t0, 0(t0)\n lb t1, 0(t1)\n vmv.v.x v4, t0\n vmv.v.x v12, t1\n j 2f\n"                   \
  "1: add t0, t0, a4\n add t1, t1, a2\n vle32.v v4, (t0)\n vle8.v v1, (t1)\n"                 \
  "vsext.vf4 v12, v1\n"                                                                       \
  "2: vrsub.vi v8, v12, 0\n bnez t3, 3f\n"                                                    \
  "vmax.vx v8, v8, zero\n vmax.vx v12, v12, zero\n vmsgt.vi v0, v8, 0\n" each(TKR_V_LIFT, "") \
  "3:" each(TKR_V_SCALE, "") "bnez t3, 4f\n" each(TKR_V_LOWER, "")                            \
  "4: lw t0, %[clamp](%[p])\n lw t1, %[clamp]+4(%[p])\n lw t2, %[clamp]+8(%[p])\n"            \
  "lw t3, %[output](%[tile])\n lw t4, %[pixel_bytes](%[p])\n add t3, t3, a2\n"                \
  "vsetvli zero, zero, e16, m2, ta, ma\n vnsrl.wi v2, v8, 0\n" each(TKR_V_NARROW, "")         \
  "vsetvli zero, zero, e8, m1, ta, ma\n" each(TKR_V_STORE, "")

/* The strip starts at channel a2, of a7. */
#define TKR_V_STRIPS(each, loop)                                                              \
  "li a2, 0\n lw a7, %[channels](%[p])\n"                                                     \
  "0: sub t0, a7, a2\n vsetvli %[strip], t0, e16, m2, ta, ma\n"                               \
  "lw t0, %[bias](%[tile])\n slli a4, a2, 2\n add a4, a4, t0\n" each(TKR_V_BIAS, "")          \
  "lw a5, %[weights](%[tile])\n lw a6, %[runs](%[tile])\n add a5, a5, a2\n" loop(each)        \
  "lw t0, %[partial](%[tile])\n vsetvli zero, zero, e32, m4, ta, mu\n slli a4, a2, 2\n"       \
  "beqz t0, 8f\n add t0, t0, a4\n vse32.v v16, (t0)\n j 9f\n"                                 \
  "8:" TKR_V_FINISH(each)                                                                     \
  "9: add a2, a2, %[strip]\n bne a2, a7, 0b\n"

#define TKR_IN_TILE(member) [member] "i"(offsetof(tkr_tile, member))
#define TKR_IN_LAYER(name, member) [name] "i"(offsetof(tkr_layer, member))

#define TKR_V_TILE(each, loop)                                                                \
  __asm__ volatile(TKR_VECTORS(TKR_V_STRIPS(each, loop))                                      \
      : [strip] "=&r"(strip)                                                                  \
      : [p] "r"(p), [tile] "r"(tile), TKR_IN_TILE(runs), TKR_IN_TILE(runs_end),               \
        TKR_IN_TILE(length), TKR_IN_TILE(offset), TKR_IN_TILE(weights), TKR_IN_TILE(bias),    \
        TKR_IN_TILE(multipliers), TKR_IN_TILE(shifts), TKR_IN_TILE(output),                   \
        TKR_IN_TILE(partial), TKR_IN_LAYER(channels, group_outputs),                          \
        TKR_IN_LAYER(pixel_bytes, output_channels), TKR_IN_LAYER(clamp, clamp),               \
        TKR_IN_LAYER(per_channel, per_channel), TKR_IN_LAYER(is_rectified, is_rectified)      \
      : "a2", "a3", "a4", "a5", "a6", "a7", "t0", "t1", "t2", "t3", "t4", "t5", "t6", "memory")

/* clang-format on */

TKR_API void tkr_products_zve(const tkr_layer* p, const tkr_tile* tile) {
  int32_t strip;
  /* NOLINTNEXTLINE(bugprone-branch-clone) */
  if (tile->pixels == 1) {
    TKR_V_TILE(TKR_ONE, TKR_V_PRODUCTS);
  } else {
    TKR_V_TILE(TKR_FOUR, TKR_V_PRODUCTS);
  }
}

TKR_API void tkr_taps_zve(const tkr_layer* p, const tkr_tile* tile) {
  int32_t strip;
  /* NOLINTNEXTLINE(bugprone-branch-clone) */
  if (tile->pixels == 1) {
    TKR_V_TILE(TKR_ONE, TKR_V_TAPS);
  } else {
    TKR_V_TILE(TKR_FOUR, TKR_V_TAPS);
  }
}

#else

TKR_API void tkr_products_zve(const tkr_layer* p, const tkr_tile* tile) {
  tkr_plain_tile(p, tile, 0, tile->pixels, p->product_step);
}

TKR_API void tkr_taps_zve(const tkr_layer* p, const tkr_tile* tile) {
  tkr_plain_tile(p, tile, 1, tile->pixels, p->product_step);
}

#endif
