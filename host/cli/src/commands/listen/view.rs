//! The live picture: the newest rows under a line of figures.

use std::collections::VecDeque;
use std::io;
use std::time::{Duration, Instant};

use lenc_codec::{Model, Report};
use lenc_link::Event;
use ratatui::crossterm::event::{self, KeyCode, KeyModifiers};
use ratatui::prelude::*;
use ratatui::widgets::{Axis, Block, Chart, Dataset, GraphType, Paragraph, Wrap};
use ratatui::{DefaultTerminal, symbols};

use super::heat_map::HeatMap;
use crate::decode_args::DecodeArgs;
use crate::page::readable;
use crate::row_shape::{RowShape, value_range};

const FRAME: Duration = Duration::from_millis(100);
/// The byte rate is a mean over this long, or over a few packets if they are rarer.
const RATE_SPAN: Duration = Duration::from_secs(10);
const RATE_ARRIVALS: usize = 4;
const CHART_SECONDS: f64 = 6.0;
/// Rows in a chart: at least, without a known rate, and at most.
const CHART_ROWS: [usize; 3] = [100, 1000, 4000];
const WATERFALL_ROWS: usize = 200;
const CHART_LINES: u16 = 5;
const COLOURS: [Color; 4] = [Color::Green, Color::Cyan, Color::Yellow, Color::Magenta];

/// Has the terminal until it is dropped.
pub struct View {
    terminal: DefaultTerminal,
    drawn: Instant,
    scene: Scene,
}

#[derive(Default)]
struct Scene {
    decoding: DecodeArgs,
    /// The newest rows.
    values: VecDeque<f64>,
    /// When the count of bytes was seen to have grown, and to what.
    arrivals: VecDeque<(Instant, u64)>,
    /// What last happened on the link, until rows come again.
    event: String,
    warning: String,
}

impl View {
    pub fn open(decoding: DecodeArgs) -> io::Result<Self> {
        Ok(Self {
            terminal: ratatui::try_init()?,
            drawn: Instant::now(),
            scene: Scene {
                decoding,
                ..Scene::default()
            },
        })
    }

    pub fn add(&mut self, model: &Model, rows: &[f64]) {
        let kept = self.scene.rows_shown(model) * model.layout().channels();
        self.scene.event.clear();
        let values = &mut self.scene.values;
        values.extend(&rows[rows.len().saturating_sub(kept)..]);
        values.drain(..values.len().saturating_sub(kept));
    }

    pub fn tell(&mut self, event: &Event) {
        self.scene.event = event.to_string();
    }

    pub fn warn(&mut self, warning: String) {
        self.scene.warning = warning;
    }

    /// Draws if it is time to. False once the user has quit or the terminal has gone.
    pub fn refresh(&mut self, model: Option<&Model>, report: &Report) -> bool {
        if self.drawn.elapsed() < FRAME {
            return true;
        }
        self.drawn = Instant::now();
        self.scene.count(report.bytes);
        self.scene.values.make_contiguous();
        let drawn = self
            .terminal
            .draw(|frame| self.scene.draw(frame, model, report));
        drawn.is_ok() && wants_to_quit().is_ok_and(|quit| !quit)
    }
}

impl Drop for View {
    fn drop(&mut self) {
        let _ = ratatui::try_restore();
    }
}

