//! Remembers an answer for as long as the files that it rests on do not change.

use std::path::PathBuf;

use jiff::Timestamp;

use super::Stamp;
use crate::error::Result;

type Grounds = Vec<(PathBuf, Option<Stamp>)>;

pub(crate) struct Memo<T>(Option<(T, Grounds)>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Clone> Memo<T> {
    /// `grounds` gives the files, or `None` if they are not known.
    pub(crate) fn get(
        &mut self,
        grounds: impl FnOnce() -> Option<Vec<PathBuf>>,
        ask: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if let Some((answer, stamps)) = &self.0
            && stamps.iter().all(|(path, was)| Stamp::at(path) == *was)
        {
            return Ok(answer.clone());
        }
        let (now, stamp) = (Timestamp::now(), |path: PathBuf| {
            (path.clone(), Stamp::at(&path))
        });
        let stamps = grounds().map(|paths| paths.into_iter().map(stamp).collect::<Vec<_>>());
        let is_settled =
            |(_, stamp): &(_, Option<Stamp>)| stamp.is_none_or(|it| it.was_settled_at(now));
        let stamps = stamps.filter(|stamps| stamps.iter().all(is_settled));
        self.0 = None;
        let answer = ask()?;
        self.0 = stamps.map(|stamps| (answer.clone(), stamps));
        Ok(answer)
    }
}
