//! Takes one path's version from the commit that it stood on to the commit that stays.

use std::slice::from_ref;

use super::file::Merges;
use crate::error::Result;
use crate::store::Side;
use crate::worktree::Merged;

/// What a state is carried over.
#[derive(Clone)]
pub(super) struct Ancestor<V> {
    pub(super) version: V,
    /// The state may have hunks of the staying commit though its own commit lacks them, as after a soft reset.
    is_after_reset: bool,
}

impl<V: Clone> Ancestor<V> {
    pub(super) fn exactly(version: V) -> Self {
        Self {
            version,
            is_after_reset: false,
        }
    }

    /// `later` are the commits between `shared` and the state.
    pub(super) fn find<M: Merges<Version = V>>(
        merges: &mut M,
        shared: &V,
        later: &[V],
        stays: &V,
        is_after_reset: bool,
    ) -> Result<Self> {
        // Of two forms of a hunk, the earlier counts.
        let version = match later.last().filter(|_| is_after_reset) {
            Some(amended) => with_held_hunks(merges, shared, from_ref(stays), amended)?,
            None => with_held_hunks(merges, shared, later, stays)?,
        };
        Ok(Self {
            version,
            is_after_reset,
        })
    }
}

/// `shared`, with each hunk of the `later` versions that `holder` has in some form.
///
/// Over a version without such a hunk, a step at or beside it would vanish in a conflict with its copy.
fn with_held_hunks<M: Merges>(
    merges: &mut M,
    shared: &M::Version,
    later: &[M::Version],
    holder: &M::Version,
) -> Result<M::Version> {
    let (mut result, mut parent) = (shared.clone(), shared);
    for version in later {
        if M::is_like(&result, holder) {
            break;
        }
        let with_the_rest = merges.merge(holder, [parent, version], Side::Ours)?.version;
        let held = merges
            .merge(version, [&with_the_rest, holder], Side::Theirs)?
            .version;
        result = merges.merge(&result, [parent, &held], Side::Ours)?.version;
        parent = version;
    }
    Ok(result)
}

pub(super) fn carry<M: Merges>(
    merges: &mut M,
    version: &M::Version,
    over: &Ancestor<M::Version>,
    stays: &M::Version,
    winner: Side,
) -> Result<Merged<M::Version>> {
    let over = match over.is_after_reset {
        true => &with_held_hunks(merges, &over.version, from_ref(stays), version)?,
        false => &over.version,
    };
    merges.merge(version, [over, stays], winner)
}
