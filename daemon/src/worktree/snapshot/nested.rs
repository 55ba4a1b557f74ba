//! Looks at the repositories inside a worktree. It writes nothing in them.
//!
//! They share one watch, and one in which nothing has happened costs only a look at its git folder's times.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Snapshot;
use super::{Look, Survey, Surveyor, Uncaptured};
use crate::Settings;
use crate::error::Result;
use crate::git::RepoPath;
use crate::system::Memo;
use crate::worktree::site::{Nest, Site};
use crate::worktree::watch::NestedWatch;

/// Any more stay as they are, like those that git will not work in.
const MOST_NESTED: usize = 64;

#[derive(Default)]
pub(super) struct NestedSurveyor {
    known: BTreeMap<RepoPath, Known>,
    watch: Option<NestedWatch>,
}

#[derive(Default)]
struct Known {
    surveyor: Surveyor,
    /// `None` for one that is passed over.
    last: Memo<Option<Arc<Survey>>>,
}

impl NestedSurveyor {
    /// Of those at `roots`, and of those inside them.
    pub(super) fn survey(
        &mut self,
        site: Site,
        look: Look,
        mut roots: BTreeSet<RepoPath>,
        is_watching: bool,
    ) -> Result<BTreeMap<RepoPath, Arc<Survey>>> {
        let (mut earlier, mut surveys) = (std::mem::take(&mut self.known), BTreeMap::new());
        let mut watch = self
            .watch
            .take()
            .filter(|_| is_watching && !roots.is_empty());
        let touched = watch.as_mut().and_then(NestedWatch::take_touched);
        if touched.is_none() {
            watch = (is_watching && !roots.is_empty())
                .then(|| NestedWatch::start(site))
                .flatten();
        }
        let touched = touched.filter(|_| matches!(look, Look::Glance | Look::Checkpoint));
        let settings = Settings {
            watch: false,
            ..site.settings.clone()
        };
        let site = Site {
            settings: &settings,
            ..site
        };

        while let Some(root) = roots.pop_first().filter(|_| self.known.len() < MOST_NESTED) {
            let Known {
                mut surveyor,
                mut last,
            } = earlier.remove(&root).unwrap_or_default();
            if touched.as_ref().is_none_or(|all| {
                all.iter()
                    .any(|it| it.is_within(&root) || root.is_within(it))
            }) {
                last = Memo::default();
            }
            let nest = OnceCell::new();
            let nest = || nest.get_or_init(|| Nest::at(site, &root).ok()).as_ref();
            let grounds = || {
                let Some(Nest { git, .. }) = nest() else {
                    return Some(vec![root.join(".git").under(&site.git.root)]);
                };
                Some([git.ref_witnesses()?, vec![git.git_dir.clone()]].concat())
            };
            let survey = last.get(grounds, || {
                let survey = nest().and_then(|it| surveyor.survey(it.site(site), look).ok());
                site.git.caller.check_cancelled()?;
                if let Some(survey) = &survey {
                    watch.take_if(|it| it.cover(&root, |path| survey.passes_over(path)).is_none());
                }
                Ok(survey.map(Arc::new))
            })?;
            if let Some(survey) = survey {
                roots.extend(
                    survey
                        .repositories
                        .iter()
                        .map(|it| root.join(it.as_bytes())),
                );
                surveys.insert(root.clone(), survey);
            }
            self.known.insert(root, Known { surveyor, last });
        }
        self.watch = watch;
        Ok(surveys)
    }
}

impl Survey {
    /// Whether nothing in that folder bears on it.
    fn passes_over(&self, folder: &RepoPath) -> bool {
        let is_ignored = self.snapshot.uncaptured.get(folder) == Some(&Uncaptured::Ignored);
        (is_ignored && !self.snapshot.ignored.folders.contains_key(folder))
            || self.repositories.contains(folder)
    }
}

impl Snapshot {
    /// For a nested repository that was removed in this state.
    pub(crate) fn warning_of_loss(&self, root: &RepoPath) -> Option<String> {
        (!self.files.is_empty() || !self.staged.is_empty())
            .then(|| format!("The repository {root} was removed, and its uncommitted work cannot be brought back."))
    }
}
