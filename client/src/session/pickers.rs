//! Moves that begin with a list to pick from, or with the host's own rewind.

use jiff::Timestamp;
use pi_refactor_protocol::{Action, Code, DiffBackups, DiffText, Error, Restore, Rewind, Turn};

use super::event::{RewindChoice, Scope};
use super::grammar::{Manner, Order};
use super::moves::chosen;
use super::{Driver, Effect, Styled, Tone};
use crate::output::{escape_lines, plain};
use crate::render;

const SCOPES: [(Scope, &str); 3] = [
    (Scope::Both, "Files and conversation"),
    (Scope::Files, "Files only"),
    (Scope::Conversation, "Conversation only"),
];

/// The most characters of a diff in a dialog.
const LONGEST_DIFF: usize = 300_000;

impl Driver<'_> {
    pub(super) fn browse_backups(&mut self) -> Result<(), Error> {
        self.claim()?;
        let list = self.backups()?;
        let none = if list.backups.is_empty() {
            "This worktree has no backups yet."
        } else {
            ""
        };
        let remarks = render::with_warnings(none.into(), &list.warnings);
        if !remarks.is_empty() {
            self.front.show(remarks, Tone::Info);
        }
        let cells = |info| render::backup_cells(info, Timestamp::now()).into();
        let rows: Vec<_> = list.backups.iter().map(cells).collect();
        let title = "Backups, newest first. Enter shows the diff.";
        while !rows.is_empty()
            && let Ok(backup) = self.pick(title, &rows, &list.backups)
        {
            let id = backup.backup.id.clone();
            let page = Effect::Confirm {
                title: format!("Backup {id}, against its base"),
                body: Styled(self.diff_of(&id)?),
                is_diff: true,
                choices: vec!["Restore…"],
                decline: "Back",
            };
            if chosen(self.front.perform(page), &[()]).is_ok() {
                let action = Action::Restore(Restore {
                    id,
                    ..Restore::default()
                });
                let manner = Manner::default();
                return self.make_move(Order { action, manner });
            }
        }
        Ok(())
    }

    fn diff_of(&self, id: &str) -> Result<String, Error> {
        let mut parts = Vec::new();
        for text in [DiffText::Stat, DiffText::Patch] {
            let diff = self.context.call(&DiffBackups {
                cwd: self.session.cwd.clone(),
                id: id.into(),
                text: Some(text),
                ..DiffBackups::default()
            })?;
            parts.push(diff.text.unwrap_or_default().trim_end().to_owned());
        }
        let diff = render::joined(parts);
        Ok(match diff.char_indices().nth(LONGEST_DIFF) {
            Some((end, _)) => format!(
                "{}\n\nThe diff goes on: `pi-refactor recover diff {id}` shows it all.",
                escape_lines(&diff[..end])
            ),
            None if diff.is_empty() => "It holds no change from its base.".into(),
            None => escape_lines(&diff),
        })
    }

    pub(super) fn pick_rewind(&mut self, choice: RewindChoice) -> Result<(), Error> {
        self.claim()?;
        let asks = self.session.abilities.asks;
        let mut turns = self.timeline()?.turns;
        turns.reverse();
        let turn = match choice.number {
            Some(number) => turns.iter().find(|it| it.number == number).ok_or_else(|| {
                let message = format!("This session has no turn {number}.");
                Code::UnknownCheckpoint.usage(message, "Leave out the number to list them.")
            })?,
            None if turns.is_empty() || !asks => return self.command("timeline"),
            None => {
                let is_live = |turn: &Turn| turn.marker.iter().all(|it| choice.live.contains(it));
                let cells = |turn| render::narrow::turn_cells(turn, is_live(turn));
                let rows: Vec<_> = turns.iter().map(cells).collect();
                self.pick("Go back to before which turn?", &rows, &turns)?
            }
        };
        let scope = match choice.scope {
            Some(scope) => scope,
            None if turn.marker.is_none() => Scope::Files,
            None if choice.yes || !asks => Scope::Both,
            None => {
                let rows = SCOPES.map(|(_, label)| vec![label.into()]);
                self.pick("Take back what?", &rows, &SCOPES)?.0
            }
        };
        let manner = Manner {
            // With no file at stake, there is no plan to agree to.
            yes: choice.yes || scope == Scope::Conversation,
            ..Manner::default()
        };
        let action = Action::Rewind(Rewind {
            number: turn.number,
            keep_files: scope == Scope::Conversation,
            files_only: scope == Scope::Files,
            ..Rewind::default()
        });
        self.make_move(Order { action, manner })
    }

    fn pick<'a, T>(
        &mut self,
        title: &'static str,
        rows: &[Vec<String>],
        items: &'a [T],
    ) -> Result<&'a T, Error> {
        let rows = render::table(rows).lines().map(plain).collect();
        chosen(self.front.perform(Effect::Pick { title, rows }), items)
    }

    /// Names the command that makes the files match, if they do not.
    pub(super) fn name_the_rewind(&mut self, dropped: &[String]) -> Result<(), Error> {
        let is_dropped = |turn: &Turn| turn.marker.iter().any(|it| dropped.contains(it));
        let mut turns = self.timeline().into_iter().flat_map(|it| it.turns);
        let first = turns.find(is_dropped);
        if let Some(turn) = first.filter(|turn| self.takes_back_work(rewind_to(turn, false))) {
            let (name, number) = (self.session.command_name, turn.number);
            let text = format!(
                "The worktree still holds the dropped turns' work. {name} rewind {number} makes it match."
            );
            self.front.show(text, Tone::Warning);
        }
        Ok(())
    }

    /// A point within a turn has no checkpoint of its own, and takes that turn's end.
    pub(super) fn offer_files(&mut self, path: &[String], is_before: bool) -> Result<(), Error> {
        let turns = self.timeline().map(|it| it.turns).unwrap_or_default();
        let turn_at = |entry| {
            turns
                .iter()
                .find(|turn| turn.marker.as_ref() == Some(entry))
        };
        let Some(turn) = path.iter().rev().find_map(turn_at) else {
            return Ok(());
        };
        let action = rewind_to(turn, !(is_before && turn.marker.as_ref() == path.last()));
        if !self.takes_back_work(action.clone()) {
            return Ok(());
        }
        let manner = Manner {
            is_offer: true,
            ..Manner::default()
        };
        let order = Order { action, manner };
        match self.claim().and_then(|()| self.make_move(order)) {
            Err(error) if error.is(Code::Declined) => Ok(()),
            outcome => outcome,
        }
    }

    fn takes_back_work(&self, action: Action) -> bool {
        let plan = self.context.call(&self.plan_request(action));
        plan.is_ok_and(|plan| {
            let changes = plan.changes;
            changes.from.commit != changes.to.commit
                || changes.files.iter().any(|file| !file.between_turns)
        })
    }
}

fn rewind_to(turn: &Turn, after: bool) -> Action {
    Action::Rewind(Rewind {
        number: turn.number,
        after,
        ..Rewind::default()
    })
}
