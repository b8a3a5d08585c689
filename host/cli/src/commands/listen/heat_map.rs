//! Frames in a terminal, two pixels to a character.

use plotters::style::RGBColor;
use plotters::style::colors::colormaps::ViridisRGB;
use ratatui::crossterm::style::Colored;
use ratatui::prelude::*;
use ratatui::widgets::Block;

use crate::page::readable;
use crate::row_shape::value_range;

/// From low to high, where colours are turned off.
const SHADES: [char; 9] = ['.', ':', '-', '=', '+', '*', '#', '%', '@'];

pub struct HeatMap<'a> {
    values: &'a [f64],
    width: usize,
    /// The height of a picture that keeps its proportions. Without it, lines scroll upwards.
    height: Option<usize>,
}

impl<'a> HeatMap<'a> {
    /// One frame. Of a pixel with several values, the first is shown.
    pub fn image(values: &'a [f64], width: usize, height: usize) -> Self {
        Self {
            values,
            width,
            height: Some(height),
        }
    }

    /// Frames of one axis, each a line, with the newest at the bottom.
    pub fn waterfall(values: &'a [f64], width: usize) -> Self {
        Self {
            values,
            width,
            height: None,
        }
    }

    /// The value at `x` and `y` of a canvas that is `across` by `down` pixels.
    fn at(&self, x: usize, y: usize, [across, down]: [usize; 2]) -> Option<f64> {
        let index = match self.height {
            Some(height) => {
                let zoom = (across as f64 / self.width as f64).min(down as f64 / height as f64);
                let zoom = if zoom >= 1.0 { zoom.floor() } else { zoom };
                let margin = (across - (self.width as f64 * zoom) as usize) / 2;
                let [column, row] =
                    [x.checked_sub(margin)?, y].map(|at| (at as f64 / zoom) as usize);
                let depth = self.values.len() / (self.width * height);
                (column < self.width).then_some((row * self.width + column) * depth)?
            }
            None => {
                let line = (self.values.len() / self.width + y).checked_sub(down)?;
                line * self.width + x * self.width / across
            }
        };
        self.values
            .get(index)
            .copied()
            .filter(|value| !value.is_nan())
    }
}

impl Widget for HeatMap<'_> {
    fn render(self, area: Rect, buffer: &mut Buffer) {
        let [low, high] = value_range(self.values.iter().copied());
        let block = Block::bordered().title(format!(" {} to {} ", readable(low), readable(high)));
        let inner = block.inner(area);
        block.render(area, buffer);
        let canvas = [inner.width, 2 * inner.height].map(usize::from);
        let is_plain = Colored::ansi_color_disabled();
        for place in inner.positions() {
            let [x, y] = [place.x - inner.x, 2 * (place.y - inner.y)].map(usize::from);
            let shade = |y| {
                self.at(x, y, canvas)
                    .map(|value| (value - low) / (high - low))
            };
            let cell = &mut buffer[place];
            match [shade(y), shade(y + 1)] {
                [None, None] => cell,
                [Some(shade), _] | [_, Some(shade)] if is_plain => {
                    cell.set_char(SHADES[(shade * (SHADES.len() - 1) as f64).round() as usize])
                }
                [Some(upper), lower] => cell
                    .set_char('▀')
                    .set_fg(colour(upper))
                    .set_bg(lower.map_or(Color::Reset, colour)),
                [None, Some(lower)] => cell.set_char('▄').set_fg(colour(lower)),
            };
        }
    }
}

fn colour(shade: f64) -> Color {
    let RGBColor(red, green, blue) = ViridisRGB::get_color(shade);
    Color::Rgb(red, green, blue)
}
