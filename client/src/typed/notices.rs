//! Lines that we show unasked. Each names the command to type.

use pi_refactor_protocol::{Action, PlanMove, Rewind, ShowTimeline};

use super::reply::Caller;
use crate::context::Context;
use crate::output::escape;

pub(crate) fn drift(name: &str, finding: &str) -> String {
    let finding = escape(finding);
    format!("{finding} Type {name} to restart from the evidence.")
}

/// After a host's own rewind has dropped the prompts with these markers. `None` if the files match already.
pub(crate) fn own_rewind(caller: &Caller, dropped: &[String]) -> Option<String> {
    if dropped.is_empty() {
        return None;
    }
    let mut daemon = Context::new(true, None).ok()?.connect().ok()?;
    let timeline = ShowTimeline {
        cwd: caller.cwd.clone(),
        source: caller.source.clone(),
    };
    let mut turns = daemon.call(&timeline).ok()?.turns.into_iter();
    let first = turns.find(|turn| turn.marker.as_ref().is_some_and(|it| dropped.contains(it)))?;
    let number = first.number;
    let action = Action::Rewind(Rewind {
        number,
        session: caller.source.session.clone(),
        ..Rewind::default()
    });
    let cwd = caller.cwd.clone();
    let changes = daemon.call(&PlanMove { cwd, action }).ok()?.changes;
    let has_later_work =
        changes.commit_count > 0 || changes.files.iter().any(|file| !file.between_turns);
    let name = caller.name;
    has_later_work.then(|| {
        format!("The worktree still holds the dropped turns' work. {name} rewind {number} makes it match.")
    })
}
