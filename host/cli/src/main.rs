//! Learned compression for sensor data on microcontrollers.

mod board_fit;
mod commands;
mod decode_args;
mod firmware_args;
mod interrupt;
mod model_summary;
mod output;
mod pacing_args;
mod page;
mod paths;
mod playback;
mod port_args;
mod read_args;
mod recording_fit;
mod row_shape;
mod simulate;
mod stream_summary;
mod table;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use output::Output;

/// Learned compression for sensor data on microcontrollers
#[derive(Parser)]
#[command(name = "lenc", version, after_help = EXAMPLES)]
struct Cli {
    /// Print results as JSON, for programs
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  lenc demo                                    the whole chain on a simulated sensor
  lenc record -o walk.csv --seconds 300        capture raw samples from a board
  lenc train walk.csv --snr 25 -o walk.lenc    learn an encoder and its decoder
  lenc flash walk.lenc --board pico            put the encoder on the board
  lenc listen walk.lenc -o live.csv --view     reconstruct the signal as it arrives";

/// Each command's help is the documentation of its `Args`.
#[derive(Subcommand)]
enum Command {
    Demo(commands::demo::Args),
    Record(commands::record::Args),
    Train(commands::train::Args),
    Eval(commands::eval::Args),
    Listen(commands::listen::Args),
    Encode(commands::encode::Args),
    Decode(commands::decode::Args),
    Emulate(commands::emulate::Args),
    Flash(commands::flash::Args),
    Verify(commands::verify::Args),
    Export(commands::export::Args),
    Convert(commands::convert::Args),
    Study(commands::study::Args),
    Inspect(commands::inspect::Args),
    Completions(commands::completions::Args),
}

fn run(command: Command, output: &Output) -> anyhow::Result<()> {
    match command {
        Command::Demo(args) => commands::demo::run(args, output),
        Command::Record(args) => commands::record::run(args, output),
        Command::Train(args) => commands::train::run(args, output),
        Command::Eval(args) => commands::eval::run(args, output),
        Command::Listen(args) => commands::listen::run(args, output),
        Command::Encode(args) => commands::encode::run(args, output),
        Command::Decode(args) => commands::decode::run(args, output),
        Command::Emulate(args) => commands::emulate::run(args, output),
        Command::Flash(args) => commands::flash::run(args, output),
        Command::Verify(args) => commands::verify::run(args, output),
        Command::Export(args) => commands::export::run(args, output),
        Command::Convert(args) => commands::convert::run(args, output),
        Command::Study(args) => commands::study::run(args, output),
        Command::Inspect(args) => commands::inspect::run(args, output),
        Command::Completions(args) => commands::completions::run(args),
    }
}

#[global_allocator]
static ALLOCATOR: lenc_nets::AlignedAllocator = lenc_nets::AlignedAllocator;

fn main() -> ExitCode {
    lenc_nets::tune_allocator();
    let cli = Cli::parse();
    match run(cli.command, &Output::new(cli.json)) {
        Err(error) if !is_closed_pipe(&error) => {
            let _ = writeln!(io::stderr(), "error: {}", one_line(&error));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// A reader such as `head` that has seen enough is no fault.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// The chain of causes, without those that the one before already spells out.
fn one_line(error: &anyhow::Error) -> String {
    let mut line = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !line.contains(&cause) {
            line = format!("{line}: {cause}");
        }
    }
    line.replace(char::is_control, " ")
}
