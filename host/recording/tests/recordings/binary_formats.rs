//! NumPy, WAV, WFDB and EDF, from bytes laid out as their specifications say.

use std::fs;
use std::io::{Cursor, Write};

use proptest::prelude::*;

use crate::*;

fn npy(descr: &str, order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    [
        b"\x93NUMPY\x01\x00",
        &(header.len() as u16).to_le_bytes()[..],
        header.as_bytes(),
        data,
    ]
    .concat()
}

fn npz(arrays: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, data) in arrays {
        archive
            .start_file(
                format!("{name}.npy"),
                zip::write::SimpleFileOptions::default(),
            )
            .unwrap();
        archive
            .write_all(&npy("|u1", "False", &format!("{},", data.len()), data))
            .unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// One channel at 8 kHz, after a chunk of odd length.
fn wav(encoding: u8, bytes: u8, bits: u8, data: &[u8]) -> Vec<u8> {
    let format = [
        encoding, 0, 1, 0, 0x40, 0x1f, 0, 0, 0, 0, 0, 0, bytes, 0, bits, 0,
    ];
    let length = (data.len() as u32).to_le_bytes();
    [
        &b"RIFF\0\0\0\0WAVEjunk\x01\0\0\0x\0fmt \x10\0\0\0"[..],
        &format,
        b"data",
        &length,
        data,
    ]
    .concat()
}

/// Two records of half a second: two signals at 4 Hz, one at 2 Hz, and annotations.
fn edf() -> Vec<u8> {
    let mut header = format!(
        "{:168}01.01.2400.00.00{:8}{:44}{:8}{:8}{:4}",
        "0", "1280", "EDF+C", "2", "0.5", "4"
    );
    let fields = [
        (16, ["Fp1", "slow", "Fp2", "EDF Annotations"]),
        (80, [""; 4]),
        (8, ["uV", "K", "uV", ""]),
        (8, ["-50", "0", "0", "-1"]),
        (8, ["50", "200", "-200", "1"]),
        (8, ["-100"; 4]),
        (8, ["100"; 4]),
        (80, [""; 4]),
        (8, ["2", "1", "2", "1"]),
        (32, [""; 4]),
    ];
    for (width, texts) in fields {
        header.extend(texts.map(|text| format!("{text:width$}")));
    }
    let counts: [i16; 12] = [2, -4, 7, -100, 100, 0, 6, 8, 9, 0, 0, 0];
    header
        .bytes()
        .chain(counts.into_iter().flat_map(i16::to_le_bytes))
        .collect()
}

#[test]
fn numpy_numbers_of_every_type_and_byte_order() {
    let cases: [(&str, &[u8], f64); 12] = [
        ("b1", &[1], 1.0),
        ("i1", &[0xfe], -2.0),
        ("u1", &[0xfe], 254.0),
        ("i2", &(-300i16).to_le_bytes(), -300.0),
        ("u2", &65_000u16.to_le_bytes(), 65_000.0),
        ("i4", &(-500_001i32).to_le_bytes(), -500_001.0),
        ("u4", &4_000_000_000u32.to_le_bytes(), 4e9),
        ("i8", &(-5_000_000_000i64).to_le_bytes(), -5e9),
        ("u8", &10_000_000_000_000_000_000u64.to_le_bytes(), 1e19),
        ("f2", &[0x00, 0xbe], -1.5),
        ("f4", &0.375f32.to_le_bytes(), 0.375),
        ("f8", &0.1f64.to_le_bytes(), 0.1),
    ];
    for (code, bytes, value) in cases {
        let reversed: Vec<_> = bytes.iter().rev().copied().collect();
        assert_eq!(
            read(npy(&format!("<{code}"), "False", "1,", bytes)).values,
            [value],
            "{code}"
        );
        assert_eq!(
            read(npy(&format!(">{code}"), "False", "1,", &reversed)).values,
            [value],
            "{code}"
        );
    }
}

#[test]
fn fortran_order_is_turned_into_rows() {
    let frames = read(npy(
        "|u1",
        "True",
        "2, 2, 3",
        &[0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11],
    ));
    assert_eq!(frames.layout.shape, [2, 3]);
    assert_eq!(frames.values, (0..12).map(f64::from).collect::<Vec<_>>());
    let columns: Vec<_> = (0..1_200_000).map(|index| (index % 251) as u8).collect();
    let long = read(npy("|u1", "True", "600000, 2", &columns));
    assert_eq!(
        long.values[1_199_998..],
        [599_999 % 251, 1_199_999 % 251].map(f64::from)
    );
}

#[test]
fn a_table_on_its_side_is_pointed_out() {
    let said = |shape| remarks(npy("|u1", "False", shape, &[0; 600]));
    assert!(said("3, 200").contains("transpose"));
    assert!(!said("200, 3").contains("transpose"));
}

#[test]
fn arrays_that_are_no_recording_are_refused() {
    assert_refused(
        npy("<i2", "False", "1000000000000, 2", &[0; 8]),
        "cut short",
    );
    assert_refused(npy("<c8", "False", "1,", &[0; 8]), "complex");
    assert_refused(npy("<U1", "False", "1,", &[0; 4]), "not numbers");
    assert_refused(npy("<f8", "False", "", &[0; 8]), "single number");
    assert_refused(npy("<f8", "False", "0, 3", &[]), "no rows");
    assert_refused(npy("<f8", "False", "3, 0", &[]), "a row must hold");
    assert_refused(
        npy("<f8", "False", "9999999999, 9999999999, 9999999999", &[]),
        "shape",
    );
    assert_refused(npy("<f8", "False", &"(".repeat(5000), &[]), "header");
}

#[test]
fn an_archive_gives_its_main_array_or_the_one_asked_for() {
    let archive = npz(&[("labels", &[7]), ("images", &[1, 2, 3])]);
    assert_eq!(read(&archive).values, [1.0, 2.0, 3.0]);
    assert!(remarks(&archive).contains("took \"images\""));
    assert_eq!(
        try_read(&archive, &columns(&["labels"])).unwrap().0.values,
        [7.0]
    );
    assert_refused(
        npz(&[("x", &[1, 2]), ("y", &[3, 4])]),
        "choose one with --columns",
    );
}

#[test]
fn wav_samples_of_every_width() {
    assert_eq!(
        read(wav(1, 1, 8, &[0, 128, 255])).values,
        [-128.0, 0.0, 127.0]
    );
    assert_eq!(read(wav(1, 2, 12, &[0xf0, 0xff])).values, [-16.0]);
    assert_eq!(read(wav(1, 3, 24, &[0, 0, 0x80])).values, [-8_388_608.0]);
    assert_eq!(
        read(wav(1, 4, 32, &i32::MAX.to_le_bytes())).values,
        [2_147_483_647.0]
    );
    let float = read(wav(3, 4, 32, &0.25f32.to_le_bytes()));
    assert_eq!((float.values[0], float.layout.rate), (0.25, Some(8000.0)));
    assert_eq!(
        read([wav(1, 2, 16, &[]), vec![1, 0, 2, 0]].concat()).values,
        [1.0, 2.0]
    );
    assert_refused(wav(1, 2, 16, &[0; 8]).split_last().unwrap().1, "cut short");
    let lengths = [
        &b"RF64\0\0\0\0WAVEds64\x10\0\0\0"[..],
        &[0; 8],
        &2u64.to_le_bytes(),
    ]
    .concat();
    assert_eq!(
        read([&lengths, &wav(1, 2, 16, &[5, 0, 6, 0])[12..]].concat()).values,
        [5.0]
    );
    assert_refused(wav(7, 1, 8, &[0]), "compressed");
}

#[test]
fn a_wfdb_record_joins_its_signal_files() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let header = "# note\nr 2 62.5 3\nr.dat 212 200 11 1024 0 0 0 lead II\nb.dat 16+1 10(0)/mmHg 16 0 0 0 0 ABP\n";
    fs::write(path("r.hea"), header).unwrap();
    fs::write(path("r.dat"), [0x23, 0xf1, 0xfe, 0x00, 0x08]).unwrap();
    fs::write(path("b.dat"), [9, 1, 0, 0, 0x80, 0xff, 0xff]).unwrap();
    let open = |name| Recording::read(&path(name), &ReadOptions::default());
    for name in ["r.hea", "r.dat"] {
        let record = open(name).unwrap();
        assert_eq!(
            shown(&record.values),
            shown(&[291.0, 1.0, -2.0, f64::NAN, f64::NAN, -1.0])
        );
        assert_eq!(
            record.layout.to_string(),
            "2 channels at 62.5 Hz: lead II (200/mV from 1024), ABP (10/mmHg)"
        );
    }
    assert!(lenc_recording::files_read(&path("r.hea")).contains(&path("b.dat")));
    fs::write(path("b.dat"), [9, 1, 0]).unwrap();
    assert!(open("r.hea").unwrap_err().to_string().contains("cut short"));
    fs::write(path("r.hea"), header.replace("212", "310")).unwrap();
    assert!(open("r.hea").unwrap_err().to_string().contains("\"310\""));
}

