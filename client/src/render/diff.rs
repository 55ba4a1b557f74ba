use anstyle::Style;

use crate::output::{BOLD, CYAN, GREEN, RED, escape_lines, paint};

/// Makes a patch safe to show and colours it, a line at a time.
#[derive(Default)]
pub(crate) struct DiffPainter {
    is_in_hunk: bool,
}

impl DiffPainter {
    pub(crate) fn paint(&mut self, line: &str) -> String {
        self.is_in_hunk = line.starts_with("@@") || (self.is_in_hunk && !line.starts_with("diff "));
        let style = match line.chars().next() {
            Some(' ') => Style::new(),
            _ if !self.is_in_hunk => BOLD,
            Some('@') => CYAN,
            Some('+') => GREEN,
            Some('-') => RED,
            _ => Style::new(),
        };
        // As in git, a carriage return shows only where it is added.
        let shown = match line.strip_suffix('\r') {
            Some(bare) if style != GREEN => bare,
            _ => line,
        };
        paint(style, escape_lines(shown))
    }
}
