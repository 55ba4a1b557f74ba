//! Reads enough of a shell command to tell which programs it runs and whether they change files. It runs nothing.

use std::collections::BTreeSet;
use std::sync::LazyLock;

/// One program's run within a command.
#[derive(Debug, Default)]
pub(crate) struct Step<'a> {
    /// As typed, quotes included, but without redirections.
    pub(crate) words: Vec<&'a str>,
    /// The files that its output is redirected to.
    pub(crate) targets: Vec<&'a str>,
    pub(crate) then: Link,
    /// How many words come before the program.
    wrappers: usize,
}

/// What joins a step to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Link {
    And,
    Pipe,
    Background,
    /// `;`, `||`, a line break or the end.
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Shows what is there, so its output says nothing of its own success.
    Views,
    Changes,
    Runs,
}

pub(crate) fn steps(command: &str) -> Vec<Step<'_>> {
    let (mut steps, mut step) = (Vec::new(), Step::default());
    let mut here_documents = Vec::new();
    let mut rest = command;
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r']);
        let operators = [
            "\\\n", "&&", "||", "|&", "&>>", "&>", "<<<", "<<-", "<<", ">>", ">&", ">", "<", "|",
            "&", ";", "\n", "(", ")",
        ];
        let unnumbered = rest
            .strip_prefix(['1', '2'])
            .filter(|after| after.starts_with('>'))
            .unwrap_or(rest);
        let may_be_operator =
            unnumbered.starts_with(['\\', '&', '|', '<', '>', ';', '\n', '(', ')']);
        let operator =
            may_be_operator.then(|| operators.into_iter().find(|it| unnumbered.starts_with(it)));
        let Some(operator) = operator.flatten() else {
            match rest.chars().next() {
                None => break,
                Some('#') => rest = &rest[rest.find('\n').unwrap_or(rest.len())..],
                Some(_) => step.words.push(take_word(&mut rest)),
            }
            continue;
        };
        rest = &unnumbered[operator.len()..];
        match operator {
            "\\\n" | "(" | ")" => {}
            ">" | ">>" | "&>" | "&>>" => step.targets.push(unquote(take_word(&mut rest))),
            "<<" | "<<-" => here_documents.push(unquote(take_word(&mut rest))),
            ">&" | "<" | "<<<" => drop(take_word(&mut rest)),
            _ => {
                step.then = match operator {
                    "&&" => Link::And,
                    "|" | "|&" => Link::Pipe,
                    "&" => Link::Background,
                    _ => Link::Other,
                };
                steps.push(std::mem::take(&mut step));
                if operator == "\n" {
                    here_documents
                        .drain(..)
                        .for_each(|end| skip_here_document(&mut rest, end));
                }
            }
        }
    }
    steps.push(step);
    steps.retain(|step| !step.words.is_empty() || !step.targets.is_empty());
    steps
        .iter_mut()
        .for_each(|step| step.wrappers = step.words.len() - without_wrappers(&step.words).len());
    steps
}

/// Also counts a script given on the spot that writes files, since agents often edit that way.
pub(crate) fn changes_files(command: &str, steps: &[Step]) -> bool {
    let writes = || {
        ["write_text(", "writeFile", "Bun.write(", ".write("]
            .iter()
            .any(|call| command.contains(call))
    };
    let interprets = |step: &Step| {
        ["python", "node", "bun", "ruby"]
            .iter()
            .any(|name| step.program().starts_with(name))
    };
    steps
        .iter()
        .any(|step| step.effect() == Effect::Changes || (interprets(step) && writes()))
}

fn take_word<'a>(rest: &mut &'a str) -> &'a str {
    let text = rest.trim_start_matches([' ', '\t']);
    let (mut bytes, mut depth) = (text.bytes().enumerate(), 0_usize);
    let end = loop {
        match bytes.next() {
            None => break text.len(),
            Some((_, b'\\')) => drop(bytes.next()),
            Some((_, quote @ (b'\'' | b'"' | b'`'))) => skip_quoted(&mut bytes, quote),
            Some((_, b'(')) => depth += 1,
            Some((_, b')')) if depth > 0 => depth -= 1,
            Some((at, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'&' | b'|' | b'<' | b'>' | b')'))
                if depth == 0 =>
            {
                break at;
            }
            Some(_) => {}
        }
    };
    *rest = &text[end..];
    &text[..end]
}

