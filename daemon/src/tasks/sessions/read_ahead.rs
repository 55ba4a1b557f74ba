//! Reads a transcript while its session goes on, so that no command has to wait for all of it.

use std::path::Path;

use crate::analysis::abridge;
use crate::caller::Caller;
use crate::tasks::records::attempt::Attempt;
use crate::trace::{Follower, Selector};
use crate::worktree::Worktree;

/// `store` is the store's folder.
pub(super) fn follower<'a>(
    path: &'a Path,
    selector: Selector<'a>,
    caller: &'a Caller,
    store: &'a Path,
) -> Follower<'a> {
    Follower {
        path,
        selector,
        environment: &caller.environment,
        folder: store,
        abridge,
    }
}

/// After the reply.
pub(crate) fn read_ahead(worktree: &Worktree, attempt: &Attempt) {
    let transcript = attempt.transcript.as_ref();
    let Some(transcript) = transcript.or(attempt.lookout.transcript.as_ref()) else {
        return;
    };
    let (path, session) = (transcript.to_path(), attempt.id.clone());
    let (caller, store) = (
        worktree.git.caller.detached(),
        worktree.store.folder.clone(),
    );
    worktree.git.caller.after_reply(move || {
        let selector = Selector {
            session: Some(&session),
            ..Selector::default()
        };
        follower(&path, selector, &caller, &store).catch_up();
    });
}
