//! Which commands provably change no file. Whatever is not known to be harmless may write.

use std::sync::LazyLock;

use regex::Regex;

use super::step::Step;
use super::wrappers::unquote;
use crate::trace::patterns::{is_among, regex};

const READERS: &str = ": [ [[ ag basename bat cat cd cmp column comm cut date df diff dirname du echo egrep false fgrep \
    file grep head id jq ls lsof md5sum nl od pgrep popd printenv printf ps pushd pwd readlink realpath seq sha1sum \
    sha256sum sleep stat strings tac tail test tr true type uname wait wc which whoami";
const GIT_READERS: &str = "blame cat-file check-ignore describe diff diff-tree for-each-ref grep log ls-files ls-remote \
    ls-tree merge-base rev-list rev-parse shortlog show show-ref status";

/// Whether the command's steps are all that it runs and its targets all that it is redirected to.
pub(crate) fn is_fully_read(command: &str, steps: &[Step]) -> bool {
    static HIDDEN: LazyLock<Regex> = LazyLock::new(|| regex(r"`|[$<>]\(|<>|<<|>&\s*[^\s0-9-]"));
    !steps.is_empty() && command.len() < super::grammar::LONGEST && !HIDDEN.is_match(command)
}

impl Step<'_> {
    /// But for where its output is redirected to.
    pub(crate) fn only_reads(&self) -> bool {
        let path = self.invocation().first().map_or("", |word| unquote(word));
        if path.contains('/') && !path.starts_with("/usr/") && !path.starts_with("/bin/") {
            return false;
        }
        let has_option = |starts: &[&str]| {
            let mut words = self.arguments().iter().map(|word| unquote(word));
            words.any(|word| starts.iter().any(|start| word.starts_with(start)))
        };
        let has_letter = |letters: &[char]| {
            let options = self
                .arguments()
                .iter()
                .filter_map(|word| word.strip_prefix('-'));
            options
                .filter(|rest| !rest.starts_with('-'))
                .any(|rest| rest.contains(letters))
        };
        match self.program() {
            "" => true,
            "git" => self.git_only_reads() && !has_option(&["--output", "-O"]),
            "gh" => self
                .operands()
                .nth(1)
                .is_some_and(|verb| is_among(verb, "checks diff list status view watch")),
            "find" => !has_option(&["-delete", "-exec", "-ok", "-fprint", "-fls"]),
            "fd" => !has_letter(&['x', 'X']) && !has_option(&["--exec"]),
            "rg" => !has_option(&["--pre"]),
            "sort" | "tree" => !has_letter(&['o']) && !has_option(&["--o"]),
            "uniq" | "xxd" => self.operands().count() <= 1,
            "sed" => {
                !has_letter(&['i', 'e', 'f'])
                    && !has_option(&["--"])
                    && self.operands().next().is_some_and(only_prints)
            }
            "awk" => {
                !has_letter(&['i', 'f'])
                    && !self
                        .operands()
                        .any(|word| word.contains(['>', '|']) || word.contains("system"))
            }
            program => is_among(program, READERS),
        }
    }

    fn git_only_reads(&self) -> bool {
        let rest = self.after_options().get(1..).unwrap_or_default();
        let only_lists =
            |word: &&str| is_among(word, "-a -r -v -vv -l --all --list --show-current");
        match self.subcommand() {
            "branch" | "tag" | "remote" => rest.iter().all(only_lists),
            "stash" | "worktree" => matches!(rest.first(), Some(&"list" | &"show")),
            verb => is_among(verb, GIT_READERS),
        }
    }
}

/// A script of sed's can write a file, or run a command.
fn only_prints(script: &str) -> bool {
    static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"^(?:(?:[0-9$,+ ]|/[^/\\]*/)*(?:[pdq=]|s/[^/]*/[^/]*/[gip0-9]*)(?:;|$))+$")
    });
    HARMLESS.is_match(script)
}
