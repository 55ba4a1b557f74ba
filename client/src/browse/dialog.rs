//! A box over the screen: some text, perhaps a line to type in, and perhaps choices.

use std::io;

use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;
use ratatui::style::Style;
use ratatui::widgets::{Block, BorderType, Clear, Padding, Paragraph};

use super::screen::Screen;
use super::{draw, keys, text};
use crate::output::{BOLD, CYAN, escape, paint};

const WIDEST: u16 = 100;

/// Its borders and padding, across.
const MARGINS: u16 = 4;

/// Of a longer text, only the end shows.
const ROWS_TYPED: usize = 6;

#[derive(Default)]
pub(super) struct Dialog {
    title: String,
    /// Rendered.
    body: String,
    typed: Option<String>,
    /// Each with the key that chooses it at once.
    choices: Vec<(Option<char>, String)>,
    selected: usize,
    /// The body's first row on the screen, and how many have room.
    top: usize,
    height: usize,
}

impl Dialog {
    pub(super) fn notice(title: &str, body: String) -> Self {
        Self {
            title: title.into(),
            body,
            ..Self::default()
        }
    }

    pub(super) fn input(title: &str, body: String, typed: String) -> Self {
        Self {
            typed: Some(typed),
            ..Self::notice(title, body)
        }
    }

    /// Choices past the last of `keys` have none.
    pub(super) fn with_choices(mut self, labels: Vec<String>, keys: &str, selected: usize) -> Self {
        let mut keys = keys.chars();
        self.choices = labels.into_iter().map(|it| (keys.next(), it)).collect();
        self.selected = selected;
        self
    }

    pub(super) fn typed(&self) -> String {
        self.typed.as_deref().unwrap_or_default().trim().into()
    }

    pub(super) fn show(mut self, screen: &mut Screen) {
        self.ask(screen);
    }

    /// The index of the choice made. `None` if the user left it, or the terminal failed.
    pub(super) fn ask(&mut self, screen: &mut Screen) -> Option<usize> {
        self.wait(screen).ok().flatten()
    }

    fn wait(&mut self, screen: &mut Screen) -> io::Result<Option<usize>> {
        while !screen.is_interrupted {
            screen.draw_over(|frame| self.draw(frame))?;
            let Some(key) = screen.key(None)? else {
                if let Some(typed) = &mut self.typed {
                    *typed += &screen.pasted;
                }
                continue;
            };
            let is_its_key =
                |(own, _): &(Option<char>, _)| own.map(KeyCode::Char) == Some(key.code);
            match (key.code, self.choices.iter().position(is_its_key)) {
                (KeyCode::Enter, _) => return Ok(Some(self.selected)),
                (KeyCode::Esc, _) => break,
                (_, Some(choice)) if key.modifiers.is_empty() => return Ok(Some(choice)),
                (KeyCode::Char('q' | '?'), _) if self.typed.is_none() => break,
                _ => self.edit(key),
            }
        }
        Ok(None)
    }

    fn edit(&mut self, key: KeyEvent) {
        use KeyCode::{Backspace, Char, Down, PageDown, PageUp, Up};
        let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
        let page = self.height.max(2) - 1;
        match (key.code, &mut self.typed) {
            (Char('u'), Some(typed)) if is_control => typed.clear(),
            (Char('w'), Some(typed)) if is_control => {
                typed.truncate(typed.trim_end().rfind(' ').map_or(0, |space| space + 1));
            }
            (Char(_), _) if is_control => {}
            (Char(character), Some(typed)) => typed.push(character),
            (Backspace, Some(typed)) => drop(typed.pop()),
            (Down | Char('j'), _) if self.choices.is_empty() => self.top += 1,
            (Up | Char('k'), _) if self.choices.is_empty() => self.top = self.top.saturating_sub(1),
            (Down | Char('j'), _) => {
                self.selected = (self.selected + 1).min(self.choices.len() - 1)
            }
            (Up | Char('k'), _) => self.selected = self.selected.saturating_sub(1),
            (PageDown | Char(' '), _) => self.top += page,
            (PageUp | Char('b'), _) => self.top = self.top.saturating_sub(page),
            _ => {}
        }
    }

    fn draw(&mut self, frame: &mut Frame) {
        let [room, _] = Layout::vertical([Fill(1), Length(1)]).areas(frame.area());
        let width = room.width.min(WIDEST);
        let wrapped = |rendered: &str| text::wrapped(rendered, width.saturating_sub(MARGINS));
        let body = wrapped(&self.body);
        let mut controls = Vec::new();
        if let Some(typed) = &self.typed {
            let mut rows = wrapped(&format!("{} {}▏", paint(BOLD, ":"), escape(typed)));
            controls.push(Default::default());
            controls.extend(rows.drain(rows.len().saturating_sub(ROWS_TYPED)..));
        }
        controls.extend((!self.choices.is_empty()).then(Default::default));
        for (index, (key, label)) in self.choices.iter().enumerate() {
            let key = key
                .map(|key| paint(CYAN.bold(), format!("{key} ")))
                .unwrap_or_default();
            let (mark, style) = match index == self.selected {
                true => ('>', Style::new().reversed()),
                false => (' ', Style::new()),
            };
            let rows = wrapped(&format!("{mark} {key}{label}"));
            controls.extend(rows.into_iter().map(|row| row.style(style)));
        }

        let most = usize::from(room.height).saturating_sub(controls.len() + 2);
        let total = body.len();
        self.height = total.min(most);
        self.top = self.top.min(total - self.height);
        let shown = body.into_iter().skip(self.top).take(self.height);
        let rows: Vec<_> = shown.chain(controls).collect();
        let area = room.centered(Length(width), Length(rows.len() as u16 + 2));
        let block = Block::bordered()
            .border_type(BorderType::Double)
            .padding(Padding::horizontal(1))
            .title(draw::label(&paint(BOLD, &self.title)))
            .title_bottom(draw::extent(self.top, self.height, total));
        frame.render_widget(Clear, area);
        frame.render_widget(Paragraph::new(rows).block(block), area);
        draw::footer(frame, &self.footer(total > self.height));
    }

    fn footer(&self, scrolls: bool) -> String {
        let mut hints = match (self.choices.len(), &self.typed) {
            (0, None) => vec![("enter", "close")],
            (0, Some(_)) => vec![("enter", "go on"), ("esc", "cancel")],
            _ => vec![("↓ ↑", "choose"), ("enter", "go on"), ("esc", "cancel")],
        };
        hints.extend(scrolls.then_some(("PgDn PgUp", "read on")));
        keys::hints(&hints)
    }
}

/// Says what the screen is waiting for.
pub(super) fn busy(screen: &mut Screen, doing: &str) {
    let _ = screen.draw_over(|frame| draw::footer(frame, &format!("{doing}…")));
}
