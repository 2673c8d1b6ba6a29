/* Reads 16-bit samples at 8,000 Hz from standard input, and prints each sound that it hears.
 * On a board, the samples come from a microphone instead. See docs/reference/sound.md. */
#include <stdio.h>

#include "front.h"
#include "sounds.h"

enum { kSampleRate = 8000, kClasses = SOUNDS_OUTPUT_0_ELEMENTS };

static const char* const kNames[kClasses] = {"background", "rising whistle", "falling whistle",
                                             "knocking"};

/* Returns the class that the network is sure of, or else `before`. */
static int class_heard(int before) {
  for (int i = 0; i < kClasses; ++i) {
    if (sounds_output_0_dequantize(sounds_output_0()[i]) > 0.9f) return i;
  }
  return before;
}

int main(void) {
  int heard = 0;
  long steps = 0;
  while (fread(front_input_0(), FRONT_INPUT_0_BYTES, 1, stdin) == 1) {
    ++steps;
    if (front_invoke() != FRONT_OK) return 1;
    const int status = sounds_push(front_output_0());
    if (status == SOUNDS_FILLING) continue;
    if (status != SOUNDS_OK) return 1;

    const int now = class_heard(heard);
    if (now == heard) continue;
    heard = now;
    printf("%.2f s: %s\n", (double)steps * FRONT_INPUT_0_ELEMENTS / kSampleRate, kNames[heard]);
  }
  return 0;
}
