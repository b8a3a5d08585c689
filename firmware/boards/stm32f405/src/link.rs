//! The UART. The HAL has no `embedded-io` reader for it.

use lenc_firmware::{Closed, Link};
use stm32f4xx_hal::{pac::USART1, prelude::*, serial::Serial};

pub struct Port(pub Serial<USART1>);

impl Link for Port {
    fn receive(&mut self) -> Result<Option<u8>, Closed> {
        Ok(self.0.read().ok())
    }

    fn send(&mut self, bytes: &[u8]) -> usize {
        bytes
            .iter()
            .take_while(|&&byte| self.0.write(byte).is_ok())
            .count()
    }
}
