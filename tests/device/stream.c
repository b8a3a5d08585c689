/* Encodes the file `samples` into the file `stream`, and prints the channels' names. */
#include <lenc.h>
#include <stdio.h>
#include <string.h>

static bool reentered;

static bool write_packet(void *file, const uint8_t *packet, size_t length) {
  reentered |= lenc_flush() || lenc_start(1, write_packet, file);
  return length <= LENC_PACKET_BYTES && fwrite(packet, 1, length, file) == length;
}

static bool refuse_packet(void *count, const uint8_t *packet, size_t length) {
  (void)packet, (void)length;
  ++*(uint32_t *)count;
  return false;
}

int main(void) {
  static const char *const names[] = LENC_CHANNEL_NAMES;
  static lenc_sample row[LENC_CHANNELS];
  const int32_t missing = INT32_MIN;
  FILE *samples = fopen("samples", "rb"), *stream = fopen("stream", "wb");
  uint32_t refused = 0;

  if (!samples || !stream) return 1;
  if (lenc_push(row, 1) || lenc_start(0, NULL, NULL)) return 2;
  if (!lenc_start(7, refuse_packet, &refused) || lenc_push(NULL, 1)) return 3;
  if (!lenc_push(row, LENC_CHANNELS) || !lenc_flush()) return 4;
  if (refused == 0 || lenc_dropped_packets() != refused) return 5;

  lenc_start(0, write_packet, stream);
  while (fread(row, sizeof row, 1, samples) == 1) {
    if (memcmp(row, &missing, sizeof missing) == 0) {
      lenc_skip(1);
    } else {
      lenc_push(row, 1);
      lenc_push(row + 1, LENC_CHANNELS - 1);
    }
  }
  lenc_flush();
  for (const char *const *name = names; *name; name++) puts(*name);
  return fclose(stream) != 0 || reentered || lenc_dropped_packets() != 0 ? 6 : 0;
}

#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
void _start(void);

static void reset(void) {
#ifdef __ARM_FP
  *(volatile uint32_t *)0xe000ed88 |= 0xf << 20; /* Turns the FPU on. */
#endif
  _start();
}

__attribute__((section(".vectors"), used)) const struct {
  uint32_t stack;
  void (*reset)(void);
} vectors = {0x20004000, reset};
#endif
