//! Lays windows and gaps end to end as rows in the data's units.

use lenc_nets::Device;
use lenc_shared::Level;

use super::reconstruct::Reconstructor;
use super::report::{Gap, MAX_GAP_VALUES, MAX_LISTED_GAPS, Report};
use super::windows::Item;
use crate::Model;
use crate::model::Scale;

/// Values of a gap that are handed over at once.
const GAP_BLOCK_VALUES: u64 = 1 << 16;

pub(super) struct Rows {
    reconstructor: Reconstructor,
    /// For each value of a window.
    scales: Vec<Scale>,
    channels: u64,
    /// The gap that the next rows will close: its lost rows, if they are known.
    open_gap: Option<Option<u64>>,
    block: Vec<f64>,
    pub skip_lead: bool,
    pub report: Report,
}

impl Rows {
    pub fn new(model: &Model, device: &Device) -> Self {
        let scales: Vec<_> = model.scales().collect();
        Self {
            reconstructor: Reconstructor::new(model, device),
            channels: scales.len() as u64,
            scales: scales.repeat(model.params().rows()),
            open_gap: None,
            block: Vec::new(),
            skip_lead: false,
            report: Report {
                coarsest_factor: 1.0,
                ..Report::default()
            },
        }
    }

    pub fn take<E>(
        &mut self,
        item: Item,
        out: &mut impl FnMut(&[f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        if !matches!(item, Item::Latents { .. }) {
            self.drain(true, out)?;
        }
        match item {
            Item::Latents {
                values,
                surprises,
                level,
            } => {
                self.count_window(level, out)?;
                if self.reconstructor.push(values, surprises) {
                    self.drain(false, out)?;
                }
            }
            Item::Samples { values: [], .. } => {}
            Item::Samples {
                values,
                whole,
                level,
            } => {
                self.count_window(level, out)?;
                self.report.plain_windows += u64::from(whole);
                self.emit(values, out)?;
            }
            Item::Lost(rows) => {
                if self.open_gap == Some(None) {
                    self.close_gap(out)?;
                }
                self.open_gap = Some(Some(self.open_gap.flatten().unwrap_or(0) + rows));
            }
            Item::Reboot => {
                self.close_gap(out)?;
                self.report.reboots += 1;
                self.open_gap = Some(None);
            }
        }
        Ok(())
    }

    /// Gives out the windows that can be reconstructed, or all if their stretch `ends`.
    pub fn drain<E>(
        &mut self,
        ends: bool,
        out: &mut impl FnMut(&[f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        let units = self.reconstructor.take(ends);
        self.emit(&units, out)
    }

    pub fn close_gap<E>(&mut self, out: &mut impl FnMut(&[f64]) -> Result<(), E>) -> Result<(), E> {
        let Some(lost_rows) = self.open_gap.take() else {
            return Ok(());
        };
        let rows = match lost_rows {
            Some(_) if self.skip_lead && self.report.rows == 0 => 0,
            Some(rows) if rows.saturating_mul(self.channels) <= MAX_GAP_VALUES => rows,
            _ => self.scales.len() as u64 / self.channels,
        };
        let report = &mut self.report;
        if report.gaps.len() < MAX_LISTED_GAPS {
            report.gaps.push(Gap {
                row: report.rows,
                rows,
                lost_rows,
            });
        }
        report.gap_count += 1;
        report.gap_rows += rows;
        report.rows += rows;
        let block_rows = GAP_BLOCK_VALUES.div_ceil(self.channels);
        self.block.clear();
        self.block
            .resize((block_rows.min(rows) * self.channels) as usize, f64::NAN);
        for done in (0..rows).step_by(block_rows as usize) {
            out(&self.block[..(block_rows.min(rows - done) * self.channels) as usize])?;
        }
        Ok(())
    }

    fn count_window<E>(
        &mut self,
        level: Level,
        out: &mut impl FnMut(&[f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        let report = &mut self.report;
        report.windows += 1;
        report.coarsened_windows += u64::from(level != Level::FINEST);
        report.coarsest_factor = report.coarsest_factor.max(f64::from(level.halves()) / 2.0);
        self.close_gap(out)
    }

    fn emit<T: Copy + Into<f64>, E>(
        &mut self,
        units: &[T],
        out: &mut impl FnMut(&[f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        if units.is_empty() {
            return Ok(());
        }
        self.block.clear();
        for window in units.chunks(self.scales.len()) {
            let pairs = window.iter().zip(&self.scales);
            self.block.extend(
                pairs.map(|(&unit, scale)| scale.zero + scale.value_per_unit * unit.into()),
            );
        }
        self.report.rows += units.len() as u64 / self.channels;
        out(&self.block)
    }
}
