//! What a restart cannot take back: pushes, pull requests, comments, releases and changes outside the worktree.

use std::sync::LazyLock;

use pi_refactor_protocol::Outcome;
use regex::Regex;

use super::acts::{Act, Work};
use super::command::Command;
use crate::trace::patterns::{any_of, holds_any, is_among, regex};
use crate::trace::shell::{Effect, Step, unquote};
use crate::trace::{Call, Remote};

pub(crate) struct Deed<'a> {
    pub(crate) call: &'a Call,
    pub(crate) kind: DeedKind,
    /// An address, a branch, a path, or else the command.
    pub(crate) subject: String,
    /// The call was stopped, or its result is not known.
    pub(crate) is_doubtful: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DeedKind {
    Push,
    NewPullRequest,
    Merge,
    PullRequestChange,
    NewIssue,
    IssueChange,
    Comment,
    Release,
    Deployment,
    RemoteChange,
    MachineChange,
    OutsideEdit,
}

pub(super) fn find<'a>(work: &[Work<'a>]) -> Vec<Deed<'a>> {
    let mut deeds = Vec::new();
    for act in work.iter().flat_map(|it| &it.acts) {
        match &act.command {
            Some(command) => {
                deeds.extend((0..command.steps.len()).filter_map(|at| of_step(command, at)))
            }
            None => deeds.extend(of_tool(act.call)),
        }
        deeds.extend(outside_edits(act));
    }
    deeds
}

fn outside_edits<'a>(act: &Act<'a>) -> impl Iterator<Item = Deed<'a>> {
    let refusals = [
        "No such file",
        "ermission denied",
        "not permitted",
        "Read-only",
    ];
    let is_refused = !act.outside.is_empty()
        && act.call.outcome == Outcome::Failed
        && refusals.iter().any(|it| act.call.output.contains(it));
    let changed = act.outside.iter().filter(move |_| !is_refused);
    changed.map(|path| Deed {
        call: act.call,
        kind: DeedKind::OutsideEdit,
        subject: path.clone(),
        is_doubtful: act.call.outcome != Outcome::Ok,
    })
}

fn of_tool(call: &Call) -> Option<Deed<'_>> {
    if call.outcome == Outcome::Failed || call.remote()? != Remote::Writes {
        return None;
    }
    let name = call.name.to_ascii_lowercase();
    let has = |list| holds_any(&name, list);
    let kind = match (has("pull merge"), has("issue ticket"), has("create")) {
        _ if has("comment review reply message") => DeedKind::Comment,
        (true, _, true) => DeedKind::NewPullRequest,
        (true, ..) if has("merge_p mergep") => DeedKind::Merge,
        (true, ..) => DeedKind::PullRequestChange,
        (_, true, true) => DeedKind::NewIssue,
        (_, true, _) => DeedKind::IssueChange,
        _ => DeedKind::RemoteChange,
    };
    let subject = addresses(&call.output).next().unwrap_or(&call.name).into();
    Some(Deed {
        call,
        kind,
        subject,
        is_doubtful: call.outcome != Outcome::Ok,
    })
}

fn of_step<'a>(command: &Command<'a>, at: usize) -> Option<Deed<'a>> {
    static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"(?m)^ ! \[|^error: failed to push|^fatal: |^Everything up-to-date",
            r"HTTP [45][0-9][0-9]|^GraphQL: |already exists:|(?:create|merge) failed|is not mergeable|^npm (?:ERR!|error) ",
        ])
    });
    let (call, step) = (command.call, &command.steps[at]);
    let kind = kind_of(step)?;
    let is_refused = REFUSAL.is_match(&call.output);
    let receipt = receipt(kind, &call.output).filter(|_| kind == DeedKind::Push || !is_refused);
    let may_be_anothers = |steps: &[Step]| steps.iter().any(|step| step.effect() != Effect::Views);
    let is_doubtful = match call.outcome {
        _ if receipt.is_some() => false,
        // `gh` merges first, and then may fail to switch the local branch.
        _ if kind == DeedKind::Merge && call.output.contains("failed to run git") => true,
        Outcome::Ok if command.decides_exit(at) && kind != DeedKind::Push => false,
        _ if is_refused => return None,
        Outcome::Ok => false,
        Outcome::Failed
            if may_be_anothers(&command.steps[..at])
                || !may_be_anothers(&command.steps[at + 1..]) =>
        {
            return None;
        }
        _ => true,
    };
    let subject = receipt.unwrap_or_else(|| summary(step));
    Some(Deed {
        call,
        kind,
        subject,
        is_doubtful,
    })
}

