//! Takes the conversation along with a move: the front end does it, or the user is told what to type.

use std::path::Path;

use pi_refactor_protocol::{Action, Code, Error, Move, Moved, Restore, Rewind};

use super::{Answer, Driver, Effect, Event, Landing, Opening, Styled, Tone, explain};
use crate::output::{escape, escape_lines};

pub(super) const TYPE_CLEAR: &str =
    "Now type /clear, then any message. That session opens on the packet.";

const NOT_CUT: &str = "The conversation could not be cut there. The model is told at your next prompt that the files went back.";

/// The daemon leaves a message that begins with this out of the next packet.
const CARRY_OUT: &str = "Carry out the refactor packet.";

/// The first message of a session whose start hook may bring the packet.
pub(crate) fn first_message(packet_file: &str) -> String {
    format!("{CARRY_OUT} If it is not above, read {packet_file}")
}

/// The backup whose packet a prompt names, if it is such a first message.
pub(super) fn restart_named_in(prompt: &str) -> Option<String> {
    let file = prompt.trim().strip_prefix(&first_message(""))?;
    Some(Path::new(file).file_stem()?.to_str()?.to_owned())
}

impl Driver<'_> {
    pub(super) fn open_next_attempt(&mut self, moved: Moved, report: String) -> Result<(), Error> {
        if self.session.abilities.landing == Landing::ByUser {
            // An editor has no /clear, and not every host lets us tell that it runs in one.
            let in_editor = moved.packet_file.map(|file| {
                let message = escape(&first_message(&file));
                format!("\nIn an editor, open a new thread and send this instead:\n{message}")
            });
            let how = format!("{TYPE_CLEAR}{}", in_editor.unwrap_or_default());
            self.tell_to_type("/clear".into(), Some(CARRY_OUT.into()), report, &how);
            return Ok(());
        }
        let backup = moved.backup.id;
        let answer = self.front.perform(Effect::Open {
            backup: backup.clone(),
            packet: moved.packet.unwrap_or_default(),
            packet_file: moved.packet_file.unwrap_or_default(),
            report: Styled(report),
        });
        match answer {
            Answer::Failed { cause } => Err(self.put_back(backup, &cause)),
            _ => Ok(()),
        }
    }

    /// Otherwise the old conversation would go on over files that it does not know were reset.
    fn put_back(&self, id: String, cause: &str) -> Error {
        let hint = format!("They are safe in a backup: run `pi-refactor recover restore {id}`.");
        let restored = self.context.call(&Move {
            cwd: self.session.cwd.clone(),
            action: Action::Restore(Restore {
                id,
                ..Restore::default()
            }),
            typed_in: self.session.source.session.clone(),
        });
        match restored {
            Ok(_) => Code::HostFailed.failed(format!("{cause}, so the files were put back."), ""),
            Err(error) => {
                let why = explain(&error);
                let message = format!("{cause}, and the files could not be put back. {why}");
                Code::HostFailed.failed(message, hint)
            }
        }
    }

    /// The files may have moved already, so nothing here fails the command.
    pub(super) fn cut(&mut self, rewind: &Rewind, backup: String, report: String) {
        let mut turns = self.timeline().into_iter().flat_map(|it| it.turns);
        let turn = turns
            .find(|turn| turn.number == rewind.number && !rewind.after && rewind.step.is_none());
        let failed = match rewind.keep_files {
            false => NOT_CUT,
            true => "The conversation could not be cut there, so it stays as it is.",
        };
        let too = if rewind.keep_files { "" } else { " too" };
        let done = format!(
            "The conversation is back to before turn {}{too}.",
            rewind.number
        );
        let Some((marker, prompt)) = turn.and_then(|turn| turn.marker.zip(turn.words)) else {
            return self.show_with(&report, failed);
        };
        let answer = self.front.perform(Effect::Cut {
            marker,
            prompt: prompt.clone(),
            backup,
            report: Styled(report.clone()),
            done,
            failed,
        });
        match answer {
            Answer::Done => {}
            Answer::Text { text: fork } if self.adopt(&fork).is_ok() => {
                let command = format!("/resume {}", escape(&fork));
                let how = format!(
                    "\nThat turn's prompt was: {}\nTo take the conversation back{too}, type:\n{command}",
                    escape_lines(&prompt)
                );
                self.tell_to_type(command, None, report, &how);
            }
            _ => self.show_with(&report, failed),
        }
    }

    /// Has a fork of this session join its task.
    fn adopt(&mut self, fork: &str) -> Result<(), Error> {
        let mut session = self.session.clone();
        let parent = session.source.session.replace(fork.into());
        session.source.transcript = None;
        let opening = Opening {
            parent,
            ..Opening::default()
        };
        session.record(vec![Event::Start(opening)], self.front)
    }

    pub(super) fn go_back(&mut self, moved: Moved, report: String) {
        let (here, owner) = (&self.session.source, moved.changes.session.as_ref());
        let elsewhere = owner.filter(|owner| here.session.as_ref() != Some(&owner.id));
        match (elsewhere, self.session.abilities.landing) {
            (Some(owner), _) if owner.host != here.host => {
                let how = (self.session.how_to_resume)(owner);
                self.show_with(&report, &how.unwrap_or_default());
            }
            (Some(owner), Landing::ByUser) => {
                let command = format!("/resume {}", escape(&owner.id));
                let how = format!("To go back to that conversation:\n{command}");
                self.tell_to_type(command, None, report, &how);
            }
            (None, Landing::ByUser) => self.front.show(report, Tone::Info),
            _ => {
                let answer = self.front.perform(Effect::Resume {
                    session: elsewhere.cloned(),
                    backup: moved.backup.id,
                    restored: moved.restored,
                    report: Styled(report.clone()),
                });
                if let Answer::Failed { cause } = answer {
                    self.show_with(&report, &escape_lines(&cause));
                }
            }
        }
    }

    /// The conversation is where the files have gone already.
    pub(super) fn stay(&mut self, moved: Moved, report: String) {
        self.front.perform(Effect::Resume {
            session: None,
            backup: moved.backup.id,
            restored: None,
            report: Styled(report),
        });
    }

    fn tell_to_type(
        &mut self,
        command: String,
        message: Option<String>,
        report: String,
        how: &str,
    ) {
        self.show_with(&report, how);
        self.front.perform(Effect::FollowUp {
            command,
            message,
            report: Styled(report),
        });
    }

    fn show_with(&mut self, report: &str, more: &str) {
        let text = format!("{report}\n{more}");
        self.front.show(text.trim().into(), Tone::Info);
    }
}
