//! Tiny models, each made once by `lenc demo` and shared by the tests.

use std::fs;
use std::sync::LazyLock;

use lenc_codec::Model;
use lenc_recording::{ReadOptions, Recording};
use serde_json::Value;

use crate::support::Scratch;

pub static HEART: LazyLock<Demo> = LazyLock::new(|| Demo::run("--minutes 2"));
pub static THERMAL: LazyLock<Demo> = LazyLock::new(|| Demo::run("--minutes 2 --sensor thermal"));

/// What a run of `lenc demo --keep` printed and left.
pub struct Demo {
    pub result: Value,
    files: Vec<(String, Vec<u8>)>,
}

impl Demo {
    pub fn run(flags: &str) -> Self {
        let scratch = Scratch::new();
        let result = scratch.json(&format!("demo --effort 0.002 --keep . {flags}"));
        let read = |name: String| (name.clone(), fs::read(scratch.path(&name)).unwrap());
        Self {
            result,
            files: scratch.files().into_iter().map(read).collect(),
        }
    }

    pub fn file(&self, name: &str) -> &[u8] {
        &self.files.iter().find(|file| file.0 == name).unwrap().1
    }

    /// A new folder with `model.lenc`, `train.csv`, `unseen.csv`, `received.stream` and `received.csv`.
    pub fn scratch(&self) -> Scratch {
        let scratch = Scratch::new();
        self.files
            .iter()
            .for_each(|(name, bytes)| scratch.write(name, bytes));
        scratch
    }

    pub fn id(&self) -> &str {
        self.result["encoder_id"].as_str().unwrap()
    }

    pub fn stream(&self) -> &[u8] {
        self.file("received.stream")
    }

    /// The first packets that can be decoded if the stream's second is lost.
    pub fn packets_after_a_loss(&self) -> Vec<u8> {
        let (model, packets) = (
            Model::from_bytes(self.file("model.lenc")).unwrap(),
            self.packets(),
        );
        let key = (2..).find(|&at| model.decode(packets[at]).is_ok()).unwrap();
        packets[key..key + 4].concat()
    }

    /// The stream's packets, each with its delimiter.
    pub fn packets(&self) -> Vec<&[u8]> {
        self.stream().split_inclusive(|&byte| byte == 0).collect()
    }
}

pub fn recording(scratch: &Scratch, name: &str) -> Recording {
    Recording::read(&scratch.path(name), &ReadOptions::default()).unwrap()
}