/// The first few words of a step, which hold no prose, with the name of a mutation that it sends.
fn summary(step: &Step) -> String {
    static MUTATION: LazyLock<Regex> =
        LazyLock::new(|| regex(r"mutation[^{]*\{\s*(?:[A-Za-z0-9]+: *)?([A-Za-z]+)"));
    let plain = step
        .invocation()
        .iter()
        .take_while(|word| !word.contains([' ', '\n']));
    let mut words: Vec<&str> = plain.take(6).copied().collect();
    if words.len() < step.invocation().len() {
        words.pop_if(|word| word.starts_with('-'));
    }
    let mutation = step
        .arguments()
        .iter()
        .find_map(|word| MUTATION.captures(word)?.get(1));
    words.extend(mutation.map(|name| name.as_str()));
    words.join(" ")
}

/// What the output shows of a deed that was done.
fn receipt(kind: DeedKind, output: &str) -> Option<String> {
    static PUSHED: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"(?m)^ *[+*]? +(?:[0-9a-f]+\.\.\.?[0-9a-f]+|\[new (?:branch|tag)\]) +[^ ]+ -> ([^ \r\n]+)",
        )
    });
    let sign = match kind {
        DeedKind::Push => {
            // `git fetch` reports in the same form, under "From".
            let report = &output[output.find("To ")?..];
            return Some(PUSHED.captures(report)?[1].into());
        }
        DeedKind::NewPullRequest | DeedKind::PullRequestChange => "/pull/ /merge_requests/",
        DeedKind::NewIssue | DeedKind::IssueChange => "/issues/ /browse/",
        DeedKind::Comment => "comment #discussion",
        DeedKind::Release => "/releases/",
        _ => return None,
    };
    let mut found: Vec<&str> = addresses(output).filter(|it| holds_any(it, sign)).collect();
    found.dedup();
    (!found.is_empty()).then(|| found[..found.len().min(3)].join(" "))
}

