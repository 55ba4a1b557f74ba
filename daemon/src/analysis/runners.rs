//! The one table of test runners, compilers and linters: how each is called, and how its output shows the result.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use crate::trace::patterns::{any_of, is_among, regex};
use crate::trace::shell::Step;

/// Each pattern matches within one line. Any runner's output may appear under any command, since scripts wrap them.
struct Runner {
    /// Matches the start of `program arguments…`.
    command: &'static str,
    /// A failing test. The one group in each is its name.
    failing_test: &'static [&'static str],
    /// A compiler's or linter's error, or a run's verdict of failure.
    failure: &'static [&'static str],
    /// A run's verdict of success.
    success: &'static [&'static str],
}

const RUNNERS: &[Runner] = &[
    Runner {
        command: r"cargo (\+\S+ )?(test|t|nextest|build|check|clippy|bench|doc|fmt)|rustc",
        failing_test: &[
            r"^(?:    )?test (.+) \.\.\. FAILED",
            r"^---- (.+) stdout ----",
            r"^ +FAIL \[ *[0-9.]+s\] .*? (\S+)$",
        ],
        failure: &[r"^error(?:\[E[0-9]+\])?: ", r"^test result: FAILED"],
        success: &[
            r"^test result: ok\.",
            r"^ +Finished ",
            r"^ +Summary \[.* passed",
        ],
    },
    Runner {
        command: r"go (test|build|vet)|gotestsum|golangci-lint run|staticcheck",
        failing_test: &[r"--- FAIL: (\S+)"],
        failure: &[
            r"^(?:vet: )?\S+\.go:[0-9]+:[0-9]+: ",
            r"^panic: ",
            r"^[1-9][0-9]* issues?:$",
            r"^FAIL(?:$|[\t :])",
        ],
        success: &[r"^ok[ \t]", r"^PASS(?:$|[ :])", r"^0 issues\."],
    },
    Runner {
        command: r"pytest|py\.test|tox|nox|mypy|pyright|ruff check|(ruff format|black|isort) (\S+ )*--check|flake8|pylint|python[0-9.]* (-[A-Za-z] )*?(-m (pytest|unittest|mypy|ruff check|compileall|py_compile)|manage\.py test)",
        failing_test: &[
            r"^(?:FAILED|ERROR) (\S+\.py(?:::\S+)?)",
            r"^(\S+\.py::\S+) (?:FAILED|ERROR)",
            r"^(?:FAIL|ERROR): (test\S*) \(",
        ],
        failure: &[
            r"^Traceback \(most recent call last\)",
            r"^(?:=+ )?[1-9][0-9]* (?:failed|errors?)(?:, | in )",
            r"^FAILED \(",
            r"^E   +[A-Za-z]",
            r"^\S+\.pyi?:[0-9]+:(?:[0-9]+:)? (?:error:|[A-Z]+[0-9]{3})",
            r"^Found [1-9][0-9]* errors?(?:\.| in )",
        ],
        success: &[
            r"^(?:=+ )?[0-9]+ passed",
            r"^OK(?:$| \()",
            r"^Success: no issues",
            r"^All checks passed",
        ],
    },
    Runner {
        command: r"jest|vitest|mocha|ava|playwright test|(bun|deno) test|node (\S+ )*--test|((pnpm|yarn|bun) )(jest|vitest|mocha|playwright)",
        failing_test: &[
            r"^  ● ([A-Za-z]\S*(?: \S+)+)$",
            r"^ *FAIL +(\S+ > .+)$",
            r"^ *✖ (.+) \([0-9.]+m?s\)$",
            r"^ +✕ (.+?)(?: \([0-9.]+ m?s\))?$",
            r"^\(fail\) (.+?)(?: \[[0-9.]+m?s\])?$",
            r"^ *not ok [0-9]+ -? ?(.+)$",
        ],
        failure: &[
            r"^ *FAIL ",
            r"^ *(?:Tests|Test Files|Test Suites):? +[1-9][0-9]* failed",
            r"^ +[1-9][0-9]* (?:failing|fail|failed)$",
            r"^(?:#|ℹ) fail [1-9]",
        ],
        success: &[
            r"^ *Tests:? +(?:[0-9]+ skipped, )?[0-9]+ passed",
            r"^ +[0-9]+ (?:passing|passed) \(",
            r"^(?:#|ℹ) fail 0",
            r"^ +0 fail$",
        ],
    },
    Runner {
        command: r"((pnpm|yarn|bun) )?(tsc|tsgo|vue-tsc|eslint|oxlint|(biome|ultracite|deno) (check|lint|ci)|(next|vite) build|(prettier|oxfmt) (\S+ )*--check)",
        failing_test: &[],
        failure: &[
            r"error TS[0-9]+: ",
            r"^ +[0-9]+:[0-9]+ +error  ",
            r"^Type error: ",
            r"^Failed to compile",
            r"^\S+ (?:lint/\S+|format|parse|assist/\S+) +(?:FIXABLE +)?━",
        ],
        success: &[r"Compiled successfully", r"built in [0-9.]+m?s"],
    },
    Runner {
        command: r"gcc|g\+\+|cc|c\+\+|clang(\+\+)?|ninja|ctest|cmake --build|meson (test|compile)|swift (build|test)|xcodebuild|zig (build|test)|bazel (build|test)",
        failing_test: &[
            r"^\[  FAILED  \] ([A-Za-z][^\s,]*)",
            r"^[\t ]+[0-9]+ - (\S+) \((?:Failed|SEGFAULT|Timeout)\)",
        ],
        failure: &[
            r"^\S+:(?:[0-9]+:)* (?:fatal )?error: ",
            r"undefined reference to ",
            r"^g?make(?:\[[0-9]+\])?: \*\*\* ",
            r"^ninja: build stopped",
        ],
        success: &[
            r"^\[  PASSED  \]",
            r"^100% tests passed",
            r"^Build complete!",
        ],
    },
    Runner {
        command: r"mvnw?|gradlew?|javac|sbt",
        failing_test: &[
            r"^\[ERROR\] (\S+) +(?:-- )?Time elapsed.*<<< (?:FAILURE|ERROR)!",
            r"^\[ERROR\]   ([A-Z]\S*?\.[A-Za-z0-9_]+)[: ]",
            r"^(\S+ > .+) FAILED$",
        ],
        failure: &[
            r"^\[ERROR\] \S+:\[[0-9]+,[0-9]+\] ",
            r"^e: \S+\.kts?:",
            r"^(?:\[INFO\] )?BUILD FAIL(?:URE|ED)",
        ],
        success: &[r"^(?:\[INFO\] )?BUILD SUCCESS"],
    },
    Runner {
        command: r"dotnet (build|test)|rspec|rubocop|phpunit|pest|mix (test|compile)|(dart|flutter) (test|analyze)|shellcheck|bats",
        failing_test: &[r"^ +Failed (\S+) \[", r"^rspec (\./\S+) #"],
        failure: &[
            r"error CS[0-9]+: ",
            r"^Failed! ",
            r"^FAILURES!",
            r"^[0-9]+ (?:examples|tests), [1-9][0-9]* failures?",
        ],
        success: &[
            r"^Passed! ",
            r"^Build succeeded",
            r"^[0-9]+ (?:examples|tests), 0 failures",
        ],
    },
    // Task runners and scripts count as checks when their names say so.
    Runner {
        command: r"(g?make( -\S+)*$)|(g?make|just|task|mise|rake|npm|pnpm|yarn|bun|turbo|nx|deno task|composer)( \S+){0,3}? (\S+[:_-])?(tests?|check|lint|build|type-?check|compile|verify|validate|ci|all)([:_-]\S+)?|((ba|z)?sh |node |python[0-9.]* |ruby |tsx |bun )?(\S*[/_.-])?(tests?|check|build|lint|verify|ci)([/_.-]\S*)?|pre-commit run|terraform validate",
        failing_test: &[],
        failure: &[
            r"^npm (?:ERR!|error) ",
            r"ELIFECYCLE",
            r"^ERROR task failed",
            r"^error: script .* exited with code",
            r"^(?:[A-Z][A-Za-z]*)?Error(?: \[\S+\])?: ",
        ],
        success: &[],
    },
];

