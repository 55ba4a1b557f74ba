//! Has the user pick among the hunks that lead from one version of some files to another.
//!
//! The picker is given only text that is safe to show. What it checks is then taken from the real bytes.

use std::io;
use std::time::{Duration, Instant};

use pi_refactor_protocol::OsText;
use ratatui::crossterm::style::Print;
use ratatui::crossterm::terminal::{self, Clear, ClearType};
use ratatui::crossterm::{cursor, execute};
use scm_record::helpers::CrosstermInput;
use scm_record::{
    ChangeType, Event, File, FileMode, RecordError, RecordInput, RecordState, Recorder, Section,
    SectionChangedLine, TerminalKind, Tristate,
};
use similar::{Algorithm, DiffTag};

use super::screen::{self, Screen};
use crate::output::{escape, escape_lines};
use crate::session::Versions;

const KEYS: &str = "space check  a all  f fold  c confirm  q cancel  ? help";

/// The picker draws every line that is unfolded, at each key.
const MOST_LINES_UNFOLDED: usize = 2000;

/// After this long on one file, its hunks are larger than they need be.
const PATIENCE: Duration = Duration::from_secs(1);

/// The content of each file, with the checked hunks alone applied. `None` if the user cancelled.
pub(super) fn pick(
    screen: &mut Screen,
    title: &str,
    files: &[Versions],
) -> Result<Option<Vec<Option<OsText>>>, RecordError> {
    let (shown, lines): (Vec<_>, Vec<_>) = files.iter().map(split).unzip();
    let is_small = lines
        .iter()
        .flatten()
        .filter(|it| it.change.is_some())
        .count()
        <= MOST_LINES_UNFOLDED;
    let mut input = Input {
        heading: format!("{title}: {KEYS}"),
        first: is_small.then_some(Event::ExpandAll),
        is_interrupted: false,
    };
    let state = RecordState {
        files: shown,
        ..RecordState::default()
    };
    let picked = Recorder::new(state, &mut input).run();
    screen.is_interrupted = input.is_interrupted;
    screen
        .take()
        .map_err(|error| RecordError::SetUpTerminal(error.into()))?;
    let picked = match picked {
        Err(RecordError::Cancelled) => return Ok(None),
        picked => picked?.files,
    };
    let contents = files.iter().zip(&picked).zip(&lines);
    Ok(Some(
        contents
            .map(|((file, picked), lines)| join(file, picked, lines))
            .collect(),
    ))
}

struct Line<'a> {
    bytes: &'a [u8],
    change: Option<ChangeType>,
}

/// A file for the picker, and its lines in the same order. One that is not text is a single choice.
fn split(file: &Versions) -> (File<'static>, Vec<Line<'_>>) {
    let [old, new] = [&file.old, &file.new].map(|it| it.as_ref().map_or(&[][..], OsText::as_bytes));
    let is_text = old != new && !old.contains(&0) && !new.contains(&0);
    let lines = if is_text {
        compare(old, new)
    } else {
        Vec::new()
    };
    let hunks = lines.chunk_by(|a, b| a.change.is_some() == b.change.is_some());
    let mut sections: Vec<_> = hunks.map(section).collect();
    let size = |content: &Option<OsText>| {
        Some(format!("{} bytes", content.as_ref()?.as_bytes().len()).into())
    };
    sections.extend((!is_text).then(|| Section::Binary {
        is_checked: false,
        old_description: size(&file.old),
        new_description: size(&file.new),
    }));
    let name = escape(&file.path.to_path().to_string_lossy());
    let remark = match (&file.old, &file.new) {
        (None, _) => " (new)",
        (_, None) => " (deleted)",
        _ => "",
    };
    let shown = File {
        old_path: None,
        path: std::path::PathBuf::from(name + remark).into(),
        file_mode: FileMode::FILE_DEFAULT,
        sections,
    };
    (shown, lines)
}

fn compare<'a>(old: &'a [u8], new: &'a [u8]) -> Vec<Line<'a>> {
    let [old, new]: [Vec<_>; 2] =
        [old, new].map(|it| it.split_inclusive(|byte| *byte == b'\n').collect());
    let deadline = Some(Instant::now() + PATIENCE);
    let mut lines = Vec::new();
    let mut add =
        |run: &[&'a [u8]], change| lines.extend(run.iter().map(|bytes| Line { bytes, change }));
    for operation in
        similar::capture_diff_slices_deadline(Algorithm::Patience, &old, &new, deadline)
    {
        let (tag, removed, added) = operation.as_tag_tuple();
        if tag == DiffTag::Equal {
            add(&old[removed], None);
        } else {
            add(&old[removed], Some(ChangeType::Removed));
            add(&new[added], Some(ChangeType::Added));
        }
    }
    lines
}

fn section(lines: &[Line]) -> Section<'static> {
    let shown = |line: &Line| {
        let text = escape_lines(&String::from_utf8_lossy(line.bytes));
        text.trim_end_matches('\n').to_owned().into()
    };
    let changed = |line: &Line| {
        Some(SectionChangedLine {
            is_checked: false,
            change_type: line.change?,
            line: shown(line),
        })
    };
    match lines.iter().map(changed).collect() {
        Some(lines) => Section::Changed { lines },
        None => Section::Unchanged {
            lines: lines.iter().map(shown).collect(),
        },
    }
}

