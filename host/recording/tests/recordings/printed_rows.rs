//! Lines of numbers as boards print them.

use lenc_recording::{Layout, Printed, PrintedRows};
use proptest::prelude::*;

use crate::seeded;

fn parse(text: &[u8], piece: usize) -> (Option<Layout>, Vec<Printed>) {
    let mut printed = PrintedRows::default();
    text.chunks(piece).for_each(|bytes| printed.push(bytes));
    (
        printed.settle(false),
        std::iter::from_fn(|| printed.pop()).collect(),
    )
}

#[test]
fn each_style_of_printing_gives_rows_and_names() {
    let styles = [
        ("", "1.5,-2", ""),
        ("", "  1.5\t-2\t", ""),
        ("", "1.5; -2;", ""),
        ("a, b", "1.5, -2", "a b"),
        ("", "a:1.5 b:-2", "a b"),
        ("", "a: 1.5,b: -2", "a b"),
        ("", "Air temp = 1.5 C, b = -2 %", "Air temp b"),
    ];
    for (header, line, names) in styles {
        let text = format!(
            "9,9\r\nready\r\n{header}\r\n{}",
            format!("{line}\r\n").repeat(3)
        );
        let (layout, printed) = parse(text.as_bytes(), 1);
        assert_eq!(layout.unwrap().names.join(" "), names, "{line}");
        let rows: Vec<_> = printed
            .into_iter()
            .filter(|line| *line != Printed::Skipped)
            .collect();
        assert_eq!(rows, vec![Printed::Row(vec![1.5, -2.0]); 3], "{line}");
    }
}

#[test]
fn boot_text_is_not_taken_for_rows() {
    let boot = "\nload:0x3fff0018,len:4\nWaiting 1\n12:00:01\n".repeat(5) + "115200\n";
    assert_eq!(parse(boot.as_bytes(), 64).0, None);
}

#[test]
fn messages_are_skipped_but_a_broken_row_keeps_its_place() {
    let (_, printed) = parse(
        b"\n1,2\n1,2\n1,2\nbattery: 80\n1,21,2\n1,\xff2\n# dropped 99999999999\n",
        5,
    );
    assert_eq!(
        printed[3..],
        [
            Printed::Skipped,
            Printed::Damaged,
            Printed::Damaged,
            Printed::Damaged
        ]
    );
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn noise_never_settles(noise in prop::collection::vec(any::<u8>(), 20_000)) {
        let text = noise.chunks(4000).flat_map(|noise| [b"\n7\n", noise]).collect::<Vec<_>>().concat();
        prop_assert_eq!(parse(&text, 4096).0, None);
    }
}
