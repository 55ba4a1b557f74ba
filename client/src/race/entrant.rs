//! Who races: a host, or any command.

use std::path::Path;
use std::process::Command;

use pi_refactor_protocol::{Code, Error};

use crate::args::{Entries, Entry};
use crate::hosts::{Account, Confinement, Installed, Job};
use crate::script::shell;

const MOST_RACERS: usize = 16;

/// Finds each host, and gives each racer a name of its own.
pub(super) fn admit(Entries(entries): Entries) -> Result<Vec<Entrant>, Error> {
    if entries.is_empty() || entries.len() > MOST_RACERS {
        return Err(Code::Usage.usage(
            format!("A race takes 1 to {MOST_RACERS} racers."),
            "Name each with --with HOST or --run COMMAND, as in `--with claude --with codex`.",
        ));
    }
    let mut labels = Vec::new();
    let mut entrants = Vec::new();
    for entry in entries {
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
