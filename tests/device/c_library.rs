//! `lenc export --c`.

use std::fs;
use std::process::Command;

use super::fixture::{Case, FLOATS, FRAMES, NAMES, SERIES, build_project, encoded, succeed};
use crate::support::Scratch;

const STRICT: &str = "-std=c99 -Wall -Wextra -Wpedantic -Werror";

/// A folder with the library, the program that uses it, and that program's input.
fn prepare(case: &Case, target: &str) -> Scratch {
    let scratch = case.scratch();
    scratch.run(&format!("export m.lenc --c {target} -o lenc"));
    scratch.write("stream.c", include_str!("stream.c"));
    let values = case.straining();
    let samples: Vec<u8> = if case.model.params().floats.is_empty() {
        let mut counts = Vec::new();
        case.model.counts(&values, 0, &mut counts).unwrap();
        counts.into_iter().flat_map(i32::to_le_bytes).collect()
    } else {
        values
            .into_iter()
            .flat_map(|value| (value as f32).to_le_bytes())
            .collect()
    };
    scratch.write("samples", samples);
    scratch
}

fn run(scratch: &Scratch, line: &str) -> String {
    let (program, arguments) = line.split_once(' ').unwrap();
    succeed(
        Command::new(program)
            .args(arguments.split_whitespace())
            .current_dir(scratch.path("")),
    )
    .0
}

#[track_caller]
fn assert_hosts_bytes(scratch: &Scratch) {
    assert!(fs::read(scratch.path("stream")).unwrap() == encoded(scratch, ""));
}

fn gives_the_hosts_bytes_in_qemu(target: &str, mcu: &str, flags: &str, machine: &str) {
    for case in [&SERIES, &FLOATS, &FRAMES] {
        let scratch = prepare(case, target);
        let layout = "-Wl,--section-start=.vectors=0,-Ttext-segment=0x10000,-Tdata=0x20000000,-znoexecstack,--gc-sections,-uvectors,--fatal-warnings";
        run(
            &scratch,
            &format!(
                "arm-none-eabi-gcc {STRICT} -O2 -mthumb -mcpu={mcu} {flags} --specs=nano.specs --specs=rdimon.specs \
             {layout} -Ilenc/src stream.c -Llenc/src/{mcu} -llenc -o stream.elf"
            ),
        );
        run(
            &scratch,
            &format!(
                "qemu-system-arm -machine {machine} -display none -semihosting -kernel stream.elf"
            ),
        );
        assert_hosts_bytes(&scratch);
    }
}

#[test]
fn on_a_cortex_m0() {
    gives_the_hosts_bytes_in_qemu("cortex-m0", "cortex-m0", "", "microbit");
}

#[test]
fn on_a_cortex_m4() {
    let floats = "-mfloat-abi=hard -mfpu=fpv4-sp-d16";
    gives_the_hosts_bytes_in_qemu("thumbv7em-none-eabihf", "cortex-m4", floats, "mps2-an386");
}

#[test]
fn through_cmake_with_names_that_stay_text() {
    let scratch = prepare(&SERIES, "host");
    scratch.write(
        "CMakeLists.txt",
        format!(
            "cmake_minimum_required(VERSION 3.13)
         project(user C)
         add_subdirectory(lenc)
         add_executable(user stream.c)
         target_compile_options(user PRIVATE {STRICT})
         target_link_libraries(user PRIVATE lenc::lenc)"
        ),
    );
    run(&scratch, "cmake -S . -B build");
    run(&scratch, "cmake --build build");
    let mut program = Command::new(scratch.path("build/user"));
    let (printed, _) = succeed(program.current_dir(scratch.path("")));
    assert_eq!(printed.lines().collect::<Vec<_>>(), NAMES);
    assert_hosts_bytes(&scratch);
}

#[test]
fn the_arduino_sketch_compiles() {
    let scratch = prepare(&SERIES, "cortex-m0plus");
    scratch.write(
        "Arduino.h",
        "#include <stddef.h>
        #include <stdint.h>
        extern struct Port { void begin(long); size_t write(const uint8_t *, size_t); } Serial;
        const int A0 = 14;
        int analogRead(int);
        unsigned long micros();",
    );
    run(
        &scratch,
        "arm-none-eabi-g++ -Wall -Werror -fsyntax-only -include Arduino.h -Ilenc/src -x c++ lenc/examples/Stream/Stream.ino",
    );
    assert!(scratch.path("lenc/src/cortex-m0plus/liblenc.a").is_file());
}

#[test]
fn its_source_is_formatted_and_builds_from_its_lock_file_without_a_warning() {
    let scratch = Scratch::new();
    let model = lenc_boards::Model::new(SERIES.model.words(), SERIES.model.settings()).unwrap();
    let write = || {
        lenc_boards::export_c_source(&lenc_boards::Firmware::new(model), &scratch.path("project"))
            .unwrap()
    };
    build_project(&scratch, "thumbv6m-none-eabi", "liblenc.a", write);
    succeed(
        Command::new("cargo")
            .args(["fmt", "--check"])
            .current_dir(scratch.path("project")),
    );
}

#[test]
fn an_unknown_target_or_a_foreign_folder_is_refused() {
    let scratch = SERIES.scratch();
    scratch.fails("export m.lenc --c ../z80 -o lenc", "cortex-m4f");
    scratch.fails("export m.lenc --c cortex-m0 -o .", "is not empty");
}
