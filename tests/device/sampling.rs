//! The sampler and the main loop, in simulated time.

use std::cell::{Cell, RefCell};

use lenc_boards::{Board, BufferSizes, Firmware};
use lenc_codec::Model;
use lenc_firmware::feed::{Command, Message, Start};
use lenc_firmware::{
    Buffers, Clock, Closed, Config, Counts, Device, Ended, Link, Rate, Sample, Sampler, Sensor,
};
use lenc_shared::packet::{self, Packet, Place};

use super::fixture::{FLOATS, FRAMES, SERIES};

/// The timer wraps a second after the start.
const START: u64 = (1 << 32) - 1_000_000;

/// A board, its sensor's signal and its link.
struct Bench<S> {
    rate: f64,
    signal: Vec<[S; 2]>,
    /// Microseconds that the main loop's pass takes, at a row.
    pass_micros: fn(usize) -> u64,
    /// The same for a reading.
    read_micros: fn(usize) -> u64,
    /// Passes for each byte that the link takes.
    passes_per_byte: u64,
    /// What the host sends, from the middle of the signal on.
    from_host: Vec<u8>,
}

#[derive(Default)]
struct Trace {
    now: Cell<u64>,
    alarm: Cell<u64>,
    /// When each row was read.
    readings: RefCell<Vec<(usize, u64)>>,
    sent: RefCell<Vec<u8>>,
    counts: Cell<Counts>,
}

struct Hardware<'a, S>(&'a Bench<S>, &'a Trace);

impl<S> Hardware<'_, S> {
    fn row(&self) -> usize {
        ((self.1.now.get() - START) as f64 * self.0.rate / 1e6 + 0.01) as usize
    }
}

impl<S> Clock for Hardware<'_, S> {
    fn now(&mut self) -> u32 {
        self.1.now.get() as u32
    }

    fn wake_at(&mut self, micros: u32) {
        let wait = micros.wrapping_sub(self.now());
        self.1.alarm.set(self.1.now.get() + u64::from(wait));
    }
}

impl<S: Sample> Sensor for Hardware<'_, S> {
    type Sample = S;

    fn read(&mut self, values: &mut [S]) -> Option<()> {
        let row = self.row();
        values.copy_from_slice(self.0.signal.get(row)?);
        self.1
            .readings
            .borrow_mut()
            .push((row, self.1.now.get() - START));
        self.1.now.update(|now| now + (self.0.read_micros)(row));
        Some(())
    }
}

/// Time passes, and interrupts come, when the main loop looks at the link.
struct Wire<'a, S> {
    hardware: Hardware<'a, S>,
    sampler: Sampler<'a, Hardware<'a, S>, Hardware<'a, S>>,
    from_host: std::slice::Iter<'a, u8>,
    passes: u64,
}

impl<S: Sample> Link for Wire<'_, S> {
    fn receive(&mut self) -> Result<Option<u8>, Closed> {
        let Hardware(bench, trace) = self.hardware;
        let end = trace.now.get() + (bench.pass_micros)(self.hardware.row());
        while trace.alarm.get() <= end {
            trace.now.update(|now| now.max(trace.alarm.get()));
            self.sampler.tick();
        }
        trace.now.update(|now| now.max(end));
        self.passes += 1;
        match self.hardware.row() {
            row if row > bench.signal.len() + 50 => Err(Closed),
            row if row < bench.signal.len() / 2 => Ok(None),
            _ => Ok(self.from_host.next().copied()),
        }
    }

    fn send(&mut self, bytes: &[u8]) -> usize {
        let length = match self.hardware.0.passes_per_byte {
            0 => bytes.len(),
            passes => self.passes.is_multiple_of(passes).into(),
        };
        self.hardware.1.sent.borrow_mut().extend(&bytes[..length]);
        length
    }
}

impl<S: Sample> Bench<S> {
    fn new(values: &[f64], sample: fn(f64) -> S) -> Self {
        Self {
            rate: 250.0,
            signal: values
                .chunks(2)
                .map(|row| [sample(row[0]), sample(row[1])])
                .collect(),
            pass_micros: |_| 500,
            read_micros: |_| 30,
            passes_per_byte: 0,
            from_host: Vec::new(),
        }
    }

