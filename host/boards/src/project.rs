//! Assembles the cargo project of a board or of the C library.

use std::fmt::Write;
use std::path::Path;

use lenc_shared::Settings;

use crate::files::{Files, Values, export_kind, fill, sources};
use crate::{Board, BufferSizes, Error, Exported, Firmware, flash};

const MODEL: &str = "src/model.rs";
const COMMON: &str = "firmware/boards/common";

/// Writes a project that builds by itself. In a folder that holds an earlier export for the same
/// board, it replaces only the model and lenc's own crates.
pub fn export_project(
    firmware: &Firmware,
    board: &Board,
    folder: &Path,
) -> Result<Exported, Error> {
    let files = board_project(firmware, board)?;
    let kind = export_kind(folder, MODEL, board.name)?;
    files.export(folder, kind, |path| {
        path == MODEL || path.starts_with("lenc/")
    })?;
    Ok(kind)
}

/// Writes the cargo project that [`export_c`](crate::export_c) builds, for building it another way.
pub fn export_c_source(firmware: &Firmware, folder: &Path) -> Result<(), Error> {
    let kind = export_kind(folder, MODEL, "c")?;
    library_project(firmware)?.export(folder, kind, |_| true)
}

pub(crate) fn board_project(firmware: &Firmware, board: &Board) -> Result<Files, Error> {
    let mut values = model_values(firmware, &BufferSizes::new(firmware, board)?);
    values.extend([
        ("name", board.name.to_owned()),
        ("description", board.description.to_owned()),
        ("target", board.target.to_owned()),
        ("runner", flash::runner(board)),
        ("library", String::new()),
    ]);
    let own = board.family.into_iter().chain([board.name]);
    let own: Vec<_> = own.map(|name| format!("firmware/boards/{name}")).collect();
    let templates = sources(COMMON).chain(own.iter().flat_map(|folder| sources(folder)));
    Ok(project(templates, values))
}

pub(crate) fn library_project(firmware: &Firmware) -> Result<Files, Error> {
    let sizes = BufferSizes {
        memory_words: firmware.required_model()?.params().memory_words(),
        ..BufferSizes::default()
    };
    let mut values = model_values(firmware, &sizes);
    let library = "\n[lib]\nname = \"lenc\"\ncrate-type = [\"staticlib\"]\n";
    values.extend([("name", "c".to_owned()), ("library", library.to_owned())]);
    let common = sources(COMMON).filter(|&(path, _)| ["manifest.toml", MODEL].contains(&path));
    Ok(project(common.chain(sources("firmware/c/rust")), values))
}

/// A later template replaces an earlier one of the same path.
fn project(
    templates: impl Iterator<Item = (&'static str, &'static str)>,
    mut values: Values,
) -> Files {
    let mut templates: std::collections::BTreeMap<_, _> = templates.collect();
    let dependencies = templates.remove("dependencies.toml").unwrap_or_default();
    values.insert("dependencies", dependencies.to_owned());
    let mut files = Files::default();
    for (path, template) in templates {
        // Under their real names, `cargo package` would leave these or their folders out.
        let path = match path {
            "manifest.toml" => "Cargo.toml",
            "lock.toml" => "Cargo.lock",
            "cargo-config.toml" => ".cargo/config.toml",
            "gitignore" => ".gitignore",
            other => other,
        };
        files.add(path, fill(template, &values));
    }
    for name in ["shared", "firmware"] {
        let is_template = |path: &str| path.starts_with("boards/") || path.starts_with("c/");
        for (path, text) in sources(name).filter(|(path, _)| !is_template(path)) {
            files.add(format!("lenc/{name}/{path}"), text);
        }
    }
    files
}

fn model_values(firmware: &Firmware, sizes: &BufferSizes) -> Values {
    let words = firmware.model().map_or(&[][..], |model| model.words());
    let unused = Settings {
        boot: 0,
        packet_bytes: 0,
        slot_windows: 0,
        slot_bytes: 0,
    };
    let settings = firmware.model().map_or(unused, |model| model.settings());
    let sample = if firmware.takes_floats() {
        "f32"
    } else {
        "i32"
    };
    let (model_type, model) = match firmware.model() {
        Some(_) => {
            let budget = settings.slot_bytes > 0;
            let definition =
                format!("lenc_firmware::built_in!(Model, words: WORDS, budget: {budget});");
            (definition, "Some(Model)")
        }
        None => (
            "pub type Model = lenc_firmware::Params<'static>;".to_owned(),
            "None",
        ),
    };
    Values::from([
        ("model_type", model_type),
        ("model", model.to_owned()),
        ("sample", sample.to_owned()),
        ("channels", firmware.channels().to_string()),
        // Debug formatting makes Rust literals.
        ("names", format!("{:?}", firmware.names)),
        ("rate", format!("{:?}", firmware.sample_rate())),
        ("baud", firmware.baud.to_string()),
        ("memory_words", sizes.memory_words.to_string()),
        ("sample_words", sizes.sample_words.to_string()),
        ("transmit_bytes", sizes.transmit_bytes.to_string()),
        ("packet_bytes", settings.packet_bytes.to_string()),
        ("slot_windows", settings.slot_windows.to_string()),
        ("slot_bytes", settings.slot_bytes.to_string()),
        ("word_count", words.len().to_string()),
        ("words", word_lines(words)),
    ])
}

fn word_lines(words: &[u32]) -> String {
    let mut text = String::new();
    for line in words.chunks(8) {
        text += "   ";
        for word in line {
            let _ = write!(text, " {word:#010x},");
        }
        text += "\n";
    }
    text
}
