//! How a command's checks ended, which its exit code can hide.

use std::collections::HashSet;

use pi_refactor_protocol::{CheckResult, Outcome};

use super::command::Command;
use super::misfires::{misfire, missing_program};
use super::runners;
use crate::trace::Call;
use crate::trace::shell::{Effect, Link, Step};

/// The host's outcome, or `Failed` where the output shows a failure that the exit code hides.
pub(crate) fn outcome(call: &Call) -> Outcome {
    let may_hide = matches!(call.outcome, Outcome::Ok | Outcome::Unknown);
    match may_hide && Command::of(call).is_some_and(|command| hides_failure(&command)) {
        true => Outcome::Failed,
        false => call.outcome,
    }
}

fn hides_failure(command: &Command) -> bool {
    let Call {
        outcome, output, ..
    } = command.call;
    let all_decide = |first: usize| {
        let mut running =
            (first..command.steps.len()).filter(|&at| command.steps[at].effect() == Effect::Runs);
        command.decides_exit(first) && running.all(|at| command.decides_exit(at))
    };
    match command.subject() {
        None => false,
        Some(first) if *outcome == Outcome::Ok && all_decide(first) => {
            command.is_check() && runners::shows_failing_test(output)
        }
        Some(_) => runners::shows_failure(output) || missing_program(command).is_some(),
    }
}

/// `None` if the call ran no check.
pub(crate) fn check_result(call: &Call) -> Option<CheckResult> {
    let command = Command::of(call).filter(|it| it.is_check() && misfire(it).is_none())?;
    Some(CheckResult {
        id: format!("T{}", call.number),
        command: command.text(),
        outcome: verdict(&command),
    })
}

/// The same, behind a `cd` to where it ran. `None` too if that is not in the worktree.
pub(crate) fn check_from_root(call: &Call) -> Option<CheckResult> {
    let folder = call.folder.as_deref().unwrap_or_default();
    let mut check = check_result(call).filter(|_| !super::changes::is_foreign(folder))?;
    if !folder.is_empty() {
        let folder = format!("./{folder}");
        check.command = format!(
            "cd {} && {}",
            shlex::try_quote(&folder).ok()?,
            check.command
        );
    }
    Some(check)
}

/// The call's outcome must have been through [`outcome`].
pub(super) fn verdict(command: &Command) -> Outcome {
    // Those of `timeout`, and of a shell whose command got SIGINT, SIGKILL or SIGTERM.
    const STOPPED: [i32; 4] = [124, 130, 137, 143];
    let call = command.call;
    let echoed: Vec<Option<i32>> = command
        .checks
        .iter()
        .map(|&at| command.echoed_code(at))
        .collect();
    let mut codes = echoed.iter().chain([&call.exit_code]).flatten();
    if codes.any(|code| STOPPED.contains(code)) && !runners::shows_failing_test(&call.output) {
        return Outcome::Interrupted;
    }
    match call.outcome {
        outcome if !command.is_check() => outcome,
        _ if echoed.iter().flatten().any(|&code| code != 0) => Outcome::Failed,
        _ if echoed.iter().all(Option::is_some) && !runners::shows_failing_test(&call.output) => {
            Outcome::Ok
        }
        Outcome::Failed => after_failure(command),
        Outcome::Ok if command.checks.iter().all(|&at| command.decides_exit(at)) => Outcome::Ok,
        // A `!` command has no exit code in some hosts.
        Outcome::Unknown if !call.is_the_users() => Outcome::Unknown,
        Outcome::Ok | Outcome::Unknown if shows_a_pass(command) => Outcome::Ok,
        Outcome::Ok | Outcome::Unknown => Outcome::Unknown,
        Outcome::Interrupted => Outcome::Interrupted,
    }
}

fn later_steps<'c, 'a>(command: &'c Command<'a>) -> &'c [Step<'a>] {
    &command.steps[command.checks[command.checks.len() - 1] + 1..]
}

/// The exit code may be that of a later step.
fn after_failure(command: &Command) -> Outcome {
    let later = later_steps(command);
    if later.is_empty() || runners::shows_failure(&command.call.output) {
        Outcome::Failed
    } else if shows_a_pass(command) && runners::shows_success(&command.call.output) {
        Outcome::Ok
    } else if command.uses("exit") || command.checks.iter().any(|&at| command.decides_exit(at)) {
        Outcome::Failed
    } else {
        Outcome::Unknown
    }
}

/// Whether the output speaks for every check.
fn shows_a_pass(command: &Command) -> bool {
    let (call, later) = (command.call, later_steps(command));
    if call.is_cut || later.iter().any(|step| cuts_short(step, call)) {
        return false;
    }
    if call.is_silent() {
        let is_searched = later
            .iter()
            .any(|step| matches!(step.program(), "grep" | "rg" | "egrep"));
        let is_in_sight = |step: &Step| step.targets.is_empty() && step.then != Link::Background;
        return call.outcome == Outcome::Ok
            && !is_searched
            && command.check_steps().all(is_in_sight);
    }
    let speakers = command
        .check_steps()
        .filter(|step| !runners::passes_in_silence(step));
    let speakers: HashSet<&str> = speakers.map(Step::program).collect();
    let ends_in_its_own_code = call.outcome == Outcome::Ok
        && command
            .checks
            .last()
            .is_some_and(|&at| command.decides_exit(at));
    (speakers.is_empty() && ends_in_its_own_code)
        || runners::kinds_of_success(&call.output) >= speakers.len().max(1)
}

/// `head` may have stopped reading before the verdict.
fn cuts_short(step: &Step, call: &Call) -> bool {
    let number = |word: &&str| word.trim_start_matches(['-', 'n']).parse().ok();
    let most = step.arguments().iter().find_map(number).unwrap_or(10);
    step.program() == "head" && (call.whole.is_some() || call.output.lines().count() >= most)
}
