//! Names the move that a key stands for, and shows what the driver has to ask about it.

use pi_refactor_protocol::{
    Action, Error, Host, Moved, PlanMove, Restart, Restore, Revert, Rewind,
};

use super::dialog::{self, Dialog};
use super::item::Item;
use super::lists::source_of;
use super::screen::Screen;
use super::{Browser, picker};
use crate::compactor::Compactor;
use crate::hosts::{self, Launch, program};
use crate::output::escape;
use crate::session::grammar::{Manner, Medium};
use crate::session::{Abilities, Answer, Effect, Front, Mover};
use crate::{consent, render};

/// Where a restart's packet goes.
enum Handover {
    Launch(Launch),
    Clear(Host),
    File,
}

impl Browser<'_> {
    pub(super) fn undo(&mut self) -> Result<(), Error> {
        self.carry_out_and_tell(Action::Undo)
    }

    pub(super) fn restore(&mut self) -> Result<(), Error> {
        let Some(Item::Backup(selected)) = self.lists.selected() else {
            return Ok(());
        };
        self.carry_out_and_tell(Action::Restore(Restore {
            id: selected.backup.id.clone(),
            ..Restore::default()
        }))
    }

    pub(super) fn rewind(&mut self) -> Result<(), Error> {
        let Some(place) = self.lists.selected_turn() else {
            return Ok(());
        };
        self.carry_out_and_tell(Action::Rewind(Rewind {
            number: place.number,
            step: place.step,
            session: self.session().map(|(id, _)| id),
            ..Rewind::default()
        }))
    }

    pub(super) fn revert(&mut self) -> Result<(), Error> {
        let Some(place) = self.lists.selected_turn() else {
            return Ok(());
        };
        self.carry_out_and_tell(Action::Revert(Revert {
            steps: vec![place],
            session: self.session().map(|(id, _)| id),
            ..Revert::default()
        }))
    }

    /// `from` is the turn with which the task begins.
    pub(super) fn restart(&mut self, from: Option<u32>) -> Result<(), Error> {
        let Some((session, host)) = self.session() else {
            return Ok(());
        };
        let (words, handover) = self.ask_for_handover(host, from)?;
        let mut restart = Restart {
            source: source_of(&session),
            words,
            from,
            ..Restart::default()
        };
        match &handover {
            Handover::Launch(launch) => {
                (restart.leave_packet_for, restart.launches) = (launch.leaves_packet_for(), true);
            }
            Handover::Clear(host) => restart.leave_packet_for = Some(*host),
            Handover::File => {}
        }
        let (moved, _) = self.carry_out(Action::Restart(restart))?;
        let next = match handover {
            Handover::Launch(launch) => {
                self.launch = Some((launch, moved));
                return Ok(());
            }
            Handover::Clear(host) => format!("Now type /clear in {}.", program(host).title()),
            Handover::File => {
                let file = escape(moved.packet_file.as_deref().unwrap_or_default());
                format!("Open a new session on the packet:\n{file}")
            }
        };
        self.tell(render::joined([render::moved(&moved), next]))
    }

    /// The one that is selected, or whose turn is.
    fn session(&self) -> Option<(String, Option<Host>)> {
        match self.lists.selected() {
            Some(Item::Session(session)) => Some((session.id.clone(), session.host)),
            Some(Item::Backup(_)) | None => None,
            Some(_) => self
                .lists
                .session
                .as_ref()
                .map(|it| (it.id.clone(), it.host)),
        }
    }

    fn ask_for_handover(
        &mut self,
        host: Option<Host>,
        from: Option<u32>,
    ) -> Result<(String, Handover), Error> {
        let mut ways = Vec::new();
        if let Some(host) = host {
            let title = program(host).title();
            if program(host).takes_packet_at_clear() {
                ways.push((
                    format!("I will type /clear in {title}"),
                    Handover::Clear(host),
                ));
            }
            if let Ok(launch) = Launch::prepare(self.context, host) {
                ways.push((
                    format!("Open {title} here, on the packet"),
                    Handover::Launch(launch),
                ));
            }
        }
        ways.push(("Only write the packet to a file".into(), Handover::File));
        let (labels, mut ways): (Vec<_>, Vec<_>) = ways.into_iter().unzip();
        let title = from.map_or("Restart the task".into(), |turn| {
            format!("Restart from turn {turn}")
        });
        let body = "Type anything more that the next attempt should know. The plan comes next.";
        let mut dialog =
            Dialog::input(&title, body.into(), String::new()).with_choices(labels, "", 0);
        let chosen = dialog.ask(&mut self.screen).ok_or_else(consent::declined)?;
        Ok((dialog.typed(), ways.swap_remove(chosen)))
    }

    fn carry_out_and_tell(&mut self, action: Action) -> Result<(), Error> {
        let (moved, action) = self.carry_out(action)?;
        let session = moved.changes.session.as_ref();
        let came_back = session.filter(|_| render::brings_back_a_session(&action));
        let resume = came_back.and_then(hosts::how_to_resume).unwrap_or_default();
        self.tell(render::joined([
            render::result(&moved, &action, "pi-refactor undo"),
            resume,
        ]))
    }

    /// Gives the action too, as the user's answers have left it.
    fn carry_out(&mut self, action: Action) -> Result<(Moved, Action), Error> {
        dialog::busy(&mut self.screen, "Planning");
        let mut request = PlanMove {
            cwd: self.context.cwd()?,
            action,
            typed_in: None,
        };
        let compactor = Compactor::choose(self.context, None)?;
        let mut mover = Mover {
            context: self.context,
            daemon: &mut self.context.connect()?,
            abilities: Abilities {
                asks: true,
                confirms: true,
                picks_hunks: true,
                compacts: compactor.is_some(),
                prompt_limit: compactor.as_ref().and_then(|it| it.max_prompt_chars),
                ..Abilities::default()
            },
            front: &mut Dialogs {
                screen: &mut self.screen,
                compactor,
            },
            medium: Medium::Shell,
        };
        let moved = mover.carry_out(&mut request, &Manner::default())?;
        Ok((moved, request.action))
    }

    fn tell(&mut self, report: String) -> Result<(), Error> {
        self.report = Some(report.clone());
        Dialog::notice("Done. u undoes it", report).show(&mut self.screen);
        self.reload()
    }
}

