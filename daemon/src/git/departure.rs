//! The commits that would leave a branch. Git can be asked ahead, while a move is still looking at the files.

use std::sync::Mutex;
use std::thread::JoinHandle;

use pi_refactor_protocol::Commit;

use super::{Git, ObjectId};
use crate::error::Result;
use crate::system::side_by_side;

pub(crate) struct Departure {
    /// Newest first.
    pub(crate) commits: Vec<Commit>,
    /// How many of them are on no remote-tracking ref.
    pub(crate) unpublished: usize,
}

/// The base and the tip, with the answer to come. It lasts for one request.
#[derive(Default)]
pub(super) struct Foreseen(Mutex<Option<([ObjectId; 2], Answer)>>);

type Answer = JoinHandle<Result<Departure>>;

impl Git {
    /// For when HEAD is likely to go back to `base`.
    pub(crate) fn foresee_departure(&self, base: &ObjectId) {
        let Some(head) = self.plain_head().filter(|head| head.commit != *base) else {
            return;
        };
        let (git, ends) = (self.clone(), [base.clone(), head.commit]);
        let [base, tip] = ends.clone();
        let answer = std::thread::spawn(move || git.ask_of_departure(&base, &tip));
        *self
            .foreseen
            .0
            .lock()
            .expect("nothing panics under this lock") = Some((ends, answer));
    }

    pub(crate) fn departure(&self, base: &ObjectId, tip: &ObjectId) -> Result<Departure> {
        let foreseen = self
            .foreseen
            .0
            .lock()
            .expect("nothing panics under this lock")
            .take();
        match foreseen.filter(|(ends, _)| ends.each_ref() == [base, tip]) {
            Some((_, answer)) => answer.join().expect("asking does not panic"),
            None => self.ask_of_departure(base, tip),
        }
    }

    fn ask_of_departure(&self, base: &ObjectId, tip: &ObjectId) -> Result<Departure> {
        let (commits, unpublished) = side_by_side(
            || self.commits_between(base, tip),
            || self.count_unpublished(base, tip),
        );
        Ok(Departure {
            commits: commits?,
            unpublished: unpublished?,
        })
    }
}
