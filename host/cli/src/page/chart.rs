//! Line and scatter charts, as inline SVG.

use anyhow::Result;
use plotters::prelude::*;

use super::scale::{Scale, readable};
use super::{Figure, escape};

/// A place on a chart: x, then y.
pub type Point = [f64; 2];

/// Okabe and Ito's colours, which stay distinct under colour blindness.
const PALETTE: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(60, 60, 60),
];
const INK: RGBColor = RGBColor(88, 98, 116);
const GRID: RGBColor = RGBColor(232, 235, 240);
const ALERT: RGBColor = RGBColor(220, 38, 38);
/// plotters rounds to whole units, so a chart is drawn with this many of them to a pixel.
pub(super) const FINENESS: u32 = 3;
/// The pixels of a chart that is as wide as a page.
pub(super) const WIDE: [u32; 2] = [1060, 280];

/// Points that are drawn alike.
struct Mark {
    points: Vec<Point>,
    colour: RGBColor,
    joined: bool,
    /// The width of a line or the radius of a dot, in drawing units.
    weight: u32,
}

/// A chart under construction. Points that are not finite are left out, and break a line.
#[derive(Default)]
pub struct Chart {
    /// The axes' labels; a chart without them has no axes.
    labels: Option<[String; 2]>,
    same_scales: bool,
    hides_legend: bool,
    logarithmic: [bool; 2],
    size: [u32; 2],
    marks: Vec<Mark>,
    series: Vec<(String, RGBColor)>,
}

impl Chart {
    /// A chart with labelled axes, sized for half of a page's width.
    pub fn new(x_label: &str, y_label: &str) -> Self {
        Self {
            labels: Some([x_label.into(), y_label.into()]),
            size: [520, 320],
            ..Self::default()
        }
    }

    /// A small square chart without axes.
    pub fn sketch() -> Self {
        Self {
            size: [220, 220],
            ..Self::default()
        }
    }

    /// A sketch with the same scale both ways.
    pub fn shape() -> Self {
        Self {
            same_scales: true,
            ..Self::sketch()
        }
    }

    /// Makes the chart as wide as a page.
    pub fn wide(mut self) -> Self {
        self.size = WIDE;
        self
    }

    /// Leaves the names out, so that they only tell the colours apart.
    pub fn without_legend(mut self) -> Self {
        self.hides_legend = true;
        self
    }

    /// Makes the x axis logarithmic.
    pub fn log_x(mut self) -> Self {
        self.logarithmic[0] = true;
        self
    }

    /// Makes the y axis logarithmic.
    pub fn log_y(mut self) -> Self {
        self.logarithmic[1] = true;
        self
    }

    /// Adds a line. Series of one name share a colour, and an empty name stays out of the legend.
    pub fn line(mut self, name: &str, points: impl IntoIterator<Item = Point>) -> Self {
        let colour = self.colour_of(name);
        self.mark(points, colour, true, 4)
    }

    /// Adds dots, named as in [`Self::line`].
    pub fn dots(mut self, name: &str, points: impl IntoIterator<Item = Point>) -> Self {
        let colour = self.colour_of(name);
        self.mark(points, colour, false, 10)
    }

    /// Adds a thin line, coloured by a shade from 0 to 1.
    pub fn shaded_line(self, shade: f32, points: impl IntoIterator<Item = Point>) -> Self {
        self.mark(points, shaded(shade), true, 3)
    }

    /// Adds small dots, each coloured by a shade from 0 to 1.
    pub fn cloud(self, points: impl IntoIterator<Item = (Point, f32)>) -> Self {
        points.into_iter().fold(self, |chart, (point, shade)| {
            chart.mark([point], shaded(shade), false, 5)
        })
    }

    /// Joins two points in red, to point them out.
    pub fn alert(self, ends: [Point; 2]) -> Self {
        self.mark(ends, ALERT, true, 2).mark(ends, ALERT, false, 7)
    }

    /// Widens the axes to hold `points` too, so that several charts can share a frame.
    pub fn framing(self, points: impl IntoIterator<Item = Point>) -> Self {
        self.mark(points, WHITE, false, 0)
    }