fn addresses(output: &str) -> impl Iterator<Item = &str> {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| regex(r#"https?://[^ \t\r\n"'<>)\\]+"#));
    let is_a_things = |address: &&str| {
        address.contains(|c: char| c.is_ascii_digit()) && !holds_any(address, "/new //api. avatars")
    };
    ADDRESS
        .find_iter(output)
        .map(|found| found.as_str())
        .filter(is_a_things)
}

pub(super) fn kind_of(step: &Step) -> Option<DeedKind> {
    let is_global = || step.has(&["-g", "--global"]);
    let next = step.after_options().get(1).copied().unwrap_or_default();
    let kind = match (step.program(), step.subcommand()) {
        ("git", "push") if !step.has(&["-n"]) => DeedKind::Push,
        ("gt", "submit") => DeedKind::Push,
        ("jj", "git") if next == "push" => DeedKind::Push,
        ("gh", "pr") if next == "merge" && step.has(&["--auto", "--disable-auto"]) => {
            DeedKind::PullRequestChange
        }
        ("gh" | "glab", "api") => api_request(step)?,
        ("gh" | "glab" | "tea" | "jira" | "linear", thing) => tracker_command(thing, next)?,
        (
            "npm" | "pnpm" | "yarn" | "bun" | "cargo" | "poetry" | "uv" | "vsce" | "changeset",
            "publish",
        )
        | ("twine", "upload")
        | ("docker" | "podman" | "gem" | "helm", "push")
        | ("goreleaser", "release") => DeedKind::Release,
        (
            "vercel" | "netlify" | "wrangler" | "fly" | "flyctl" | "firebase" | "cdk"
            | "serverless" | "sam",
            "deploy",
        )
        | ("terraform" | "tofu", "apply" | "destroy")
        | ("kubectl", "apply" | "delete")
        | ("helm", "install" | "upgrade")
        | ("pulumi" | "railway", "up") => DeedKind::Deployment,
        ("curl", _) if changes_a_server(step) => DeedKind::RemoteChange,
        ("brew" | "apt" | "apt-get" | "dnf" | "pipx" | "cargo" | "go", "install" | "uninstall") => {
            DeedKind::MachineChange
        }
        ("npm" | "pnpm" | "bun", "install" | "i" | "add" | "uninstall") if is_global() => {
            DeedKind::MachineChange
        }
        ("git", "config") if is_global() && step.operands().count() > 2 => DeedKind::MachineChange,
        _ => return None,
    };
    let only_tries = step
        .arguments()
        .iter()
        .any(|word| word.starts_with("--dry-run") || matches!(*word, "--help" | "--snapshot"));
    (!only_tries).then_some(kind)
}

fn tracker_command(thing: &str, verb: &str) -> Option<DeedKind> {
    const CHANGING: &str = "create edit update close reopen ready delete upload set run rerun cancel fork move assign add remove";
    Some(match (thing, verb) {
        ("pr" | "mr" | "issue", "comment" | "review" | "note" | "approve") => DeedKind::Comment,
        ("pr" | "mr", "create") => DeedKind::NewPullRequest,
        ("pr" | "mr", "merge") => DeedKind::Merge,
        ("issue", "create") => DeedKind::NewIssue,
        _ if !is_among(verb, CHANGING) || is_among(thing, "config alias extension auth") => {
            return None;
        }
        ("pr" | "mr", _) => DeedKind::PullRequestChange,
        ("issue", _) => DeedKind::IssueChange,
        ("release", _) => DeedKind::Release,
        _ => DeedKind::RemoteChange,
    })
}

fn method<'a>(step: &Step<'a>) -> Option<&'a str> {
    let arguments = step.arguments();
    let apart = arguments
        .windows(2)
        .find(|pair| matches!(pair[0], "-X" | "--method" | "--request"));
    let joined = || {
        arguments
            .iter()
            .find_map(|word| word.strip_prefix("-X").or(word.strip_prefix("--method=")))
    };
    apart.map(|pair| pair[1]).or_else(joined).map(unquote)
}

/// `None` if `gh api` only reads.
pub(super) fn api_request(step: &Step) -> Option<DeedKind> {
    let has_fields = step.has(&["-f", "-F", "--field", "--raw-field", "--input"]);
    let target = match step.has(&["graphql"]) {
        true => step
            .arguments()
            .iter()
            .find(|word| word.contains("mutation"))?,
        false if method(step).map_or(!has_fields, |it| it.eq_ignore_ascii_case("get")) => {
            return None;
        }
        false => step.arguments().iter().find(|word| word.contains('/'))?,
    };
    let target = unquote(target).to_ascii_lowercase();
    let has = |list| holds_any(&target, list);
    Some(match () {
        _ if has("resolvereviewthread") => DeedKind::PullRequestChange,
        _ if has("comment repl /reviews") => DeedKind::Comment,
        _ if target.ends_with("/pulls") => DeedKind::NewPullRequest,
        _ if target.ends_with("/issues") => DeedKind::NewIssue,
        _ if has("pull") => DeedKind::PullRequestChange,
        _ if has("issue") => DeedKind::IssueChange,
        _ => DeedKind::RemoteChange,
    })
}

fn changes_a_server(curl: &Step) -> bool {
    let is_remote =
        |word: &str| word.starts_with("https://") && !holds_any(word, "//localhost //127. graphql");
    method(curl).is_some_and(|it| is_among(it, "POST PUT PATCH DELETE"))
        && curl.operands().any(is_remote)
}