/// In raw mode Ctrl-C is a key like any other.
fn wants_to_quit() -> io::Result<bool> {
    while event::poll(Duration::ZERO)? {
        if let Some(key) = event::read()?.as_key_press_event()
            && let (KeyCode::Char('q') | KeyCode::Esc, _)
            | (KeyCode::Char('c'), KeyModifiers::CONTROL) = (key.code, key.modifiers)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Scene {
    fn rows_shown(&self, model: &Model) -> usize {
        let [least, usual, most] = CHART_ROWS;
        match RowShape::of(model) {
            RowShape::Series => (self.decoding.rate(model)).map_or(usual, |rate| {
                ((CHART_SECONDS * rate) as usize).clamp(least, most)
            }),
            RowShape::Line => WATERFALL_ROWS,
            RowShape::Image { .. } => 1,
        }
    }

    fn count(&mut self, bytes: u64) {
        if bytes > self.arrivals.back().map_or(0, |last| last.1) {
            self.arrivals.push_back((Instant::now(), bytes));
        }
        while self.arrivals.len() > RATE_ARRIVALS && self.arrivals[0].0.elapsed() > RATE_SPAN {
            self.arrivals.pop_front();
        }
    }

    fn bytes_per_second(&self) -> Option<f64> {
        let (first, last) = (self.arrivals.front()?, self.arrivals.back()?);
        let span = (last.0 - first.0).as_secs_f64();
        // The wait for the next packet counts only once it is overdue.
        let interval = span / (self.arrivals.len() - 1) as f64;
        let seconds = span.max(first.0.elapsed().as_secs_f64() - interval);
        (span > 0.0).then(|| (last.1 - first.1) as f64 / seconds)
    }

    fn draw(&self, frame: &mut Frame, model: Option<&Model>, report: &Report) {
        let heights = [
            Constraint::Length(2),
            Constraint::Fill(1),
            Constraint::Length(2),
        ];
        let [top, middle, bottom] = Layout::vertical(heights).areas(frame.area());
        frame.render_widget(self.figures(model, report), top);
        let footer = vec![
            "q stops and writes the files  ".dim(),
            self.warning.as_str().red(),
            " ".into(),
            self.event.as_str().yellow(),
        ];
        frame.render_widget(
            Paragraph::new(Line::from(footer)).wrap(Wrap { trim: true }),
            bottom,
        );
        let Some(model) = model else {
            return;
        };
        let (values, channels) = (self.values.as_slices().0, model.layout().channels());
        match RowShape::of(model) {
            RowShape::Series => self.draw_charts(frame, middle, model),
            RowShape::Line => frame.render_widget(HeatMap::waterfall(values, channels), middle),
            RowShape::Image { width, height } => {
                frame.render_widget(HeatMap::image(values, width, height), middle);
            }
        }
    }

    fn figures(&self, model: Option<&Model>, report: &Report) -> Text<'static> {
        let Some(model) = model else {
            return format!("waiting for a packet; {} bytes so far", report.bytes).into();
        };
        let mut title = format!("encoder {}   {} rows", model.id(), report.rows);
        if let Some(rate) = self.decoding.rate(model) {
            title += &format!(", {:.0} s", report.rows as f64 / rate);
        }
        let rate = self
            .bytes_per_second()
            .map_or("...".into(), |rate| format!("{rate:.0}"));
        // The rows before the first packet were sent before anyone listened.
        let lead = report.gaps.first().filter(|gap| gap.row == 0);
        let gaps = report.gap_count - u64::from(lead.is_some());
        let lost = report.gap_rows - lead.map_or(0, |gap| gap.rows);
        let losses = format!(
            "lost {lost} rows in {gaps} gaps, {} damaged frames   ",
            report.damaged_frames
        );
        let advice = if report.suggests_retraining() {
            ": retrain"
        } else {
            ""
        };
        let guard = format!("guard {:.1}%{advice}", 100.0 * report.plain_share());
        let alert = |text: String, is_due: bool| if is_due { text.red() } else { text.into() };
        let figures = vec![
            format!("{rate} bytes/s   ").into(),
            alert(losses, gaps > 0),
            alert(guard, report.suggests_retraining()),
        ];
        Text::from(vec![Line::from(title).bold(), Line::from(figures)])
    }

    fn draw_charts(&self, frame: &mut Frame, area: Rect, model: &Model) {
        let channels = model.layout().channels();
        let shown = channels.min(usize::from(area.height / CHART_LINES).max(1));
        let areas = Layout::vertical(vec![Constraint::Fill(1); shown]).split(area);
        let (span, rows) = (self.rows_shown(model), self.values.len() / channels);
        let length = match self.decoding.rate(model) {
            Some(rate) => format!(" last {} s ", readable(span as f64 / rate)),
            None => format!(" last {span} rows "),
        };
        for (channel, area) in areas.iter().enumerate() {
            let column = self.values.iter().skip(channel).step_by(channels);
            let points: Vec<_> = (span - rows..)
                .map(|x| x as f64)
                .zip(column.copied())
                .collect();
            let range = value_range(points.iter().map(|point| point.1));
            let lines = points
                .split(|point| point.1.is_nan())
                .filter(|run| !run.is_empty())
                .map(|run| {
                    Dataset::default()
                        .data(run)
                        .marker(symbols::Marker::Braille)
                        .graph_type(GraphType::Line)
                        .fg(COLOURS[channel % COLOURS.len()])
                });
            let label = model.layout().label(channel).replace(char::is_control, " ");
            let mut block = Block::bordered().title(format!(" {label} "));
            if channel + 1 == shown {
                block = block.title_bottom(Line::from(length.as_str()).right_aligned());
                if shown < channels {
                    block = block.title_bottom(format!(" {shown} of {channels} channels fit "));
                }
            }
            let chart = Chart::new(lines.collect())
                .block(block)
                .x_axis(Axis::default().bounds([0.0, span as f64]))
                .y_axis(
                    Axis::default()
                        .bounds(range)
                        .labels(range.map(|end| format!("{:>8}", readable(end)))),
                );
            frame.render_widget(chart, *area);
        }
    }
}
