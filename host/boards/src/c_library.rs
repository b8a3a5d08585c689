//! Exports the encoder as a static library with a C header.

use std::fmt::Write;
use std::path::Path;

use crate::buffers::worst_burst_bytes;
use crate::files::{Files, Values, export_kind, fill, sources};
use crate::{Error, Exported, Firmware, cargo, project};

const HEADER: &str = "src/lenc.h";

/// A core that the library is commonly built for.
pub struct CTarget {
    /// Its name on the command line.
    pub name: &'static str,
    /// Its Rust target.
    pub triple: &'static str,
    /// What Arduino calls it, which names the library's folder.
    arduino_mcu: &'static str,
}

const fn target(name: &'static str, triple: &'static str, arduino_mcu: &'static str) -> CTarget {
    CTarget {
        name,
        triple,
        arduino_mcu,
    }
}

/// A name that ends in `f` is for the hard-float calling convention.
pub static C_TARGETS: [CTarget; 11] = [
    target("cortex-m0plus", "thumbv6m-none-eabi", "cortex-m0plus"),
    target("cortex-m0", "thumbv6m-none-eabi", "cortex-m0"),
    target("cortex-m3", "thumbv7m-none-eabi", "cortex-m3"),
    target("cortex-m4", "thumbv7em-none-eabi", "cortex-m4"),
    target("cortex-m4f", "thumbv7em-none-eabihf", "cortex-m4"),
    target("cortex-m7", "thumbv7em-none-eabi", "cortex-m7"),
    target("cortex-m7f", "thumbv7em-none-eabihf", "cortex-m7"),
    target("cortex-m33", "thumbv8m.main-none-eabi", "cortex-m33"),
    target("cortex-m33f", "thumbv8m.main-none-eabihf", "cortex-m33"),
    target("riscv32imc", "riscv32imc-unknown-none-elf", "esp32c3"),
    target("riscv32imac", "riscv32imac-unknown-none-elf", "esp32c6"),
];

/// Builds the library for `target`: one of [`C_TARGETS`], `host`, or any Rust target. The folder
/// is at once a CMake project, a Zephyr module and an Arduino library.
pub fn export_c(firmware: &Firmware, target: &str, folder: &Path) -> Result<Exported, Error> {
    let model = firmware.required_model()?;
    let (triple, mcu) = resolve(target)?;
    let kind = export_kind(folder, HEADER, target)?;
    let file = if triple.ends_with("-msvc") {
        "lenc.lib"
    } else {
        "liblenc.a"
    };
    let library = cargo::build(&project::library_project(firmware)?, "c", &triple, file)?;

    let archive = format!("src/{mcu}/{file}");
    let sample = if firmware.takes_floats() {
        "float"
    } else {
        "int32_t"
    };
    let names = firmware.names.iter().map(|name| literal(name) + ", ");
    let values = Values::from([
        ("target", target.to_owned()),
        ("version", env!("CARGO_PKG_VERSION").to_owned()),
        ("archive", archive.clone()),
        ("id", format!("{:#010x}", model.params().header.id)),
        ("channels", firmware.channels().to_string()),
        ("names", names.collect()),
        ("rate", format!("{:?}", firmware.rate.unwrap_or(0.0))),
        ("window_rows", model.params().rows().to_string()),
        ("packet_bytes", model.settings().packet_bytes.to_string()),
        ("burst_bytes", worst_burst_bytes(model).to_string()),
        ("sample", sample.to_owned()),
    ]);
    let mut files = Files::default();
    for (path, template) in sources("firmware/c/package") {
        files.add(path, fill(template, &values));
    }
    files.add(archive, library);
    files.export(folder, kind, |path| path.starts_with("src/"))?;
    Ok(kind)
}

/// The Rust target, and the name of the library's folder.
fn resolve(target: &str) -> Result<(String, &str), Error> {
    if let Some(known) = C_TARGETS
        .iter()
        .find(|t| [t.name, t.triple].contains(&target))
    {
        return Ok((known.triple.to_owned(), known.arduino_mcu));
    }
    if target == "host" {
        return Ok((cargo::host_target()?, target));
    }
    if cargo::is_target(target)? {
        return Ok((target.to_owned(), target));
    }
    let names: Vec<_> = C_TARGETS.iter().map(|known| known.name).collect();
    Err(Error::Unsupported(format!(
        "there is no C target {target:?}; choose host, a Rust target, or one of {}",
        names.join(", ")
    )))
}

/// A C string literal. All but letters and digits is in octal, so it holds no trigraph, quote or comment.
fn literal(text: &str) -> String {
    let mut literal = String::from('"');
    for byte in text.bytes() {
        match byte.is_ascii_alphanumeric() || b" _-.".contains(&byte) {
            true => literal.push(byte.into()),
            false => write!(literal, "\\{byte:03o}").expect("a string takes any text"),
        }
    }
    literal + "\""
}
