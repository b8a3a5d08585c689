//! From the events of a link to a finished output.

use std::fmt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use indicatif::ProgressBar;
use lenc_codec::{EncoderId, Model};
use lenc_link::{Capture, Event, Link};
use serde::Serialize;

use super::decoders::{Decoders, Out, no_packets};
use super::destination::Destination;
use super::view::View;
use crate::decode_args::DecodeArgs;
use crate::interrupt;
use crate::output::Output;
use crate::stream_summary::StreamSummary;

const POLL: Duration = Duration::from_millis(50);
/// A packet that has not come after this much silence is taken for lost.
const PAUSE: Duration = Duration::from_millis(200);
/// How often the stream is checked for things to warn of.
const REVIEW: Duration = Duration::from_millis(500);
const LEAST_SILENCE_SECONDS: f64 = 4.0;
/// More bytes than this without a packet are no boot text.
const MANY_BYTES: u64 = 4096;

/// What to do with a stream.
#[derive(Clone, Copy)]
pub struct Plan<'a> {
    pub output: &'a Path,
    pub view: bool,
    pub seconds: Option<f64>,
    pub rows: Option<u64>,
    pub decoding: DecodeArgs,
}

impl<'a> Plan<'a> {
    /// Everything goes to `output`, until the link closes.
    pub fn whole(output: &'a Path) -> Self {
        Self {
            output,
            view: false,
            seconds: None,
            rows: None,
            decoding: DecodeArgs::default(),
        }
    }
}

#[derive(Serialize)]
pub struct Heard {
    encoder_id: EncoderId,
    output: String,
    capture: String,
    #[serde(flatten)]
    pub summary: StreamSummary,
}

/// Decodes `link`, which writes to `capture`, until it closes or the plan or the user ends it.
pub fn listen(
    models: &[Model],
    mut link: Link,
    capture: Capture,
    plan: &Plan,
    output: &Output,
) -> anyhow::Result<Heard> {
    let latency = |model: &Model| Some(model.latency_rows() / plan.decoding.rate(model)?);
    let usual = models
        .iter()
        .filter_map(latency)
        .map(|seconds| 2.0 * seconds);
    let usual = Duration::try_from_secs_f64(usual.fold(LEAST_SILENCE_SECONDS, f64::max));
    link.expect_silence_up_to(usual.unwrap_or(Duration::MAX));
    let mut session = Session {
        decoders: Decoders::new(models, plan.decoding)?,
        destination: Destination::new(plan),
        view: plan.view.then(|| View::open(plan.decoding)).transpose()?,
        progress: match plan.view {
            true => ProgressBar::hidden(),
            false => output.progress("rows", None),
        },
        output: *output,
        warned: [false; 3],
    };
    let captured = session.follow(link, plan.seconds);
    let name = capture.path().display().to_string();
    let captured = captured.and(capture.finish());

    // The view goes only after the files are safe, since its terminal may have gone.
    let Session {
        decoders,
        mut destination,
        view,
        progress,
        ..
    } = session;
    let any_bytes = decoders.report().bytes > 0;
    let decoded = decoders.finish(&mut |model, rows| destination.write(model, rows));
    let rows = destination.rows();
    let (model, mut report) = match decoded {
        Err(error) => {
            captured?;
            return Err(match any_bytes {
                true => anyhow!("{error}; the bytes are kept in {name}"),
                false => error,
            });
        }
        Ok(decoded) => decoded,
    };
    destination.finish().with_context(|| {
        format!("the stream is kept in {name} for `lenc decode`, but the output failed")
    })?;
    drop((view, progress));
    captured.with_context(|| {
        format!(
            "the {rows} rows so far are in {}, but the capture failed",
            plan.output.display()
        )
    })?;
    report.rows = rows;
    Ok(Heard {
        encoder_id: model.id(),
        output: plan.output.display().to_string(),
        capture: name,
        summary: StreamSummary {
            report,
            rate: plan.decoding.rate(model),
        },
    })
}

struct Session<'a> {
    decoders: Decoders<'a>,
    destination: Destination<'a>,
    view: Option<View>,
    progress: ProgressBar,
    output: Output,
    /// One for each warning of [`Self::review`].
    warned: [bool; 3],
}

impl<'a> Session<'a> {
    /// The only error is a capture that cannot be written.
    fn follow(&mut self, mut link: Link, seconds: Option<f64>) -> Result<(), lenc_link::Error> {
        let (opened, mut reviewed) = (Instant::now(), Instant::now());
        let mut unsettled: Option<Instant> = None;
        while !interrupt::requested()
            && !self.destination.wants_no_more()
            && seconds.is_none_or(|limit| opened.elapsed().as_secs_f64() < limit)
        {
            match link.next(POLL)? {
                Some(Event::Bytes(bytes)) => {
                    self.decode(|decoders, out| decoders.push(&bytes, out));
                    unsettled = Some(Instant::now());
                }
                Some(Event::Closed) => break,
                Some(event) => match &mut self.view {
                    Some(view) => view.tell(&event),
                    None => self.progress.suspend(|| self.output.note(event)),
                },
                None if unsettled.take_if(|last| last.elapsed() >= PAUSE).is_some() => {
                    self.decode(Decoders::settle);
                }
                None => {}
            }
            if reviewed.elapsed() >= REVIEW {
                reviewed = Instant::now();
                if self.decoders.hears_a_stranger() {
                    break;
                }
                self.review();
            }
            let (model, report) = (self.decoders.chosen(), self.decoders.report());
            self.progress.set_position(self.destination.rows());
            if self
                .view
                .as_mut()
                .is_some_and(|view| !view.refresh(model, report))
            {
                break;
            }
        }
        for event in link.close()? {
            if let Event::Bytes(bytes) = event
                && !self.destination.wants_no_more()
            {
                self.decode(|decoders, out| decoders.push(&bytes, out));
            }
        }
        Ok(())
    }

    fn decode(&mut self, step: impl FnOnce(&mut Decoders<'a>, &mut Out<'_, 'a>)) {
        step(&mut self.decoders, &mut |model, rows| {
            self.destination.write(model, rows);
            if let Some(view) = &mut self.view {
                view.add(model, rows);
            }
        });
    }

    /// Warns, once each, of what a user would not want to learn only at the end.
    fn review(&mut self) {
        let report = self.decoders.report();
        let warnings = [
            (report.packets == 0 && report.bytes > MANY_BYTES).then(|| no_packets(report.bytes)),
            (report.foreign_encoder)
                .filter(|_| report.packets > 0 && report.foreign_packets > 1)
                .map(|id| format!("packets of another encoder, {id}, go only to the capture")),
            self.destination.failure().map(|failure| {
                format!("{failure}; the capture goes on, and `lenc decode` can read it")
            }),
        ];
        for (index, warning) in warnings.into_iter().enumerate() {
            if let Some(warning) = warning.filter(|_| !self.warned[index]) {
                self.warned[index] = true;
                match &mut self.view {
                    Some(view) => view.warn(warning),
                    None => self.progress.suspend(|| self.output.warn(warning)),
                }
            }
        }
    }
}

impl fmt::Display for Heard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.summary)?;
        writeln!(
            f,
            "wrote {} and kept the stream of encoder {} in {}",
            self.output, self.encoder_id, self.capture
        )
    }
}
