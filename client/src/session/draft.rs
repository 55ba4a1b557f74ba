//! The packet that `/refactor packet` writes out for the user to edit. Each session has at most one.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use pi_refactor_protocol::{Code, Error, Plan, ShowTimeline, Source};
use sha2::{Digest, Sha256};

use crate::context::Context;

const EDITABLE: &str = "packet.md";
/// The packet as it was written out, so that the user's edits can be told.
const ORIGINAL: &str = ".original";
/// The number of the session's last turn at that time.
const LAST_TURN: &str = ".last-turn";
/// The worktree's root, by which a purge finds the draft.
const WORKTREE: &str = ".worktree";

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

pub(super) struct Shown {
    pub(super) file: PathBuf,
    pub(super) text: String,
    /// Where an edited packet of an earlier point in the conversation now is.
    pub(super) set_aside: Option<PathBuf>,
}

/// Writes out a planned restart's packet, with the edits that the user has made to it so far.
pub(super) fn write(context: &Context, plan: &Plan) -> Result<Shown, Error> {
    let packet = plan.packet.as_deref().unwrap_or_default();
    remove_old(context);
    let draft = Draft::of(context, plan);
    let file = draft.folder.join(EDITABLE);
    let last_turn = last_turn(context, plan)?;
    let is_edited = is_edited(&draft.folder);
    let is_current = draft.is_of(&last_turn);
    let text = if is_edited && is_current {
        draft.edits_on(packet)?
    } else {
        packet.into()
    };
    let store = || {
        fs::create_dir_all(&draft.folder)?;
        let set_aside = (is_edited && !is_current).then(|| set_aside(&file));
        let set_aside = set_aside.transpose()?;
        draft.put(WORKTREE, &plan.changes.worktree)?;
        draft.put(EDITABLE, &text)?;
        draft.put(ORIGINAL, packet)?;
        draft.put(LAST_TURN, &last_turn)?;
        Ok(set_aside)
    };
    let set_aside = store().map_err(|error| unusable(&file, error))?;
    Ok(Shown {
        file,
        text,
        set_aside,
    })
}

/// Whether any session has an edited packet. Only then does a restart need its plan first.
pub(crate) fn any_is_edited(context: &Context) -> bool {
    folders(context).any(|folder| is_edited(&folder))
}

/// The folders of this repository's drafts, and of those that no worktree claims and that hold no edit.
pub(crate) fn to_purge(context: &Context) -> Result<Vec<PathBuf>, Error> {
    let listed = Command::new("git")
        .args(["worktree", "list", "--porcelain", "-z"])
        .current_dir(context.cwd()?.to_path())
        .output();
    let listed = listed.map(|output| output.stdout).unwrap_or_default();
    let listed = String::from_utf8_lossy(&listed);
    let is_doomed = |folder: &PathBuf| match fs::read_to_string(folder.join(WORKTREE)) {
        Ok(root) if listed.contains(&format!("worktree {root}\0")) => true,
        Ok(root) if Path::new(&root).exists() => false,
        _ => !is_edited(folder) && !saved(&folder.join(EDITABLE), 1).exists(),
    };
    Ok(folders(context).filter(is_doomed).collect())
}

/// What the user's edits make of a restart.
#[derive(Default)]
pub(crate) struct Edited {
    /// To give `apply`.
    pub(crate) packet: Option<String>,
    /// Says that the file is used, or why it is not.
    pub(crate) remark: Option<String>,
}

pub(crate) fn edited(context: &Context, plan: &Plan) -> Result<Edited, Error> {
    let draft = Draft::of(context, plan);
    let Some(packet) = plan.packet.as_deref().filter(|_| is_edited(&draft.folder)) else {
        return Ok(Edited::default());
    };
    let file = draft.folder.join(EDITABLE);
    let file = file.display();
    if !draft.is_of(&last_turn(context, plan)?) {
        let remark = format!(
            "The conversation has moved on since you edited {file}, so that file is not used."
        );
        return Ok(Edited {
            packet: None,
            remark: Some(remark),
        });
    }
    Ok(Edited {
        packet: Some(draft.edits_on(packet)?),
        remark: Some(format!("The packet is the one that you edited in {file}.")),
    })
}

struct Draft {
    folder: PathBuf,
}