fn join(file: &Versions, picked: &File, lines: &[Line]) -> Option<OsText> {
    match picked.tristate() {
        Tristate::False => return file.old.clone(),
        Tristate::True => return file.new.clone(),
        Tristate::Partial => {}
    }
    let changed = picked.sections.iter().flat_map(|section| match section {
        Section::Changed { lines } => &lines[..],
        _ => &[],
    });
    let mut checks = changed.map(|line| line.is_checked);
    let mut content = Vec::new();
    for line in lines {
        let stays = |change| checks.next() == Some(change == ChangeType::Added);
        if line.change.is_none_or(stays) {
            // It may follow what was a last line with no end.
            content.extend(
                content
                    .last()
                    .is_some_and(|byte| *byte != b'\n')
                    .then_some(b'\n'),
            );
            content.extend(line.bytes);
        }
    }
    Some(content.into())
}

struct Input {
    /// It takes the place of the picker's menus, which need a mouse.
    heading: String,
    first: Option<Event>,
    is_interrupted: bool,
}

impl RecordInput for Input {
    fn terminal_kind(&self) -> TerminalKind {
        TerminalKind::Crossterm
    }

    fn next_events(&mut self) -> Result<Vec<Event>, RecordError> {
        if let Some(event) = self.first.take() {
            return Ok(vec![event]);
        }
        self.draw_heading()
            .map_err(|error| RecordError::RenderFrame(error.into()))?;
        let _interrupt = screen::give_back_on_interrupt();
        let cancel_on_escape = |event| match event {
            Event::QuitEscape => Event::QuitCancel,
            event => event,
        };
        let events = CrosstermInput.next_events()?;
        self.is_interrupted = events.contains(&Event::QuitInterrupt);
        if self.is_interrupted {
            return Err(RecordError::Cancelled);
        }
        Ok(events.into_iter().map(cancel_on_escape).collect())
    }

    fn edit_commit_message(&mut self, message: &str) -> Result<String, RecordError> {
        Ok(message.into())
    }
}

impl Input {
    fn draw_heading(&self) -> io::Result<()> {
        let heading = console::truncate_str(&self.heading, terminal::size()?.0.into(), "");
        let blank = Clear(ClearType::CurrentLine);
        execute!(io::stdout(), cursor::MoveTo(0, 0), blank, Print(heading))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `checked` has an `x` for each changed line that is.
    fn picked(old: Option<&[u8]>, new: Option<&[u8]>, checked: &str) -> Option<Vec<u8>> {
        let [old, new] = [old, new].map(|it| it.map(|bytes| bytes.to_vec().into()));
        let path = OsText::default();
        let file = Versions { path, old, new };
        let (mut shown, lines) = split(&file);
        let mut checks = checked.chars().map(|mark| mark == 'x');
        for section in &mut shown.sections {
            match section {
                Section::Changed { lines } => {
                    lines
                        .iter_mut()
                        .for_each(|it| it.is_checked = checks.next().unwrap());
                }
                Section::Binary { is_checked, .. } => *is_checked = checks.next().unwrap(),
                _ => {}
            }
        }
        assert_eq!(checks.next(), None);
        join(&file, &shown, &lines).map(|it| it.as_bytes().to_vec())
    }

    #[test]
    fn the_checked_lines_are_taken_byte_for_byte() {
        type Content = Option<&'static [u8]>;
        let cases: &[(Content, Content, &str, Content)] = &[
            (
                Some(b"a\r\nb\r\nc\r\n"),
                Some(b"A\r\nb\r\nC\r\n"),
                "xx..",
                Some(b"A\r\nb\r\nc\r\n"),
            ),
            (
                Some(b"\xe9\n\x1b[m\n"),
                Some(b"\xff\n\xe9\n"),
                "x.",
                Some(b"\xff\n\xe9\n\x1b[m\n"),
            ),
            (Some(b"a"), Some(b"b"), ".x", Some(b"a\nb")),
            (Some(b"a"), Some(b"b"), "x.", Some(b"")),
            (None, Some(b"a\nb\n"), ".x", Some(b"b\n")),
            (None, Some(b"a\n"), ".", None),
            (Some(b"a\nb\n"), None, "xx", None),
            (Some(b"a\nb\n"), None, "x.", Some(b"b\n")),
            (None, Some(b""), "x", Some(b"")),
            (Some(b"\0a\n"), Some(b"\0b\n"), "x", Some(b"\0b\n")),
            (Some(b"\0a\n"), Some(b"\0b\n"), ".", Some(b"\0a\n")),
        ];
        for (old, new, checked, wanted) in cases {
            assert_eq!(
                picked(*old, *new, checked).as_deref(),
                *wanted,
                "{old:?} {new:?} {checked}"
            );
        }
    }
}