    /// `BYTES` is the length of the transmit queue.
    fn run<const BYTES: usize>(&self, model: Option<&Model>) -> Trace {
        let trace = Trace {
            now: START.into(),
            ..Trace::default()
        };
        let config = Config {
            model: model.map(Model::params),
            settings: model.unwrap_or(&SERIES.model).settings(),
            channels: 2,
            rate: Rate::hertz(self.rate),
        };
        let mut buffers = Buffers::<2, 43, BYTES>::empty();
        let (intake, queues) = buffers.split();
        let hardware = || Hardware(self, &trace);
        let link = Wire {
            hardware: hardware(),
            sampler: Sampler::start(intake, config.rate, hardware(), hardware()),
            from_host: self.from_host.iter(),
            passes: 0,
        };
        let memory = &mut vec![0; model.map_or(0, |model| model.params().memory_words())];
        let mut device = Device {
            config: &config,
            memory,
            queues,
            link,
            boot: 0,
        };
        assert_eq!(
            device.run::<S>(|counts| trace.counts.set(counts)),
            Ended::Closed
        );
        trace
    }
}

/// The stream of `values` with every row that was not read as a gap. The sensor fails after the
/// last row, which makes the device send what it holds.
fn assert_stream_of_the_rows_read(model: &Model, values: &[f64], trace: &Trace) {
    let mut read = vec![f64::NAN; values.len()];
    for &(row, _) in trace.readings.borrow().iter() {
        read[2 * row..][..2].copy_from_slice(&values[2 * row..][..2]);
    }
    assert!(*trace.sent.borrow() == model.encode(&read).unwrap());
}

#[test]
fn rows_keep_to_their_grid_through_the_timers_wrap() {
    let values = SERIES.familiar(3000);
    for rate in [0.5, 50.0, 62.5, 360.0] {
        let pass_micros = if rate < 1.0 { |_| 300_000 } else { |_| 1000 };
        let bench = Bench {
            rate,
            pass_micros,
            ..Bench::new(&values, |v| v as i32)
        };
        let trace = bench.run::<4096>(Some(&SERIES.model));
        assert_eq!(trace.readings.borrow().len(), 3000);
        for &(row, micros) in trace.readings.borrow().iter() {
            assert!((micros as f64 - row as f64 * 1e6 / rate).abs() <= 1.0);
        }
        assert_stream_of_the_rows_read(&SERIES.model, &values, &trace);
    }
}

#[test]
fn a_stalled_encoder_or_a_slow_sensor_leaves_gaps_in_place() {
    let values = SERIES.familiar(3000);
    let bench = Bench {
        pass_micros: |row| if row == 700 { 400_000 } else { 500 },
        read_micros: |row| if row == 2000 { 10_000 } else { 30 },
        ..Bench::new(&values, |v| v as i32)
    };
    let trace = bench.run::<4096>(Some(&SERIES.model));
    let rows: Vec<_> = trace
        .readings
        .borrow()
        .iter()
        .map(|reading| reading.0)
        .collect();
    let gaps: Vec<_> = rows
        .windows(2)
        .filter(|pair| pair[1] != pair[0] + 1)
        .collect();
    assert!(
        matches!(gaps[..], [[715..=725, 800..=805], [2000, 2003]]),
        "{gaps:?}"
    );
    assert_stream_of_the_rows_read(&SERIES.model, &values, &trace);
}

#[test]
fn a_slow_link_costs_whole_packets_and_no_sample() {
    let values: Vec<_> = SERIES
        .straining()
        .iter()
        .map(|value| value.max(-2e8))
        .collect();
    let bench = Bench {
        passes_per_byte: 20,
        ..Bench::new(&values, |v| v as i32)
    };
    let trace = bench.run::<600>(Some(&SERIES.model));
    assert_eq!(trace.readings.borrow().len(), bench.signal.len());
    let mut sent = trace.sent.take();
    let whole = sent
        .split_inclusive_mut(|&byte| byte == 0)
        .filter(|frame| frame.ends_with(&[0]));
    let arrived = whole
        .map(|frame| Packet::from_wire(packet::Link::Bytes, frame).unwrap())
        .count() as u32;
    let Counts {
        packets,
        dropped_packets,
        ..
    } = trace.counts.get();
    // Up to three were still in the queue at the end.
    assert!(dropped_packets > 0 && arrived > 3);
    assert!((arrived..=arrived + 4).contains(&(packets - dropped_packets)));
}

#[test]
fn the_sample_queue_outlasts_the_slowest_window() {
    let model = lenc_boards::Model::new(SERIES.model.words(), SERIES.model.settings()).unwrap();
    let (values, mut firmware) = (model.params().values() as f64, Firmware::new(model));
    // The worst-case window's cycles for each value, from `cargo xtask bench device`.
    for (board, rate, cycles) in [
        ("pico", 2000.0, 10_189.0),
        ("pico", 10_000.0, 10_189.0),
        ("microbit", 360.0, 10_189.0),
        ("stm32f405", 4000.0, 3448.0),
    ] {
        let board = Board::named(board).unwrap();
        firmware.rate = Some(rate);
        let waiting_rows = BufferSizes::new(&firmware, board).unwrap().sample_words / 2;
        let seconds = values * cycles / (f64::from(board.megahertz) * 1e6);
        assert!(
            waiting_rows as f64 > seconds * rate,
            "{} at {rate} Hz",
            board.name
        );
    }
}

