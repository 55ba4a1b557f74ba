//! What a call may write in this worktree, as a hook reports it or a transcript shows it.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use pi_refactor_protocol::{Host, Outcome, ToolCall};
use sha2::{Digest, Sha256};

use crate::analysis::{Effects, Reach};
use crate::git::RepoPath;
use crate::tasks::records::call::{CallRecord, Claim};
use crate::trace::{self, Call, Kind, Trace};

const LONGEST_LABEL: usize = 80;
const KEY_BYTES: usize = 8;

/// What a session's transcript shows of its agent's work on the files.
#[derive(Default)]
pub(crate) struct Transcript {
    /// Those that may write. The user's own commands are left out.
    pub(super) calls: Vec<SeenCall>,
    /// The times of all its messages and calls, in order. Empty if a call has none.
    pub(super) signs_of_life: Vec<Timestamp>,
    pub(super) denials: Vec<RangeInclusive<Timestamp>>,
    /// Wherever they lie.
    pub(crate) edits: Vec<Edit>,
}

pub(super) struct SeenCall {
    pub(super) began: Timestamp,
    /// `None` while its result is not known.
    pub(super) ended: Option<Timestamp>,
    pub(super) claim: Claim,
    /// Every host that reports calls reports this kind: a command, or an edit.
    pub(super) is_reportable: bool,
}

pub(crate) struct Edit {
    pub(crate) place: Place,
    pub(crate) time: Option<Timestamp>,
    /// An edit tool reported success. What a command's words say may not have happened.
    pub(crate) is_certain: bool,
}

pub(crate) enum Place {
    /// A file or a folder of this worktree.
    Here(RepoPath),
    Elsewhere(PathBuf),
    Unknown,
}

/// `None` if the call can change nothing in the worktree at `root`.
pub(crate) fn record_of(
    reported: &ToolCall,
    host: Option<Host>,
    cwd: &Path,
    root: &Path,
) -> Option<CallRecord> {
    let call = trace::reported_call(host, reported)?;
    let (mut claim, _) = Locator::new(root).claim_of(&call, &cwd.to_string_lossy());
    claim.runs_on |= trace::is_sent_to_background(reported);
    let identity = match &reported.id {
        Some(id) => id.clone(),
        None => format!("{} {}", reported.tool, call.input),
    };
    (!claim.is_empty()).then(|| CallRecord {
        key: hex::encode(&Sha256::digest(identity)[..KEY_BYTES]),
        label: label_of(&call),
        claim,
        denied: reported.denied,
    })
}

fn label_of(call: &Call) -> String {
    let text = if call.kind == Kind::Command {
        &call.input
    } else {
        &call.name
    };
    let line = text.trim().lines().next().unwrap_or_default();
    line.chars().take(LONGEST_LABEL).collect()
}

impl Transcript {
    pub(crate) fn of(trace: Option<&Trace>, root: &Path) -> Self {
        let Some(trace) = trace else {
            return Self::default();
        };
        let folder = trace
            .folder
            .as_deref()
            .map_or(root.to_string_lossy(), Into::into);
        let (mut seen, mut locator) = (Self::default(), Locator::new(root));
        let agents = || trace.tools.iter().filter(|call| !call.is_the_users());
        for call in agents() {
            let (claim, places) = locator.claim_of(call, &folder);
            seen.edits.extend(places.into_iter().map(|place| Edit {
                place,
                time: call.time,
                is_certain: call.kind == Kind::Edit && call.outcome == Outcome::Ok,
            }));
            if let Some(began) = call.time.filter(|_| !claim.is_empty()) {
                seen.calls.push(SeenCall {
                    began,
                    ended: call.ended.filter(|_| call.outcome != Outcome::Unknown),
                    claim,
                    is_reportable: call.kind != Kind::Other,
                });
            }
        }
        seen.calls
            .extend(trace.delegations.iter().map(|&began| SeenCall {
                began,
                ended: None,
                claim: Claim::ANYTHING,
                is_reportable: false,
            }));
        if let Some(times) = agents().map(|call| call.time).collect() {
            seen.signs_of_life = times;
            seen.signs_of_life
                .extend(trace.users.iter().filter_map(|message| message.time));
            seen.signs_of_life.sort();
        }
        seen.denials.clone_from(&trace.denials);
        seen
    }

    pub(crate) fn first_edit(&self, counts: impl Fn(&Place) -> bool) -> Option<Timestamp> {
        let counted = self.edits.iter().filter(|edit| counts(&edit.place));
        counted.filter_map(|edit| edit.time).min()
    }
}

/// Finds where the files that calls name really lie.
struct Locator<'a> {
    root: &'a Path,
    real_paths: HashMap<PathBuf, PathBuf>,
}

impl<'a> Locator<'a> {
    fn new(root: &'a Path) -> Self {
        Self {
            root,
            real_paths: HashMap::new(),
        }
    }

    fn claim_of(&mut self, call: &Call, folder: &str) -> (Claim, Vec<Place>) {
        let effects = Effects::of(call, folder);
        let mut claim = Claim {
            reach: effects.reach,
            head_moves: effects.head_moves,
            runs_on: effects.runs_on,
            ..Claim::ANYTHING
        };
        let mut places = Vec::new();
        for file in effects.files {
            let Some(file) = file else {
                places.push(Place::Unknown);
                continue;
            };
            let named = self.in_real_folder(&file);
            // An edit tool writes through a link.
            let behind = (effects.reach == Reach::NamedFiles).then(|| self.real(&file));
            for path in behind.iter().chain([&named]) {
                if let Place::Here(path) = self.place_of(path) {
                    claim.files.insert(path);
                }
            }
            places.push(self.place_of(&named));
        }
        (claim, places)
    }

    fn place_of(&self, path: &Path) -> Place {
        match path.strip_prefix(self.root).map(RepoPath::from_relative) {
            Ok(inside) if inside.is_root() => Place::Unknown,
            Ok(inside) => Place::Here(inside),
            Err(_) => Place::Elsewhere(path.to_owned()),
        }
    }

    fn in_real_folder(&mut self, path: &Path) -> PathBuf {
        match path.parent().zip(path.file_name()) {
            Some((folder, name)) => self.real(folder).join(name),
            None => path.to_owned(),
        }
    }

    /// With links followed, as far as the path still exists.
    fn real(&mut self, path: &Path) -> PathBuf {
        if let Some(real) = self.real_paths.get(path) {
            return real.clone();
        }
        let real = path
            .canonicalize()
            .unwrap_or_else(|_| self.in_real_folder(path));
        self.real_paths.insert(path.to_owned(), real.clone());
        real
    }
}
