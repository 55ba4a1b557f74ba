//! Lists the repository's sessions, and finds them by the user's words or by the files that they changed.

use std::collections::BTreeSet;

use pi_refactor_protocol::{
    ListSessions, Moment, SessionList, SessionSummary, ShowTimeline, Source,
};
use unicode_normalization::UnicodeNormalization;

use super::conversation::Conversation;
use super::timeline::timeline;
use crate::caller::Caller;
use crate::error::Result;
use crate::git::RepoPath;
use crate::packet::History;
use crate::tasks::paths::repo_path;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::turn::CheckpointRecord;
use crate::worktree::Worktree;

const LONGEST_TITLE: usize = 200;

/// A session, with what its records hold of the user's words.
struct Listed {
    summary: SessionSummary,
    messages: Vec<String>,
    /// Finds its transcript.
    source: Source,
}

pub(crate) fn search(
    mut worktree: Worktree,
    caller: &Caller,
    request: &ListSessions,
) -> Result<SessionList> {
    let path_of = |given| repo_path(&worktree, &request.cwd, given);
    let paths = request
        .paths
        .iter()
        .map(path_of)
        .collect::<Result<BTreeSet<_>>>()?;
    let mut found = Vec::new();
    for attempt in Attempt::everywhere(&worktree.store)? {
        let records = attempt.marks(&worktree.store).map_while(Result::ok);
        let records: Vec<_> = records.collect();
        if paths.is_empty() || has_changed(&mut worktree, &attempt, &records, &paths) {
            found.push(list(&worktree, attempt, &records));
        }
    }
    let warnings = worktree.take_warnings();
    // Transcripts are slow to read, and no hook must wait for that.
    drop(worktree);

    let words = request.words.iter().flat_map(|it| it.split_whitespace());
    let words: Vec<_> = words.map(folded).collect();
    let mut sessions = Vec::new();
    for (done, listed) in found.iter().enumerate() {
        caller.check_cancelled()?;
        caller.report("Searching", done, found.len());
        let mut lacking = words.clone();
        strike(&mut lacking, &listed.messages);
        // A record has only the start of a prompt, and nothing that was typed during a turn.
        if !lacking.is_empty() {
            let conversation = Conversation::find(caller, None, &request.cwd, &listed.source);
            let trace = conversation.ok().and_then(|it| it.trace);
            let users = trace.iter().flat_map(|trace| &trace.users);
            strike(&mut lacking, users.map(|message| &message.text));
        }
        sessions.extend(lacking.is_empty().then(|| listed.summary.clone()));
    }
    Ok(SessionList { sessions, warnings })
}

/// `records` are the newest first. A later attempt has the messages of the earlier ones too, in its packet.
fn list(worktree: &Worktree, attempt: Attempt, records: &[CheckpointRecord]) -> Listed {
    let earlier = attempt
        .task
        .history
        .and_then(|id| worktree.store.read_json::<History>(id).ok());
    let earlier = earlier.iter().flat_map(History::users).map(|it| it.text);
    let prompts = records.iter().rev().filter(|it| it.is_the_users_prompt());
    let messages: Vec<_> = earlier
        .chain(prompts.filter_map(|it| it.words.clone()))
        .collect();
    let title = messages.iter().find(|text| !text.trim().is_empty());
    let transcript = attempt
        .transcript
        .clone()
        .filter(|it| it.to_path().exists());
    Listed {
        source: Source {
            session: Some(attempt.id.clone()),
            host: attempt.known_host(),
            transcript,
            ..Source::default()
        },
        summary: SessionSummary {
            host: attempt.known_host(),
            title: title.map(|text| text.trim().chars().take(LONGEST_TITLE).collect()),
            turns: records
                .iter()
                .filter(|it| it.moment == Moment::Prompt)
                .count(),
            updated: attempt.active,
            attempt: attempt.task.attempt,
            is_here: attempt.worktree == worktree.id,
            worktree: attempt.worktree.map(|id| id.name),
            id: attempt.id,
        },
        messages,
    }
}

/// Steps can be told only in their own worktree. Elsewhere, all that changed during a turn counts.
fn has_changed(
    worktree: &mut Worktree,
    attempt: &Attempt,
    records: &[CheckpointRecord],
    paths: &BTreeSet<RepoPath>,
) -> bool {
    let is_wanted = |path: &RepoPath| path.is_within_any(paths);
    let in_turns = records
        .iter()
        .filter(|it| !matches!(it.moment, Moment::Prompt | Moment::Manual));
    let changed_in_a_turn = in_turns.flat_map(|it| &it.changed).any(is_wanted);
    let is_open = records
        .first()
        .is_some_and(|last| last.moment != Moment::TurnEnd);
    if attempt.worktree != worktree.id || !(changed_in_a_turn || is_open) {
        return changed_in_a_turn;
    }
    let request = ShowTimeline {
        cwd: worktree.git.root.as_path().into(),
        source: Source {
            session: Some(attempt.id.clone()),
            ..Source::default()
        },
        steps: true,
    };
    let Ok(timeline) = timeline(worktree, &request) else {
        return changed_in_a_turn;
    };
    let steps = timeline.turns.iter().flat_map(|turn| &turn.steps);
    steps
        .flat_map(|step| &step.files)
        .any(|file| is_wanted(&RepoPath::from(file.clone())))
}

fn strike<'a>(words: &mut Vec<String>, messages: impl IntoIterator<Item = &'a String>) {
    for message in messages {
        if words.is_empty() {
            return;
        }
        let message = folded(message);
        words.retain(|word| !message.contains(word));
    }
}

/// Neither case counts, nor how an accent was typed.
fn folded(text: &str) -> String {
    text.to_lowercase().nfc().collect()
}
