//! Any bytes, as the output of `git status` or `git diff-tree` and as an index file.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| pi_refactor_daemon::fuzzing::check_git_parsers(bytes));
