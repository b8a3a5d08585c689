//! One SVG file of charts and pictures, which needs no page around it.

use anyhow::Result;
use plotters::style::RGBColor;

use super::chart::{FINENESS, WIDE};
use super::{Chart, Picture, escape};

const MARGIN: usize = 16;
const LINE: usize = 26;
const WIDTH: usize = WIDE[0] as usize;
/// Pictures are never larger than this each way.
const PICTURE: usize = 340;

/// A sheet, built from top to bottom.
pub struct Sheet {
    body: String,
    height: usize,
}

impl Sheet {
    /// Starts a sheet with its title and one line on what it shows.
    pub fn new(title: &str, summary: &str) -> Self {
        let mut sheet = Self {
            body: String::new(),
            height: 0,
        };
        for (style, text) in [
            (
                "font-size=\"19\" font-weight=\"600\" fill=\"#1d2430\"",
                title,
            ),
            ("", summary),
        ] {
            sheet.height += LINE;
            sheet.text(0, style, text);
        }
        sheet.height += LINE / 2;
        sheet
    }

    /// Adds [wide](Chart::wide) charts, one below the other, and the first one's legend.
    pub fn charts(&mut self, charts: &[Chart]) -> Result<()> {
        for chart in charts {
            let (top, scale) = (self.height, 1.0 / f64::from(FINENESS));
            let mut markup = String::new();
            chart.draw_svg(&mut markup)?;
            self.body +=
                &format!("<g transform=\"translate(0 {top}) scale({scale})\">{markup}</g>\n");
            self.height += WIDE[1] as usize;
        }
        self.height += LINE / 2;
        for (index, (name, RGBColor(red, green, blue))) in
            charts.iter().take(1).flat_map(Chart::legend).enumerate()
        {
            let style = format!("font-weight=\"600\" fill=\"rgb({red},{green},{blue})\"");
            self.text(72 + 110 * index, &style, &format!("— {name}"));
        }
        Ok(())
    }

    /// Adds a row of pictures, each with its caption.
    pub fn pictures<'a>(
        &mut self,
        pictures: impl ExactSizeIterator<Item = (&'a str, Picture<'a>)>,
    ) -> Result<()> {
        let (top, pitch) = (self.height, WIDTH / pictures.len().max(1));
        for (index, (caption, picture)) in pictures.enumerate() {
            let longer = picture.width.max(picture.height);
            let [width, height] = [picture.width, picture.height]
                .map(|side| (PICTURE.min(pitch) * side).div_ceil(longer));
            self.body += &format!(
                "<image x=\"{}\" y=\"{top}\" width=\"{width}\" height=\"{height}\" style=\"image-rendering:pixelated\" href=\"{}\"/>\n",
                index * pitch,
                picture.data_url()?
            );
            self.height = top + height + LINE;
            self.text(index * pitch, "", caption);
        }
        Ok(())
    }

    /// The whole file.
    pub fn to_svg(&self) -> String {
        let (width, height) = (WIDTH + 2 * MARGIN, self.height + MARGIN);
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n\
             <g transform=\"translate({MARGIN})\" font-family=\"sans-serif\" font-size=\"14\" fill=\"#586274\" stroke-linejoin=\"round\">\n{}</g>\n</svg>\n",
            self.body
        )
    }

    fn text(&mut self, left: usize, style: &str, text: &str) {
        // XML has no place for control characters.
        let text = text.replace(char::is_control, " ");
        self.body += &format!(
            "<text x=\"{left}\" y=\"{}\" {style}>{}</text>\n",
            self.height,
            escape(&text)
        );
    }
}
