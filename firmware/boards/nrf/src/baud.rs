//! The UART's speed, which is one of a fixed set.

use crate::Baudrate;

pub const BAUDRATE: Baudrate = match crate::model::BAUD {
    9_600 => Baudrate::BAUD9600,
    19_200 => Baudrate::BAUD19200,
    38_400 => Baudrate::BAUD38400,
    57_600 => Baudrate::BAUD57600,
    115_200 => Baudrate::BAUD115200,
    230_400 => Baudrate::BAUD230400,
    460_800 => Baudrate::BAUD460800,
    921_600 => Baudrate::BAUD921600,
    1_000_000 => Baudrate::BAUD1M,
    _ => panic!("the UART has no such speed"),
};