#[test]
fn the_transmit_queue_holds_the_worst_windows_packets() {
    for case in [&SERIES, &FRAMES] {
        let model = lenc_boards::Model::new(case.model.words(), case.model.settings()).unwrap();
        let sizes = BufferSizes::new(&Firmware::new(model), Board::named("pico").unwrap()).unwrap();
        let mut memory = Vec::new();
        let mut encoder = lenc_codec::StreamEncoder::new(&case.model, &mut memory);
        let mut largest = 0;
        for row in case.straining().chunks(case.channels) {
            let mut burst = 0;
            let sink = &mut |packet: &[u8]| {
                burst += packet.len();
                true
            };
            encoder.push(row, sink).unwrap();
            largest = largest.max(burst);
        }
        assert!((2 * case.model.params().values()..sizes.transmit_bytes).contains(&largest));
    }
}

#[test]
fn floats_get_the_hosts_counts_and_a_row_without_any_is_a_gap() {
    let halves: Vec<_> = (SERIES
        .familiar(3000)
        .iter()
        .zip([0.5, -0.5, 0.25, 8_388_609.0].iter().cycle()))
    .map(|(value, offset)| value + offset)
    .collect();
    for (case, mut values) in [(&FLOATS, FLOATS.familiar(3000)), (&SERIES, halves)] {
        values[100] = -0.0;
        let mut bench = Bench::new(&values, |v| v as f32);
        for (row, value) in [
            (500, f32::NAN),
            (501, f32::INFINITY),
            (900, -1e30),
            (1300, 3e8),
        ] {
            bench.signal[row][row % 2] = value;
            values[2 * row] = f64::NAN;
        }
        assert_stream_of_the_rows_read(&case.model, &values, &bench.run::<8192>(Some(&case.model)));
    }
}

#[test]
fn raw_lines_are_whole_and_every_dropped_row_is_told() {
    let values: Vec<_> = (0..2000).flat_map(|row| [f64::from(row), -2e9]).collect();
    let bench = Bench {
        passes_per_byte: 1,
        ..Bench::new(&values, |v| v as i32)
    };
    let text = String::from_utf8(bench.run::<256>(None).sent.take()).unwrap();
    let (mut row, mut headings, mut dropped) = (0, 0, 0);
    for line in text.lines() {
        if let Some(rows) = line.strip_prefix("# dropped ") {
            let rows: usize = rows.parse().unwrap();
            (row, dropped) = (row + rows, dropped + rows);
        } else if line == "# lenc raw rate=250 channels=2" {
            headings += 1;
        } else {
            assert_eq!(line, format!("{row},-2000000000"));
            row += 1;
        }
    }
    assert!(
        row > 1980 && dropped > 500 && (8..=9).contains(&headings),
        "{text}"
    );
}

#[test]
fn raw_floats_read_back_the_same() {
    let values = [0.1, -1.175_494_4e-38, f32::MAX, 0.0].map(f64::from);
    let text = String::from_utf8(
        Bench::new(&values, |v| v as f32)
            .run::<256>(None)
            .sent
            .take(),
    )
    .unwrap();
    let cells = text.lines().skip(1).flat_map(|line| line.split(','));
    assert_eq!(
        cells
            .map(|cell| f64::from(cell.parse::<f32>().unwrap()))
            .collect::<Vec<_>>(),
        values
    );
}

#[test]
fn a_device_that_its_host_abandons_samples_again_under_a_new_boot_id() {
    let mut bench = Bench::new(&SERIES.familiar(6000), |v| v as i32);
    let start = Command::Start(Start {
        boot: 9,
        lease_seconds: 2,
    });
    start.frame(1, |bytes| bench.from_host.extend(bytes));
    let trace = bench.run::<4096>(Some(&SERIES.model));
    let missed = 6000 - trace.readings.borrow().len();
    assert!((450..650).contains(&missed), "{missed}");
    let mut sent = trace.sent.take();
    let packets = sent
        .split_inclusive_mut(|&byte| byte == 0)
        .filter_map(|frame| Packet::from_wire(packet::Link::Bytes, frame));
    let places: Vec<_> = packets.map(|packet| packet.place).collect();
    assert!(
        places.contains(&Place::Start { boot: 1, window: 0 }),
        "{places:?}"
    );
}