/// What task runners put before each line of a task's output: `[lint] `, `web:test: `, `packages/ui test: `.
const TASK_PREFIX: &str =
    r"(?:\[[a-z/][a-z0-9:/_-]*\] |[@a-z][a-z0-9/_-]*(?::|/[a-z0-9_-]+ )[a-z][a-z:-]*: )?";

/// A class such as `\S` would cover all of Unicode and slow the search, so it is spelt out.
fn spelt_out(pattern: &str) -> String {
    pattern.replace(r"\S", r"[^ \t\r\n]")
}

/// One pattern of the table, ready to compile.
fn alone(pattern: &str) -> String {
    match pattern.strip_prefix('^') {
        Some(rest) => spelt_out(&format!("(?m)^{TASK_PREFIX}{rest}")),
        None => spelt_out(pattern),
    }
}

fn union(patterns: impl Iterator<Item = &'static &'static str>) -> Regex {
    let (mut at_start, mut anywhere) = (Vec::new(), Vec::new());
    for pattern in patterns {
        match pattern.strip_prefix('^') {
            Some(rest) => at_start.push(rest),
            None => anywhere.push(*pattern),
        }
    }
    let at_start = format!("(?mR)^{TASK_PREFIX}(?:{})", at_start.join("|"));
    anywhere.insert(0, &at_start);
    regex(&spelt_out(&anywhere.join("|")))
}

