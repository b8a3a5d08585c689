//! Runs the built program in a scratch folder.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

/// Where all tests build firmware, so that each HAL is compiled once.
pub fn firmware_cache() -> PathBuf {
    let default = || PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("lenc-cache");
    std::env::var_os("LENC_CACHE").map_or_else(default, PathBuf::from)
}

/// A folder that commands run in, deleted when dropped.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names of all files in the folder, sorted.
    pub fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries
            .map(|e| e.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// `lenc` with `arguments`, which are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lenc"));
        command
            .args(arguments.split_whitespace())
            .env("LENC_CACHE", firmware_cache())
            .current_dir(self.0.path());
        command
    }

    /// Runs a command that must succeed, and returns its standard output.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "lenc {arguments} failed: {errors}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs a command with `--json`, and returns its result.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json"))).unwrap()
    }

    /// Runs a command that must end in a one-line error naming `cause`, and leave no new file.
    #[track_caller]
    pub fn fails(&self, arguments: &str, cause: &str) {
        let before = self.files();
        let output = self.command(arguments).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        let last = errors.lines().last().unwrap_or_default();
        assert_eq!(output.status.code(), Some(1), "lenc {arguments}: {errors}");
        assert!(
            last.starts_with("error: ") && last.contains(cause),
            "expected {cause:?} in: {errors}"
        );
        assert_eq!(self.files(), before);
    }
}
