//! Runs commands that read a port, with a pseudo-terminal for the board.
#![cfg(unix)]

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use lenc_link::PseudoTerminal;
use serde_json::Value;

use crate::support::Scratch;

/// A board that has already sent `bytes`.
pub fn board(bytes: impl AsRef<[u8]>) -> PseudoTerminal {
    let mut board = PseudoTerminal::open().unwrap();
    board.send(bytes.as_ref(), || true).unwrap();
    board
}

/// Starts `lenc` with `arguments` and `--json`.
pub fn start(scratch: &Scratch, arguments: &str) -> Child {
    let mut command = scratch.command(&format!("{arguments} --json"));
    command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

/// The result of a command that must succeed.
#[track_caller]
pub fn summary(child: Child) -> Value {
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
pub fn wait_until(is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(30), "waited in vain");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Sends the signal of this name, such as INT.
pub fn signal(child: &Child, name: &str) {
    let kill = format!("kill -{name} {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
}
