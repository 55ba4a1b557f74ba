use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use pi_refactor_protocol::{Moment, PromptOrigin};

use super::activity::{Activity, Session};
use super::calls::{SeenCall, Transcript};
use super::owner::{HeadOwner, Owner, Running};
use crate::analysis::Reach;
use crate::git::RepoPath;
use crate::tasks::records::call::{CallRecord, Claim};
use crate::tasks::records::turn::CheckpointRecord;

fn at(second: usize) -> Timestamp {
    Timestamp::from_second(10 * second as i64).unwrap()
}

/// Each call names the file `named`.
fn claim(call: &str) -> Claim {
    let kind = call.trim_end_matches(char::is_numeric);
    Claim {
        reach: match kind {
            "edit" => Reach::NamedFiles,
            "check" => Reach::Check,
            _ => Reach::Anything,
        },
        files: [RepoPath::new(if call == "edit2" {
            "other"
        } else {
            "named"
        })]
        .into(),
        head_moves: usize::from(kind == "commit"),
        runs_on: kind == "server",
    }
}

/// One event at each tick: `prompt`, `stop`, `(call`, `call)` or `call!` for one that was denied. `[call]` stands only in
/// the transcript, as does the refusal `no`, and `[[call]]` just before the next tick.
/// Nothing is recorded at a `.` or a `?`.
fn activities(day: &str) -> Vec<Activity> {
    let (mut records, mut transcript) = (Vec::new(), Transcript::default());
    for (tick, event) in day.split(' ').enumerate() {
        let name = event.trim_matches(['(', ')', '!', '[', ']']);
        let moment = match event {
            "prompt" => Moment::Prompt,
            "stop" => Moment::TurnEnd,
            "no" => {
                transcript.denials.push(at(tick - 3)..=at(tick));
                continue;
            }
            _ if event.starts_with('(') => Moment::CallStart,
            _ if event.ends_with([')', '!']) => Moment::CallEnd,
            _ if event.starts_with('[') => {
                let time = match event.starts_with("[[") {
                    true => at(tick + 1) - SignedDuration::from_micros(500),
                    false => at(tick),
                };
                transcript.signs_of_life.push(time);
                transcript.calls.extend((name != "cat").then(|| SeenCall {
                    began: time,
                    ended: Some(time),
                    claim: claim(name),
                    is_reportable: true,
                }));
                continue;
            }
            _ => continue,
        };
        records.push(CheckpointRecord {
            previous: None,
            number: 1,
            highest: 1,
            moment,
            is_assumed: false,
            time: at(tick),
            snapshot: serde_json::from_value("0".repeat(40).into()).unwrap(),
            commit: None,
            words: None,
            origin: PromptOrigin::User,
            marker: None,
            changed: BTreeSet::new(),
            call: (name != event).then(|| CallRecord {
                key: name.into(),
                label: name.into(),
                claim: claim(name),
                denied: event.ends_with('!'),
            }),
        });
    }
    let session = Session {
        records: &records.iter().collect::<Vec<_>>(),
        transcript: &transcript,
        reports_calls_since: records
            .iter()
            .find(|it| it.call.is_some())
            .map(|it| it.time),
        missed: &[],
    };
    session.activities()
}

/// The owners of `named`, of a file that no call names, and of one that another step changed too, in the interval that
/// holds the `?`. And whether a commit there is the task's.
fn owners(day: &str, rival: &str) -> ([Owner; 3], bool) {
    let events: Vec<_> = day.split(' ').collect();
    let is_checkpoint = |event: &&str| !event.starts_with(['.', '?', '[']) && *event != "no";
    let asked = events.iter().position(|event| *event == "?").unwrap();
    let start = at(events[..asked].iter().rposition(is_checkpoint).unwrap());
    let end = events[asked..]
        .iter()
        .position(is_checkpoint)
        .map_or(Timestamp::MAX, |later| at(asked + later));
    let (ours, theirs) = (activities(day), activities(rival));
    let [ours, theirs] =
        [&ours, &theirs].map(|all| all.iter().filter(|it| it.overlaps(&(start..end))).collect());
    let running = Running { ours, theirs };
    let files = [("named", false), ("other", false), ("the task's", true)];
    let owners = files
        .map(|(path, is_the_tasks)| running.owner(&RepoPath::new(path), is_the_tasks, || None));
    (owners, running.head_owner() != HeadOwner::Outside)
}

#[test]
fn each_change_has_the_owner_that_the_calls_give_it() {
    use Owner::{InDoubt, Outside, Task};
    let (nobodys, whole) = (([Outside; 3], false), ([Task; 3], true));
    let (named_alone, unsure) = (
        ([Task, Outside, Outside], false),
        ([Task, InDoubt, InDoubt], false),
    );
    for (day, expected) in [
        ("prompt (shell ? shell) stop", whole),
        ("prompt (edit ? edit) stop", named_alone),
        (
            "prompt (check ? check) stop",
            ([Task, InDoubt, Task], false),
        ),
        ("prompt ? (shell shell) stop", nobodys),
        ("prompt (shell shell) ? (edit edit) stop", nobodys),
        ("prompt (shell shell) stop ? prompt", nobodys),
        ("prompt (shell ? shell! stop", nobodys),
        ("prompt (shell ? no prompt", nobodys),
        ("prompt (shell ? prompt", unsure),
        ("prompt (commit ? prompt", unsure),
        ("prompt (shell (edit edit) ? stop", nobodys),
        ("prompt ? shell) stop", unsure),
        ("prompt (edit (shell edit) ? shell) stop", whole),
        ("prompt (server server) stop ? prompt", unsure),
        ("prompt (shell stop ? prompt shell)", unsure),
        // A hook that never came, in a session that has them.
        ("prompt (edit edit) [shell] ? stop", unsure),
        // No hooks: the turn is one step.
        ("prompt ? stop", whole),
        ("prompt [cat] ? stop", nobodys),
        ("prompt [[edit]] stop ? prompt", nobodys),
        ("prompt [edit] ? [cat] stop", named_alone),
        ("prompt [edit] ? [shell] stop", whole),
        ("prompt [shell] ?", unsure),
        ("prompt [commit] ?", (unsure.0, true)),
        ("prompt [cat] stop [edit] ? prompt", named_alone),
    ] {
        assert_eq!(owners(day, "."), expected, "{day}");
    }
    for (ours, theirs, expected) in [
        (
            "prompt (shell ? . shell)",
            "prompt (edit2 . . edit2)",
            ([Task, Outside, Task], true),
        ),
        (
            "prompt (shell ? . shell)",
            "prompt (shell . . shell)",
            ([InDoubt; 3], false),
        ),
        (
            "prompt (edit2 ? . edit2)",
            "prompt (shell . . shell)",
            ([Outside, Task, Outside], false),
        ),
        (
            ". . . prompt (shell ? shell)",
            "prompt (shell shell)",
            whole,
        ),
    ] {
        assert_eq!(owners(ours, theirs), expected, "{ours} beside {theirs}");
    }
}

#[test]
fn calls_that_overlap_are_one_step() {
    let steps = |day| {
        activities(day)
            .iter()
            .map(|it| it.step)
            .collect::<BTreeSet<_>>()
            .len()
    };
    assert_eq!(steps("prompt (shell1 shell1) (shell2 shell2) stop"), 2);
    assert_eq!(
        steps("prompt (shell1 (shell2 shell1) (shell3 shell2) shell3) stop"),
        1
    );
    assert_eq!(
        steps("prompt (shell1 (shell2 shell2) (shell3 shell3) stop"),
        3
    );
    assert_eq!(steps("prompt [shell] [edit] stop"), 1);
}
