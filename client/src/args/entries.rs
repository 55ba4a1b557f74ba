//! Who is entered in a race.

use clap::builder::NonEmptyStringValueParser;
use clap::{Arg, ArgAction, ArgMatches, Args, FromArgMatches};
use pi_refactor_protocol::Host;

#[derive(Clone)]
pub(crate) enum Entry {
    Host(Host, Option<String>),
    Command(String),
}

/// `--with` and `--run`, in the order given, which clap's derive cannot keep between two options.
pub(crate) struct Entries(pub(crate) Vec<Entry>);

impl Args for Entries {
    fn augment_args(command: clap::Command) -> clap::Command {
        let with = Arg::new("with")
            .long("with")
            .value_name("HOST[:MODEL]")
            .value_parser(parse_host)
            .help("Enter this agent program. May be repeated");
        let run = Arg::new("run")
            .long("run")
            .value_name("COMMAND")
            .value_parser(NonEmptyStringValueParser::new())
            .help("Enter this shell command, which gets the packet on stdin. May be repeated");
        command.args([with, run].map(|option| option.action(ArgAction::Append)))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Entries {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let places = |name| matches.indices_of(name).into_iter().flatten();
        let hosts = matches.get_many::<Entry>("with").into_iter().flatten();
        let commands = matches.get_many::<String>("run").into_iter().flatten();
        let mut placed: Vec<_> = places("with").zip(hosts.cloned()).collect();
        placed.extend(places("run").zip(commands.cloned().map(Entry::Command)));
        placed.sort_by_key(|(place, _)| *place);
        Ok(Self(placed.into_iter().map(|(_, entry)| entry).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

fn parse_host(text: &str) -> Result<Entry, String> {
    let (name, model) = match text.split_once(':') {
        Some((_, model)) if model.is_empty() || model.starts_with('-') => {
            return Err("a model's name must follow the colon".into());
        }
        Some((name, model)) => (name, Some(model.to_owned())),
        None => (text, None),
    };
    match Host::ALL.into_iter().find(|host| host.name() == name) {
        Some(host) => Ok(Entry::Host(host, model)),
        None => {
            let names = Host::ALL.map(Host::name).join(", ");
            Err(format!(
                "the hosts are {names}; --run enters any other agent"
            ))
        }
    }
}
