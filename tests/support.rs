//! Runs the built program in a scratch folder.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

/// Where all tests build firmware, so that each HAL is compiled once.
pub fn firmware_cache() -> PathBuf {
    let default = || PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("lenc-cache");
    std::env::var_os("LENC_CACHE").map_or_else(default, PathBuf::from)
}

/// The last line that a program printed.
pub fn last_line(printed: &[u8]) -> String {
    let text = String::from_utf8_lossy(printed);
    text.lines().last().unwrap_or_default().to_owned()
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
        String::from_utf8(self.succeed(arguments).stdout).unwrap()
    }

    /// Runs a command that must succeed, and returns its warnings.
    #[track_caller]
    pub fn warnings(&self, arguments: &str) -> String {
        let errors = String::from_utf8(self.succeed(arguments).stderr).unwrap();
        let lines = errors.split_inclusive('\n');
        lines.filter(|line| line.starts_with("warning: ")).collect()
    }

    #[track_caller]
    fn succeed(&self, arguments: &str) -> Output {
        let output = self.command(arguments).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "lenc {arguments} failed: {errors}");
        output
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
        let last = last_line(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "lenc {arguments}: {errors}");
        assert!(
            last.starts_with("error: ") && last.contains(cause),
            "expected {cause:?} in: {errors}"
        );
        assert_eq!(self.files(), before);
    }
}
