//! Keeps what was read of long transcripts, so that a request pays only for what they have gained.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use pi_refactor_protocol::Error;

use super::dialect::{Input, Memory, Place, Selector};
use super::errors::{SIZE_LIMIT, unreadable};
use super::growing_file::{GrowingFile, Opened};
use super::input::{open, read_file};
use super::opencode::GrowingSession;
use super::overflow::{Abridge, Overflow};
use super::records::Trace;
use crate::annex::Annex;
use crate::caller::Environment;
use crate::system::Stamp;

/// A shorter transcript is read whole in a millisecond or two.
const SHORTEST: u64 = 256 << 10;
const MOST_FOLLOWED: usize = 8;

/// The annex's folder, the transcript, and the session if that is a database.
type Key = (PathBuf, PathBuf, Option<String>);
type Slot = Arc<Mutex<Option<Followed>>>;

/// The most recently used first.
static FOLLOWED: Mutex<VecDeque<(Key, Slot)>> = Mutex::new(VecDeque::new());

struct Followed {
    memory: Memory,
    file: Option<GrowingFile>,
    session: GrowingSession,
}

/// A transcript that is read again and again. Its long outputs are abridged, and lie whole in an annex in `folder`.
pub(crate) struct Follower<'a> {
    pub(crate) path: &'a Path,
    pub(crate) selector: Selector<'a>,
    pub(crate) environment: &'a Environment,
    pub(crate) folder: &'a Path,
    pub(crate) abridge: Abridge,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Trace,
    Progress,
}

impl Follower<'_> {
    pub(crate) fn read(&self) -> Result<Trace, Error> {
        match self.advance(Need::Trace)? {
            Some(trace) => Ok(trace),
            None => read_file(self.path, self.selector, self.environment),
        }
    }

    /// Does the next reading's work ahead of time. That one reports any failure.
    pub(crate) fn catch_up(&self) {
        let _ = self.advance(Need::Progress);
    }

    /// `None` if it is not one to follow, and perhaps if no trace is needed.
    fn advance(&self, need: Need) -> Result<Option<Trace>, Error> {
        let name = self.path.display().to_string();
        let file = open(self.path, &name)?;
        let session = match (&file, self.selector.session) {
            (Some((_, SHORTEST..=SIZE_LIMIT)), _) => None,
            (None, Some(session)) => Some(session.into()),
            _ => return Ok(None),
        };
        let slot = slot_for((self.folder.into(), self.path.into(), session));
        let mut slot = match slot.try_lock() {
            Ok(slot) => slot,
            Err(_) if need == Need::Progress => return Ok(None),
            Err(_) => slot.lock().unwrap_or_else(PoisonError::into_inner),
        };
        // Only now, as the file may have grown during the wait.
        let now = file.as_ref().map(|(file, _)| {
            let metadata = file.metadata().map_err(|error| unreadable(&name, &error))?;
            let (stamp, name) = (Stamp::of(&metadata), &name);
            Ok::<_, Error>(Opened { file, stamp, name })
        });
        let now = now.transpose()?;
        // It goes back only if all is well, so a failure or a panic leaves nothing half read.
        let earlier = slot.take().filter(|earlier| {
            let files = earlier.file.as_ref().zip(now.as_ref());
            files.is_none_or(|(was, now)| was.leads_to(now))
        });
        let Some(mut followed) = earlier.or_else(|| self.afresh()) else {
            return Ok(None);
        };
        let annex = followed.memory.overflow.annex.clone();
        let annexed = annex.length();
        let trace = self.read_on(&mut followed, now.as_ref(), need)?;
        *slot = Some(followed);
        drop(slot);
        if need == Need::Progress && annex.length() > annexed {
            // A backup that keeps it then has little left to sync.
            let _ = crate::system::write_out_file(&annex.file);
        }
        Ok(trace)
    }

    fn afresh(&self) -> Option<Followed> {
        let overflow = Overflow {
            annex: Annex::new_in(self.folder).ok()?,
            abridge: self.abridge,
        };
        Some(Followed {
            memory: Memory {
                overflow,
                sub_agents: Default::default(),
            },
            file: None,
            session: GrowingSession::default(),
        })
    }

    fn read_on(
        &self,
        followed: &mut Followed,
        now: Option<&Opened>,
        need: Need,
    ) -> Result<Option<Trace>, Error> {
        let input = Input {
            selector: self.selector,
            place: Some(Place {
                path: self.path,
                environment: self.environment,
            }),
            memory: Some(&followed.memory),
        };
        let Some(now) = now else {
            return followed
                .session
                .read_on(self.path, input, need == Need::Trace);
        };
        let delegated = |file: &mut GrowingFile| file.reading.reader.recorder().delegated;
        let delegated_before = followed.file.as_mut().map_or(0, delegated);
        followed.file = match followed.file.take() {
            Some(file) => Some(file.go_on(now)?),
            None => GrowingFile::begin(now, input)?,
        };
        // Sub-agents' transcripts are read as a trace is finished.
        let has_new_agent = followed.file.as_mut().map_or(0, delegated) > delegated_before;
        let file = followed.file.as_ref();
        let file = file.filter(|_| need == Need::Trace || has_new_agent);
        file.map(|file| file.trace(now, input)).transpose()
    }
}

/// Closes the annexes in that folder, as an open file keeps its room on the disk.
pub(crate) fn stop_following(folder: &Path) {
    let mut all = FOLLOWED.lock().unwrap_or_else(PoisonError::into_inner);
    all.retain(|((own, ..), _)| own != folder);
}

fn slot_for(key: Key) -> Slot {
    let mut all = FOLLOWED.lock().unwrap_or_else(PoisonError::into_inner);
    let known = all.iter().position(|(other, _)| *other == key);
    let (key, slot) = known
        .and_then(|at| all.remove(at))
        .unwrap_or((key, Slot::default()));
    all.push_front((key, slot.clone()));
    all.truncate(MOST_FOLLOWED);
    slot
}
