//! A turn's or a step's diff, for a screen that does not page.

use pi_refactor_protocol::{DiffText, DiffTurn, Error, TurnOrStep};

use super::Driver;
use crate::output::{escape, escape_lines};
use crate::render::DiffPainter;

/// A longer diff is only summed up.
const MOST_LINES: usize = 80;
const MOST_BYTES: usize = 6000;

impl Driver<'_> {
    pub(super) fn diff(&self, mut request: DiffTurn) -> Result<String, Error> {
        request.cwd = self.session.cwd.clone();
        request.session = self.session.source.session.clone();
        let text = self.context.call(&request)?.text.unwrap_or_default();
        if text.is_empty() {
            return Ok(no_change(&request));
        }
        if text.len() <= MOST_BYTES && text.lines().count() <= MOST_LINES {
            let mut painter = DiffPainter::default();
            let lines: Vec<_> = text.lines().map(|line| painter.paint(line)).collect();
            return Ok(lines.join("\n"));
        }
        (request.text, request.save) = (Some(DiffText::Stat), true);
        let saved = self.context.call(&request)?;
        let summary = saved.text.unwrap_or_default();
        let mut lines: Vec<_> = summary.lines().collect();
        if lines.len() > MOST_LINES {
            // The last line has the totals.
            lines.splice(MOST_LINES - 2..lines.len() - 1, [" ..."]);
        }
        let file = escape(&saved.file.unwrap_or_default());
        Ok(format!(
            "{}\n\nThe whole diff is in {file}",
            escape_lines(&lines.join("\n"))
        ))
    }
}

pub(crate) fn no_change(
    &DiffTurn {
        number,
        step,
        ref paths,
        ..
    }: &DiffTurn,
) -> String {
    let noun = if step.is_some() { "Step" } else { "Turn" };
    let there = if paths.is_empty() {
        "no file"
    } else {
        "none of those files"
    };
    format!("{noun} {} changed {there}.", TurnOrStep { number, step })
}
