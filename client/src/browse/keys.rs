//! What each key does, and how the screen says so.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::lists::Tab;
use crate::output::{BOLD, CYAN, paint};
use crate::render;

const COLUMNS_PANNED: i16 = 20;

#[derive(Clone, Copy)]
pub(super) enum Command {
    Select(isize),
    Scroll(isize),
    Page(isize),
    Pan(i16),
    Show(Tab),
    Cycle(isize),
    Open,
    Back,
    Search,
    Reload,
    Help,
    Quit,
    Rewind,
    Revert,
    RestartHere,
    Restart,
    Undo,
}

pub(super) fn command(key: KeyEvent) -> Option<Command> {
    use KeyCode::{BackTab, Char, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right, Up};
    if key
        .modifiers
        .intersects(KeyModifiers::CONTROL | KeyModifiers::ALT)
    {
        return match key.code {
            Char('d') => Some(Command::Page(1)),
            Char('u') => Some(Command::Page(-1)),
            Char('r') => Some(Command::Reload),
            _ => None,
        };
    }
    Some(match key.code {
        Down | Char('j') => Command::Select(1),
        Up | Char('k') => Command::Select(-1),
        Char('.') => Command::Select(10),
        Char(',') => Command::Select(-10),
        Char('>' | 'G') => Command::Select(isize::MAX),
        Char('<' | 'g') => Command::Select(isize::MIN),
        Char('J') => Command::Scroll(1),
        Char('K') => Command::Scroll(-1),
        End => Command::Scroll(isize::MAX),
        Home => Command::Scroll(isize::MIN),
        PageDown | Char(' ') => Command::Page(1),
        PageUp | Char('b') => Command::Page(-1),
        Right | Char('l') => Command::Pan(COLUMNS_PANNED),
        Left | Char('h') => Command::Pan(-COLUMNS_PANNED),
        Char('1') => Command::Show(Tab::Sessions),
        Char('2') => Command::Show(Tab::Turns),
        Char('3') => Command::Show(Tab::Backups),
        KeyCode::Tab => Command::Cycle(1),
        BackTab => Command::Cycle(-1),
        Enter => Command::Open,
        Esc => Command::Back,
        Char('/') => Command::Search,
        Char('?') => Command::Help,
        Char('q') => Command::Quit,
        Char('w') => Command::Rewind,
        Char('x') => Command::Revert,
        Char('f') => Command::RestartHere,
        Char('r') => Command::Restart,
        Char('u') => Command::Undo,
        _ => return None,
    })
}

/// It fits in 80 columns.
pub(super) fn footer(tab: Tab) -> String {
    let own: &[_] = match tab {
        Tab::Sessions => &[("enter", "turns"), ("/", "find"), ("r", "restart")],
        Tab::Turns => &[
            ("enter", "steps"),
            ("x", "revert"),
            ("w", "rewind"),
            ("r", "restart"),
            ("f", "from here"),
        ],
        Tab::Backups => &[("enter", "restore, or take hunks")],
    };
    hints(&[own, &[("u", "undo"), ("?", "help"), ("q", "quit")]].concat())
}

pub(super) fn hints(keys: &[(&str, &str)]) -> String {
    let hint = |(key, meaning): &(&str, &str)| format!("{} {meaning}", paint(CYAN.bold(), key));
    keys.iter().map(hint).collect::<Vec<_>>().join("  ")
}

pub(super) fn help() -> String {
    let group = |heading: &str, keys: &[(&str, &str)]| {
        let row = |(key, meaning): &(&str, &str)| {
            vec![paint(CYAN, format!("  {key:14}")), (*meaning).into()]
        };
        let rows: Vec<_> = keys.iter().map(row).collect();
        format!("{}\n{}", paint(BOLD, heading), render::table(&rows))
    };
    let looking = [
        (
            "↓ ↑  j k",
            "Select a row; , . by ten; g G the first, the last",
        ),
        (
            "enter  esc",
            "Open a session or a turn's steps; back to the sessions",
        ),
        ("1 2 3  tab", "Sessions, turns, backups"),
        ("space b", "Scroll the diff by a page, as do PgDn and PgUp"),
        ("J K  ← →", "Scroll it by a line, or sideways; Home, End"),
        ("/", "Find a session"),
        ("ctrl-r", "Load again, while an agent is at work"),
    ];
    let moving = [
        ("x", "Revert this turn or step, and keep all later work"),
        ("w", "Rewind the files to before this turn or step"),
        ("r", "Restart the task"),
        ("f", "Restart from this turn, and keep the earlier ones"),
        ("enter", "On a backup: restore it"),
        ("u", "Undo the last move"),
    ];
    [
        group("Look", &looking),
        group(
            "Move. You see the plan first, and can pick hunks there",
            &moving,
        ),
    ]
    .join("\n\n")
}