impl Draft {
    fn of(context: &Context, plan: &Plan) -> Self {
        let session = plan.changes.session.as_ref().map_or("", |it| &it.id);
        let digest = Sha256::digest(format!("{}\0{session}", plan.changes.worktree));
        let name = format!("d{}", BASE64_URL_SAFE_NO_PAD.encode(&digest[..6]));
        Self {
            folder: root(context).join(name),
        }
    }

    /// Whole or not at all, and for the user's eyes alone.
    fn put(&self, name: &str, text: &str) -> io::Result<()> {
        let written = tempfile::NamedTempFile::new_in(&self.folder)?;
        fs::write(&written, text)?;
        written.persist(self.folder.join(name))?;
        Ok(())
    }

    fn is_of(&self, last_turn: &str) -> bool {
        fs::read_to_string(self.folder.join(LAST_TURN)).is_ok_and(|noted| noted == last_turn)
    }

    /// New words or other options change the packet. The user's edits are then merged into the new one.
    fn edits_on(&self, packet: &str) -> Result<String, Error> {
        let file = self.folder.join(EDITABLE);
        let read_both = || Ok((read(&file)?, read(&self.folder.join(ORIGINAL))?));
        let (edited, original) = read_both().map_err(|error| unusable(&file, error))?;
        if edited.trim().is_empty() {
            return Err(unusable(&file, io::Error::other("it is empty")));
        }
        let packet = normalized(packet);
        if packet == original {
            return Ok(edited);
        }
        merge([&edited, &original, &packet]).map_err(|error| unusable(&file, error))
    }
}

fn root(context: &Context) -> PathBuf {
    context.folders.state.join("drafts")
}

fn folders(context: &Context) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(root(context)).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

fn is_edited(folder: &Path) -> bool {
    let [editable, original] = [EDITABLE, ORIGINAL].map(|name| folder.join(name));
    editable.exists() && read(&editable).ok() != read(&original).ok()
}

/// An editor may add a byte-order mark, change the line ends, and end the last line.
fn normalized(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').trim_end();
    text.replace("\r\n", "\n") + "\n"
}

fn read(file: &Path) -> io::Result<String> {
    fs::read_to_string(file).map(|text| normalized(&text))
}

fn last_turn(context: &Context, plan: &Plan) -> Result<String, Error> {
    let Some(session) = &plan.changes.session else {
        return Ok(String::new());
    };
    let timeline = context.call(&ShowTimeline {
        steps: false,
        cwd: Path::new(&plan.changes.worktree).into(),
        source: Source {
            session: Some(session.id.clone()),
            ..Source::default()
        },
    })?;
    let last = timeline.turns.iter().rfind(|turn| turn.words.is_some());
    Ok(last.map_or(0, |turn| turn.number).to_string())
}

/// Where both sides changed the same lines, both are kept.
fn merge(ours_base_theirs: [&str; 3]) -> io::Result<String> {
    let scratch = tempfile::tempdir()?;
    let names = ["ours", "base", "theirs"];
    for (name, text) in names.iter().zip(ours_base_theirs) {
        fs::write(scratch.path().join(name), text)?;
    }
    let merged = Command::new("git")
        .args(["merge-file", "--stdout", "--union"])
        .args(names)
        .current_dir(&scratch)
        .output()?;
    if !merged.status.success() {
        let cause = String::from_utf8_lossy(&merged.stderr);
        return Err(io::Error::other(cause.trim()));
    }
    String::from_utf8(merged.stdout).map_err(io::Error::other)
}

fn saved(file: &Path, number: u32) -> PathBuf {
    file.with_extension(format!("saved-{number}.md"))
}

fn set_aside(file: &Path) -> io::Result<PathBuf> {
    let mut names = (1..).map(|number| saved(file, number));
    let free = names.find(|name| !name.exists()).expect("there is no end");
    fs::rename(file, &free)?;
    Ok(free)
}

fn remove_old(context: &Context) {
    for folder in folders(context) {
        let modified = fs::metadata(folder.join(EDITABLE)).and_then(|file| file.modified());
        if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
            let _ = fs::remove_dir_all(folder);
        }
    }
}

fn unusable(file: &Path, error: io::Error) -> Error {
    Code::BadDraft.refused(
        format!("The packet in {} cannot be used: {error}.", file.display()),
        "Nothing was changed. Save it as UTF-8 text, or delete it to get the packet as it was built.",
    )
}
