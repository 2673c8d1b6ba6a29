/* Copy hooks for a network that was emitted with `--name net`. They act as a DMA that finishes as
 * late as the wait allows if LATE is defined, and otherwise at once. With WEIGHTS, that file is the
 * storage. With FAILING_START, the start of that number fails. With COUNTS, that file gets the
 * bytes copied, and the number of steps that ran while weights were on their way.
 * Compile it with `-include net.h`. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kChannels = 2, kMostQueued = 1024 };

static struct Transfer {
  void* to;
  const void* from;
  size_t offset, size;
} queues[kChannels][kMostQueued];
static int queued[kChannels];
static unsigned long starts, copied_bytes, overlapped_calls;

static void carry_out(const struct Transfer* transfer) {
  if (transfer->from != NULL) {
    memcpy(transfer->to, (const char*)transfer->from + transfer->offset, transfer->size);
    return;
  }
#ifdef WEIGHTS
  static FILE* storage;
  if (storage == NULL) storage = fopen(WEIGHTS, "rb");
  if (storage != NULL && fseek(storage, (long)transfer->offset, SEEK_SET) == 0 &&
      fread(transfer->to, 1, transfer->size, storage) == transfer->size) {
    return;
  }
#endif
  _Exit(20);
}

static void finish(void) {
  if (queued[NET_TILE_CHANNEL] != 0 || queued[NET_WEIGHT_CHANNEL] != 0) _Exit(21);
#ifdef COUNTS
  FILE* const counts = fopen(COUNTS, "w");
  fprintf(counts, "%lu %lu\n", copied_bytes, overlapped_calls);
  fclose(counts);
#endif
}

void net_trace(int step) {
  if (step >= 0 && queued[NET_WEIGHT_CHANNEL] != 0) ++overlapped_calls;
}

int net_copy_start(int channel, void* to, const void* from, size_t offset, size_t size) {
  const struct Transfer transfer = {to, from, offset, size};
  if (starts++ == 0) atexit(finish);
#ifdef FAILING_START
  if (starts == FAILING_START) return 1;
#endif
  if (channel < 0 || channel >= kChannels || queued[channel] == kMostQueued) _Exit(22);
  if (channel == NET_WEIGHT_CHANNEL && ((uintptr_t)to | size) % NET_CACHE_LINE != 0) _Exit(23);
  queues[channel][queued[channel]++] = transfer;
  copied_bytes += size;
#ifdef LATE
  memset(to, 0x7F, size);
#else
  carry_out(&transfer);
#endif
  return 0;
}

int net_copy_wait(int channel) {
#ifdef LATE
  while (queued[channel] != 0) carry_out(&queues[channel][--queued[channel]]);
#endif
  queued[channel] = 0;
  return 0;
}
