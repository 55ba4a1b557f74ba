//! Carries out a typed command.

use jiff::Timestamp;
use pi_refactor_protocol::{
    Action, BackupList, Brief, Checkpoint, Code, Error, ListBackups, Moment, Moved, PlanMove,
    Restart, ShowTimeline, Status, Timeline,
};

use super::grammar::{self, Command, Manner, Medium, Order, help};
use super::{Driver, Effect, Landing, Mover, Tone, draft, landing, moves, questions};
use crate::output::{escape, escape_lines};
use crate::render;

impl Driver<'_> {
    pub(super) fn command(&mut self, typed: &str) -> Result<(), Error> {
        let (name, abilities) = (self.session.command_name, self.session.abilities);
        let text = match grammar::parse(name, typed, &self.session.cwd.to_path())? {
            Command::Move(order) if order.manner.dry_run => self.dry_run(order.action)?,
            Command::Move(_) if typed.trim().is_empty() && self.is_repeated()? => format!(
                "This task has been restarted already, so nothing was changed.\n{}",
                landing::TYPE_CLEAR
            ),
            Command::Move(order) => return self.claim().and_then(|()| self.make_move(order)),
            Command::List if abilities.asks && abilities.confirms => return self.browse_backups(),
            Command::List => {
                let list = self.backups()?;
                let text = render::narrow::backups(&list.backups, name, Timestamp::now());
                render::with_warnings(text, &list.warnings)
            }
            Command::Diff(request) => self.diff(request)?,
            Command::Done => self.close_task()?,
            Command::Timeline { steps } => {
                let timeline = self.context.call(&ShowTimeline {
                    steps,
                    ..self.timeline_request()
                })?;
                let text = render::narrow::timeline(&timeline, name, Timestamp::now());
                render::with_warnings(text, &timeline.warnings)
            }
            Command::Status => self.status()?,
            Command::Packet(order) => self.packet(order.action)?,
            Command::Help => help::text(name, abilities.confirms),
        };
        self.front.show(text, Tone::Info);
        Ok(())
    }

    /// Comes before any move is planned.
    pub(super) fn claim(&mut self) -> Result<(), Error> {
        if self.session.abilities.landing == Landing::Unseen {
            return Err(Code::NoLanding.refused(
                "Nothing was changed: in an editor, this host cannot show you the conversation that would follow.",
                "Put `pi-refactor acp --` before the agent's command in your editor's settings, or run `pi-refactor refactor` in a terminal.",
            ));
        }
        if let Some(source) = moves::ready(self.front.perform(Effect::Claim))? {
            self.session.source = source;
        }
        Ok(())
    }

    /// Moves the files, and takes the conversation along.
    pub(super) fn make_move(&mut self, order: Order) -> Result<(), Error> {
        let Order { action, manner } = order;
        let mut request = self.plan_request(action);
        let moved = self.move_files(&mut request, &manner)?;
        let undo = format!("{} undo", self.session.command_name);
        let report = render::result(&moved, &request.action, &undo);
        match &request.action {
            Action::Restart(_) => return self.open_next_attempt(moved, report),
            Action::Rewind(_) if manner.is_offer => self.stay(moved, report),
            // No host can cut a conversation inside a turn, so after a step the model is told instead.
            Action::Rewind(rewind)
                if !rewind.files_only && (rewind.step.is_none() || rewind.keep_files) =>
            {
                self.cut(rewind, moved.backup.id, report);
            }
            action if render::brings_back_a_session(action) => self.go_back(moved, report),
            _ => self.front.show(report, Tone::Info),
        }
        Ok(())
    }

    fn move_files(&mut self, request: &mut PlanMove, manner: &Manner) -> Result<Moved, Error> {
        let mut mover = Mover {
            context: self.context,
            daemon: &mut self.context.connect()?,
            front: self.front,
            abilities: self.session.abilities,
            medium: Medium::Host(self.session.command_name),
        };
        mover.carry_out(request, manner)
    }

    pub(super) fn plan_request(&self, mut action: Action) -> PlanMove {
        let source = &self.session.source;
        match &mut action {
            Action::Restart(restart) => {
                restart.source = source.clone();
                let is_by_user = self.session.abilities.landing == Landing::ByUser;
                restart.leave_packet_for = source.host.filter(|_| is_by_user);
            }
            Action::Rewind(rewind) => rewind.session = source.session.clone(),
            Action::Revert(revert) => revert.session = source.session.clone(),
            _ => {}
        }
        PlanMove {
            cwd: self.session.cwd.clone(),
            action,
            typed_in: source.session.clone(),
        }
    }

    fn dry_run(&self, action: Action) -> Result<String, Error> {
        let request = self.plan_request(action);
        let plan = self.context.call(&request)?;
        let medium = Medium::Host(self.session.command_name);
        let text = questions::plan_with_commands(&plan, &request.action, medium)?;
        let packet = plan.packet.filter(|_| self.session.abilities.confirms);
        let packet = escape_lines(packet.unwrap_or_default().trim_end());
        let closing = "This was a dry run: nothing changed.".into();
        Ok(render::joined([text, packet, closing]))
    }

    /// Whether this session's packet waits, and a restart would add nothing to it. Its empty backup would stand between
    /// the attempt and `undo`.
    fn is_repeated(&self) -> Result<bool, Error> {
        let is_by_user = self.session.abilities.landing == Landing::ByUser;
        let Some(session) = self.session.source.session.clone().filter(|_| is_by_user) else {
            return Ok(false);
        };
        let cwd = self.session.cwd.clone();
        let briefing = self.context.call(&Brief { cwd, session });
        if briefing.unwrap_or_default().waiting_packet.is_none() {
            return Ok(false);
        }
        let request = self.plan_request(Action::Restart(Restart::default()));
        let plan = self.context.call(&request)?;
        let is_at_base = plan.changes.files.is_empty() && plan.changes.commit_count == 0;
        Ok(is_at_base && draft::edited(self.context, &plan)?.packet.is_none())
    }

    pub(super) fn timeline(&self) -> Result<Timeline, Error> {
        self.context.call(&self.timeline_request())
    }

    fn timeline_request(&self) -> ShowTimeline {
        ShowTimeline {
            cwd: self.session.cwd.clone(),
            source: self.session.source.clone(),
            steps: false,
        }
    }

    fn close_task(&self) -> Result<String, Error> {
        let source = self.session.source.clone();
        let taken = self.context.call(&Checkpoint {
            cwd: self.session.cwd.clone(),
            session: source.session,
            host: source.host,
            transcript: source.transcript,
            moment: Moment::Done,
            ..Checkpoint::default()
        })?;
        let name = self.session.command_name;
        let text = format!(
            "This task is marked as done. Its work stays, and `{name}` takes back only what comes after."
        );
        Ok(render::with_warnings(text, &taken.warnings))
    }

    pub(super) fn backups(&self) -> Result<BackupList, Error> {
        self.context.call(&ListBackups {
            cwd: self.session.cwd.clone(),
            ..ListBackups::default()
        })
    }

    fn status(&self) -> Result<String, Error> {
        let status = self.context.call(&Status {
            cwd: self.session.cwd.clone(),
            session: self.session.source.session.clone(),
        })?;
        let text = render::status(&status, Timestamp::now());
        Ok(render::with_warnings(text, &status.warnings))
    }

    fn packet(&self, action: Action) -> Result<String, Error> {
        let plan = self.context.call(&self.plan_request(action))?;
        let shown = draft::write(self.context, &plan)?;
        let file = escape(&shown.file.to_string_lossy());
        let mut text = format!(
            "The packet, from {file}\n\n{}\n\nYou may edit {file}\n`{}` uses that file, unless the conversation has moved on.",
            escape_lines(shown.text.trim_end()),
            self.session.command_name
        );
        if let Some(earlier) = shown.set_aside {
            let earlier = escape(&earlier.to_string_lossy());
            text += &format!("\nThe packet that you edited earlier is now {earlier}");
        }
        Ok(render::with_warnings(text, &plan.changes.warnings))
    }
}
