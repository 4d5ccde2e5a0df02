//! Writes HTML so that text cannot become markup: only string literals are written as they are.

use std::fmt::{Display, Write};

use crate::base::text;

/// A page under construction.
#[derive(Default)]
pub(super) struct Html(String);

impl Html {
    /// Writes `markup`, with each `{}` in it replaced by the next of `texts`, escaped.
    pub fn put(&mut self, markup: &'static str, texts: &[&dyn Display]) {
        debug_assert_eq!(markup.matches("{}").count(), texts.len(), "{markup}");
        let mut texts = texts.iter();
        for piece in markup.split("{}") {
            self.0.push_str(piece);
            if let Some(text) = texts.next() {
                self.text(&text.to_string());
            }
        }
    }

    /// Writes markup that has no text in it.
    pub fn raw(&mut self, markup: &'static str) {
        self.0.push_str(markup);
    }

    /// Writes a small coloured label. `tone` is a class of the style sheet.
    pub fn chip(&mut self, tone: impl Display, label: impl Display) {
        self.put(r#"<span class="chip {}">{}</span> "#, &[&tone, &label]);
    }

    fn text(&mut self, raw: &str) {
        for c in text::block(raw).chars() {
            if matches!(c, '&' | '<' | '>' | '"' | '\'') {
                let _ = write!(self.0, "&#{};", u32::from(c));
            } else {
                self.0.push(c);
            }
        }
    }

    pub fn finish(self) -> String {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_in_elements_and_attributes() {
        let mut html = Html::default();
        html.put(r#"<p id="{}">{}</p>"#, &[&"\"'{}", &"<b>&amp;\u{202e}"]);
        assert_eq!(html.finish(), r#"<p id="&#34;&#39;{}">&#60;b&#62;&#38;amp;\u{202e}</p>"#);
    }
}
