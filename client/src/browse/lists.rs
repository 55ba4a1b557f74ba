//! The three lists, and what is selected in each.

use pi_refactor_protocol::{
    Code, Error, ListBackups, ListSessions, SessionInfo, ShowTimeline, Source, Turn, TurnOrStep,
};

use super::detail::Subject;
use super::item::Item;
use crate::context::Context;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tab {
    Sessions,
    Turns,
    Backups,
}

impl Tab {
    pub(super) const ALL: [Self; 3] = [Self::Sessions, Self::Turns, Self::Backups];

    pub(super) fn cycled(self, tabs: isize) -> Self {
        Self::ALL[(self as isize + tabs).rem_euclid(Self::ALL.len() as isize) as usize]
    }
}

#[derive(Default)]
pub(super) struct List {
    pub(super) items: Vec<Item>,
    pub(super) selected: usize,
    /// The first on the screen.
    pub(super) top: usize,
}

impl List {
    pub(super) fn select(&mut self, rows: isize) {
        let last = self.items.len().saturating_sub(1);
        self.selected = self.selected.saturating_add_signed(rows).min(last);
    }

    fn fill(&mut self, items: impl IntoIterator<Item = Item>) {
        self.items = items.into_iter().collect();
        self.select(0);
    }

    /// Shows or hides the steps of the selected row's turn.
    fn fold(&mut self) {
        let is_turn = |item: &Item| matches!(item, Item::Turn { .. });
        let Some(at) = self.items.iter().take(self.selected + 1).rposition(is_turn) else {
            return;
        };
        let Item::Turn { turn, is_open } = &mut self.items[at] else {
            return;
        };
        let shown = if *is_open { turn.steps.len() } else { 0 };
        *is_open = !*is_open;
        let to_show = if *is_open { steps(turn) } else { Vec::new() };
        self.items.splice(at + 1..=at + shown, to_show);
        self.selected = at;
    }
}

pub(super) struct Lists<'a> {
    context: &'a Context,
    pub(super) tab: Tab,
    lists: [List; 3],
    /// The one whose turns are listed.
    pub(super) session: Option<SessionInfo>,
    pub(super) query: String,
    /// Those that came with the list that is shown.
    pub(super) warnings: Vec<String>,
}

impl<'a> Lists<'a> {
    /// On that session's last turn. With no session at all, there may still be backups.
    pub(super) fn open(context: &'a Context, source: Source) -> Result<Self, Error> {
        let mut lists = Self {
            context,
            tab: Tab::Turns,
            lists: Default::default(),
            session: None,
            query: String::new(),
            warnings: Vec::new(),
        };
        let is_named = source.session.is_some();
        if let Err(error) = lists.open_session(source) {
            let has_backups = error.is(Code::NoSession)
                && !is_named
                && lists.show(Tab::Backups).is_ok()
                && lists.selected().is_some();
            if !has_backups {
                return Err(error);
            }
        }
        Ok(lists)
    }

    pub(super) fn current(&mut self) -> &mut List {
        &mut self.lists[self.tab as usize]
    }

    pub(super) fn selected(&self) -> Option<&Item> {
        let list = &self.lists[self.tab as usize];
        list.items.get(list.selected)
    }

    pub(super) fn selected_turn(&self) -> Option<TurnOrStep> {
        self.selected()?.place()
    }

    pub(super) fn subject(&self) -> Option<Subject> {
        Some(match self.selected()? {
            Item::Session(session) => Subject::Session(session.id.clone()),
            Item::Backup(backup) => Subject::Backup(backup.backup.id.clone()),
            item => Subject::Turn(self.session.as_ref()?.id.clone(), item.place()?),
        })
    }

    pub(super) fn show(&mut self, tab: Tab) -> Result<(), Error> {
        self.tab = tab;
        self.reload()
    }

    pub(super) fn search(&mut self, query: String) -> Result<(), Error> {
        self.query = query;
        self.lists[Tab::Sessions as usize] = List::default();
        self.show(Tab::Sessions)
    }

    pub(super) fn open_selected(&mut self) -> Result<(), Error> {
        match self.selected() {
            Some(Item::Session(session)) => self.open_session(source_of(&session.id))?,
            _ => self.current().fold(),
        }
        Ok(())
    }

    pub(super) fn back(&mut self) -> Result<(), Error> {
        match self.tab {
            Tab::Sessions => self.search(String::new()),
            Tab::Turns | Tab::Backups => self.show(Tab::Sessions),
        }
    }

    /// Only the list that is shown.
    pub(super) fn reload(&mut self) -> Result<(), Error> {
        let cwd = self.context.cwd()?;
        match (self.tab, &self.session) {
            (Tab::Sessions, _) => {
                let mut terms = self.query.split_whitespace().map(String::from);
                let words = terms.by_ref().take_while(|term| term != "--").collect();
                let paths = terms.map(|path| path.into_bytes().into()).collect();
                let found = self.context.call(&ListSessions { cwd, words, paths })?;
                let here = found.sessions.into_iter().filter(|it| it.is_here);
                self.current().fill(here.map(Item::Session));
                self.warnings = found.warnings;
            }
            (Tab::Turns, Some(session)) => self.load_turns(source_of(&session.id))?,
            (Tab::Turns, None) => {}
            (Tab::Backups, _) => {
                let found = self.context.call(&ListBackups { cwd, all: false })?;
                self.current()
                    .fill(found.backups.into_iter().map(Item::Backup));
                self.warnings = found.warnings;
            }
        }
        Ok(())
    }

    fn open_session(&mut self, source: Source) -> Result<(), Error> {
        self.lists[Tab::Turns as usize] = List::default();
        self.load_turns(source)?;
        self.tab = Tab::Turns;
        self.current().select(isize::MAX);
        self.current().fold();
        Ok(())
    }

    /// The turns that were open stay so.
    fn load_turns(&mut self, source: Source) -> Result<(), Error> {
        let timeline = self.context.call(&ShowTimeline {
            cwd: self.context.cwd()?,
            source,
            steps: true,
        })?;
        let list = &mut self.lists[Tab::Turns as usize];
        let was_open = |item: &&Item| matches!(item, Item::Turn { is_open: true, .. });
        let open: Vec<_> = list
            .items
            .iter()
            .filter(was_open)
            .filter_map(Item::place)
            .collect();
        let mut items = Vec::new();
        for turn in timeline.turns {
            let is_open = open.iter().any(|place| place.number == turn.number);
            let steps = if is_open { steps(&turn) } else { Vec::new() };
            items.push(Item::Turn { turn, is_open });
            items.extend(steps);
        }
        list.fill(items);
        (self.session, self.warnings) = (Some(timeline.session), timeline.warnings);
        Ok(())
    }
}

fn steps(turn: &Turn) -> Vec<Item> {
    let item = |step| Item::Step {
        turn: turn.number,
        step,
    };
    turn.steps.iter().cloned().map(item).collect()
}

pub(super) fn source_of(session: &str) -> Source {
    Source {
        session: Some(session.into()),
        ..Source::default()
    }
}
