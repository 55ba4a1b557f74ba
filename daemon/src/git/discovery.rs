//! Finds the repository that a folder is in, and its settings.
//!
//! Git is asked again once anything that its answer rested on has changed: a config file, the requester's variables
//! for git, or the folders on the way and their owners. So its `safe.directory` check stays in force.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use bstr::ByteSlice;
use jiff::Timestamp;

use super::process::Invocation;
use super::{Config, Git, StandIn, program};
use crate::caller::Caller;
use crate::error::{Code, Error, Result};
use crate::system::{Stamp, side_by_side};

const REMEMBERED: usize = 32;

static ANSWERS: Mutex<VecDeque<Arc<Remembered>>> = Mutex::new(VecDeque::new());

#[derive(PartialEq)]
struct Question {
    cwd: PathBuf,
    /// That of a stand-in, whose root is `cwd`.
    git_dir: Option<PathBuf>,
    program: PathBuf,
    variables: Vec<(OsString, OsString)>,
}

#[derive(Clone)]
pub(super) struct Discovered {
    pub(super) root: PathBuf,
    pub(super) git_dir: PathBuf,
    pub(super) common_dir: PathBuf,
    pub(super) id_length: usize,
    pub(super) config: Arc<Config>,
}

struct Remembered {
    question: Question,
    answer: Discovered,
    grounds: Vec<(PathBuf, Option<Stamp>)>,
}

impl Git {
    pub(crate) fn discover(cwd: &Path, caller: &Caller) -> Result<Self> {
        Self::find(real_folder(cwd)?, None, caller)
    }

    pub(crate) fn of_stand_in(stand_in: &StandIn, caller: &Caller) -> Result<Self> {
        Ok(Self {
            kind: stand_in.kind,
            ..Self::find(
                stand_in.root.clone(),
                Some(stand_in.git_dir.clone()),
                caller,
            )?
        })
    }

    fn find(cwd: PathBuf, git_dir: Option<PathBuf>, caller: &Caller) -> Result<Self> {
        let program = program::find(caller)?;
        let question = Question {
            cwd,
            git_dir,
            program: program.clone(),
            variables: variables_for_git(caller),
        };
        if let Some(answer) = recall(&question) {
            return Ok(Self::new(answer, program, caller));
        }
        let asked = Timestamp::now();
        let answer = ask(&question, caller)?;
        remember(question, &answer, asked, caller);
        Ok(Self::new(answer, program, caller))
    }
}

/// Without links.
pub(crate) fn real_folder(cwd: &Path) -> Result<PathBuf> {
    let is_folder = cwd.is_absolute() && cwd.is_dir();
    cwd.canonicalize()
        .ok()
        .filter(|_| is_folder)
        .ok_or_else(|| {
            let message = format!("{} is not a folder.", cwd.display());
            Code::NoSuchFolder.usage(message, "Give the absolute path of a folder that exists.")
        })
}

impl Question {
    fn command<'a>(&self, name: &'static str, caller: &'a Caller) -> Invocation<'a> {
        let command = Invocation::new(&self.program, &self.cwd, caller, name);
        match &self.git_dir {
            Some(git_dir) => command.repository(git_dir, &self.cwd),
            None => command,
        }
    }
}

fn ask(question: &Question, caller: &Caller) -> Result<Discovered> {
    let (places, config) = side_by_side(
        || places(question, caller),
        || Config::read(question.command("config", caller)),
    );
    let places = places?;
    let path = |answer: usize| places[answer].to_path_lossy().into_owned();
    Ok(Discovered {
        root: path(0),
        git_dir: path(1),
        common_dir: path(2),
        id_length: if places[3] == b"sha256" { 32 } else { 20 },
        config: Arc::new(config?),
    })
}

