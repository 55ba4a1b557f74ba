//! `demo`: a real restart and its undo, in a scratch repository with a daemon of its own.

mod scratch;
mod session;

use pi_refactor_protocol::{Code, Error, Moved, Plan, Started};
use serde_json::json;

use self::scratch::Scratch;
use crate::context::Context;
use crate::output::{self, BOLD, DIM, GREEN, escape_lines, paint};
use crate::render;

const PROJECT: [(&str, &str); 3] = [
    ("duration.py", include_str!("project/duration.py")),
    ("test_duration.py", include_str!("project/test_duration.py")),
    (".gitignore", ".env\n"),
];
const OWN_WORK: [(&str, &str); 2] = [
    ("notes.md", "Days and weeks can wait.\n"),
    (".env", "TIMEOUT=1h30m\n"),
];
const LAST_WORDS: &str = "add up every unit";

pub(crate) fn run(context: &Context) -> Result<(), Error> {
    let scratch = Scratch::new()?;
    let tell = |text: String| {
        if context.json {
            Ok(())
        } else {
            output::print_styled(&format!("{text}\n\n"))
        }
    };
    let step = |heading: &str, command: &str, shown: String| {
        tell(format!(
            "{}\n{}\n{shown}",
            paint(BOLD, heading),
            paint(DIM, format_args!("$ {command}"))
        ))
    };

    scratch.git(&["init", "--quiet"])?;
    PROJECT
        .iter()
        .try_for_each(|(path, text)| scratch.write(path, text))?;
    scratch.git(&["add", "--all"])?;
    scratch.git(&["commit", "--quiet", "--message", "Parse durations"])?;
    OWN_WORK
        .iter()
        .try_for_each(|(path, text)| scratch.write(path, text))?;
    let base = scratch.state()?;
    let started: Started = scratch.ask(&[
        "start",
        "--session",
        session::ID,
        "--host",
        "pi",
        "--transcript",
        session::TRANSCRIPT,
    ])?;
    let heading = "1. A task begins in a scratch repository. notes.md is your own uncommitted work, and .env is ignored.";
    step(heading, "pi-refactor start", render::started(&started))?;

    let story = session::play(&scratch)?;
    session::save(&scratch)?;
    let attempt = scratch.state()?;
    tell(format!(
        "{}\n{story}",
        paint(BOLD, "2. The agent drifts. This is a scripted pi session.")
    ))?;

    let plan: Plan = scratch.ask(&["refactor", "--dry-run", LAST_WORDS])?;
    step(
        "3. See what a restart would do.",
        &format!("pi-refactor refactor --dry-run {LAST_WORDS}"),
        render::plan(&plan),
    )?;

    let restart: Moved = scratch.ask(&["refactor", "--yes", LAST_WORDS])?;
    let packet = escape_lines(restart.packet.as_deref().unwrap_or_default().trim_end());
    let heading = "4. Restart. The packet has your words and the tools' results, and none of the agent's theories.";
    step(
        heading,
        &format!("pi-refactor refactor --yes {LAST_WORDS}"),
        format!("{packet}\n\n{}", render::moved(&restart)),
    )?;
    tell(confirm(
        scratch.state()? == base,
        "as they were when the task began",
    )?)?;

    let undo: Moved = scratch.ask(&["undo", "--yes"])?;
    step(
        "5. Change your mind.",
        "pi-refactor undo --yes",
        render::moved(&undo),
    )?;
    tell(confirm(
        scratch.state()? == attempt,
        "as the agent left them",
    )?)?;

    context.print(&json!({ "restart": restart, "undo": undo }), || {
        "Nothing of yours was touched. Next: `pi-refactor install` adds /refactor to your agents.".into()
    })
}

fn confirm(holds: bool, claim: &str) -> Result<String, Error> {
    if !holds {
        let message = format!("The demo's files, index and HEAD are not {claim}.");
        return Err(
            Code::DemoFailed.failed(message, "Please report this bug, with `git --version`.")
        );
    }
    Ok(format!(
        "{} the files, the index and HEAD are {claim}.",
        paint(GREEN, "Checked:")
    ))
}
