//! Programs that only run another: `timeout 60`, `uv run --extra dev`, `docker compose exec app`.

use crate::trace::patterns::is_among;

struct Wrapper {
    /// Its options that take a value.
    valued: &'static str,
    /// How many operands of its own come before the program.
    operands: usize,
}

/// Skips variables and wrappers.
pub(super) fn without_wrappers<'w, 'a>(mut words: &'w [&'a str]) -> &'w [&'a str] {
    loop {
        words = match words {
            [word, rest @ ..] if is_assignment(word) => rest,
            _ => match wrapped(words) {
                Some(rest) if !rest.is_empty() => rest,
                _ => return words,
            },
        };
    }
}

/// The words that a wrapper runs, if `words` begin with one.
fn wrapped<'w, 'a>(words: &'w [&'a str]) -> Option<&'w [&'a str]> {
    const PYTHON: &str = "--extra --with --group --only-group --python -p --project --directory --package --env-file \
        --with-requirements --with-editable --index --from --spec -n --name -e --environment";
    const NODE: &str = "-p --package --filter -F -C --dir --prefix -w --workspace --cwd";
    const CONTAINER: &str = "-e --env -u --user -w --workdir -v --volume -p --publish -f --file --name --network \
        --entrypoint --platform --env-file --profile --mount";
    let skip = |rest, valued, operands| Some(Wrapper { valued, operands }.skip(rest));
    let (program, rest) = words.split_first()?;
    match (program.rsplit('/').next()?, rest) {
        ("command", ["-v" | "-V", ..]) => None,
        (
            "uv" | "poetry" | "pipenv" | "pdm" | "hatch" | "pixi" | "pipx" | "conda" | "mamba",
            ["run", rest @ ..],
        )
        | ("uvx", rest) => skip(rest, PYTHON, 0),
        ("npx" | "bunx" | "pnpx", _) => skip(rest, NODE, 0),
        ("pnpm" | "npm" | "yarn" | "bun" | "bundle", _) => match skip(rest, NODE, 0)? {
            ["exec" | "dlx" | "x", rest @ ..] => skip(rest, NODE, 0),
            _ => None,
        },
        ("docker" | "podman" | "docker-compose", _) => {
            match skip(
                rest.strip_prefix(&["compose"]).unwrap_or(rest),
                CONTAINER,
                0,
            )? {
                ["exec" | "run", rest @ ..] => skip(rest, CONTAINER, 1),
                _ => None,
            }
        }
        ("mise", ["exec" | "x", ..])
        | ("op" | "doppler" | "devbox" | "infisical", ["run", ..])
        | ("dotenv" | "dotenvx", _) => after(rest, &["--"]),
        ("nix", ["develop" | "shell", ..]) => after(rest, &["-c", "--command"]),
        ("direnv", ["exec", rest @ ..]) | ("rustup", ["run", rest @ ..]) => skip(rest, "", 1),
        ("timeout" | "gtimeout", _) => skip(rest, "-s -k --signal --kill-after", 1),
        ("xargs", _) => skip(rest, "-I -n -P -L -d -a", 0),
        ("env" | "sudo" | "nice", _) => skip(rest, "-u -C -n -g", 0),
        (
            "time" | "nohup" | "exec" | "command" | "stdbuf" | "caffeinate" | "xvfb-run"
            | "cross-env" | "corepack" | "rtk",
            _,
        ) => skip(rest, "", 0),
        _ => None,
    }
}

impl Wrapper {
    fn skip<'w, 'a>(&self, mut words: &'w [&'a str]) -> &'w [&'a str] {
        loop {
            words = match words {
                [option, _, rest @ ..] if is_among(option, self.valued) => rest,
                [option, rest @ ..] if option.starts_with('-') => rest,
                _ => return words.get(self.operands..).unwrap_or_default(),
            };
        }
    }
}

fn after<'w, 'a>(words: &'w [&'a str], marks: &[&str]) -> Option<&'w [&'a str]> {
    let mark = words.iter().position(|word| marks.contains(word))?;
    Some(&words[mark + 1..])
}

/// The script that `bash -c` and its like are given: the number of its word.
pub(super) fn inline_script(words: &[&str]) -> Option<usize> {
    let invocation = without_wrappers(words);
    let program = invocation.first()?.rsplit('/').next()?;
    let takes_script = |word: &&str| match program {
        "sh" | "bash" | "zsh" | "dash" => {
            word.starts_with('-') && !word.starts_with("--") && word.ends_with('c')
        }
        "nix-shell" => *word == "--run",
        _ => false,
    };
    let script = words.len() - invocation.len() + invocation.iter().position(takes_script)? + 1;
    (script < words.len()).then_some(script)
}

pub(crate) fn is_assignment(word: &str) -> bool {
    let is_name = |name: &str| {
        name.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    word.split_once('=').is_some_and(|(name, _)| is_name(name))
}

pub(crate) fn unquote(word: &str) -> &str {
    word.trim_matches(['\'', '"'])
}
