//! Time and index columns, and the rate.

use crate::*;

/// 200 rows whose first cells are `first`, followed by one signal.
fn table(header: &str, first: impl Fn(u32) -> String) -> String {
    let rows: String = (0..200)
        .map(|row| format!("{},{}\n", first(row), row * 7 % 5))
        .collect();
    format!("{header}\n{rows}")
}

#[track_caller]
fn assert_reads(text: &str, channels: usize, rate: Option<f64>) {
    let layout = read(text).layout;
    assert_eq!(
        (layout.channels(), layout.rate),
        (channels, rate),
        "{}",
        &text[..80]
    );
}

#[test]
fn rates_come_out_as_they_were_meant() {
    for rate in [0.5, 50.0, 62.5, 360.0, 44_100.0] {
        let seconds = |row| f64::from(row) / rate;
        assert_reads(
            &table("Time [s],x", |row| format!("{:.9}", seconds(row))),
            1,
            Some(rate),
        );
        assert_reads(
            &table("t_us,x", |row| format!("{:.0}", 1e6 * seconds(row))),
            1,
            Some(rate),
        );
        assert_reads(
            &table("", |row| format!("{:.7}", seconds(row))),
            1,
            Some(rate),
        );
    }
    assert_reads(
        &table("millis,x", |row| (row * 1000 / 360).to_string()),
        1,
        Some(360.0),
    );
    assert_reads(
        &table("timestamp,x", |row| (row * 16).to_string()),
        1,
        Some(62.5),
    );
    assert_reads(
        &table("time,x", |row| {
            (1_700_000_000_000 + u64::from(row) * 20).to_string()
        }),
        1,
        Some(50.0),
    );
    assert_reads(
        &table("time (s),x", |row| ((row + 3) / 10).to_string()),
        1,
        Some(10.0),
    );
}

#[test]
fn a_clock_of_unknown_unit_gives_no_rate() {
    let text = table("time,x", |row| (2 * row).to_string());
    assert_reads(&text, 1, None);
    assert!(remarks(&text).contains("--rate"));
}

#[test]
fn a_rate_is_taken_from_the_title_and_a_given_one_wins() {
    let counter = |title: &str| {
        table(&format!("{title}\nCounter,x"), |row| {
            (row + 2552).to_string()
        })
    };
    assert_reads(&counter("// Sample rate: 62.5Hz"), 1, Some(62.5));
    assert_reads(&counter("Sampling frequency (kHz),8"), 1, Some(8000.0));
    assert_reads(&counter("Sample interval = 2 ms"), 1, Some(500.0));
    assert_reads(&counter("Baud rate: 9600"), 1, None);
    let scope = table("X,CH1,Start,Increment\nSequence,Volt,-0.007,1e-05", |row| {
        row.to_string()
    });
    assert_reads(&scope, 1, Some(100_000.0));
    let given = ReadOptions {
        rate: Some(0.5),
        ..ReadOptions::default()
    };
    assert_eq!(try_read(scope, &given).unwrap().0.layout.rate, Some(0.5));
}

#[test]
fn dates_and_times_give_the_rate() {
    let iso = table("when,x", |row| {
        format!("2024-03-01T10:00:{:02}.{}+01:00", row / 10, row % 10)
    });
    assert_reads(&iso, 1, Some(10.0));
    let day_first = table("Date,Time,x", |row| {
        format!("{:02}/03/2004,{}.00.00", 1 + row / 24, row % 24)
    });
    assert_reads(&day_first, 1, Some(1.0 / 3600.0));
    let month_first = table("Date,x", |row| {
        format!("3/{}/24 {}:00", 1 + row / 24, row % 24)
    });
    assert_reads(&month_first, 1, Some(1.0 / 3600.0));
    assert!(!remarks(&day_first).contains("jumps") && !remarks(&month_first).contains("jumps"));
    assert_refused(iso + "Total,400\n", "line 202: \"Total\"");
}

#[test]
fn a_pause_or_a_restart_is_reported_and_does_not_bend_the_rate() {
    let text = table("time_ms,x", |row| {
        (20 * (row % 150) + if row > 99 { 20 } else { 0 }).to_string()
    });
    assert_reads(&text, 1, Some(50.0));
    assert!(remarks(&text).contains("joined: 2, the first on line 102"));
}

#[test]
fn a_signal_that_rises_is_kept() {
    let creeping = |row| format!("{:.2}", 20.0 + f64::from(row) / 100.0);
    for header in ["temperature,x", "T (°C),x", "position,x", "x,y", ""] {
        assert_reads(&table(header, creeping), 2, None);
    }
    assert_reads(&table("steps,x", |row| row.to_string()), 2, None);
    assert_reads(
        &table("", |row| (f64::from(row) / 300.0).sin().to_string()),
        2,
        None,
    );
    assert_reads(
        &table("rise time (ms),x", |row| (row * 3 % 7).to_string()),
        2,
        None,
    );
    assert!(remarks(table("", creeping)).contains("column 1 rises steadily"));
    assert_eq!(read("0,5\n1,3\n2,4\n").layout.channels(), 2);
    assert_eq!(read("0\n1\n2\n3\n").rows(), 4);
}

#[test]
fn nameless_clocks_stand_at_an_edge_and_can_be_asked_for() {
    let counted = table("", |row| row.to_string());
    assert_reads(&counted, 1, None);
    assert_eq!(
        try_read(counted, &columns(&["1"])).unwrap().0.values[199],
        199.0
    );
    let last: String = (0..301)
        .map(|row| format!(" {}  {}  {}\n", row % 3, row * 20 / 3, row * 20 / 3 + 1))
        .collect();
    assert_reads(&last, 1, Some(150.0));
}
