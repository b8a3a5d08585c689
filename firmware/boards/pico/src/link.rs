//! USB serial while a program has it open, and otherwise the UART.

use lenc_firmware::{Closed, Link};
use rp2040_hal::usb::UsbBus;
use static_cell::StaticCell;
use usb_device::bus::UsbBusAllocator;
use usb_device::prelude::*;
use usbd_serial::SerialPort;

/// The pair that V-USB shares among CDC-ACM devices. A product needs its own.
const USB_IDS: UsbVidPid = UsbVidPid(0x16c0, 0x27dd);

pub struct Port<U> {
    device: UsbDevice<'static, UsbBus>,
    serial: SerialPort<'static, UsbBus>,
    uart: U,
}

impl<U> Port<U> {
    pub fn new(bus: UsbBus, uart: U) -> Self {
        static BUS: StaticCell<UsbBusAllocator<UsbBus>> = StaticCell::new();
        let bus = BUS.init(UsbBusAllocator::new(bus));
        let serial = SerialPort::new(bus);
        let names = StringDescriptors::default()
            .manufacturer("lenc")
            .product("lenc sensor")
            .serial_number("lenc");
        let device = UsbDeviceBuilder::new(bus, USB_IDS)
            .strings(&[names])
            .and_then(|device| device.max_packet_size_0(64))
            .unwrap()
            .device_class(usbd_serial::USB_CLASS_CDC)
            .build();
        Self {
            device,
            serial,
            uart,
        }
    }

    /// Serves the bus, which also sends the empty packet that must follow a full one.
    fn usb_is_open(&mut self) -> bool {
        self.device.poll(&mut [&mut self.serial]);
        self.device.state() == UsbDeviceState::Configured && self.serial.dtr()
    }
}

impl<U: Link> Link for Port<U> {
    fn receive(&mut self) -> Result<Option<u8>, Closed> {
        if !self.usb_is_open() {
            return self.uart.receive();
        }
        let mut byte = [0];
        Ok(matches!(self.serial.read(&mut byte), Ok(1)).then_some(byte[0]))
    }

    fn send(&mut self, bytes: &[u8]) -> usize {
        match self.usb_is_open() {
            true => self.serial.write(bytes).unwrap_or(0),
            false => self.uart.send(bytes),
        }
    }
}
