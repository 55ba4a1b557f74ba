//! What common programs do to files, told from their words.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::step::Step;
use super::wrappers::unquote;
use crate::trace::paths;
use crate::trace::patterns::{any_of, is_among};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Shows what is there, so its output says nothing of its own success.
    Views,
    Changes,
    Runs,
}

/// A change that a command seems to make.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Written {
    /// Which of its steps makes it.
    pub(crate) step: usize,
    /// From the command's starting folder. Where the words name no file, the folder that the step ran in.
    pub(crate) path: String,
    pub(crate) is_named: bool,
}

/// Also counts a script given on the spot that writes files, since agents often edit that way.
pub(crate) fn written(command: &str, steps: &[Step]) -> Vec<Written> {
    static WRITES: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"write_(?:text|bytes)\(|writeFile|appendFile|(?:Bun|File)\.write\(|writeTextFile",
            r#"open\([^\n]*, *(?:mode=)?\\?['"](?:[wax]|r\+)b?\\?['"]"#,
            r"shutil\.(?:copy|move|rmtree)|os\.(?:remove|rename)\(",
        ])
    });
    let interprets = |step: &Step| {
        let languages = ["python", "node", "bun", "ruby", "deno"];
        languages
            .iter()
            .any(|name| step.program().starts_with(name))
    };
    let script_writes = steps.iter().any(interprets) && WRITES.is_match(command);
    let mut written = Vec::new();
    for (at, step) in steps.iter().enumerate() {
        let mut files: Vec<Option<&str>> = step.targets.iter().copied().map(Some).collect();
        if step.effect() == Effect::Changes || (script_writes && interprets(step)) {
            let named = step.files_changed();
            files.extend(named.is_empty().then_some(None));
            files.extend(named.into_iter().map(Some));
        }
        let is_file = |file: &Option<&str>| file.is_none_or(|it| !it.starts_with("/dev/"));
        written.extend(files.into_iter().filter(is_file).map(|file| Written {
            step: at,
            path: paths::join(&step.folder, file.unwrap_or_default()),
            is_named: file.is_some_and(|file| !file.contains(['*', '?', '{', '$', '`'])),
        }));
    }
    written
}

impl<'a> Step<'a> {
    /// Whatever its output is redirected to.
    pub(crate) fn effect(&self) -> Effect {
        self.effect
    }

    pub(super) fn work_out_effect(&self) -> Effect {
        const GIT_WORK: &str = "commit push fetch clone add bisect";
        match self.program() {
            _ if self.changes_files() => Effect::Changes,
            "git" if !is_among(self.subcommand(), GIT_WORK) => Effect::Views,
            "yq" => Effect::Views,
            program if program.is_empty() || is_viewer(program) => Effect::Views,
            _ => Effect::Runs,
        }
    }

    fn changes_files(&self) -> bool {
        const GIT_CHANGES: &str =
            "apply am restore merge rebase pull cherry-pick revert rm mv clean";
        const REWRITING_TASKS: &str = "fmt format fix generate gen codegen tidy";
        let only_looks = || self.has(&["--check", "--diff", "--dry-run", "--help", "--version"]);
        let is_rewriting_task = |name: &str| {
            let mut parts = name.split([':', '-', '_']);
            parts.clone().any(|part| is_among(part, REWRITING_TASKS))
                && !parts.any(|part| is_among(part, "check verify test ci"))
        };
        let changes = match (self.program(), self.subcommand()) {
            ("sed" | "gsed" | "perl", _) => self.edits_in_place(),
            ("rm" | "mv" | "touch" | "truncate" | "rmdir" | "cp" | "ln" | "rsync" | "chmod", _) => {
                true
            }
            ("patch" | "apply_patch", _) | ("go", "get") => true,
            ("tee", _) => self.operands().next().is_some(),
            ("find", _) => self.has(&["-delete", "-i", "rm"]),
            (program, _) if is_viewer(program) => false,
            ("gofmt" | "gofumpt" | "goimports" | "prettier" | "shfmt", _) => {
                self.has(&["-w", "--write"])
            }
            ("clang-format" | "autopep8" | "yapf" | "yq", _) => self.has(&["-i", "--in-place"]),
            ("black" | "rustfmt" | "isort" | "oxfmt" | "swiftformat" | "stylua" | "nixfmt", _) => {
                true
            }
            ("go", "mod") => self.has(&["tidy", "init", "edit", "vendor"]),
            ("git", "stash") => !self.has(&["list", "show", "drop"]),
            ("git", "checkout" | "switch") => {
                !self.has(&["-b", "-c"]) || self.operands().count() > 2
            }
            ("git", "reset") => self.has(&["--hard"]),
            ("git", "restore") if self.has(&["--staged"]) => self.has(&["--worktree"]),
            ("git", "rm") if self.has(&["--cached"]) => false,
            ("git", verb) => is_among(verb, GIT_CHANGES),
            ("gh", "pr") => self.has(&["checkout"]),
            (
                "npm" | "pnpm" | "yarn" | "bun" | "cargo" | "uv" | "poetry",
                "add" | "remove" | "uninstall" | "update",
            ) => true,
            ("npm" | "pnpm" | "bun", "install" | "i") => self.operands().count() > 1,
            ("biome", "format") => self.has(&["--write"]),
            ("npm" | "pnpm" | "yarn" | "bun" | "mise" | "turbo", "run") => {
                self.operands().skip(1).take(2).any(is_rewriting_task)
                    || self.has_rewriting_option()
            }
            ("make" | "just" | "task" | "mise" | "pnpm" | "yarn" | "bun", task)
                if is_rewriting_task(task) =>
            {
                true
            }
            (_, "fmt" | "format" | "fix" | "generate") => true,
            _ => self.has_rewriting_option(),
        };
        changes && !only_looks()
    }

