//! Lets the user keep some hunks of what a move would take back, or take only some of a backup's.

use pi_refactor_protocol::{
    Action, Code, Error, FileVersions, OsText, PickedFile, Plan, PlanMove, ShowVersions,
};
use serde::Serialize;

use super::moves::ready;
use super::{Answer, Effect, Mover};
use crate::consent;

pub(super) const KEEP: &str = "Pick hunks to keep";
pub(super) const TAKE: &str = "Pick hunks to take";

/// A file without any of the hunks, and with all of them. `None` where it does not exist.
#[derive(Serialize)]
pub(crate) struct Versions {
    pub(crate) path: OsText,
    pub(crate) old: Option<OsText>,
    pub(crate) new: Option<OsText>,
}

/// The choice that leads to [`Mover::pick_hunks`], if that move has one.
pub(super) fn offer(action: &Action, plan: &Plan) -> Option<&'static str> {
    let (choice, picked) = match action {
        Action::Restart(restart) => (KEEP, &restart.picked),
        Action::Revert(revert) => (KEEP, &revert.picked),
        Action::Restore(restore) => (TAKE, &restore.picked),
        Action::Undo | Action::Rewind(_) => return None,
    };
    (!plan.changes.files.is_empty() || !picked.is_empty()).then_some(choice)
}

impl Mover<'_> {
    /// Gives the plan with what was picked, which takes the place of any earlier picks in `request`.
    pub(super) fn pick_hunks(
        &mut self,
        request: &mut PlanMove,
        shown: &Plan,
    ) -> Result<Plan, Error> {
        let whole = self.daemon.call(&with_picked(request, Vec::new()))?;
        let seen = self.versions(&whole)?;
        if seen.is_empty() {
            let message = "No file of this plan has hunks: each is a link, ignored or very large.";
            return Err(Code::Usage.usage(message, "Nothing was moved."));
        }
        let takes = matches!(request.action, Action::Restore(_));
        let title = if takes {
            "Check what comes back"
        } else {
            "Check what stays"
        };
        let files = seen.iter().map(|file| oriented(file, takes)).collect();
        match self.front.perform(Effect::PickHunks { title, files }) {
            Answer::Contents { contents } => {
                let picked = picked(&seen, contents, takes);
                // With no picks, a restore would bring back everything.
                if takes && picked.is_empty() {
                    return Err(consent::declined());
                }
                *request = with_picked(request, picked);
            }
            Answer::Declined => {}
            other => drop(ready(other)?),
        }

        let mut plan = self.daemon.call(request)?;
        // A picked content rests on the file as it was shown. From here on, `apply` sees to that.
        for file in self.versions(&plan)? {
            if seen
                .iter()
                .any(|it| it.path == file.path && it.now != file.now)
            {
                let message = format!(
                    "{} changed while you were picking.",
                    file.path.to_path().display()
                );
                return Err(Code::PlanOutdated.refused(message, "Nothing was moved. Pick again."));
            }
        }
        let was_asked = |warning: &String| {
            shown
                .changes
                .questions
                .iter()
                .any(|it| it.warning == *warning)
        };
        plan.changes.warnings.retain(|warning| !was_asked(warning));
        Ok(plan)
    }

    /// Less those that differ only in their mode.
    fn versions(&mut self, plan: &Plan) -> Result<Vec<FileVersions>, Error> {
        let plan = plan.id.clone();
        let mut files = self.daemon.call(&ShowVersions { plan })?.files;
        files.retain(|file| file.now != file.planned);
        Ok(files)
    }
}

/// Either way the hunks read as the attempt wrote them, and one that is not checked is left out.
fn oriented(file: &FileVersions, takes: bool) -> Versions {
    let FileVersions { path, now, planned } = file.clone();
    let (old, new) = if takes {
        (now, planned)
    } else {
        (planned, now)
    };
    Versions { path, old, new }
}

fn picked(seen: &[FileVersions], contents: Vec<Option<OsText>>, takes: bool) -> Vec<PickedFile> {
    let mut picked = Vec::new();
    for (file, content) in seen.iter().zip(contents) {
        let Versions { path, old, .. } = oriented(file, takes);
        picked.extend((content != old).then_some(PickedFile { path, content }));
    }
    picked
}

fn with_picked(request: &PlanMove, picked: Vec<PickedFile>) -> PlanMove {
    let mut request = request.clone();
    match &mut request.action {
        Action::Restart(restart) => restart.picked = picked,
        Action::Revert(revert) => revert.picked = picked,
        Action::Restore(restore) => restore.picked = picked,
        Action::Undo | Action::Rewind(_) => {}
    }
    request
}
