//! `diff` and `recover diff`. The daemon makes two trees, and git compares them.

use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use pi_refactor_protocol::{
    BackupDiff, Code, DiffBackups, DiffText, DiffTurn, Error, Method, OsText, create_private_folder,
};
use tempfile::TempDir;

use crate::args::{DiffArgs, TurnDiffArgs};
use crate::commands::moves::os_texts;
use crate::context::Context;
use crate::interrupt::OnInterrupt;
use crate::render::DiffPainter;
use crate::{output, session};

pub(crate) fn of_backups(context: &Context, args: DiffArgs) -> Result<(), Error> {
    let cwd = context.cwd()?;
    let request = |text, objects| DiffBackups {
        cwd,
        id: args.id,
        other: args.other,
        paths: os_texts(args.form.paths),
        text,
        objects,
    };
    diff(context, args.form.stat, request, None)
}

pub(crate) fn of_turn(context: &Context, args: TurnDiffArgs) -> Result<(), Error> {
    let asked = DiffTurn {
        cwd: context.cwd()?,
        session: args.session.or_calling_host().session,
        number: args.place.number,
        step: args.place.step,
        paths: os_texts(args.form.paths),
        ..DiffTurn::default()
    };
    let if_empty = session::no_change(&asked);
    let request = |text, objects| DiffTurn {
        text,
        objects,
        ..asked
    };
    diff(context, args.form.stat, request, Some(&if_empty))
}

/// `request` is given the form of the text that is wanted, or else the folder for the trees.
fn diff<M: Method<Reply = BackupDiff>>(
    context: &Context,
    stat: bool,
    request: impl FnOnce(Option<DiffText>, Option<OsText>) -> M,
    if_empty: Option<&str>,
) -> Result<(), Error> {
    if context.json {
        let form = if stat {
            DiffText::Stat
        } else {
            DiffText::Patch
        };
        return output::print_json(&context.call(&request(Some(form), None))?);
    }
    let state = &context.folders.state;
    let objects =
        create_private_folder(state).and_then(|()| TempDir::with_prefix_in("diff-", state));
    let objects = objects.map_err(|error| {
        let message = format!("Cannot write in {}: {error}.", state.display());
        Code::Io.failed(message, "Check that folder's permissions and its disk.")
    })?;
    let trees = context
        .connect()?
        .change(&request(None, Some(objects.path().into())))?;
    if let Some(text) = if_empty.filter(|_| trees.old_tree == trees.new_tree) {
        output::note(text);
        return Ok(());
    }

    // A pager takes Ctrl-C for itself, and must not be left behind on the terminal.
    let _interrupt = OnInterrupt::ignore();
    let mut diff = git_diff(&trees, objects.path(), stat);
    let outcome = match io::stdout().is_terminal() {
        true => show(diff),
        false => diff.status(),
    };
    let cause = match outcome {
        Ok(status) if status.success() || lost_its_reader(status) => return Ok(()),
        Ok(status) => status.to_string(),
        Err(error) => error.to_string(),
    };
    Err(Code::GitFailed.failed(
        format!("git diff failed: {cause}."),
        "See git's own message above.",
    ))
}

fn git() -> Command {
    let mut git = Command::new("git");
    for name in [
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_COMMON_DIR",
        "GIT_INDEX_FILE",
        "GIT_DIFF_OPTS",
    ] {
        git.env_remove(name);
    }
    git
}

fn git_diff(trees: &BackupDiff, objects: &Path, stat: bool) -> Command {
    let mut git = git();
    git.envs(trees.git_dir.iter().map(|it| ("GIT_DIR", it.to_path())));
    git.env("GIT_OBJECT_DIRECTORY", objects);
    if io::stdout().is_terminal() {
        git.args(["diff", "--no-relative", "--no-color"]);
    } else {
        // Plumbing ignores the settings that make a patch pretty and `git apply` refuse it.
        git.args(["diff-tree", "-r", "-M"]);
    }
    let form = if stat { "--stat" } else { "--binary" };
    git.args(["--no-ext-diff", "--no-textconv", form]);
    git.args([&trees.old_tree, &trees.new_tree, "--"]);
    git
}

/// We colour it ourselves, as git's colours could not be told from escapes in the files.
fn show(mut diff: Command) -> io::Result<ExitStatus> {
    let mut git = diff.stdout(Stdio::piped()).spawn()?;
    let patch = BufReader::new(git.stdout.take().expect("stdout is piped"));
    let mut pager = start_pager();
    let written = match pager.as_mut().and_then(|pager| pager.stdin.take()) {
        Some(input) => write_safely(patch, input),
        None => write_safely(patch, io::stdout().lock()),
    };
    pager.as_mut().map(Child::wait).transpose()?;
    let status = git.wait()?;
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
        _ => Ok(status),
    }
}

fn write_safely(patch: impl BufRead, mut screen: impl Write) -> io::Result<()> {
    let is_colour_unwanted = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || git_says(&["config", "--get-colorbool", "color.diff", "true"]) == "false";
    let mut painter = DiffPainter::default();
    for line in patch.split(b'\n') {
        let mut line = painter.paint(&String::from_utf8_lossy(&line?));
        if is_colour_unwanted {
            line = console::strip_ansi_codes(&line).into_owned();
        }
        screen.write_all((line + "\n").as_bytes())?;
    }
    Ok(())
}

/// The one that `git diff` would use, with the defaults that git gives it.
fn start_pager() -> Option<Child> {
    let script = match &*git_says(&["config", "--get", "pager.diff"]) {
        "false" | "no" | "off" | "0" => return None,
        "" | "true" | "yes" | "on" | "1" => git_says(&["var", "GIT_PAGER"]),
        own => own.to_owned(),
    };
    // Git falls back on `less`, which may not be installed.
    if script.is_empty()
        || (script == "less" || script == "pager") && which::which(&script).is_err()
    {
        return None;
    }
    let mut pager = Command::new("sh");
    for (name, default) in [("LESS", "FRX"), ("LV", "-c")] {
        pager.env(name, std::env::var_os(name).unwrap_or(default.into()));
    }
    pager.args(["-c", &script]).stdin(Stdio::piped());
    pager.spawn().ok()
}

/// Empty if it has no answer.
fn git_says(question: &[&str]) -> String {
    let answer = git().args(question).output();
    let answer = answer.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&answer).trim().to_owned()
}

fn lost_its_reader(status: ExitStatus) -> bool {
    const SIGPIPE: i32 = 13;
    #[cfg(unix)]
    if std::os::unix::process::ExitStatusExt::signal(&status) == Some(SIGPIPE) {
        return true;
    }
    status.code() == Some(128 + SIGPIPE)
}