    /// Draws the chart, with its legend below.
    pub fn draw(&self) -> Result<Figure> {
        let mut markup = String::new();
        self.draw_svg(&mut markup)?;
        let entries = self.legend().map(|(name, RGBColor(red, green, blue))| {
            format!(
                "<span><i style=\"background:rgb({red},{green},{blue})\"></i>{}</span>",
                escape(name)
            )
        });
        Ok(Figure(format!(
            "{markup}<div class=\"legend\">{}</div>",
            entries.collect::<String>()
        )))
    }

    pub(super) fn legend(&self) -> impl Iterator<Item = &(String, RGBColor)> {
        self.series
            .iter()
            .filter(|(name, _)| !name.is_empty() && !self.hides_legend)
    }

    pub(super) fn draw_svg(&self, markup: &mut String) -> Result<()> {
        let [width, height] = self.size.map(|pixels| pixels * FINENESS);
        let area = SVGBackend::with_string(markup, (width, height)).into_drawing_area();
        let mut builder = ChartBuilder::on(&area);
        if self.labels.is_some() {
            builder
                .margin(10 * FINENESS)
                .x_label_area_size(38 * FINENESS)
                .y_label_area_size(62 * FINENESS);
        }
        let [x, y] = self.scales();
        let mut chart = builder.build_cartesian_2d(x, y)?;
        if let Some([x_label, y_label]) = &self.labels {
            chart
                .configure_mesh()
                .x_labels(8)
                .y_labels(7)
                .max_light_lines(0)
                .light_line_style(TRANSPARENT)
                .bold_line_style(GRID.stroke_width(FINENESS))
                .axis_style(INK.stroke_width(2))
                .set_all_tick_mark_size(4 * FINENESS)
                .label_style(("sans-serif", 14 * FINENESS).into_font().color(&INK))
                .x_label_formatter(&|&value| readable(value))
                .y_label_formatter(&|&value| readable(value))
                .x_desc(x_label.replace(char::is_control, " "))
                .y_desc(y_label.replace(char::is_control, " "))
                .draw()?;
        }
        let plot = chart.plotting_area();
        for mark in self.marks.iter().filter(|mark| mark.weight > 0) {
            for run in mark
                .points
                .split(|point| !self.shows(point))
                .filter(|run| !run.is_empty())
            {
                let mut places = run.iter().map(|&[x, y]| (x, y));
                if mark.joined {
                    plot.draw(&PathElement::new(
                        places.collect::<Vec<_>>(),
                        mark.colour.stroke_width(mark.weight),
                    ))?;
                } else {
                    places.try_for_each(|place| {
                        plot.draw(&Circle::new(place, mark.weight, mark.colour.filled()))
                    })?;
                }
            }
        }
        Ok(area.present()?)
    }

    fn scales(&self) -> [Scale; 2] {
        let [mut x, mut y] = [0, 1].map(|axis| {
            let points = self
                .marks
                .iter()
                .flat_map(|mark| &mark.points)
                .filter(|point| self.shows(point));
            Scale::around(points.map(|point| point[axis]), self.logarithmic[axis])
        });
        if self.same_scales {
            let [width, height] = self.size.map(f64::from);
            let per_pixel = (x.span() / width).max(y.span() / height);
            x.widen_to(per_pixel * width);
            y.widen_to(per_pixel * height);
        }
        [x, y]
    }

    fn shows(&self, point: &Point) -> bool {
        (0..2).all(|axis| point[axis].is_finite() && (point[axis] > 0.0 || !self.logarithmic[axis]))
    }

    fn colour_of(&mut self, name: &str) -> RGBColor {
        if let Some((_, colour)) = self.series.iter().find(|(known, _)| known == name) {
            return *colour;
        }
        let colour = PALETTE[self.series.len() % PALETTE.len()];
        self.series.push((name.to_owned(), colour));
        colour
    }

    fn mark(
        mut self,
        points: impl IntoIterator<Item = Point>,
        colour: RGBColor,
        joined: bool,
        weight: u32,
    ) -> Self {
        self.marks.push(Mark {
            points: points.into_iter().collect(),
            colour,
            joined,
            weight,
        });
        self
    }
}

fn shaded(shade: f32) -> RGBColor {
    // The map's last yellow is too faint on white.
    ViridisRGB::get_color(0.95 * shade.clamp(0.0, 1.0))
}
