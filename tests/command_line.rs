//! What all commands share: errors, pipes, help and the safety of files.

use std::io::Read;
use std::process::Stdio;

use crate::support::Scratch;

const TABLE: &str = "x,y\n1,5\n0,-2.5\n";

#[test]
fn a_missing_file_is_named() {
    Scratch::new().fails("convert absent.csv -o out.npy", "absent.csv: No such file");
}

#[test]
fn results_are_json_on_request() {
    let scratch = Scratch::new();
    scratch.write("in.csv", TABLE);
    let result = scratch.json("convert in.csv -o out.npy --rate 62.5");
    assert_eq!(
        (&result["rows"], &result["rate"]),
        (&2.into(), &62.5.into())
    );
}

#[test]
fn standard_output_holds_only_the_data() {
    let scratch = Scratch::new();
    scratch.write("in.csv", TABLE);
    assert_eq!(scratch.run("convert in.csv -o -"), TABLE);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let scratch = Scratch::new();
    scratch.write("in.csv", "1,5\n0,-2.5\n".repeat(100_000));
    let mut command = scratch.command("convert in.csv -o -");
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdout
        .take()
        .unwrap()
        .read_exact(&mut [0; 4])
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    assert!(!String::from_utf8_lossy(&output.stderr).contains("error"));
}

#[test]
fn a_late_fault_leaves_the_earlier_output_alone() {
    let scratch = Scratch::new();
    scratch.write("in.csv", "1,5\n0,-2.5\n".repeat(100_000) + "1,oops\n");
    scratch.write("out.csv", "earlier");
    scratch.fails("convert in.csv -o out.csv", "line 200001");
    assert_eq!(scratch.text("out.csv"), "earlier");
}

#[cfg(unix)]
#[test]
fn an_input_is_never_overwritten() {
    let scratch = Scratch::new();
    scratch.write("in.csv", TABLE);
    std::os::unix::fs::symlink("in.csv", scratch.path("soft.csv")).unwrap();
    std::fs::hard_link(scratch.path("in.csv"), scratch.path("hard.csv")).unwrap();
    for output in ["in.csv", "./in.csv", "soft.csv", "hard.csv"] {
        scratch.fails(
            &format!("convert in.csv -o {output}"),
            "would overwrite the input",
        );
    }
}

#[test]
fn every_command_has_examples_and_completions() {
    let scratch = Scratch::new();
    let help = scratch.run("--help");
    let completions = scratch.run("completions bash");
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands: Vec<_> = listed
        .map_while(|line| line.split_whitespace().next())
        .collect();
    assert!(commands.contains(&"convert"));
    for command in commands.into_iter().filter(|command| *command != "help") {
        assert!(
            scratch
                .run(&format!("{command} --help"))
                .contains("Example"),
            "{command}"
        );
        assert!(completions.contains(command));
    }
}

#[test]
fn no_color_wins_over_forced_colour() {
    let scratch = Scratch::new();
    let coloured = |no_color: &str| {
        let mut command = scratch.command("--help");
        command.env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color);
        command.output().unwrap().stdout.contains(&0x1b)
    };
    assert!(coloured("") && !coloured("1"));
}
