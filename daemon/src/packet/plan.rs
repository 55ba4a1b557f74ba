//! Writes the Retry plan: where the next attempt starts, what stayed, and what to do about each check.

use std::collections::{BTreeMap, HashSet};

use super::layout::{Item, Rank, Section, Sheet};
use super::quote::{cite, cite_all, code, count, inert, listed, whole_code};
use super::wording::{cite_run, whole_name};
use crate::analysis::Findings;
use crate::analysis::checks::{Check, Duty};
use crate::analysis::deeds::DeedKind;
use crate::analysis::facts::Facts;

/// Of paths in one line.
const MOST_PATHS: usize = 8;

/// `moved_to` is the worktree that was restarted, if the session began outside it.
pub(super) fn write_worktree(sheet: &mut Sheet, moved_to: Option<&str>, findings: &Findings) {
    let line = match (moved_to, &findings.files.worktree) {
        (Some(worktree), _) => format!(
            "- The work is in the worktree {}. Go there first: paths here start from it.\n",
            whole_code(worktree)
        ),
        (None, Some(worktree)) => format!(
            "- The last edits were made in another worktree, {}. Look at its state first.\n",
            whole_code(worktree)
        ),
        (None, None) => return,
    };
    sheet.fix(Section::RetryPlan, &line);
}

/// These lines are never left out: without them, the packet would call gone what is not. `facts` is by attempt.
pub(super) fn write_start(sheet: &mut Sheet, facts: &[&Facts], findings: &Findings) {
    let mut say = |line: String| sheet.fix(Section::RetryPlan, &format!("- {line}\n"));
    let nothing = Facts::default();
    let last = facts.last().copied().unwrap_or(&nothing);
    let remaining: BTreeMap<&str, &str> = facts
        .iter()
        .flat_map(|it| &it.remaining)
        .map(|it| (&*it.path, &*it.reason))
        .collect();
    let is_late = facts.iter().any(|it| it.late_base);
    let lost: Vec<&String> = facts.iter().flat_map(|it| &it.lost).collect();
    let edits_outside = findings
        .deeds
        .iter()
        .any(|deed| deed.kind == DeedKind::OutsideEdit);
    let has_exceptions = is_late || edits_outside || !remaining.is_empty() || !lost.is_empty();
    say(start(facts, last, has_exceptions));

    if findings.turns.iter().any(|turn| turn.is_a_try()) && !last.keeps_files {
        say("Lessons shows what was tried, and the message after a try may tell how it went. Do not repeat a try that failed or was rejected.".into());
    }
    if !findings.installs.is_empty() && !last.keeps_files {
        let commands = findings
            .installs
            .iter()
            .map(|(command, call)| format!("{} {}", code(command), cite(*call)));
        say(format!(
            "What these installed or removed stays so, even where the project's files no longer list it: {}.",
            listed(commands, MOST_PATHS)
        ));
    }
    if !remaining.is_empty() && !last.keeps_files {
        let paths = remaining
            .iter()
            .map(|(path, reason)| format!("{} ({})", code(path), inert(reason)));
        say(format!(
            "These edits were not taken back, and are unverified: {}.",
            listed(paths, MOST_PATHS)
        ));
    }
    if is_late && !last.keeps_files {
        say("The base was recorded late, so the edits made before that are still there. Look at `git status` and `git log` first.".into());
    }
    if !lost.is_empty() {
        let paths = listed(lost.into_iter().map(|path| code(path)), MOST_PATHS);
        say(format!(
            "These were deleted or changed, and could not be brought back: {paths}."
        ));
    }
    let mut spared: Vec<String> = (last.spared_commits > 0)
        .then(|| count(last.spared_commits, "commit"))
        .into_iter()
        .collect();
    spared.extend(last.spared.iter().map(|path| code(path)));
    if !spared.is_empty() {
        say(format!(
            "Changes by the user or others stay, and are not yours to undo: {}.",
            listed(spared.into_iter(), MOST_PATHS)
        ));
    }
}

fn start(facts: &[&Facts], last: &Facts, has_exceptions: bool) -> String {
    const ADVICE: &str = " Work that was taken back and is still wanted has to be made again.";
    if last.keeps_files {
        return "No file was changed: the work so far is in place, and unverified. Check it against the user's words before you build on it.".into();
    }
    let has_kept_work = facts.iter().any(|it| it.kept.is_some());
    if last.base.is_none() && !has_kept_work {
        return "It is not known which of the changes are still in the files. Look at `git status` and `git log` first.".into();
    }
    let took_nothing = last.commits == 0 && last.files.as_ref().is_some_and(Vec::is_empty);
    let outcome = match () {
        _ if took_nothing => "no change was taken back",
        _ if has_exceptions => {
            "the changed files under Evidence were taken back, but not all that the attempt did"
        }
        _ => "the abandoned changes are gone",
    };
    let advice = if took_nothing { "" } else { ADVICE };
    match has_kept_work {
        true => format!(
            "Start from where this task began: the work before it stays, and {outcome}.{advice}"
        ),
        false => format!("Start from the base: {outcome}.{advice}"),
    }
}

pub(super) fn write_steps(
    sheet: &mut Sheet,
    facts: &[&Facts],
    findings: &Findings,
    checks: &[Check],
) {
    let mut calls: Vec<u32> = findings.deeds.iter().map(|deed| deed.call.number).collect();
    calls.dedup();
    if !calls.is_empty() {
        let pushed = findings.deeds.iter().any(|deed| {
            deed.kind == DeedKind::Push && deed.call.number > findings.requests.last_call_before
        });
        let remote = if pushed {
            " What was pushed is still on the remote."
        } else {
            ""
        };
        let line = format!(
            "- Requirements lists what no restart takes back {}. Do not do that twice.{remote}",
            cite_all(&calls)
        );
        sheet.add(Item::new(Section::RetryPlan, Rank::Urgent, line));
    }
    let mut step = |verb: &str, things: Vec<String>, most: usize| {
        if !things.is_empty() {
            let line = |most| format!("- {verb}: {}.", listed(things.iter().cloned(), most));
            sheet
                .add(Item::new(Section::RetryPlan, Rank::Essential, line(2)).or_longer(line(most)));
        }
    };
    let to_read = findings.files.to_read.iter().take(6);
    step(
        "Read again before editing",
        to_read
            .map(|(path, call)| format!("{} {}", code(path), cite(*call)))
            .collect(),
        6,
    );

    let keeps_files = facts.last().is_some_and(|it| it.keeps_files);
    let command = |check: &Check| {
        let run = check.proof;
        let name = if run.can_be_run() {
            whole_name(run)
        } else {
            "the command of".into()
        };
        let mut made = findings
            .files
            .created
            .iter()
            .filter(|_| !keeps_files && !run.is_at_start());
        let note = made
            .find(|path| run.text.contains(path.as_str()))
            .map(|path| format!(" ({} was the attempt's own)", code(path)));
        format!("{name} {}{}", cite_run(run), note.unwrap_or_default())
    };
    let with_duty = |duty| {
        // One wide pass may be the proof for several checks.
        let mut proofs = HashSet::new();
        checks
            .iter()
            .filter(move |check| check.duty == duty && proofs.insert(check.proof.call.number))
            .map(command)
    };
    step("Make these pass", with_duty(Duty::MakePass).collect(), 6);
    step(
        "Keep these passing",
        with_duty(Duty::KeepPassing).take(3).collect(),
        3,
    );
    step(
        "Run these to a verdict",
        with_duty(Duty::RunAgain).take(2).collect(),
        2,
    );
}
