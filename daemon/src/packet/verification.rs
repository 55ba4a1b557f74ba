//! Writes each check with its last result.

use pi_refactor_protocol::Outcome;

use super::layout::{Item, Rank, Section, Sheet};
use super::quote::{count, tool_line};
use super::wording::{cite_run, relative, result, verb, whole_name};
use crate::analysis::checks::Check;
use crate::analysis::last_lines;

/// How many checks that leave nothing to mend are worth a reader's time.
const MOST_SETTLED: usize = 6;

pub(super) fn write(sheet: &mut Sheet, checks: &[Check], is_one_attempt: bool) {
    let open = checks.iter().filter(|check| check.is_open).count();
    sheet.leave_out(
        Section::Verification,
        checks.len().saturating_sub(open + MOST_SETTLED),
    );
    for (at, check) in checks.iter().take(open + MOST_SETTLED).enumerate() {
        let rank = match at {
            ..3 => Rank::Essential,
            _ if at < open => Rank::Important,
            _ => Rank::Useful,
        };
        sheet.add(Item::new(
            Section::Verification,
            rank,
            line(check, is_one_attempt),
        ));
    }
}

fn line(check: &Check, is_one_attempt: bool) -> String {
    let (last, newest) = (check.last(), check.newest());
    let mut line = format!("- {} {} {}", whole_name(last), result(last), cite_run(last));
    if !is_one_attempt {
        line += &format!(" in attempt {}", last.attempt);
    }
    if newest.call.number != last.call.number {
        line += &format!("; its last run {} {}", verb(newest), cite_run(newest));
    } else if !last.is_at_start() && last.edits_after > 0 {
        line += &format!("; {} followed", count(last.edits_after, "edit"));
    }
    if let Some(base) = check.at_start().filter(|_| !last.is_at_start()) {
        line += &format!("; {} {}", result(base), cite_run(base));
    }
    if check.runs.len() > 2 {
        line += &format!("; run {} times", check.runs.len());
    }
    line.push('.');
    if newest.verdict == Outcome::Unknown && newest.misfire.is_none() {
        for ending in last_lines(&newest.call.output, 3) {
            line.extend(["\n", &tool_line(&relative(newest, ending))]);
        }
    }
    line
}
