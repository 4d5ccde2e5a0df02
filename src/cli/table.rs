//! Rows of results: aligned under a heading on a terminal, and tab-separated in a pipe.

use std::fmt::Write;
use std::io::IsTerminal;

use anstyle::Style;
use console::{Alignment, Term, measure_text_width, pad_str};

use crate::base::text;

/// No column is cut to fewer cells than this, however narrow the terminal is.
const NARROWEST: usize = 6;

pub struct Table<const N: usize> {
    heading: [&'static str; N],
    rows: Vec<[String; N]>,
    is_cut: bool,
}

impl<const N: usize> Table<N> {
    pub fn new(heading: [&'static str; N]) -> Self {
        Self { heading, rows: Vec::new(), is_cut: true }
    }

    /// A table whose rows wrap, since every word in them matters.
    pub fn uncut(heading: [&'static str; N]) -> Self {
        Self { is_cut: false, ..Self::new(heading) }
    }

    /// Adds a row. Its cells may be any text: each is put on one line and escaped.
    pub fn row(&mut self, cells: [&str; N]) {
        self.rows.push(cells.map(|cell| text::summary(cell, usize::MAX)));
    }

    /// The text to print. On a terminal the widest columns are cut to fit.
    pub fn render(&self) -> String {
        if !std::io::stdout().is_terminal() || self.rows.is_empty() {
            return self.rows.iter().map(|row| row.join("\t") + "\n").collect();
        }
        let heading = self.heading.map(str::to_owned);
        let rows = || [&heading].into_iter().chain(&self.rows);
        let mut widths: [usize; N] =
            std::array::from_fn(|column| rows().map(|row| measure_text_width(&row[column])).max().unwrap_or(0));
        let columns = if self.is_cut { usize::from(Term::stdout().size().1) } else { usize::MAX };
        let room = columns.saturating_sub(2 * (N - 1));
        widths = widths.map(|width| width.min(room));
        while widths.iter().sum::<usize>() > room {
            // The first column holds what gets typed next, so it gives way last.
            let (first, others) = widths.split_at_mut(1);
            let widest = others.iter_mut().filter(|width| **width > NARROWEST).max_by_key(|width| **width);
            let Some(width) = widest.or(first.first_mut().filter(|width| **width > NARROWEST)) else { break };
            *width -= 1;
        }
        let is_coloured = anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
        let mut out = String::new();
        for (place, row) in rows().enumerate() {
            let cell = |(cell, width): (&String, usize)| {
                format!(
                    "{}  ",
                    pad_str(cell, width, Alignment::Left, Some("…").filter(|_| measure_text_width(cell) > width))
                )
            };
            let style = if place == 0 && is_coloured { Style::new().bold() } else { Style::new() };
            let _ =
                writeln!(out, "{style}{}{style:#}", row.iter().zip(widths).map(cell).collect::<String>().trim_end());
        }
        out
    }
}