fn places(question: &Question, caller: &Caller) -> Result<Vec<Vec<u8>>> {
    let rev_parse = |options: &[&str]| -> Result<Vec<u8>> {
        let command = question.command("rev-parse", caller);
        let mut output = command
            .arg("--path-format=absolute")
            .args(options)
            .output()?;
        if !output.status.success() {
            return Err(not_usable(&question.cwd, &output.stderr.to_str_lossy()));
        }
        output.stdout.pop();
        Ok(output.stdout)
    };
    let options = [
        "--show-toplevel",
        "--git-dir",
        "--git-common-dir",
        "--show-object-format",
    ];
    let lines: Vec<_> = rev_parse(&options)?
        .split_str("\n")
        .map(Vec::from)
        .collect();
    if lines.len() == options.len() {
        return Ok(lines);
    }
    // A folder's name holds a newline.
    options.iter().map(|option| rev_parse(&[option])).collect()
}

fn variables_for_git(caller: &Caller) -> Vec<(OsString, OsString)> {
    let is_for_git = |name: &OsString| {
        let name = name.as_encoded_bytes();
        name.starts_with(b"GIT_") || matches!(name, b"HOME" | b"XDG_CONFIG_HOME" | b"SUDO_UID")
    };
    let variables = caller.environment.variables.iter();
    let variables = variables.filter(|(name, _)| is_for_git(name));
    variables
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

fn answers() -> MutexGuard<'static, VecDeque<Arc<Remembered>>> {
    ANSWERS.lock().expect("nothing panics under this lock")
}

fn recall(question: &Question) -> Option<Discovered> {
    let known = answers()
        .iter()
        .find(|it| it.question == *question)?
        .clone();
    let still_holds = known
        .grounds
        .iter()
        .all(|(path, was)| identity(path) == *was);
    (still_holds && known.answer.git_dir.join("HEAD").exists()).then(|| known.answer.clone())
}

fn remember(question: Question, answer: &Discovered, asked: Timestamp, caller: &Caller) {
    answers().retain(|known| known.question != question);
    if answer.config.depends_on_the_branch() || !question.cwd.starts_with(&answer.root) {
        return;
    }
    let mut paths = answer.config.files(&answer.root, &caller.environment);
    let prefix = question
        .program
        .ancestors()
        .nth(2)
        .unwrap_or(Path::new("/"));
    paths.extend([
        question.program.clone(),
        prefix.join("etc/gitconfig"),
        "/etc/gitconfig".into(),
        answer.common_dir.join("config"),
        answer.git_dir.join("config.worktree"),
        answer.git_dir.join("commondir"),
        answer.git_dir.clone(),
        answer.root.clone(),
    ]);
    let on_the_way = question
        .cwd
        .ancestors()
        .take_while(|it| it.starts_with(&answer.root));
    paths.extend(on_the_way.flat_map(|folder| [folder.join(".git"), folder.join(".git/objects")]));

    let grounds: Vec<_> = paths
        .into_iter()
        .map(|it| (it.clone(), identity(&it)))
        .collect();
    let mut stamps = grounds.iter().filter_map(|(_, stamp)| *stamp);
    if stamps.all(|stamp| stamp.was_settled_at(asked)) {
        let answer = answer.clone();
        let mut answers = answers();
        answers.push_front(Arc::new(Remembered {
            question,
            answer,
            grounds,
        }));
        answers.truncate(REMEMBERED);
    }
}

/// A folder stays the same one while its entries change.
fn identity(path: &Path) -> Option<Stamp> {
    let metadata = path.metadata().ok()?;
    let stamp = Stamp::of(&metadata);
    if !metadata.is_dir() {
        return Some(stamp);
    }
    Some(Stamp {
        device: stamp.device,
        inode: stamp.inode,
        owner: stamp.owner,
        ..Stamp::default()
    })
}

fn not_usable(cwd: &Path, complaint: &str) -> Error {
    if complaint.contains("not a git repository")
        || complaint.contains("must be run in a work tree")
    {
        let message = format!("{} is not in a git worktree.", cwd.display());
        return Code::NotARepository.refused(
            message,
            "Go to the project's folder, or record this one with `pi-refactor start`. \
             If its `.git` was deleted, its backups went with that.",
        );
    }
    let message = format!(
        "Git will not work in {}: {}",
        cwd.display(),
        complaint.trim()
    );
    Code::RepositoryUnusable.refused(message, "Do as git says, until `git status` works there.")
}
