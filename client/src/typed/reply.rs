//! Carries out a typed command. Typing it is the consent, so unless the plan has a question it acts at once, and
//! the reply says what changed and how to undo it.

use jiff::Timestamp;
use pi_refactor_protocol::{
    Action, Apply, Brief, Code, Error, ErrorKind, ListBackups, Move, Moved, OsText, Plan, PlanMove,
    Restart, Rewind, SessionInfo, ShowTimeline, Source, Status,
};
use serde::Serialize;

use super::grammar::{self, Command, Order};
use super::medium::Medium;
use super::{draft, help, questions};
use crate::context::Context;
use crate::output::{escape, escape_lines, plain};
use crate::render;

/// Copilot's extension knows it by its first three words.
const HOW_TO_LAND: &str = "Now type /clear, then any message. That session opens on the packet.";

/// Who changes to the next session.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Landing {
    ByUser,
    ByAdapter,
}

/// The session in which a command was typed.
pub(crate) struct Caller {
    /// What the command is called there.
    pub(crate) name: &'static str,
    pub(crate) cwd: OsText,
    pub(crate) source: Source,
    pub(crate) landing: Landing,
    /// The adapter asks in dialogs of its own, and has an editor.
    pub(crate) has_dialogs: bool,
    /// A turn is running, so no file may move yet.
    pub(crate) is_busy: bool,
    /// Says how to open a session of another host.
    pub(crate) how_to_resume: fn(&SessionInfo) -> Option<String>,
}

/// Installed adapters read these fields, so they only grow.
#[derive(Default, Serialize)]
pub(crate) struct Reply {
    pub(crate) text: String,
    exit_code: u8,
    restart: Option<NextAttempt>,
    /// After an undo, the session whose work came back.
    resume: Option<String>,
    /// After a rewind, where to cut the conversation. `text` does not say what became of it.
    pub(crate) cut: Option<Cut>,
    /// The move would go ahead: end the running turn, and ask again.
    needs_idle: bool,
}

#[derive(Serialize)]
struct NextAttempt {
    backup: String,
    packet: String,
    packet_file: String,
}

#[derive(Serialize)]
pub(crate) struct Cut {
    /// The host's name for the first prompt to leave out.
    pub(crate) marker: String,
    /// Its start.
    pub(crate) prompt: String,
    /// What to say once the conversation has been cut.
    pub(crate) done: String,
    /// What to say if it cannot be.
    pub(crate) failed: &'static str,
}

impl Cut {
    pub(crate) const IMPOSSIBLE: &str = "The conversation could not be cut there. The model is told at your next prompt that the files went back.";
}

impl Reply {
    fn saying(styled: &str) -> Self {
        Self {
            text: plain(styled),
            ..Self::default()
        }
    }

    pub(crate) fn add_line(&mut self, line: &str) {
        self.text += "\n";
        self.text += line;
    }
}

/// An error as a host shows it.
pub(crate) fn explain(error: &Error) -> String {
    escape_lines(format!("{}\n{}", error.message, error.hint).trim())
}

impl Caller {
    pub(crate) fn answer(&self, typed: &str) -> Reply {
        self.carry_out(typed).unwrap_or_else(|error| Reply {
            text: explain(&error),
            exit_code: error.kind.exit_status(),
            ..Reply::default()
        })
    }

    fn carry_out(&self, typed: &str) -> Result<Reply, Error> {
        let command = grammar::parse(self.name, typed)?;
        let context = &Context::new(true, None)?;
        let text = match command {
            Command::Move(_) if typed.trim().is_empty() && self.is_repeated(context)? => {
                format!(
                    "This task has been restarted already, so nothing was changed.\n{HOW_TO_LAND}"
                )
            }
            Command::Move(order) => return self.make_move(context, order),
            Command::Help => help::text(self.name, self.has_dialogs),
            Command::Timeline => self.timeline(context)?,
            Command::List => self.list(context)?,
            Command::Status => self.status(context)?,
            Command::Packet(order) => self.packet(context, order)?,
        };
        Ok(Reply::saying(&text))
    }

    /// Whether this session's packet waits, and a restart would add nothing to it. Its empty backup would stand between
    /// the attempt and `undo`.
    fn is_repeated(&self, context: &Context) -> Result<bool, Error> {
        let Some(session) = self.source.session.clone() else {
            return Ok(false);
        };
        let cwd = self.cwd.clone();
        let briefing = context.call(&Brief { cwd, session }).unwrap_or_default();
        if briefing.waiting_packet.is_none() || self.landing == Landing::ByAdapter {
            return Ok(false);
        }
        let plan = context.call(&self.plan_request(Action::Restart(Restart::default())))?;
        let is_at_base = plan.changes.files.is_empty() && plan.changes.commit_count == 0;
        Ok(is_at_base && draft::edited(context, &plan)?.packet.is_none())
    }

    fn timeline(&self, context: &Context) -> Result<String, Error> {
        let timeline = context.call(&self.timeline_request())?;
        let text = render::narrow::timeline(&timeline, self.name, Timestamp::now());
        Ok(render::with_warnings(text, &timeline.warnings))
    }

    fn timeline_request(&self) -> ShowTimeline {
        ShowTimeline {
            cwd: self.cwd.clone(),
            source: self.source.clone(),
            steps: false,
        }
    }

    fn list(&self, context: &Context) -> Result<String, Error> {
        let list = context.call(&ListBackups {
            cwd: self.cwd.clone(),
            ..ListBackups::default()
        })?;
        let text = render::narrow::backups(&list.backups, self.name, Timestamp::now());
        Ok(render::with_warnings(text, &list.warnings))
    }

