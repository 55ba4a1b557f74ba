//! Deletes backups. Their records go last, so a deletion that is killed can be run again.

use std::collections::BTreeSet;
use std::fs;

use super::backup::{BACKUP_REFS, BackupId};
use super::backups::Backups;
use super::lfs_content;
use super::stash_moves::warning_that_it_stays;
use crate::error::{Attempted, Result};
use crate::git::{Git, ObjectId, RefName};
use crate::system::fail_point;
use crate::worktree::pins;
use crate::worktree::site::Nest;

impl Backups<'_> {
    /// A repository that is gone took its refs along.
    fn delete_nested(self, id: &BackupId) -> Result<()> {
        let record = self.record(id).ok().flatten();
        for path in record.iter().flat_map(|it| &it.nested) {
            let nest = Nest::at(self.site, path);
            let backups = nest
                .as_ref()
                .map_or(self.inside(path), |it| Backups::of(it.site(self.site)));
            let site = backups.site;
            match (backups.record(id).ok().flatten(), &nest) {
                (Some(record), Ok(_)) => {
                    drop(backups.delete(&[(id, record.stash.as_ref())], &site.git.unstoppable())?)
                }
                _ => site.store.forget(backups.shelf(), &backups.name_of(id))?,
            }
        }
        Ok(())
    }

    /// Takes each with its stash, and gives what the user should hear. The objects go when the store is next collected.
    pub(crate) fn delete(
        self,
        backups: &[(&BackupId, Option<&ObjectId>)],
        git: &Git,
    ) -> Result<Vec<String>> {
        for (id, _) in backups {
            self.delete_nested(id)?;
        }
        let stashes = backups.iter().filter_map(|(_, stash)| stash.cloned());
        git.delete_unlisted_stashes(&stashes.collect())?;
        // An entry under another title is a copy that the user stored.
        let left = git.drop_from_stash_list(|entry| {
            BackupId::named_by(entry)
                .is_some_and(|id| backups.contains(&(&id, Some(&entry.commit))))
        })?;
        let names: BTreeSet<_> = backups.iter().map(|(id, _)| id.to_string()).collect();

        let mut refs = git.refs([&RefName::new(BACKUP_REFS)])?;
        refs.extend(pins::all(git)?);
        refs.retain(|name, _| {
            let name = name.to_string();
            name.split(['/', '-']).any(|part| names.contains(part))
        });
        git.delete_refs(refs)?;

        for (id, _) in backups {
            for folder in [
                self.still_open_folder(id),
                lfs_content::folder_of(self.site, id),
            ] {
                if folder.exists() {
                    fail_point("remove-kept-files")?;
                    fs::remove_dir_all(&folder).attempted("remove", folder)?;
                }
            }
        }
        let records = backups.iter().map(|(id, _)| self.name_of(id));
        self.site.store.forget_all(self.shelf(), records)?;
        Ok(left.iter().map(warning_that_it_stays).collect())
    }
}
