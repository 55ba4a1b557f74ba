use jiff::Timestamp;
use pi_refactor_protocol::SessionSummary;

use super::{age, count, first_words, header, table};
use crate::output::{CYAN, DIM, YELLOW, escape, paint};

pub(crate) fn session_list(sessions: &[SessionSummary], now: Timestamp) -> String {
    let mut rows = vec![header(&["SESSION", "HOST", "TASK", "TURNS", "ACTIVE"])];
    for session in sessions {
        let id = paint(YELLOW, escape(&session.id));
        rows.push(
            [id].into_iter()
                .chain(session_cells(session, 36, now))
                .collect(),
        );
    }
    let next = "`pi-refactor browse --session ID` shows what one did.";
    format!("{}\n\n{}", table(&rows), paint(DIM, next))
}

/// Its host, task, turns and age.
pub(crate) fn session_cells(session: &SessionSummary, width: usize, now: Timestamp) -> [String; 4] {
    let mut marks = String::new();
    if !session.is_here {
        let worktree = session.worktree.as_deref().unwrap_or("the main worktree");
        marks += &format!("in {}: ", first_words(worktree, 20));
    }
    if session.attempt > 1 {
        marks += &format!("attempt {}: ", session.attempt);
    }
    let title = session.title.as_deref().unwrap_or("-");
    [
        session.host.map_or("-", |host| host.name()).into(),
        paint(CYAN, marks) + &first_words(title, width),
        count(session.turns, "turn"),
        age(session.updated, now),
    ]
}
