//! Rows of results: aligned under a heading on a terminal, and tab-separated in a pipe.

use std::fmt::Write;
use std::io::IsTerminal;

use anstyle::Style;
use console::{Alignment, Term, measure_text_width, pad_str, truncate_str};
use skillhold::base::text;

/// The last column keeps at least this many cells, however narrow the terminal is.
const NARROWEST: usize = 24;

pub struct Table<const N: usize> {
    heading: [&'static str; N],
    rows: Vec<[String; N]>,
}

impl<const N: usize> Table<N> {
    pub fn new(heading: [&'static str; N]) -> Self {
        Self { heading, rows: Vec::new() }
    }

    /// Adds a row. Its cells may be any text: each is put on one line and escaped.
    pub fn row(&mut self, cells: [&str; N]) {
        self.rows.push(cells.map(|cell| text::summary(cell, usize::MAX)));
    }

    /// The text to print. On a terminal the last column is cut to fit.
    pub fn render(&self) -> String {
        if !std::io::stdout().is_terminal() || self.rows.is_empty() {
            return self.rows.iter().map(|row| row.join("\t") + "\n").collect();
        }
        let heading = self.heading.map(str::to_owned);
        let rows = || [&heading].into_iter().chain(&self.rows);
        let widths: [usize; N] =
            std::array::from_fn(|column| rows().map(|row| measure_text_width(&row[column])).max().unwrap_or(0));
        let taken: usize = widths.iter().take(N - 1).map(|width| width + 2).sum();
        let room = usize::from(Term::stdout().size().1).saturating_sub(taken).max(NARROWEST);
        let is_coloured = anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
        let mut out = String::new();
        for (place, row) in rows().enumerate() {
            let cell = |(column, cell): (usize, &String)| match column + 1 == N {
                true => truncate_str(cell, room, "…").into_owned(),
                false => pad_str(cell, widths[column] + 2, Alignment::Left, None).into_owned(),
            };
            let style = if place == 0 && is_coloured { Style::new().bold() } else { Style::new() };
            let _ =
                writeln!(out, "{style}{}{style:#}", row.iter().enumerate().map(cell).collect::<String>().trim_end());
        }
        out
    }
}
