//! The one table of test runners, compilers and linters: how each is called, and how its output shows the result.

use std::sync::LazyLock;

use regex::Regex;

use super::quote::regex;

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
        command: r"go (test|build|vet)|gotestsum|golangci-lint|staticcheck",
        failing_test: &[r"--- FAIL: (\S+)"],
        failure: &[
            r"^(?:vet: )?\S+\.go:[0-9]+:[0-9]+: ",
            r"^panic: ",
            r"^FAIL(?:$|[\t :])",
        ],
        success: &[r"^ok[ \t]", r"^PASS(?:$|[ :])", r"^0 issues\."],
    },
    Runner {
        command: r"pytest|py\.test|tox|nox|mypy|pyright|ruff check|flake8|pylint|python[0-9.]* (-m (pytest|unittest|mypy|ruff check|compileall|py_compile)|manage\.py test)",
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
        command: r"((pnpm|yarn|bun) )?(tsc|tsgo|vue-tsc|eslint|oxlint|(biome|ultracite|deno) (check|lint|ci)|(next|vite) build)",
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
        command: r"(g?make( -\S+)*$)|(g?make|just|task|mise|rake|npm|pnpm|yarn|bun|turbo|nx|deno task|composer)( \S+){0,3}? (\S+[:_-])?(tests?|check|lint|build|type-?check|compile|verify|validate|ci|all)([:_-]\S+)?|((ba|z)?sh |node |python[0-9.]* |ruby |tsx |bun )?(\S*[/_.-])?(tests?|check|build|lint|verify|ci)([/_.-]\S*)?|pre-commit run",
        failing_test: &[],
        failure: &[
            r"^npm (?:ERR!|error) ",
            r"ELIFECYCLE",
            r"^(?:[A-Z][A-Za-z]*)?Error(?: \[\S+\])?: ",
        ],
        success: &[],
    },
];

fn union(patterns: impl Iterator<Item = &'static &'static str>) -> Regex {
    // A class such as `\S` would cover all of Unicode and slow the search, so it is spelt out.
    let patterns: Vec<String> = patterns
        .map(|pattern| pattern.replace(r"\S", r"[^ \t\r\n]"))
        .collect();
    regex(&format!("(?mR){}", patterns.join("|")))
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
    COMMAND.is_match(invocation)
        && !invocation
            .split(' ')
            .any(|word| matches!(word, "--version" | "--help" | "install"))
}

pub(super) fn shows_failure(output: &str) -> bool {
    FAILURE.is_match(output)
}

pub(super) fn shows_failing_test(output: &str) -> bool {
    FAILING_TEST.is_match(output)
}

pub(super) fn shows_success(output: &str) -> bool {
    SUCCESS.is_match(output)
}

/// In order of appearance, with repeats.
pub(super) fn failing_tests(output: &str) -> impl Iterator<Item = &str> {
    FAILING_TEST
        .captures_iter(output)
        .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()))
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

pub(super) fn shows_missing_folder(output: &str) -> bool {
    static NO_FOLDER: LazyLock<Regex> =
        LazyLock::new(|| regex(r"\bcd:.*(?:[Nn]o such file or directory|can't cd to)"));
    output.lines().take(2).any(|line| NO_FOLDER.is_match(line))
}

/// git begins its errors as compilers do.
pub(super) fn shows_git_error(output: &str) -> bool {
    static GIT_ERROR: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"(?m)^(?:CONFLICT \(|error: (?:could not apply|failed to push|pathspec|Your local changes)|fatal: )",
        )
    });
    GIT_ERROR.is_match(output)
}

/// The program that the shell could not find.
pub(super) fn missing_program(output: &str) -> Option<&str> {
    static MISSING: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"(?mR)command not found: ([^ \r\n]+)$|([^ :\r\n]+): command not found$|sh: [0-9]+: ([^ :\r\n]+): not found$",
        )
    });
    output
        .contains("not found")
        .then(|| MISSING.captures(output))??
        .iter()
        .skip(1)
        .flatten()
        .next()
        .map(|name| name.as_str())
}
