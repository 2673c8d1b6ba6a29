/* This starts a program on QEMU's Cortex-M4 board, mps2-an386. A real board's SDK has its own.
 * Link it with --specs=rdimon.specs -Wl,--section-start=.vectors=0, so that printf reaches the
 * terminal and the core finds the table below. */
#include <stdint.h>

void _start(void);

static void reset(void) {
  volatile uint32_t* const coprocessor_access = (volatile uint32_t*)0xE000ED88;
  *coprocessor_access |= 0xFu << 20; /* This turns the FPU on. */
  __asm__ volatile("dsb\n isb");
  _start();
}

/* The core reads its first stack pointer and its first instruction's address from here. */
__attribute__((section(".vectors"), used)) static const struct {
  uintptr_t stack;
  void (*entry)(void);
} vectors = {0x20400000, reset};
