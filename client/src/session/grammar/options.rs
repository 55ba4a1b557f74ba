//! The options of each move. They are the command line's own definitions, so the two cannot disagree.

use clap::{Arg, Args, FromArgMatches};
use pi_refactor_protocol::{Action, Code, Error, OsText, Restart, Rewind};

use crate::args::{ConsentArgs, KeepArgs, RevertOptions, RewindScopeArgs, ScopeArgs};

pub(crate) const BASE: &str = "BASE=";

#[derive(Args)]
struct RestartOptions {
    #[command(flatten)]
    consent: ConsentArgs,
    #[command(flatten)]
    scope: ScopeArgs,
    /// Read and edit the packet first
    #[arg(long)]
    edit: bool,
    /// Make no model call to sharpen the packet
    #[arg(long)]
    plain: bool,
}

#[derive(Args)]
struct RewindOptions {
    #[command(flatten)]
    consent: ConsentArgs,
    #[command(flatten)]
    keep: KeepArgs,
    #[command(flatten)]
    scope: RewindScopeArgs,
    /// Rewind to the end of that turn instead of its start
    #[arg(long)]
    after: bool,
}

/// The options that say how to go about a move, and not where it goes.
#[derive(Debug, Default, serde::Serialize)]
pub(crate) struct Manner {
    pub(crate) yes: bool,
    pub(crate) dry_run: bool,
    /// Opens the packet in the host's editor first.
    pub(crate) edit: bool,
    /// Makes no model call to sharpen the packet.
    pub(crate) plain: bool,
    /// The user has rewound the conversation in the host's own way, and did not ask for this move.
    pub(crate) is_offer: bool,
}

impl From<ConsentArgs> for Manner {
    fn from(consent: ConsentArgs) -> Self {
        Self {
            yes: consent.yes,
            dry_run: consent.dry_run,
            ..Self::default()
        }
    }
}

impl ScopeArgs {
    pub(crate) fn add_to(self, restart: &mut Restart) -> Result<(), Error> {
        restart.from = self.from.or(restart.from);
        restart.clean |= self.clean;
        restart.all |= self.all;
        restart.keep_files |= self.keep_files;
        restart.abort |= self.abort;
        restart.keep_between_turns |= self.keep.keep_between_turns;
        restart.take.extend(self.take.into_iter().map(OsText::from));
        let paths = self.keep.keep.into_iter();
        restart.keep.extend(paths.map(OsText::from));
        if restart.base.is_some() && restart.from.is_some() {
            let cause = "BASE= and --from each say where to go.";
            return Err(Code::Usage.usage(cause, "Give only one of them."));
        }
        Ok(())
    }
}

impl KeepArgs {
    pub(crate) fn add_to(self, rewind: &mut Rewind) {
        rewind.keep_between_turns |= self.keep_between_turns;
        rewind.keep.extend(self.keep.into_iter().map(OsText::from));
    }
}

impl RewindScopeArgs {
    pub(crate) fn add_to(self, rewind: &mut Rewind) {
        rewind.forget |= self.forget;
        rewind.keep_files |= self.keep_files;
        rewind.files_only |= self.files_only;
    }
}

/// Every option of every move, each once.
pub(super) fn all() -> Vec<Arg> {
    let mut options: Vec<_> = definition::<RestartOptions>()
        .get_arguments()
        .cloned()
        .collect();
    for option in definition::<RewindOptions>().get_arguments() {
        if options.iter().all(|it| it.get_id() != option.get_id()) {
            options.push(option.clone());
        }
    }
    options
}

/// The option that a word such as `-n`, `--keep` or `--from=2` names.
pub(super) fn named(word: &str) -> Option<Arg> {
    let name = word.split('=').next()?;
    all().into_iter().find(|option| {
        let short = option.get_short().map(|letter| format!("-{letter}"));
        long_name(option) == name || short.is_some_and(|short| short == name)
    })
}

pub(super) fn long_name(option: &Arg) -> String {
    format!("--{}", option.get_long().unwrap_or_default())
}

/// `None` for a switch.
pub(super) fn value_name(option: &Arg) -> Option<&str> {
    let names = option
        .get_value_names()
        .filter(|_| option.get_action().takes_values())?;
    Some(names.first()?.as_str())
}

/// Adds `options` to what `action` already says.
pub(crate) fn add(action: &mut Action, options: &[String]) -> Result<Manner, Error> {
    let (bases, options): (Vec<_>, Vec<_>) = options
        .iter()
        .map(String::as_str)
        .partition(|option| option.starts_with(BASE));
    match action {
        Action::Restart(restart) => {
            let given: RestartOptions = read("A restart", &options)?;
            if let Some(base) = bases.last() {
                restart.base = Some(base[BASE.len()..].into());
            }
            given.scope.add_to(restart)?;
            Ok(Manner {
                edit: given.edit,
                plain: given.plain,
                ..given.consent.into()
            })
        }
        _ if !bases.is_empty() => Err(misread("Only a restart takes BASE=.")),
        Action::Rewind(rewind) => {
            let given: RewindOptions = read("A rewind", &options)?;
            rewind.after |= given.after;
            given.keep.add_to(rewind);
            given.scope.add_to(rewind);
            Ok(given.consent.into())
        }
        Action::Revert(revert) => {
            let given: RevertOptions = read("A revert", &options)?;
            revert.keep_between_turns |= given.keep_between_turns;
            Ok(given.consent.into())
        }
        Action::Undo => read::<ConsentArgs>("An undo", &options).map(Manner::from),
        Action::Restore(_) => read::<ConsentArgs>("A restore", &options).map(Manner::from),
    }
}

/// The hint is left to whoever knows the command's name.
pub(super) fn misread(cause: impl Into<String>) -> Error {
    Code::Usage.usage(cause, "")
}

fn definition<T: Args>() -> clap::Command {
    T::augment_args(clap::Command::new("refactor"))
        .no_binary_name(true)
        .args_override_self(true)
        .disable_help_flag(true)
}

fn read<T: Args + FromArgMatches>(subject: &str, options: &[&str]) -> Result<T, Error> {
    use clap::error::{ContextKind, ErrorKind};

    let matches = definition::<T>().try_get_matches_from(options);
    matches
        .and_then(|matches| T::from_arg_matches(&matches))
        .map_err(|error| {
            let name = |kind| {
                let shown = error.get(kind).map(ToString::to_string).unwrap_or_default();
                shown.split(' ').next().unwrap_or_default().to_owned()
            };
            let option = name(ContextKind::InvalidArg);
            misread(match error.kind() {
                ErrorKind::UnknownArgument => format!("{subject} does not take {option}."),
                ErrorKind::ArgumentConflict => {
                    let other = name(ContextKind::PriorArg);
                    format!("{option} and {other} cannot go together.")
                }
                ErrorKind::TooManyValues => format!("{option} takes no value."),
                _ => return missing_value(&option),
            })
        })
}

pub(super) fn missing_value(option: &str) -> Error {
    let is_path = named(option).is_some_and(|option| value_name(&option) == Some("PATH"));
    let wanted = if is_path { "path" } else { "number" };
    misread(format!("{option} needs a {wanted}."))
}
