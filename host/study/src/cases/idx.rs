//! The IDX format of the original MNIST files, plain or as `.gz`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use lenc_recording::{Layout, Recording};

/// Two zeros, then the code of unsigned bytes.
const MAGIC: [u8; 3] = [0, 0, 8];

/// Reads an array of bytes, with its first axis as the rows.
pub(super) fn read(path: &Path) -> io::Result<Recording> {
    let file = File::open(path)?;
    let zipped = path.extension().is_some_and(|extension| extension == "gz");
    let mut file: Box<dyn Read> = if zipped {
        Box::new(MultiGzDecoder::new(file))
    } else {
        Box::new(file)
    };
    let mut word = || {
        let mut bytes = [0; 4];
        file.read_exact(&mut bytes).map(|()| bytes)
    };
    let [magic @ .., axes] = word()?;
    if magic != MAGIC || axes == 0 {
        return Err(io::Error::other(
            "this is neither an IDX file of bytes nor an .npz",
        ));
    }
    let sides = (0..axes)
        .map(|_| Ok(u32::from_be_bytes(word()?) as usize))
        .collect::<io::Result<Vec<_>>>()?;
    let promised = sides
        .iter()
        .fold(1u64, |size, &side| size.saturating_mul(side as u64));
    let mut bytes = Vec::new();
    file.take(promised.saturating_add(1))
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 != promised || promised == 0 {
        return Err(io::Error::other(format!(
            "its length does not fit the sizes {sides:?} in its header; download it again"
        )));
    }
    let layout = Layout {
        shape: sides[1..].to_vec(),
        ..Layout::default()
    };
    Ok(Recording {
        layout,
        values: bytes.into_iter().map(f64::from).collect(),
    })
}
