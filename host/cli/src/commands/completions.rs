//! `lenc completions`.

use std::io::{self, Write};

use clap::CommandFactory;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lenc completions bash > ~/.local/share/bash-completion/completions/lenc
  lenc completions fish > ~/.config/fish/completions/lenc.fish")]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    // The generator panics if it cannot write, as on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "lenc", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
