//! The UART. The HAL's `embedded-io` writer can wait, so this uses its non-blocking one.

use embedded_hal::serial::{Read, Write};
use hal::pac::UARTE0;
use hal::uarte::{Uarte, UarteRx, UarteTx};
use lenc_firmware::{Closed, Link};
use static_cell::ConstStaticCell;

/// What one DMA transfer sends while the main loop goes on.
const TRANSFER_BYTES: usize = 255;

pub struct Port(UarteTx<UARTE0>, UarteRx<UARTE0>);

impl Port {
    pub fn new(uart: Uarte<UARTE0>) -> Self {
        static SENT: ConstStaticCell<[u8; TRANSFER_BYTES]> = ConstStaticCell::new([0; _]);
        static RECEIVED: ConstStaticCell<[u8; 1]> = ConstStaticCell::new([0]);
        let (tx, rx) = uart.split(SENT.take(), RECEIVED.take()).unwrap();
        Self(tx, rx)
    }
}

impl Link for Port {
    fn receive(&mut self) -> Result<Option<u8>, Closed> {
        Ok(self.1.read().ok())
    }

    fn send(&mut self, bytes: &[u8]) -> usize {
        // A flush ends the last transfer if that is done, and starts the next if there are bytes.
        if self.0.flush().is_err() {
            return 0;
        }
        let offered = bytes.iter().take(TRANSFER_BYTES);
        let accepted = offered
            .take_while(|&&byte| self.0.write(byte).is_ok())
            .count();
        let _ = self.0.flush();
        accepted
    }
}
