//! Reads the sensor on a fixed grid of times.

use crate::config::Time;
use crate::{Intake, Rate, Sample};

/// The least time that is left to the main loop between two rows.
const SHORTEST_SLEEP_MICROS: u64 = 4;
/// Waking this often keeps the main loop's clock going, and counts the timer's wraps.
const LONGEST_SLEEP_MICROS: u64 = 250_000;

/// The source of the signal.
pub trait Sensor {
    /// What it gives for each channel.
    type Sample: Sample;

    /// Fills `row` with one value for each channel, or returns `None` to leave a gap.
    ///
    /// It runs in the timer interrupt. Rows that fall due before it returns become a gap.
    fn read(&mut self, row: &mut [Self::Sample]) -> Option<()>;
}

/// A free-running timer with an alarm.
pub trait Clock {
    /// Microseconds, wrapping at 32 bits.
    fn now(&mut self) -> u32;

    /// Clears the timer's interrupt, and has it come again when [`Self::now`] reaches `micros`.
    fn wake_at(&mut self, micros: u32);
}

/// The half of the firmware that runs in the timer interrupt.
pub struct Sampler<'a, C, S> {
    intake: Intake<'a>,
    rate: Rate,
    clock: C,
    sensor: S,
    /// The latest reading of the clock, with its wraps.
    now: u64,
    /// When the next row is due.
    due: Time,
}

impl<'a, C: Clock, S: Sensor> Sampler<'a, C, S> {
    /// Takes the first row, and sets the alarm for the second.
    pub fn start(intake: Intake<'a>, rate: Rate, mut clock: C, sensor: S) -> Self {
        let now = clock.now().into();
        let mut sampler = Self {
            intake,
            rate,
            clock,
            sensor,
            now,
            due: Time::whole(now),
        };
        sampler.tick();
        sampler
    }

    /// Serves the timer's interrupt.
    pub fn tick(&mut self) {
        self.read_clock();
        self.intake.signals.set_time(self.now);
        if self.intake.signals.is_paused() {
            self.due = Time::whole(self.now + LONGEST_SLEEP_MICROS);
            self.intake.missed = 0;
        } else if self.due.micros <= self.now {
            while self.rate.after(self.due).micros <= self.now {
                self.miss_row();
            }
            self.intake.take_row(|row| self.sensor.read(row));
            self.due = self.rate.after(self.due);
            self.read_clock();
        }
        self.set_alarm();
    }

    /// An alarm set for a time that has just passed would not ring until the timer wraps.
    fn set_alarm(&mut self) {
        let mut margin = SHORTEST_SLEEP_MICROS;
        loop {
            while self.due.micros < self.now + margin {
                self.miss_row();
            }
            // Half of a long wait, so that waking early never leaves too short a rest.
            let wait = self.due.micros - self.now;
            let alarm = match wait > LONGEST_SLEEP_MICROS {
                true => self.now + LONGEST_SLEEP_MICROS / 2,
                false => self.due.micros,
            };
            self.clock.wake_at(alarm as u32);
            self.read_clock();
            if self.now < alarm {
                return;
            }
            margin *= 2;
        }
    }

    fn miss_row(&mut self) {
        self.intake.miss_row();
        self.due = self.rate.after(self.due);
    }

    fn read_clock(&mut self) {
        self.now += u64::from(self.clock.now().wrapping_sub(self.now as u32));
    }
}
