//! The sentence that tells a user of drift.

use super::quote::{clip, count, one_line};
use crate::analysis::drift::Drift;

pub(crate) fn drift_notice(drift: &Drift) -> String {
    let short = |text: &str| clip(&one_line(text), 80);
    let (command, turns) = (short(&drift.command), count(drift.turns as usize, "turn"));
    match (drift.edits, drift.test.as_deref().map(short)) {
        (Some(edits), Some(test)) => {
            format!("{test} has kept failing through {edits} edits in {turns}.")
        }
        (Some(edits), None) => {
            format!("`{command}` has failed the same way through {edits} edits in {turns}.")
        }
        (None, Some(test)) => {
            format!("`{command}` passed, but has been failing for {turns}, now at {test}.")
        }
        (None, None) => format!("`{command}` passed, but has been failing for {turns}."),
    }
}
