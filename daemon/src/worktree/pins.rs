//! The refs that keep from `git gc` the commits that snapshots stand on.
//!
//! Such a commit may be one that the user has since amended away. So a pin lies directly in `refs/`, from where git
//! pushes nothing, even with `--mirror`.

use std::collections::BTreeMap;
use std::fs::File;

use crate::error::{Attempted, Result};
use crate::git::{Git, ObjectId, RefName};
use crate::store::Store;

pub(super) const PREFIX: &str = "refs/pi-refactor-pin-";

/// Where releases up to 0.3 kept them.
const PUSHABLE: &str = "refs/pi-refactor/pins/";

pub(crate) fn of(commit: &ObjectId) -> (RefName, ObjectId) {
    (RefName::new(format!("{PREFIX}{commit}")), commit.clone())
}

pub(super) fn keep<'a>(git: &Git, objects: impl IntoIterator<Item = &'a ObjectId>) -> Result<()> {
    let pins = objects.into_iter().filter(|it| !it.is_null()).map(of);
    let mut missing: BTreeMap<_, _> = pins
        .filter(|(name, _)| git.plain_ref(name).is_none())
        .collect();
    if missing.len() > 1 || (git.hides_refs() && !missing.is_empty()) {
        // They may be packed, or in a table.
        let present = all(git)?;
        missing.retain(|name, _| !present.contains_key(name));
    }
    git.set_refs(&missing, "pi-refactor pin")
}

/// With those of earlier releases, which get today's names first.
pub(crate) fn all(git: &Git) -> Result<BTreeMap<RefName, ObjectId>> {
    let patterns = [format!("{PREFIX}*"), PUSHABLE.into()].map(RefName::new);
    let (mut pins, mut renamed) = (git.refs(&patterns)?, BTreeMap::new());
    let is_pushable = |name: &RefName, _: &mut _| name.as_bytes().starts_with(PUSHABLE.as_bytes());
    let pushable: Vec<_> = pins.extract_if(.., is_pushable).collect();
    for (name, commit) in &pushable {
        let rest = name.to_string()[PUSHABLE.len()..].replace('/', "-");
        renamed.insert(RefName::new(format!("{PREFIX}{rest}")), commit.clone());
    }
    let git = git.unstoppable();
    let rename = || {
        git.set_refs(&renamed, "pi-refactor pin")?;
        crate::system::barrier(&git.drives())?;
        git.delete_refs(pushable.clone())
    };
    // On a full disk they are still of use under the old names, and a prune has to get at them.
    if pushable.is_empty() || rename().is_ok() {
        pins.extend(renamed);
        return Ok(pins);
    }
    git.refs(&patterns)
}

/// Sees to the pins of earlier releases, once for each store.
pub(super) fn hide_pushable(git: &Git, store: &Store) -> Result<()> {
    let done = store.folder.join("pins-hidden");
    let is_hidden = |name: &RefName| name.as_bytes().starts_with(PREFIX.as_bytes());
    if !done.exists() && all(git)?.keys().all(is_hidden) {
        File::create(&done).attempted("write", &done)?;
    }
    Ok(())
}