fn skip_quoted(bytes: &mut impl Iterator<Item = (usize, u8)>, quote: u8) {
    while let Some((_, byte)) = bytes.next().filter(|(_, byte)| *byte != quote) {
        if byte == b'\\' && quote != b'\'' {
            bytes.next();
        }
    }
}

fn skip_here_document(rest: &mut &str, end: &str) {
    while !rest.is_empty() {
        let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
        *rest = after;
        if line.trim() == end {
            break;
        }
    }
}

pub(crate) fn unquote(word: &str) -> &str {
    word.trim_matches(['\'', '"'])
}

/// Skips variables, keywords, and wrappers such as `timeout 60` or `uv run`.
fn without_wrappers<'w, 'a>(mut words: &'w [&'a str]) -> &'w [&'a str] {
    loop {
        words = match words {
            [
                "uv" | "poetry" | "pipenv" | "pdm" | "hatch",
                "run",
                rest @ ..,
            ]
            | [
                "bundle" | "pnpm" | "npm" | "yarn" | "mise",
                "exec" | "dlx",
                rest @ ..,
            ] => rest,
            ["command", "-v", ..] | ["env"] => return words,
            [
                "env" | "time" | "timeout" | "sudo" | "nice" | "nohup" | "exec" | "command"
                | "xargs",
                rest @ ..,
            ]
            | [
                "npx" | "bunx" | "uvx" | "if" | "then" | "else" | "do" | "while" | "{" | "!",
                rest @ ..,
            ] => rest,
            [word, rest @ ..] if word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => rest,
            [word, rest @ ..] if is_assignment(word) => rest,
            _ => return words,
        };
    }
}

impl<'a> Step<'a> {
    /// The words from the program on.
    pub(crate) fn invocation(&self) -> &[&'a str] {
        &self.words[self.wrappers..]
    }

