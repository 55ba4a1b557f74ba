//! Notes with a rewind or a revert what the model is to be told of the turns that it takes back.

use jiff::Timestamp;
use pi_refactor_protocol::Moment;

use super::route::Route;
use crate::error::Result;
use crate::packet::{TurnChanges, lessons_of};
use crate::tasks::records::turn::CheckpointRecord;
use crate::tasks::sessions::briefing::standing_moves;
use crate::worktree::Worktree;

/// The conversation loses what it was told with its prompts from `cut_at` on, so those lessons are told again.
pub(super) fn note_lessons(
    route: &mut Route,
    worktree: &Worktree,
    records: &[CheckpointRecord],
    turns: &[TurnChanges],
    cut_at: Timestamp,
) -> Result<()> {
    let last_told = records
        .iter()
        .rfind(|it| it.moment == Moment::Prompt && it.time < cut_at);
    let since = last_told.or(records.first()).map_or(cut_at, |it| it.time);
    let mut earlier = standing_moves(worktree, since)?;
    earlier.retain(|moved| moved.note.task == route.note.task);
    let own = lessons_of(turns, route.keeps_files, worktree.settings.packet_tried);
    for part in earlier
        .into_iter()
        .rev()
        .flat_map(|moved| moved.note.lessons)
        .chain(own)
    {
        if !route.note.lessons.contains(&part) {
            route.note.lessons.push(part);
        }
    }
    Ok(())
}
