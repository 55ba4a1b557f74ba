//! `browse`: sessions, turns, steps and backups in the terminal, with the diff of the one selected.
//!
//! It is a front end of the driver. It names a move, and shows what the driver asks; it plans nothing.
//!
//! | Part | Files |
//! |---|---|
//! | What is shown | the `lists` of `item`s, and the `detail` of the selected one, which loads in the background |
//! | Drawing it | `draw`, from rendered `text`, on the `screen` |
//! | What a key does | `keys`, and `moves` with its `dialog`s and the hunk `picker` |

mod detail;
mod dialog;
mod draw;
mod item;
mod keys;
mod lists;
mod moves;
mod picker;
mod screen;
mod text;

use std::io::{self, IsTerminal};
use std::time::Duration;

use pi_refactor_protocol::{Code, Error, Moved};

use self::detail::Detail;
use self::dialog::Dialog;
use self::keys::Command;
use self::lists::{Lists, Tab};
use self::screen::Screen;
use crate::args::SessionArg;
use crate::context::Context;
use crate::hosts::Launch;
use crate::{output, session};

/// How often the screen looks for a diff that is loading.
const FRAME: Duration = Duration::from_millis(15);

struct Browser<'a> {
    context: &'a Context,
    screen: Screen,
    lists: Lists<'a>,
    detail: Detail,
    /// What the last move did. It is printed at the end, as the screen takes all else with it.
    report: Option<String>,
    /// A restart whose host takes over the terminal.
    launch: Option<(Launch, Moved)>,
}

pub(crate) fn run(context: &Context, args: SessionArg) -> Result<(), Error> {
    if context.json || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Code::NoTerminal.refused(
            "`browse` needs a terminal, and has no JSON.",
            "`pi-refactor timeline` lists the turns, and `pi-refactor diff N` shows one.",
        ));
    }
    let lists = Lists::open(context, args.or_calling_host())?;
    let mut browser = Browser {
        context,
        lists,
        detail: Detail::new(context)?,
        screen: Screen::enter().map_err(unusable)?,
        report: None,
        launch: None,
    };
    let ended = browser.browse();
    drop(browser.screen);
    if let Some((launch, moved)) = browser.launch {
        return launch.open(context, &moved);
    }
    output::print_styled(&browser.report.unwrap_or_default())?;
    ended.map_err(unusable)
}

impl Browser<'_> {
    fn browse(&mut self) -> io::Result<()> {
        while self.launch.is_none() && !self.screen.is_interrupted {
            self.detail.follow(self.lists.subject());
            let (lists, detail) = (&mut self.lists, &mut self.detail);
            self.screen
                .draw(|frame| draw::browser(frame, lists, detail))?;
            let key = self.screen.key(self.detail.is_loading().then_some(FRAME))?;
            match key.and_then(keys::command) {
                Some(Command::Quit) => break,
                Some(command) => self
                    .obey(command)
                    .unwrap_or_else(|error| self.tell_of(&error)),
                None => {}
            }
        }
        Ok(())
    }

    fn obey(&mut self, command: Command) -> Result<(), Error> {
        match command {
            Command::Select(rows) => self.lists.current().select(rows),
            Command::Scroll(rows) => self.detail.scroll(rows),
            Command::Page(pages) => self.detail.page(pages),
            Command::Pan(columns) => self.detail.pan(columns),
            Command::Show(tab) => self.lists.show(tab)?,
            Command::Cycle(tabs) => self.lists.show(self.lists.tab.cycled(tabs))?,
            Command::Open if self.lists.tab == Tab::Backups => self.restore()?,
            Command::Open => self.lists.open_selected()?,
            Command::Back => self.lists.back()?,
            Command::Search => self.search()?,
            Command::Reload => self.reload()?,
            Command::Help => Dialog::notice("Keys", keys::help()).show(&mut self.screen),
            Command::Rewind => self.rewind()?,
            Command::Revert => self.revert()?,
            Command::RestartHere => {
                if let Some(place) = self.lists.selected_turn() {
                    self.restart(Some(place.number))?;
                }
            }
            Command::Restart => self.restart(None)?,
            Command::Undo => self.undo()?,
            Command::Quit => {}
        }
        Ok(())
    }

    fn search(&mut self) -> Result<(), Error> {
        let body = "Words of yours, or `-- PATH` for a file that a session changed.";
        let mut dialog = Dialog::input("Find a session", body.into(), self.lists.query.clone());
        match dialog.ask(&mut self.screen) {
            Some(_) => self.lists.search(dialog.typed()),
            None => Ok(()),
        }
    }

    fn reload(&mut self) -> Result<(), Error> {
        self.detail.forget();
        self.lists.reload()
    }

    fn tell_of(&mut self, error: &Error) {
        if !error.is(Code::Declined) {
            Dialog::notice("Not done", session::explain(error)).show(&mut self.screen);
        }
    }
}

fn unusable(error: io::Error) -> Error {
    Code::Output.failed(
        format!("The terminal cannot be used: {error}."),
        "`pi-refactor timeline` lists the turns without one.",
    )
}
