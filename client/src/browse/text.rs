//! Turns what `render` makes into lines for the screen. No escape gets through: ours become styles, and all else text.

use std::sync::LazyLock;

use anstream::{AutoStream, ColorChoice};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};

use crate::output::escape;

const TAB: &str = "    ";

static HAS_COLOUR: LazyLock<bool> =
    LazyLock::new(|| AutoStream::choice(&std::io::stdout()) != ColorChoice::Never);

pub(super) fn line(rendered: &str) -> Line<'static> {
    lines(rendered).pop().unwrap_or_default()
}

pub(super) fn lines(rendered: &str) -> Vec<Line<'static>> {
    let mut style = Style::new();
    let mut lines = Vec::new();
    for text in rendered.split('\n') {
        let mut spans = Vec::new();
        for (place, mut part) in text.split("\x1b[").enumerate() {
            if let Some((code, rest)) = part.split_once('m').filter(|_| place > 0) {
                (style, part) = (with_code(style, code), rest);
            }
            spans.push(Span::styled(escape(&part.replace('\t', TAB)), style));
        }
        lines.push(Line::from(spans));
    }
    lines
}

fn with_code(style: Style, code: &str) -> Style {
    let colour = match code {
        "0" => return Style::new(),
        "1" => return style.bold(),
        "2" => return style.dim(),
        _ if !*HAS_COLOUR => return style,
        "31" => Color::Red,
        "32" => Color::Green,
        "33" => Color::Yellow,
        "36" => Color::Cyan,
        _ => return style,
    };
    style.fg(colour)
}

/// Breaks lines at a space where it can, and else anywhere.
pub(super) fn wrapped(rendered: &str, width: u16) -> Vec<Line<'static>> {
    let mut rows = Vec::new();
    for line in lines(rendered) {
        let mut row = Line::default();
        let mut used = 0;
        for letter in line.styled_graphemes(Style::new()) {
            let letter = Span::styled(letter.symbol.to_owned(), letter.style);
            if used + letter.width() > width.into() {
                let space = row.spans.iter().rposition(|it| it.content == " ");
                let space = space.filter(|place| *place > row.spans.len() / 2);
                let rest = row
                    .spans
                    .split_off(space.map_or(row.spans.len(), |it| it + 1));
                rows.push(std::mem::replace(&mut row, Line::from(rest)));
                used = row.width();
            }
            used += letter.width();
            row.push_span(letter);
        }
        rows.push(row);
    }
    rows
}