static FAILING_TEST: LazyLock<Regex> =
    LazyLock::new(|| union(RUNNERS.iter().flat_map(|it| it.failing_test)));
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    union(
        RUNNERS
            .iter()
            .flat_map(|it| it.failure.iter().chain(it.failing_test)),
    )
});
static SUCCESS: LazyLock<Regex> = LazyLock::new(|| union(RUNNERS.iter().flat_map(|it| it.success)));

/// Whether `program arguments…` builds, tests or lints.
pub(super) fn is_check(invocation: &str) -> bool {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        let commands: Vec<&str> = RUNNERS.iter().map(|runner| runner.command).collect();
        regex(&format!(
            "^(?:{})(?: |$)",
            commands.join("|").replace(r"\S", "[^ ]")
        ))
    });
    static NO_CHECK: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r" (?:--version|--help|-h|--list|-list|--listTests|--collect-only|--init|--watch|--showConfig)(?: |$)",
            r"^(?:npm|pnpm|yarn|bun|mise|composer) (?:ci|i|install|view|info|why|ls|list|tasks|config|audit|outdated)(?: |$)",
            r"^(?:g?make|ninja|mvnw?|gradlew?) (?:-n|install|clean|help|tasks|dependencies)$",
            r"^[^ ]+ (?:version|help|list)$|^go (?:run|doc)",
        ])
    });
    COMMAND.is_match(invocation) && !NO_CHECK.is_match(invocation)
}

/// Whether a check prints nothing when all is well.
pub(super) fn passes_in_silence(step: &Step) -> bool {
    let is_gos = step.program() == "go" && matches!(step.subcommand(), "build" | "vet");
    is_gos
        || step.has(&["--check"])
        || is_among(
            step.program(),
            "tsc tsgo eslint gcc g++ cc clang javac shellcheck staticcheck",
        )
}

pub(super) fn shows_failure(output: &str) -> bool {
    // Tests that pass log errors too.
    static LOGGED: LazyLock<Regex> = LazyLock::new(|| regex(r"Error(?: \[[^ ]+\])?: $"));
    let mut has_logged_error = false;
    for found in FAILURE.find_iter(output) {
        if !LOGGED.is_match(found.as_str()) {
            return true;
        }
        has_logged_error = true;
    }
    has_logged_error && !shows_success(output)
}

pub(super) fn shows_failing_test(output: &str) -> bool {
    FAILING_TEST.is_match(output)
}

pub(super) fn shows_success(output: &str) -> bool {
    SUCCESS.is_match(output)
}