struct Dialogs<'a> {
    screen: &'a mut Screen,
    compactor: Option<Compactor>,
}

impl Front for Dialogs<'_> {
    fn perform(&mut self, effect: Effect) -> Answer {
        let failed = |cause: String| Answer::Failed { cause };
        let chosen = match (effect, &self.compactor) {
            (
                Effect::Ask {
                    text,
                    choices,
                    default,
                },
                _,
            ) => Dialog::notice("A question", text.0)
                .with_choices(choices, "123456789", default.unwrap_or(0))
                .ask(self.screen),
            (
                Effect::Confirm {
                    title,
                    body,
                    choices,
                    decline,
                    ..
                },
                _,
            ) => {
                let keys = if choices.len() > 1 { "ypn" } else { "yn" };
                let labels = choices.iter().chain([&decline]).map(|it| it.to_string());
                let dialog = Dialog::notice(&title, body.0);
                let chosen = dialog
                    .with_choices(labels.collect(), keys, choices.len())
                    .ask(self.screen);
                chosen.filter(|index| *index < choices.len())
            }
            (Effect::PickHunks { title, files }, _) => {
                return match picker::pick(self.screen, title, &files) {
                    Ok(contents) => {
                        contents.map_or(Answer::Declined, |contents| Answer::Contents { contents })
                    }
                    Err(error) => failed(format!("The hunk picker failed: {error}.")),
                };
            }
            (Effect::Compact { prompt }, Some(compactor)) => {
                dialog::busy(self.screen, "Running the compactor");
                let reply = compactor.run(&prompt);
                return reply.map_or_else(
                    |error| failed(error.to_string()),
                    |text| Answer::Text { text },
                );
            }
            (Effect::Moving, _) => {
                dialog::busy(self.screen, "Backing up, and moving the files");
                return Answer::Done;
            }
            _ => return Answer::Done,
        };
        chosen.map_or(Answer::Declined, |index| Answer::Chosen { index })
    }
}
