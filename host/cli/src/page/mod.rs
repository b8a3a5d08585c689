//! Self-contained HTML reports: one file with text, tables, charts and pictures, and no scripts.
//!
//! Every `&str` that enters a page is text and is escaped; markup is only made in this module.

mod chart;
mod picture;
mod scale;
mod sheet;

use html_escape::encode_quoted_attribute as escape;

pub use chart::{Chart, Point};
pub use picture::Picture;
pub use scale::readable;
pub use sheet::Sheet;

/// A chart or a picture, ready to be placed on a page.
pub struct Figure(String);

impl Figure {
    /// The figure with a line of text below it.
    pub fn captioned(self, caption: &str) -> Self {
        Self(format!(
            "{}<figcaption>{}</figcaption>",
            self.0,
            escape(caption)
        ))
    }
}

/// A report, built from top to bottom.
pub struct Page {
    title: String,
    body: String,
}

impl Page {
    /// Starts a page with its title and one sentence on what it shows.
    pub fn new(title: &str, summary: &str) -> Self {
        let body = format!(
            "<header>{}{}</header>\n",
            element("h1", title),
            element("p", summary)
        );
        Self {
            title: title.to_owned(),
            body,
        }
    }

    /// Starts a section.
    pub fn heading(&mut self, text: &str) -> &mut Self {
        self.push(&element("h2", text))
    }

    /// Adds a paragraph.
    pub fn paragraph(&mut self, text: &str) -> &mut Self {
        self.push(&element("p", text))
    }

    /// Adds a row of headline figures, each a label and its value.
    pub fn facts(&mut self, facts: &[(&str, String)]) -> &mut Self {
        let card = |(label, value): &(&str, String)| {
            format!(
                "<div>{}{}</div>",
                element("dt", label),
                element("dd", value)
            )
        };
        self.push(&format!(
            "<dl>{}</dl>",
            facts.iter().map(card).collect::<String>()
        ))
    }

    /// Adds a table whose first column names the rows.
    pub fn table(&mut self, header: &[impl AsRef<str>], rows: &[Vec<String>]) -> &mut Self {
        let rows: String = rows.iter().map(|row| table_row("td", row)).collect();
        self.push(&format!(
            "<div class=\"table\"><table>{}{rows}</table></div>",
            table_row("th", header)
        ))
    }

    /// Adds figures, `columns` to a row.
    pub fn figures(
        &mut self,
        columns: usize,
        figures: impl IntoIterator<Item = Figure>,
    ) -> &mut Self {
        let figures: String = figures
            .into_iter()
            .map(|figure| format!("<figure>{}</figure>", figure.0))
            .collect();
        self.push(&format!(
            "<div class=\"figures\" style=\"--columns:{columns}\">{figures}</div>"
        ))
    }

    /// The whole document.
    pub fn to_html(&self) -> String {
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             {}\n<style>\n{}</style>\n</head>\n<body>\n{}</body>\n</html>\n",
            element("title", &self.title),
            include_str!("style.css"),
            self.body
        )
    }

    fn push(&mut self, markup: &str) -> &mut Self {
        self.body.extend([markup, "\n"]);
        self
    }
}

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>", escape(text))
}

fn table_row(tag: &str, cells: &[impl AsRef<str>]) -> String {
    let cells: String = cells
        .iter()
        .map(|cell| element(tag, cell.as_ref()))
        .collect();
    format!("<tr>{cells}</tr>")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_never_becomes_markup() {
        let text = "\"><blink>&";
        let chart = Chart::new(text, text)
            .line(text, [[0.0, 0.0], [1.0, 1.0]])
            .draw()
            .unwrap();
        let picture = Picture {
            width: 1,
            height: 1,
            values: &[0.5],
            range: [0.0, 1.0],
        }
        .draw(text)
        .unwrap();
        let mut page = Page::new(text, text);
        page.heading(text)
            .paragraph(text)
            .facts(&[(text, text.into())]);
        page.table(&[text], &[vec![text.into()]])
            .figures(2, [chart.captioned(text), picture]);
        let html = page.to_html();
        assert!(!html.contains("<blink"));
        assert_eq!(html.matches("&quot;&gt;&lt;blink&gt;&amp;").count(), 14);
    }

    #[test]
    fn a_line_breaks_at_a_lost_sample() {
        let count_lines = |middle: f64| {
            let points = [
                [0.0, 1.0],
                [1.0, 2.0],
                [2.0, middle],
                [3.0, 1.0],
                [4.0, 2.0],
            ];
            Chart::new("x", "y")
                .line("", points)
                .draw()
                .unwrap()
                .0
                .matches("<polyline")
                .count()
        };
        assert_eq!(count_lines(f64::NAN), count_lines(1.5) + 1);
    }

    #[test]
    fn empty_and_constant_data_still_draw() {
        for points in [
            vec![],
            vec![[0.0, 0.0]],
            vec![[1e30, -5.0]; 2],
            vec![[f64::INFINITY, 1.0]],
        ] {
            for chart in [
                Chart::new("x", "y"),
                Chart::new("x", "y").log_x().log_y(),
                Chart::shape(),
            ] {
                assert!(
                    chart
                        .line("", points.clone())
                        .draw()
                        .unwrap()
                        .0
                        .contains("</svg>")
                );
            }
        }
    }
}