    fn status(&self, context: &Context) -> Result<String, Error> {
        let status = context.call(&Status {
            cwd: self.cwd.clone(),
            session: self.source.session.clone(),
        })?;
        let text = render::status(&status, Timestamp::now());
        Ok(render::with_warnings(text, &status.warnings))
    }

    fn packet(&self, context: &Context, order: Order) -> Result<String, Error> {
        let plan = context.call(&self.plan_request(order.action))?;
        let shown = draft::write(context, &plan)?;
        let file = escape(&shown.file.to_string_lossy());
        let mut text = format!(
            "The packet, from {file}\n\n{}\n\nYou may edit {file}\n`{}` uses that file, unless the conversation has moved on.",
            escape_lines(shown.text.trim_end()),
            self.name
        );
        if let Some(earlier) = shown.set_aside {
            let earlier = escape(&earlier.to_string_lossy());
            text += &format!("\nThe packet that you edited earlier is now {earlier}");
        }
        Ok(render::with_warnings(text, &plan.changes.warnings))
    }

    fn plan_request(&self, mut action: Action) -> PlanMove {
        match &mut action {
            Action::Restart(restart) => {
                restart.source = self.source.clone();
                restart.leave_packet_for =
                    self.source.host.filter(|_| self.landing == Landing::ByUser);
            }
            Action::Rewind(rewind) => rewind.session = self.source.session.clone(),
            Action::Undo | Action::Restore(_) => {}
        }
        let cwd = self.cwd.clone();
        PlanMove {
            cwd,
            action,
            typed_in: None,
        }
    }

    fn make_move(&self, context: &Context, order: Order) -> Result<Reply, Error> {
        let Order { action, manner } = order;
        if manner.edit {
            let hint = format!("`{} packet` names a file that you can edit.", self.name);
            return Err(Code::Usage.usage("This host has no editor for --edit.", hint));
        }
        let request = self.plan_request(action);
        let mut daemon = context.connect()?;
        let plan = daemon.call(&request)?;
        let PlanMove { cwd, action, .. } = request;
        if manner.dry_run {
            let text = questions::plan_with_commands(&plan, &action, Medium::Host(self.name))?;
            let packet = plan.packet.filter(|_| self.has_dialogs).unwrap_or_default();
            let closing = "This was a dry run: nothing changed.".into();
            let parts = [text, escape_lines(packet.trim_end()), closing];
            return Ok(Reply::saying(&render::joined(parts)));
        }
        if !manner.yes && !plan.changes.questions.is_empty() {
            return self.ask(plan, &action);
        }
        let edited = draft::edited(context, &plan)?;
        if self.is_busy {
            return Ok(Reply {
                needs_idle: true,
                ..Reply::default()
            });
        }
        let moved = match edited.packet {
            Some(packet) => daemon.call(&Apply {
                plan: plan.id,
                packet: Some(packet),
                ..Apply::default()
            }),
            None => daemon.call(&Move {
                cwd,
                action: action.clone(),
                typed_in: None,
            }),
        }?;

        let undo = format!("{} undo", self.name);
        let mut reply = Reply::saying(&render::result(&moved, &action, &undo));
        if let Some(remark) = edited.remark {
            reply.add_line(&escape(&remark));
        }
        match &action {
            Action::Restart(_) => self.open_next_attempt(&mut reply, moved),
            Action::Rewind(rewind) => self.cut_conversation(context, &mut reply, rewind),
            Action::Undo | Action::Restore(_) => self.go_back(&mut reply, moved),
        }
        Ok(reply)
    }

    fn ask(&self, mut plan: Plan, action: &Action) -> Result<Reply, Error> {
        questions::leave_out_warnings(&mut plan.changes);
        let changes = plan.changes;
        let parts = [
            questions::with_commands(&changes.questions, action, Medium::Host(self.name))?,
            "Nothing was changed. Type one of these commands; --dry-run shows a plan.".into(),
        ];
        let text = render::with_warnings(render::joined(parts), &changes.warnings);
        Ok(Reply {
            exit_code: ErrorKind::Refused.exit_status(),
            ..Reply::saying(&text)
        })
    }

    fn open_next_attempt(&self, reply: &mut Reply, moved: Moved) {
        reply.restart = Some(NextAttempt {
            backup: moved.backup.id,
            packet: moved.packet.unwrap_or_default(),
            packet_file: moved.packet_file.unwrap_or_default(),
        });
        if self.landing == Landing::ByUser {
            reply.add_line(HOW_TO_LAND);
        }
    }

    /// The files have moved already, so nothing here may fail the command.
    fn cut_conversation(&self, context: &Context, reply: &mut Reply, rewind: &Rewind) {
        let turns = context.call(&self.timeline_request()).map(|it| it.turns);
        let mut turns = turns.into_iter().flatten();
        let turn = turns.find(|turn| turn.number == rewind.number && !rewind.after);
        let Some((marker, prompt)) = turn.and_then(|turn| turn.marker.zip(turn.words)) else {
            return reply.add_line(Cut::IMPOSSIBLE);
        };
        reply.cut = Some(Cut {
            marker,
            prompt,
            done: format!(
                "The conversation is back to before turn {} too.",
                rewind.number
            ),
            failed: Cut::IMPOSSIBLE,
        });
    }

    fn go_back(&self, reply: &mut Reply, moved: Moved) {
        let Some(session) = moved.changes.session else {
            return;
        };
        if Some(&session.id) == self.source.session.as_ref() {
            return;
        }
        if session.host != self.source.host {
            if let Some(line) = (self.how_to_resume)(&session) {
                reply.add_line(&plain(&line));
            }
            return;
        }
        if self.landing == Landing::ByUser {
            let id = escape(&session.id);
            reply.add_line(&format!("To go back to that conversation:\n/resume {id}"));
        }
        reply.resume = Some(session.id);
    }
}
