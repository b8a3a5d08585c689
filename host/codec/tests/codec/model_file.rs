//! A model file is read exactly as it was written, or refused.

use lenc_codec::{Model, ModelError, Pacing};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::kinds::Kind;

/// A model file with `old` replaced by `new` in its header, and the checksum to match.
fn edited(kind: Kind, old: &str, new: &str) -> Result<Model, ModelError> {
    let bytes = kind.frozen().to_bytes();
    let (length, rest) = bytes.split_first_chunk().unwrap();
    let (header, arrays) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let header = str::from_utf8(header).unwrap();
    assert!(header.contains(old), "{old} is not in {header}");
    let header = header.replacen(old, new, 1);
    let length = (header.len() as u64).to_le_bytes();
    let mut bytes = [&length, header.as_bytes(), arrays].concat();
    Model::seal(&mut bytes);
    Model::from_bytes(&bytes)
}

#[test]
fn loading_and_saving_keeps_the_bytes() {
    let rng = &mut StdRng::seed_from_u64(0);
    for kind in Kind::ALL {
        let mut model = kind.trained().clone();
        for _ in 0..20 {
            let rate = 10f64.powf(rng.random_range(-9.0..9.0));
            model.set_pacing(Pacing::default(), Some(rate)).unwrap();
            let bytes = model.to_bytes();
            assert!(Model::from_bytes(&bytes).unwrap().to_bytes() == bytes);
        }
    }
}

#[test]
fn a_model_cut_anywhere_or_with_any_byte_changed_is_refused() {
    let (mut bytes, rng) = (
        Kind::PacketLink.frozen().to_bytes(),
        &mut StdRng::seed_from_u64(0),
    );
    for at in 0..bytes.len() {
        assert!(Model::from_bytes(&bytes[..at]).is_err(), "cut at {at}");
        let change = rng.random_range(1..=u8::MAX);
        bytes[at] ^= change;
        assert!(Model::from_bytes(&bytes).is_err(), "byte {at}");
        bytes[at] ^= change;
    }
    assert!(Model::from_bytes(&bytes).is_ok());
}

#[test]
fn parts_that_do_not_fit_are_refused_despite_a_good_checksum() {
    let edits = [
        (r#"\"shape\":[8]"#, r#"\"shape\":[9]"#, "description"),
        (r#"\"rmse\":["#, r#"\"rmse\":[1,"#, "description"),
        (r#"\"packet_bytes\":255"#, r#"\"packet_bytes\":3"#, "pacing"),
        (r#"\"width\":"#, r#"\"width\":1"#, "network"),
        (r#"\"taps\":[["#, r#"\"taps\":[[-99999,"#, "network"),
        ("inverse.0", "inverse.1", "inverse"),
        ("network.3", "network.x", "network"),
        (r#""encoder""#, r#""decoder""#, "length"),
    ];
    for (old, new, part) in edits {
        let error = edited(Kind::LearnedSeries, old, new).err();
        assert_eq!(error, Some(ModelError::Inconsistent(part)), "{new}");
    }
}

#[test]
fn a_later_version_is_named() {
    let error = edited(Kind::PacketLink, r#"\"version\":1"#, r#"\"version\":2"#).err();
    assert_eq!(error, Some(ModelError::Version(2)));
}

#[test]
fn the_file_starts_and_ends_as_its_documentation_says() {
    let page = include_str!("../../../../docs/model-format.md");
    let bytes = Kind::PacketLink.frozen().to_bytes();
    let start = r#"{"__metadata__":{"lenc":"{\"version\":1,"#;
    assert!(page.contains(start) && bytes[8..].starts_with(start.as_bytes()));
    let mut example = *b"123456789....";
    Model::seal(&mut example);
    assert_eq!(example[9..], [0x83, 0x92, 0x06, 0xe3]);
    assert!(page.contains("`83 92 06 e3`"));
}
