//! `lenc inspect` of models and streams.

use std::fs::File;

use lenc_codec::Census;
use lenc_shared::packet::{Link, MAX_PACKET_BYTES, Packet, Place};
use serde_json::{Value, json};

use crate::support::Scratch;
use crate::trained::{HEART, THERMAL};

fn packet(link: Link, encoder: u32, boot: u8, window: u32) -> Vec<u8> {
    let packet = Packet {
        encoder,
        place: Place::Start { boot, window },
        payload: b"payload",
    };
    packet
        .to_wire(link, &mut [0; MAX_PACKET_BYTES])
        .unwrap()
        .to_vec()
}

#[test]
fn a_model_states_its_window_and_takes_other_limits() {
    let scratch = HEART.scratch();
    let model = scratch.json("inspect model.lenc");
    assert_eq!(
        [&model["kind"], &model["encoder_id"]],
        ["model", HEART.id()]
    );
    assert!((1..=360).contains(&model["window_rows"].as_u64().unwrap()));
    assert!(
        model["window_rmse_bound"].as_f64().unwrap() <= 8.0 * model["rmse"][0].as_f64().unwrap()
    );

    let other = scratch.json("inspect model.lenc --rate 720 --packet-bytes 51");
    assert_eq!(
        (&other["rate"], &other["packet_bytes"]),
        (&json!(720.0), &json!(51))
    );
    assert_eq!(other["encoder_id"], model["encoder_id"]);
    scratch.fails("inspect unseen.csv --packet-bytes 51", "apply to a model");
}

#[test]
fn a_stream_shows_its_encoders_and_boots_on_either_link() {
    for (link, name) in [(Link::Bytes, "bytes"), (Link::Packet, "packet")] {
        let packets = [(7, 40), (7, 44), (7, 48), (9, 0), (9, 4)]
            .map(|(boot, window)| packet(link, 0xabcd, boot, window));
        let strangers = [1, 2].map(|window| packet(link, 0x1234, 0, window));
        let scratch = Scratch::new();
        scratch.write(
            "capture.bin",
            [packets.concat(), strangers.concat()].concat(),
        );
        let found = scratch.json("inspect capture.bin");
        assert_eq!([&found["kind"], &found["link"]], ["stream", name]);
        assert_eq!([&found["packets"], &found["damaged_frames"]], [7, 0]);
        assert_eq!(found["encoders"][1]["encoder_id"], "00001234");
        assert_eq!(
            found["encoders"][0]["boots"],
            json!([{"boot": 7, "first_window": 40, "last_window": 48}, {"boot": 9, "first_window": 0, "last_window": 4}])
        );
    }
}

#[test]
fn damage_is_counted_from_standard_input_too() {
    let scratch = Scratch::new();
    let mut stream = [b"booting\r\n\0", HEART.stream()].concat();
    stream[10 + HEART.packets()[0].len() + 8] ^= 0x10;
    stream.pop();
    scratch.write("capture", stream);
    let mut command = scratch.command("inspect - --json");
    let output = command
        .stdin(File::open(scratch.path("capture")).unwrap())
        .output()
        .unwrap();
    let found: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(found["encoders"].as_array().unwrap().len(), 1);
    assert_eq!(found["encoders"][0]["encoder_id"], HEART.id());
    assert_eq!(found["packets"], HEART.packets().len() - 2);
    assert!(found["damaged_frames"].as_u64().unwrap() >= 2 && found["cut_short"] == true);

    scratch.write("text.stream", "no packets here\n");
    scratch.fails("inspect text.stream", "holds no lenc packet");
}

#[test]
fn no_recording_is_taken_for_a_stream() {
    let scratch = THERMAL.scratch();
    scratch.write(
        "even.csv",
        (0..999)
            .map(|row| format!("0.1{row:044}\n"))
            .collect::<String>(),
    );
    scratch.write("flat.csv", "0,8224\n".repeat(5000));
    for command in [
        "unseen.csv -o a.npy",
        "flat.csv -o b.npy",
        "flat.csv -o c.wav --rate 50",
    ] {
        scratch.run(&format!("convert {command}"));
    }
    for name in [
        "unseen.csv",
        "even.csv",
        "flat.csv",
        "a.npy",
        "b.npy",
        "c.wav",
    ] {
        let bytes = std::fs::read(scratch.path(name)).unwrap();
        assert_eq!(Census::recognise(&bytes), None, "{name}");
    }
}