#[test]
fn edf_gives_the_fastest_signals_in_physical_units() {
    let fast = read(edf());
    assert_eq!(
        fast.values,
        [1.0, 0.0, -2.0, -200.0, 3.0, -100.0, 4.0, -100.0]
    );
    assert_eq!(
        fast.layout.to_string(),
        "2 channels at 4 Hz: Fp1 (uV), Fp2 (uV)"
    );
    assert!(remarks(edf()).contains("slower signals [\"slow\"]"));
    let slow = try_read(edf(), &columns(&["slow"])).unwrap().0;
    assert_eq!(
        (slow.values, slow.layout.rate),
        (vec![107.0, 109.0], Some(2.0))
    );
    assert!(try_read(edf(), &columns(&["slow", "Fp1"])).is_err());
    assert_refused(edf().split_last().unwrap().1, "cut short");
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn a_damaged_file_gives_whole_rows_or_an_error(
        format in 0..4usize,
        changes in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![any::<u8>(), b'0'..=b'9']), 1..4),
    ) {
        let mut bytes = match format {
            0 => npy("<i2", "True", "2, 1, 2", &[1; 8]),
            1 => npz(&[("x", &[1, 2, 3])]),
            2 => wav(1, 2, 16, &[1; 8]),
            _ => edf(),
        };
        for (place, byte) in changes {
            *place.get_mut(&mut bytes) = byte;
        }
        if let Ok((recording, _)) = try_read(bytes, &ReadOptions::default()) {
            prop_assert_eq!(recording.values.len(), recording.rows() * recording.layout.channels());
        }
    }
}
