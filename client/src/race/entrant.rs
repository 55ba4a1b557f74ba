//! Who races: a host, or any command.

use std::path::Path;
use std::process::Command;

use clap::builder::NonEmptyStringValueParser;
use clap::{Arg, ArgAction, ArgMatches, Args, FromArgMatches};
use pi_refactor_protocol::{Code, Error, Host};

use super::shell::shell;
use crate::hosts::{Account, Confinement, Installed, Job};

const MOST_RACERS: usize = 16;

#[derive(Clone)]
enum Entry {
    Host(Host, Option<String>),
    Command(String),
}

/// `--with` and `--run`, in the order given, which clap's derive cannot keep between two options.
pub(crate) struct Entries(Vec<Entry>);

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

impl Entries {
    /// Finds each host, and gives each racer a name of its own.
    pub(super) fn admit(self) -> Result<Vec<Entrant>, Error> {
        if self.0.is_empty() || self.0.len() > MOST_RACERS {
            return Err(Code::Usage.usage(
                format!("A race takes 1 to {MOST_RACERS} racers."),
                "Name each with --with HOST or --run COMMAND, as in `--with claude --with codex`.",
            ));
        }
        let mut labels = Vec::new();
        let mut entrants = Vec::new();
        for entry in self.0 {
            let (label, agent) = match entry {
                Entry::Command(script) => (script.clone(), Agent::Command(script)),
                Entry::Host(host, model) => {
                    let suffix = model.as_ref().map(|model| format!(":{model}"));
                    let label = format!("{}{}", host.name(), suffix.unwrap_or_default());
                    let installed = Installed::find(host, &format!("--with {label}"))?;
                    (label, Agent::Host(installed, model))
                }
            };
            let name = match labels.iter().filter(|other| **other == label).count() {
                0 => label.clone(),
                namesakes => format!("{label} ({})", namesakes + 1),
            };
            labels.push(label);
            entrants.push(Entrant { name, agent });
        }
        Ok(entrants)
    }
}

pub(super) struct Entrant {
    pub(super) name: String,
    agent: Agent,
}

enum Agent {
    Host(Installed, Option<String>),
    Command(String),
}

impl Entrant {
    pub(super) fn host(&self) -> Option<&Installed> {
        match &self.agent {
            Agent::Host(installed, _) => Some(installed),
            Agent::Command(_) => None,
        }
    }

    pub(super) fn model(&self) -> Option<&str> {
        match &self.agent {
            Agent::Host(_, model) => model.as_deref(),
            Agent::Command(_) => None,
        }
    }

    pub(super) fn confinement(&self) -> Confinement {
        let host = self.host();
        host.map_or(Confinement::Nothing, |host| host.program.confinement())
    }

    pub(super) fn command(&self, job: &Job) -> Command {
        match &self.agent {
            Agent::Host(installed, _) => installed.unattended(job),
            Agent::Command(script) => shell(script, job.folder),
        }
    }

    pub(super) fn account(&self, events: &Path, job: &Job) -> Account {
        let account = self.host().map(|host| host.program.account(events, job));
        account.unwrap_or_default()
    }
}
