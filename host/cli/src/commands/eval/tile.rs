//! Frames as coloured pictures.

use plotters::style::RGBColor;
use plotters::style::colors::colormaps::{ColorMap, DerivedColorMap, ViridisRGB};

use crate::page::{Figure, Picture};

const BELOW_AND_ABOVE: [RGBColor; 3] = [
    RGBColor(0, 114, 178),
    RGBColor(247, 247, 247),
    RGBColor(213, 94, 0),
];

/// A picture with its caption.
pub struct Tile {
    pub caption: String,
    size: [usize; 2],
    /// Red, green and blue for each pixel, from 0 to 255.
    colours: Vec<f32>,
}

impl Tile {
    /// A frame whose values span `range`: in its own colours if a pixel has three.
    pub fn frame(caption: String, size: [usize; 2], values: &[f64], [low, high]: [f64; 2]) -> Self {
        let shades = values
            .iter()
            .map(|value| ((value - low) / (high - low)).clamp(0.0, 1.0));
        let colours = match values.len() == size[0] * size[1] {
            true => shades
                .flat_map(|shade| parts(ViridisRGB::get_color(shade)))
                .collect(),
            false => shades.map(|shade| 255.0 * shade as f32).collect(),
        };
        Self {
            caption,
            size,
            colours,
        }
    }

    /// Values about zero: blue at `-reach`, white, and orange at `reach`. Of a pixel's several
    /// values, the one furthest from zero is shown.
    pub fn signed(caption: String, size: [usize; 2], values: &[f64], reach: f64) -> Self {
        let map = DerivedColorMap::new(&BELOW_AND_ABOVE);
        let colours =
            values
                .chunks(values.len() / (size[0] * size[1]))
                .flat_map(|pixel| {
                    let value =
                        pixel.iter().fold(
                            0.0,
                            |far: f64, &value| if value.abs() > far.abs() { value } else { far },
                        );
                    parts(map.get_color(
                        (0.5 + 0.5 * value / reach.max(f64::MIN_POSITIVE)).clamp(0.0, 1.0),
                    ))
                });
        Self {
            caption,
            size,
            colours: colours.collect(),
        }
    }

    pub fn picture(&self) -> Picture<'_> {
        Picture {
            width: self.size[0],
            height: self.size[1],
            values: &self.colours,
            range: [0.0, 255.0],
        }
    }

    pub fn draw(&self) -> anyhow::Result<Figure> {
        Ok(self.picture().draw(&self.caption)?.captioned(&self.caption))
    }
}

fn parts(RGBColor(red, green, blue): RGBColor) -> [f32; 3] {
    [red, green, blue].map(f32::from)
}