/// How many different verdicts of success the output holds.
pub(super) fn kinds_of_success(output: &str) -> usize {
    static KINDS: LazyLock<RegexSet> = LazyLock::new(|| {
        let patterns = RUNNERS.iter().flat_map(|it| it.success);
        let patterns = patterns.map(|pattern| alone(pattern));
        RegexSet::new(patterns).expect("the patterns are valid")
    });
    let verdicts: Vec<&str> = successes(output).collect();
    KINDS.matches(&verdicts.join("\n")).iter().count()
}

pub(super) fn successes(output: &str) -> impl Iterator<Item = &str> {
    SUCCESS.find_iter(output).map(|found| found.as_str())
}

/// Whether a runner says that it ran no test, and none says that it ran any.
pub(super) fn shows_no_tests(output: &str) -> bool {
    static NONE: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"no tests to run|no test files|no tests ran|collected 0 items|running 0 tests|Ran 0 tests|No tests? (?:files )?(?:were )?found",
            r" 0 pass(?:ed|ing)?(?-u:\b)|(?:#|ℹ) pass 0|Tests:? +[0-9]+ skipped(?:, [0-9]+ total| \()",
        ])
    });
    static SOME: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"(?mR)(?:^|\] )ok[ \t]+[^ \t]+[ \t]+(?:\(cached\)|[0-9.]+s)(?:[ \t]+coverage[^\[\n]*)?$",
            r"[1-9][0-9]* (?:pass|issues)|(?:#|ℹ) pass [1-9]|--- PASS|Ran [1-9]",
        ])
    });
    // `go test ./... | tail` may show only packages that have no tests.
    let is_explicit = |found: regex::Match| {
        found.as_str() != "no test files" || output.trim().lines().count() == 1
    };
    NONE.find_iter(output).any(is_explicit) && !SOME.is_match(output)
}

/// In order, without repeats, the cases of a test that is named itself, or the short forms of a name also given in full.
pub(super) fn failing_tests(output: &str) -> Vec<&str> {
    // Finding the group is far quicker in one pattern than in their union.
    static EACH: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        let patterns = RUNNERS.iter().flat_map(|it| it.failing_test);
        patterns.map(|pattern| regex(&alone(pattern))).collect()
    });
    let mut seen = HashSet::new();
    let mut names = Vec::new();
    for line in FAILING_TEST.find_iter(output).map(|found| found.as_str()) {
        let pattern = EACH.iter().find(|pattern| pattern.is_match(line));
        let name = pattern.and_then(|pattern| pattern.captures(line)?.get(1));
        names.extend(
            name.map(|name| name.as_str())
                .filter(|name| seen.insert(*name)),
        );
    }
    let mut short_forms = HashSet::new();
    for name in &names {
        let tails = name
            .match_indices(['.', '›'])
            .map(|(at, mark)| name[at + mark.len()..].trim_start());
        short_forms.extend(tails);
    }
    let is_a_case = |name: &str| {
        name.split_once('/')
            .is_some_and(|(test, _)| seen.contains(test))
    };
    names.retain(|name| !short_forms.contains(name) && !is_a_case(name));
    names
}

/// Whether the line names a failing test, and does not go on to say why.
pub(super) fn only_names_a_test(line: &str) -> bool {
    FAILING_TEST
        .find(line)
        .is_some_and(|found| !line[found.end()..].starts_with(" - "))
}

/// Whether the line points at a line of source, as a compiler's errors do.
pub(super) fn names_a_line(line: &str) -> bool {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| regex(r"\.[a-z]+[:(][0-9]+"));
    PLACE.is_match(line)
}

/// The numbers of the lines that show a failure, from 0.
pub(super) fn failure_lines(output: &str) -> impl Iterator<Item = usize> {
    FAILURE
        .find_iter(output)
        .scan((0, 0), |(line, counted), found| {
            *line +=
                memchr::memchr_iter(b'\n', &output.as_bytes()[*counted..found.start()]).count();
            *counted = found.start();
            Some(*line)
        })
}
