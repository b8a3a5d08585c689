// Samples the analog inputs from A0 on, and sends the packets to the serial port.
#include <lenc.h>

const double RATE_HZ = LENC_RATE_HZ > 0 ? LENC_RATE_HZ : 100;
const unsigned long PERIOD_MICROS = 1e6 / RATE_HZ + 0.5;

unsigned long lastRow;

bool sendPacket(void *, const uint8_t *packet, size_t length) {
  return Serial.write(packet, length) == length;
}

void setup() {
  Serial.begin(115200);
  // Noise stands in for a boot counter. Keep a real one in EEPROM if the board has any.
  uint8_t boot = 0;
  for (int i = 0; i < 64; i++) boot = boot * 31 + analogRead(A0);
  lenc_start(boot, sendPacket, nullptr);
  lastRow = micros();
}

void loop() {
  unsigned long due = (micros() - lastRow) / PERIOD_MICROS;
  if (due == 0) return;
  lastRow += due * PERIOD_MICROS;
  // Rows that passed while a window was encoded and sent become a gap. To lose none, sample in a
  // timer interrupt into a queue, and push from that queue here.
  lenc_skip(due - 1);
  for (int channel = 0; channel < LENC_CHANNELS; channel++) {
    lenc_sample sample = analogRead(A0 + channel);
    lenc_push(&sample, 1);
  }
}
