//! A table that is both printed and put on a page.

use std::fmt;

use crate::page::Page;

pub struct Table {
    pub caption: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn add_to(&self, page: &mut Page) {
        page.paragraph(&self.caption)
            .table(&self.header, &self.rows);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = || [&self.header].into_iter().chain(&self.rows);
        writeln!(f, "{}", self.caption)?;
        for line in lines() {
            for (column, cell) in line.iter().enumerate() {
                let widths = lines().map(|line| line[column].chars().count());
                let (cell, width) = (
                    cell.replace(char::is_control, " "),
                    widths.max().unwrap_or(0),
                );
                write!(f, "  {cell:>width$}")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
