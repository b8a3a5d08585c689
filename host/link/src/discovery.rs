//! Finds the board among the serial ports, at the start and after it was unplugged.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serialport::{SerialPortInfo, SerialPortType, UsbPortInfo};

use crate::Error;
use crate::port::is_pseudo_terminal;

/// The name of the only USB serial port. Otherwise the error lists the candidates.
pub fn choose_port() -> Result<String, Error> {
    choose_among(&ports())
}

fn ports() -> Vec<SerialPortInfo> {
    // The library panics without this folder, which containers may lack.
    if cfg!(target_os = "linux") && !Path::new("/sys/class/tty").is_dir() {
        return Vec::new();
    }
    without_twins(serialport::available_ports().unwrap_or_default())
}

/// macOS lists each device as `cu.` and as `tty.`, and the second waits for a carrier.
fn without_twins(mut ports: Vec<SerialPortInfo>) -> Vec<SerialPortInfo> {
    ports.retain(|port| !port.port_name.starts_with("/dev/tty."));
    ports.sort_by(|a, b| a.port_name.cmp(&b.port_name));
    ports
}

fn usb(port: &SerialPortInfo) -> Option<&UsbPortInfo> {
    match &port.port_type {
        SerialPortType::UsbPort(device) => Some(device),
        _ => None,
    }
}

fn choose_among(ports: &[SerialPortInfo]) -> Result<String, Error> {
    let describe =
        |port: &SerialPortInfo| match usb(port).and_then(|device| device.product.as_ref()) {
            Some(product) => format!("{} ({product})", port.port_name),
            None => port.port_name.clone(),
        };
    let candidates = match &ports
        .iter()
        .filter(|port| usb(port).is_some())
        .collect::<Vec<_>>()[..]
    {
        [only] => return Ok(only.port_name.clone()),
        [] => ports.iter().map(describe).collect(),
        several => several.iter().copied().map(describe).collect(),
    };
    Err(Error::NoObviousPort { candidates })
}

/// What tells a device again when it returns.
pub(crate) enum Identity {
    /// It may return under any name but those of `others`, its like that were there beside it.
    Usb {
        device: UsbPortInfo,
        name: String,
        others: Vec<String>,
    },
    /// A link to a pseudo-terminal, which has returned once the link is made anew.
    Linked {
        name: String,
        made: Option<SystemTime>,
    },
    Named(String),
}

impl Identity {
    /// `None` for a bare pseudo-terminal, whose name the system gives to the next terminal window.
    pub fn of(name: &str) -> Option<Self> {
        if is_pseudo_terminal(name) {
            let linked = Self::Linked {
                name: name.to_owned(),
                made: time_made(name),
            };
            return Path::new(name).is_symlink().then_some(linked);
        }
        let path = fs::canonicalize(name).unwrap_or_else(|_| PathBuf::from(name));
        Some(Self::among(&path.to_string_lossy(), &ports()).unwrap_or(Self::Named(name.to_owned())))
    }

    fn among(name: &str, ports: &[SerialPortInfo]) -> Option<Self> {
        let device = usb(ports.iter().find(|port| port.port_name == name)?)?;
        let others = names_of(device, ports)
            .filter(|other| other != name)
            .collect();
        Some(Self::Usb {
            device: device.clone(),
            name: name.to_owned(),
            others,
        })
    }

    /// The name to try, if the device seems to be back.
    pub fn find(&self) -> Option<String> {
        self.find_among(ports)
    }

    fn find_among(&self, ports: impl FnOnce() -> Vec<SerialPortInfo>) -> Option<String> {
        match self {
            Self::Usb {
                device,
                name,
                others,
            } => {
                let ports = ports();
                let mut found: Vec<_> = names_of(device, &ports)
                    .filter(|port| !others.contains(port))
                    .collect();
                if found.len() > 1 {
                    found.retain(|port| port == name);
                }
                found.pop()
            }
            Self::Linked { name, made } => (time_made(name) != *made).then(|| name.clone()),
            Self::Named(name) => Some(name.clone()),
        }
    }
}

fn names_of(device: &UsbPortInfo, ports: &[SerialPortInfo]) -> impl Iterator<Item = String> {
    let is_same = |other: &UsbPortInfo| {
        (other.vid, other.pid, &other.serial_number)
            == (device.vid, device.pid, &device.serial_number)
    };
    ports
        .iter()
        .filter(move |port| usb(port).is_some_and(is_same))
        .map(|port| port.port_name.clone())
}

fn time_made(link: &str) -> Option<SystemTime> {
    fs::symlink_metadata(link)
        .and_then(|link| link.modified())
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn board(name: &str, serial_number: Option<&str>) -> SerialPortInfo {
        let port_type = SerialPortType::UsbPort(UsbPortInfo {
            vid: 0x2e8a,
            pid: 10,
            serial_number: serial_number.map(String::from),
            manufacturer: None,
            product: Some("Pico".to_owned()),
        });
        SerialPortInfo {
            port_name: name.to_owned(),
            port_type,
        }
    }

    fn built_in(name: &str) -> SerialPortInfo {
        SerialPortInfo {
            port_name: name.to_owned(),
            port_type: SerialPortType::Unknown,
        }
    }

    #[test]
    fn the_only_usb_port_is_chosen() {
        let ports = vec![
            built_in("/dev/ttyS0"),
            board("/dev/tty.usb1", None),
            board("/dev/cu.usb1", None),
        ];
        assert_eq!(choose_among(&without_twins(ports)).unwrap(), "/dev/cu.usb1");
    }

    #[test]
    fn otherwise_the_candidates_are_listed() {
        let message = |ports: &[SerialPortInfo]| choose_among(ports).unwrap_err().to_string();
        assert!(
            message(&[built_in("S0"), board("A", None), board("B", None)])
                .ends_with(": A (Pico), B (Pico)")
        );
        assert!(message(&[built_in("S0")]).ends_with(": S0"));
        assert!(message(&[]).contains("no serial port"));
    }

    #[test]
    fn a_board_is_found_under_a_new_name_and_a_stranger_under_the_old_is_not() {
        let identity = Identity::among("A", &[board("A", Some("1"))]).unwrap();
        assert_eq!(identity.find_among(|| vec![board("A", Some("2"))]), None);
        let both = vec![board("A", Some("2")), board("B", Some("1"))];
        assert_eq!(identity.find_among(|| both).unwrap(), "B");
    }

    #[test]
    fn a_twin_without_serial_number_is_not_taken_for_the_board() {
        let identity = Identity::among("A", &[board("A", None), board("B", None)]).unwrap();
        assert_eq!(identity.find_among(|| vec![board("B", None)]), None);
        assert_eq!(
            identity
                .find_among(|| vec![board("B", None), board("C", None)])
                .unwrap(),
            "C"
        );
    }
}
