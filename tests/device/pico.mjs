// Runs a UF2 file on rp2040js, with a signal on the ADC and the serial port on standard streams.
//
//   node pico.mjs JOB.json
//
// The job names the `uf2` file, the `link` (usb or uart), the `seconds` to run, and a `signal` of
// rows at `rate`. A `log` file gets the times of the conversions and of the USB packets.
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";

const { ConsoleLogger, LogLevel, Simulator } = createRequire(import.meta.url)("rp2040js");

const FLASH = 0x10000000;
// The emulator has no boot ROM, so the run starts behind the second-stage loader.
const VECTORS = FLASH + 0x100;
// Half the chip's speed, which halves the run and makes the test no easier.
const NANOS_PER_CYCLE = 16;
const CONVERSION_NANOS = 2000;

const job = JSON.parse(readFileSync(process.argv[2], "utf8"));
const { rp2040: chip, clock } = new Simulator();
chip.logger = new ConsoleLogger(LogLevel.Error, true);

const uf2 = readFileSync(job.uf2);
for (let block = 0; block < uf2.length; block += 512) {
  const [address, length] = [uf2.readUInt32LE(block + 12), uf2.readUInt32LE(block + 16)];
  chip.flash.set(uf2.subarray(block + 32, block + 32 + length), address - FLASH);
}
chip.core.VTOR = VECTORS;
chip.core.SP = chip.readUint32(VECTORS);
chip.core.PC = chip.readUint32(VECTORS + 4) & ~1;

// The signal depends on the time alone, so a late or lost conversion reads a wrong row.
const log = { conversions: [], packets: [] };
let converted = 0;
const conversion = clock.createAlarm(() => chip.adc.completeADCRead(converted, false));
chip.adc.onADCRead = (channel) => {
  if (channel === 0) log.conversions.push(clock.nanos / 1e9);
  const row = Math.round((clock.nanos / 1e9 - log.conversions[0]) * job.rate);
  converted = job.signal[row % job.signal.length][channel];
  conversion.schedule(CONVERSION_NANOS);
};

const [sent, waiting] = [[], []];
process.stdin.on("data", (bytes) => waiting.push(...bytes));

// rp2040js has a USB host too, but it addresses the DTR request to the device, not the interface.
const usb = chip.usbCtrl;
const OPENING = [
  [0x00, 0x05, 1], // set the address
  [0x00, 0x09, 1], // set the configuration
  [0x21, 0x22, 1], // raise DTR
];
let reading = null;
if (job.link === "usb") usb.onUSBEnabled = () => usb.resetDevice();
usb.onResetReceived = () =>
  OPENING.forEach((request, index) => {
    const send = () => usb.sendSetupPacket(Uint8Array.of(...request, 0, 0, 0, 0, 0));
    clock.createAlarm(send).schedule((index + 1) * 5e6);
  });
usb.onEndpointWrite = (endpoint, bytes) => {
  if (endpoint === 0) return;
  log.packets.push([clock.nanos / 1e9, bytes.length]);
  sent.push(...bytes);
};
usb.onEndpointRead = (endpoint, size) => {
  if (endpoint !== 0) reading = { endpoint, size };
};
chip.uart[0].onByte = (byte) => sent.push(byte);

function deliver() {
  if (reading && waiting.length > 0) {
    usb.endpointReadDone(reading.endpoint, Uint8Array.from(waiting.splice(0, reading.size)));
    reading = null;
  }
}

while (clock.nanos < job.seconds * 1e9) {
  for (let step = 0; step < 20000; step++) {
    clock.tick(chip.core.executeInstruction() * NANOS_PER_CYCLE);
  }
  if (sent.length > 0) process.stdout.write(Buffer.from(sent.splice(0)));
  deliver();
  await new Promise(setImmediate);
}
writeFileSync(job.log, JSON.stringify(log));
process.stdin.destroy();