    fn has_rewriting_option(&self) -> bool {
        self.has(&["--fix", "--write", "--updateSnapshot", "--update-snapshots"])
    }

    fn edits_in_place(&self) -> bool {
        let is_short_form = |word: &str| {
            let flags = word.strip_prefix('-').unwrap_or_default();
            flags
                .trim_start_matches(['p', 'n', 'E', 'r', '0', '7'])
                .starts_with('i')
        };
        self.arguments()
            .iter()
            .any(|word| is_short_form(word) || word.starts_with("--in-place"))
    }

    /// The files that a step which changes some names.
    fn files_changed(&self) -> Vec<&'a str> {
        let operands = self.operands();
        match (self.program(), self.subcommand()) {
            ("rm" | "touch" | "tee" | "rmdir" | "mv", _) => operands.collect(),
            ("cp" | "ln" | "rsync" | "truncate", _) => operands.rev().take(1).collect(),
            ("chmod", _) => operands.skip(1).collect(),
            ("sed" | "gsed" | "perl", _) => self.operands_after_script(),
            ("git", "rm" | "mv") => operands
                .skip_while(|word| *word != self.subcommand())
                .skip(1)
                .collect(),
            (
                "gofmt" | "gofumpt" | "goimports" | "rustfmt" | "black" | "oxfmt" | "clang-format",
                _,
            ) => operands
                .filter(|word| word.trim_start_matches('.').contains('.'))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The files that `sed` or `perl` is given.
    fn operands_after_script(&self) -> Vec<&'a str> {
        let (mut files, mut has_script) = (Vec::new(), false);
        let mut words = self.arguments().iter();
        while let Some(word) = words.next() {
            if matches!(*word, "-e" | "-f" | "-pe" | "-ne") {
                has_script = words.next().is_some();
            } else if !word.starts_with('-') && !unquote(word).is_empty() {
                files.push(unquote(word));
            }
        }
        files.split_off(files.len().min(usize::from(!has_script)))
    }

    /// The files that it prints, for hosts whose agents read through the shell.
    pub(crate) fn files_shown(&self) -> Vec<String> {
        let mut files = match self.program() {
            "sed" if !self.edits_in_place() => self.operands_after_script(),
            "cat" | "nl" | "head" | "tail" | "bat" => self.operands().collect(),
            _ => return Vec::new(),
        };
        files.retain(|word| word.contains(['.', '/']) && !word.contains(['$', '*', '`', '{', ' ']));
        files
            .into_iter()
            .map(|file| paths::join(&self.folder, file))
            .collect()
    }
}

const VIEWERS: &str = ": [ [[ ag awk basename bat break cat cd cmp column continue cut date df diff dirname du echo egrep env \
    export false fd fgrep file find grep head jq less local ls lsof mkdir more nl od pgrep pi-refactor popd printenv \
    printf ps pushd pwd read readlink realpath rg sed set sleep sort stat strings tail tee test tr tree true type uname \
    uniq unset wc which command xxd";

fn is_viewer(program: &str) -> bool {
    static NAMES: LazyLock<BTreeSet<&str>> = LazyLock::new(|| VIEWERS.split(' ').collect());
    NAMES.contains(program)
}