    /// The program's name without its folder.
    pub(crate) fn program(&self) -> &'a str {
        self.invocation()
            .first()
            .and_then(|word| unquote(word).rsplit('/').next())
            .unwrap_or_default()
    }

    pub(crate) fn arguments(&self) -> &[&'a str] {
        self.invocation().get(1..).unwrap_or_default()
    }

    /// `status` in `git -C app --no-pager status`.
    pub(crate) fn subcommand(&self) -> &'a str {
        let mut arguments = self.arguments();
        loop {
            arguments = match arguments {
                ["-C" | "-c", _, rest @ ..] => rest,
                [option, rest @ ..] if option.starts_with(['-', '+']) => rest,
                _ => return arguments.first().copied().unwrap_or_default(),
            };
        }
    }

    /// The files that it prints, for hosts whose agents read through the shell.
    pub(super) fn files_shown(&self) -> impl Iterator<Item = &'a str> {
        let prints = matches!(
            self.program(),
            "cat" | "sed" | "nl" | "head" | "tail" | "bat"
        ) && self.effect() == Effect::Views;
        let operands = self
            .arguments()
            .iter()
            .filter(move |word| prints && !word.starts_with('-'))
            .map(|word| unquote(word));
        let is_plain =
            |word: &&str| word.contains(['.', '/']) && !word.contains(['$', '*', '`', '{', ' ']);
        operands
            .skip(usize::from(self.program() == "sed"))
            .filter(is_plain)
    }

    /// The files that it writes, as far as its words name them.
    pub(crate) fn files_written(&self) -> Vec<&'a str> {
        let operands = self
            .arguments()
            .iter()
            .filter(|word| !word.starts_with('-'));
        let operands = operands.map(|word| unquote(word));
        let mut files = self.targets.clone();
        match self.program() {
            "rm" | "mv" | "touch" | "tee" | "rmdir" => files.extend(operands),
            "cp" | "ln" | "rsync" | "chmod" | "truncate" => files.extend(operands.rev().take(1)),
            "sed" | "perl" if self.own_effect() == Effect::Changes => {
                files.extend(operands.filter(|word| !word.is_empty()).skip(1));
            }
            _ => {}
        }
        files.retain(|file| !file.starts_with("/dev/") && !file.contains('*'));
        files
    }

    pub(crate) fn effect(&self) -> Effect {
        if self.targets.iter().any(|target| !is_scratch(target)) {
            return Effect::Changes;
        }
        self.own_effect()
    }

    /// Whatever its output is redirected to.
    pub(crate) fn own_effect(&self) -> Effect {
        let has = |options: &[&str]| self.arguments().iter().any(|word| options.contains(word));
        let operands = || {
            self.arguments()
                .iter()
                .filter(|word| !word.starts_with('-'))
                .map(|word| unquote(word))
        };
        let in_place = || {
            let short = |word: &str| {
                word.strip_prefix('-').is_some_and(|flags| {
                    flags
                        .trim_start_matches(['p', 'n', 'E', '0'])
                        .starts_with('i')
                })
            };
            self.arguments()
                .iter()
                .any(|word| short(word) || word.starts_with("--in-place"))
        };
        let changes = match (self.program(), self.subcommand()) {
            ("sed" | "perl", _) => in_place(),
            ("rm" | "mv" | "touch" | "tee" | "truncate" | "rmdir", _) => {
                !operands().all(is_scratch)
            }
            ("cp" | "ln" | "rsync" | "chmod", _) => !operands().next_back().is_none_or(is_scratch),
            ("patch" | "apply_patch", _) | ("go", "get" | "generate" | "fmt") => true,
            ("find", _) => has(&["-delete", "-i"]),
            ("gofmt" | "goimports" | "prettier", _) => has(&["-w", "--write"]),
            ("go", "mod") => has(&["tidy", "init", "edit", "vendor"]),
            ("git", "stash") => !has(&["list", "show"]),
            ("git", "checkout" | "switch") => !has(&["-b", "-c"]) || operands().count() > 2,
            ("git", "reset") => has(&["--hard"]),
            ("git", verb) => "apply am restore merge rebase pull cherry-pick revert rm mv clean"
                .split(' ')
                .any(|known| known == verb),
            (
                "npm" | "pnpm" | "yarn" | "bun" | "cargo" | "uv" | "poetry",
                "add" | "remove" | "uninstall" | "update",
            ) => true,
            ("npm" | "pnpm" | "bun", "install" | "i") => operands().count() > 1,
            ("black" | "rustfmt" | "isort", _) | (_, "fmt" | "format") => {
                !has(&["--check", "--diff"])
            }
            ("npm" | "pnpm" | "yarn" | "bun" | "mise", "run")
                if has(&["fmt", "format", "fix", "lint:fix"]) =>
            {
                true
            }
            _ => has(&["--fix", "--write"]),
        };
        match self.program() {
            _ if changes => Effect::Changes,
            "git"
                if !matches!(
                    self.subcommand(),
                    "commit" | "push" | "fetch" | "clone" | "add" | "bisect"
                ) =>
            {
                Effect::Views
            }
            program if program.is_empty() || is_viewer(program) => Effect::Views,
            _ => Effect::Runs,
        }
    }
}

const VIEWERS: &str = "[ [[ } ag awk basename bat cat cd cmp column cut date df diff dirname done du echo egrep env esac \
    export false fd fgrep fi file find for grep head jq less ls lsof mkdir more nl od pgrep pi-refactor popd printenv \
    printf ps pushd pwd readlink realpath rg sed set sleep sort stat strings tail tee test tr tree true type uname uniq \
    wc which command xxd yq";

fn is_viewer(program: &str) -> bool {
    static NAMES: LazyLock<BTreeSet<&str>> = LazyLock::new(|| VIEWERS.split(' ').collect());
    NAMES.contains(program)
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        name.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    })
}

/// Outside any worktree that matters, or a log.
pub(crate) fn is_scratch(path: &str) -> bool {
    [
        "/dev/",
        "/tmp/",
        "/var/",
        "/private/",
        "$TMPDIR",
        "${TMPDIR",
    ]
    .iter()
    .any(|folder| path.starts_with(folder))
        || path.ends_with(".log")
}
