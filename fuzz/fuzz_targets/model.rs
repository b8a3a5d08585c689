//! Changes a frozen model, mends its encoder id and its checksum, and uses it if it is accepted.
#![no_main]

use lenc_codec::Model;
use lenc_fuzz::{Frozen, decode, frozen};
use lenc_shared::Params;
use lenc_shared::packet::{MAX_PACKET_BYTES, Packet, Place};

/// The word of the encoder's array that holds its id.
const ID_WORD: usize = 1;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let _ = Model::from_bytes(input);
    let Some((&choice, edits)) = input.split_first() else {
        return;
    };
    if let Ok(model) = Model::from_bytes(&edited(frozen(choice), edits)) {
        exercise(&model, input);
    }
});

/// Each four bytes of `edits` change a byte of the header, of the encoder or of any array.
fn edited(frozen: &Frozen, edits: &[u8]) -> Vec<u8> {
    let (mut file, words) = (frozen.file.to_vec(), frozen.model.words());
    let arrays = 8 + usize::from(u16::from_le_bytes([file[0], file[1]]));
    let lead: Vec<u8> = words[..4].iter().flat_map(|w| w.to_le_bytes()).collect();
    let mut places = (arrays..).step_by(4);
    let start = places.find(|&at| file[at..].starts_with(&lead)).unwrap();
    let encoder = start..start + 4 * words.len();
    for &[part, low, high, value] in edits.as_chunks().0 {
        let range = match part & 3 {
            0 => 0..arrays,
            1 => start..start + 160,
            2 => encoder.clone(),
            _ => arrays..file.len(),
        };
        let at = u32::from_le_bytes([low, high, part >> 2, 0]) as usize;
        file[range.start + at % range.len()] = value;
    }

    let words = file[encoder].as_chunks().0.iter().copied();
    let mut words: Vec<u32> = words.map(u32::from_le_bytes).collect();
    words[ID_WORD] = 0;
    if let Ok(params) = Params::parse(&words) {
        let id = params.link().encoder_id(&words);
        file[start + 4 * ID_WORD..][..4].copy_from_slice(&id.to_le_bytes());
    }
    Model::seal(&mut file);
    file
}

fn exercise(model: &Model, input: &[u8]) {
    let params = model.params();
    let _ = (model.cost(), model.latency_rows(), model.precision());
    let _ = (model.window_rmse_bound(), model.network());

    // Near each channel's offset, so that the windows go through the matrix.
    let near = params.channels.iter().cycle().zip(input.iter().cycle());
    let values = near.map(|(channel, &byte)| f64::from(channel.offset) + f64::from(byte % 8));
    let rows = 2 * params.rows() + 1;
    let values: Vec<_> = values.take(rows * params.channels.len()).collect();
    let stream = model.encode(&values).unwrap_or_default();

    let arbitrary = Packet {
        encoder: model.id().0,
        place: Place::Start { boot: 1, window: 0 },
        payload: &input[input.len().saturating_sub(64)..],
    };
    let wire = &mut [0; MAX_PACKET_BYTES];
    let arbitrary = arbitrary.to_wire(params.link(), wire).unwrap_or_default();
    decode(model, [(&stream[..], true), (arbitrary, false)]);
}
