//! What a stream holds, as far as that shows without its model.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use lenc_codec::{Census, Link, StreamContents};
use lenc_recording::is_standard_stream;
use serde::Serialize;

use crate::model_summary::link_name;

#[derive(Serialize)]
pub struct Contents {
    kind: &'static str,
    link: &'static str,
    packets: u64,
    #[serde(flatten)]
    stream: StreamContents,
}

pub fn inspect(path: &Path, link: Link) -> anyhow::Result<Contents> {
    let unreadable = || format!("cannot read {}", path.display());
    let mut source: Box<dyn Read> = match is_standard_stream(path) {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(path).with_context(unreadable)?),
    };
    let (mut census, mut block) = (Census::new(link), vec![0; 1 << 16]);
    while let length @ 1.. = source.read(&mut block).with_context(unreadable)? {
        census.push(&block[..length]);
    }
    let stream = census.finish();
    ensure!(
        !stream.encoders.is_empty(),
        "{} holds no lenc packet in its {} bytes",
        path.display(),
        stream.bytes
    );
    Ok(Contents {
        kind: "stream",
        link: link_name(link),
        packets: stream.encoders.iter().map(|sender| sender.packets).sum(),
        stream,
    })
}

impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stream = &self.stream;
        writeln!(
            f,
            "stream    {} bytes in {} packets, on a link of kind `{}`",
            stream.bytes, self.packets, self.link
        )?;
        for sender in &stream.encoders {
            writeln!(
                f,
                "encoder   {}: {} packets of up to {} bytes",
                sender.encoder_id, sender.packets, sender.longest_packet
            )?;
            for boot in &sender.boots {
                writeln!(
                    f,
                    "  boot {}: packets that start at windows {} to {}",
                    boot.boot, boot.first_window, boot.last_window
                )?;
            }
        }
        write!(
            f,
            "damage    {} frames are no packet",
            stream.damaged_frames
        )?;
        if stream.cut_short {
            write!(f, ", and the stream stops inside one")?;
        }
        writeln!(f, "; `lenc decode` lists the gaps")
    }
}
