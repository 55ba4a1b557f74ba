//! The steps that every move shares: plan, ask, compact, apply.

use pi_refactor_protocol::{
    Action, Apply, CheckCompaction, Code, Error, Move, Moved, Plan, PlanMove, PromptCompaction,
    Question, Source, Subject,
};

use super::grammar::{Manner, Medium};
use super::{Abilities, Answer, Effect, Front, Styled, Tone, draft, hunks, questions};
use crate::connection::Connection;
use crate::context::Context;
use crate::output::plain;
use crate::{consent, render};

/// How often a move that nobody has looked at is planned, while the worktree keeps changing.
const MOST_PLANS: usize = 3;

const EDIT: &str = "Read and edit the packet, then restart";

pub(crate) struct Mover<'a> {
    pub(crate) context: &'a Context,
    /// A plan lasts only as long as the daemon, which stays while this is open.
    pub(crate) daemon: &'a mut Connection,
    pub(crate) front: &'a mut dyn Front,
    pub(crate) abilities: Abilities,
    pub(crate) medium: Medium,
}

impl Mover<'_> {
    /// The user's answers are added to `request`.
    pub(crate) fn carry_out(
        &mut self,
        request: &mut PlanMove,
        manner: &Manner,
    ) -> Result<Moved, Error> {
        if manner.edit && !self.abilities.edits {
            let packet = self.medium.command("packet");
            let hint = format!("`{packet}` names a file that you can edit.");
            return Err(Code::Usage.usage("There is no editor here for --edit.", hint));
        }
        if !self.needs_plan(&request.action, manner) {
            ready(self.front.perform(Effect::Moving))?;
            let PlanMove {
                cwd,
                action,
                typed_in,
            } = request.clone();
            return self.daemon.change(&Move {
                cwd,
                action,
                typed_in,
            });
        }
        // Consent to a plan that was shown does not carry over to another.
        let more_plans = if self.abilities.confirms {
            0
        } else {
            MOST_PLANS - 1
        };
        for _ in 0..more_plans {
            match self.plan_and_apply(request, manner) {
                Err(error) if error.is(Code::PlanOutdated) => {}
                outcome => return outcome,
            }
        }
        self.plan_and_apply(request, manner)
    }

    /// With `--yes` nobody looks at the plan, unless its packet is to be changed or a refusal should spare a turn.
    fn needs_plan(&self, action: &Action, manner: &Manner) -> bool {
        let changes_packet =
            || manner.edit || self.compacts(manner) || draft::any_is_edited(self.context);
        let is_restart = matches!(action, Action::Restart(_));
        !manner.yes || self.abilities.interrupts || (is_restart && changes_packet())
    }

    fn compacts(&self, manner: &Manner) -> bool {
        self.abilities.compacts && !manner.plain
    }

    fn plan_and_apply(&mut self, request: &mut PlanMove, manner: &Manner) -> Result<Moved, Error> {
        let mut plan = self.daemon.call(request)?;
        let mut edits = manner.edit;
        if !manner.yes {
            self.refuse_if_unable_to_ask(&plan, &request.action)?;
            plan = self.answer_questions(request, plan)?;
        }
        let mut drafted = draft::edited(self.context, &plan)?;
        while !manner.yes && self.abilities.confirms {
            match self.confirm(&plan, &request.action, manner, drafted.remark.as_slice())? {
                hunks::KEEP | hunks::TAKE => plan = self.pick_hunks(request, &plan)?,
                choice => {
                    edits = choice == EDIT;
                    break;
                }
            }
            drafted = draft::edited(self.context, &plan)?;
        }
        let mut warnings = Vec::from_iter(drafted.remark);

        let mut apply = Apply {
            plan: plan.id.clone(),
            packet: drafted.packet,
            ..Apply::default()
        };
        if plan.packet.is_some() && apply.packet.is_none() && self.compacts(manner) {
            apply.compaction = self.compact(Subject::Plan(plan.id.clone()), &mut warnings)?;
        }
        if edits {
            self.edit(plan, &mut apply)?;
        }
        apply.source = ready(self.front.perform(Effect::Moving))?;
        let mut moved = self.daemon.change(&apply)?;
        if !manner.yes {
            questions::leave_out_warnings(&mut moved.changes);
        }
        moved.changes.warnings.append(&mut warnings);
        Ok(moved)
    }

    fn refuse_if_unable_to_ask(&mut self, plan: &Plan, action: &Action) -> Result<(), Error> {
        if self.abilities.asks {
            return Ok(());
        }
        if self.abilities.confirms {
            let text = questions::plan_with_commands(plan, action, self.medium)?;
            self.front.show(text, Tone::Info);
            return Err(consent::needed());
        }
        if plan.changes.questions.is_empty() {
            return Ok(());
        }
        let mut changes = plan.changes.clone();
        questions::leave_out_warnings(&mut changes);
        let text = render::joined([
            questions::with_commands(&changes.questions, action, self.medium)?,
            "Nothing was changed. Type one of these commands; --dry-run shows a plan.".into(),
        ]);
        let text = render::with_warnings(text, &changes.warnings);
        Err(Code::ConsentNeeded.refused(plain(&text), ""))
    }

    /// An answer may raise new questions, so each one that changes the command plans again.
    pub(crate) fn answer_questions(
        &mut self,
        request: &mut PlanMove,
        mut plan: Plan,
    ) -> Result<Plan, Error> {
        let mut asked: Vec<Question> = Vec::new();
        loop {
            let mut open = plan.changes.questions.iter();
            let Some(question) = open.find(|it| !asked.contains(it)).cloned() else {
                questions::leave_out_warnings(&mut plan.changes);
                return Ok(plan);
            };
            let answer = self.front.perform(Effect::Ask {
                text: Styled(render::question(&question)),
                choices: question.choices.iter().map(render::choice).collect(),
                default: question.choices.iter().position(|it| it.is_default),
            });
            let choice = chosen(answer, &question.choices)?;
            request.action =
                questions::chosen(&request.action, choice)?.ok_or_else(consent::declined)?;
            if !choice.arguments.is_empty() {
                plan = self.daemon.call(request)?;
            }
            asked.push(question);
        }
    }

    /// Gives the label of the choice made.
    fn confirm(
        &mut self,
        plan: &Plan,
        action: &Action,
        manner: &Manner,
        remarks: &[String],
    ) -> Result<&'static str, Error> {
        let mut body = render::with_warnings(render::plan(plan), remarks);
        let verb = match action {
            Action::Restart(_) => "Restart",
            Action::Undo => "Undo",
            Action::Restore(_) => "Restore",
            Action::Rewind(_) => "Rewind",
            Action::Revert(_) => "Revert",
        };
        let mut title = format!("Back up and {}?", verb.to_lowercase());
        let (mut choices, mut decline) = (vec![verb], "Cancel");
        match action {
            Action::Restart(restart) => {
                if !restart.words.is_empty() {
                    let words = render::first_words(&restart.words, 200);
                    body = format!("New requirement: {words}\n{body}");
                }
                choices.retain(|_| !manner.edit);
                choices.extend(self.abilities.edits.then_some(EDIT));
            }
            Action::Rewind(rewind) if manner.is_offer => {
                let (side, number) = (if rewind.after { "after" } else { "before" }, rewind.number);
                title = format!("Bring the files along, as they were {side} turn {number}?");
                (choices, decline) = (vec!["Bring the files along"], "Leave the files as they are");
            }
            _ => {}
        }
        choices.extend(hunks::offer(action, plan).filter(|_| self.abilities.picks_hunks));
        let answer = self.front.perform(Effect::Confirm {
            title,
            body: Styled(body),
            is_diff: false,
            choices: choices.clone(),
            decline,
        });
        chosen(answer, &choices).copied()
    }

    /// The compactor's reply, as yet unchecked. One that fails gives none, and a warning.
    pub(crate) fn compact(
        &mut self,
        subject: Subject,
        warnings: &mut Vec<String>,
    ) -> Result<Option<String>, Error> {
        let limit = self.abilities.prompt_limit;
        let asked = self.daemon.call(&PromptCompaction { subject, limit });
        let cause = match asked.map(|it| self.front.perform(Effect::Compact { prompt: it.prompt }))
        {
            Ok(Answer::Text { text }) => return Ok(Some(text)),
            Ok(Answer::Failed { cause }) => cause,
            Ok(_) => return Err(consent::declined()),
            Err(error) => return Err(error),
        };
        warnings.push(format!(
            "The compactor failed, so this is the plain packet: {cause}"
        ));
        Ok(None)
    }

    fn edit(&mut self, plan: Plan, apply: &mut Apply) -> Result<(), Error> {
        let packet = match (apply.packet.clone(), apply.compaction.clone()) {
            (Some(drafted), _) => drafted,
            (None, Some(reply)) => {
                let subject = Subject::Plan(plan.id);
                self.daemon
                    .call(&CheckCompaction { subject, reply })?
                    .markdown
            }
            (None, None) => plan.packet.unwrap_or_default(),
        };
        match self.front.perform(Effect::Edit { packet }) {
            Answer::Text { text } => apply.packet = Some(text),
            other => drop(ready(other)?),
        }
        Ok(())
    }
}

/// Goes on unless the front end objects. Gives the conversation as it is now, if that was told.
pub(super) fn ready(answer: Answer) -> Result<Option<Source>, Error> {
    match answer {
        Answer::Ready { source } => Ok(Some(source)),
        Answer::Declined => Err(consent::declined()),
        Answer::Failed { cause } => Err(Code::HostFailed.refused(cause, "")),
        _ => Ok(None),
    }
}

pub(super) fn chosen<T>(answer: Answer, offered: &[T]) -> Result<&T, Error> {
    match answer {
        Answer::Chosen { index } => offered.get(index).ok_or_else(consent::declined),
        other => ready(other).and(Err(consent::declined())),
    }
}
