//! Frames of sensor values, as inline PNG.

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Figure, escape};

/// A grey or colour image.
pub struct Picture<'a> {
    /// Pixels to a row.
    pub width: usize,
    /// Rows of pixels.
    pub height: usize,
    /// The pixels row by row, each a grey value or a red, a green and a blue one.
    pub values: &'a [f32],
    /// The values that are drawn as black and as white.
    pub range: [f32; 2],
}

impl Picture<'_> {
    /// Draws the picture, with a description for those who cannot see it.
    pub fn draw(&self, description: &str) -> Result<Figure> {
        let (description, url) = (escape(description), self.data_url()?);
        Ok(Figure(format!("<img alt=\"{description}\" src=\"{url}\">")))
    }

    pub(super) fn data_url(&self) -> Result<String> {
        let pixels = self.width * self.height;
        let colour = self.values.len() == 3 * pixels;
        ensure!(
            colour || self.values.len() == pixels,
            "a picture needs one or three values to a pixel"
        );
        let [black, white] = self.range;
        let bytes: Vec<u8> = self
            .values
            .iter()
            .map(|value| (255.0 * (value - black) / (white - black)).round() as u8)
            .collect();

        let mut file = Vec::new();
        let mut encoder =
            png::Encoder::new(&mut file, self.width.try_into()?, self.height.try_into()?);
        encoder.set_color(if colour {
            png::ColorType::Rgb
        } else {
            png::ColorType::Grayscale
        });
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&bytes)?;
        writer.finish()?;
        Ok(format!(
            "data:image/png;base64,{}",
            BASE64_STANDARD.encode(file)
        ))
    }
}
