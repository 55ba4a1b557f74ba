//! The client's end of the socket.

mod launch;
mod link;
mod spinner;

use std::cmp::Ordering;
use std::time::Instant;

use pi_refactor_protocol::{Code, Error, Folders, Limits, Method, PROTOCOL_VERSION, Welcome};
use semver::Version;

pub(crate) use self::link::Link;
use self::link::Lost;
pub(crate) use self::spinner::Spinner;
use crate::interrupt::OnInterrupt;
use crate::output;

/// Each round may lose a race with a daemon that is exiting.
const ATTEMPTS: usize = 8;

/// A connection to a daemon that is at least as new as this client.
pub(crate) struct Connection {
    folders: Folders,
    link: Link,
    pub(crate) welcome: Welcome,
}

impl Connection {
    /// Connects, starting a daemon if there is none and replacing one that is out of date.
    pub(crate) fn open(folders: &Folders) -> Result<Self, Error> {
        Self::open_until(folders, None)
    }

    /// Past the deadline, each request on it fails with `daemon_stuck`.
    pub(crate) fn open_until(folders: &Folders, deadline: Option<Instant>) -> Result<Self, Error> {
        for _ in 0..ATTEMPTS {
            match Link::greet_until(&folders.address(), deadline)? {
                Some((link, welcome)) if is_outdated(&welcome) || is_hampered(&welcome) => {
                    link.shut_down()?
                }
                Some((_, welcome)) if welcome.protocol != PROTOCOL_VERSION => {
                    return Err(too_new(&welcome));
                }
                Some((link, welcome)) => {
                    return Ok(Self {
                        folders: folders.clone(),
                        link,
                        welcome,
                    });
                }
                None => launch::daemon(folders)?,
            }
        }
        Err(Code::DaemonUnavailable
            .failed("The daemon keeps exiting as it starts.", launch::SEE_WHY))
    }

    /// Ctrl-C ends the process, and the daemon then drops the request.
    pub(crate) fn call<M: Method>(&mut self, request: &M) -> Result<M::Reply, Error> {
        self.exchange(request, |_| None)
    }

    /// For a request that changes things: Ctrl-C cancels it, and waits to hear how it ended.
    pub(crate) fn change<M: Method>(&mut self, request: &M) -> Result<M::Reply, Error> {
        self.exchange(request, |link| {
            let cancel = link.canceller();
            Some(OnInterrupt::new(move || {
                output::note("\nCancelling. Press Ctrl-C again to leave the daemon to it.");
                cancel();
            }))
        })
    }

    /// Sends again only what a daemon is known not to have begun.
    fn exchange<M: Method>(
        &mut self,
        request: &M,
        guard: impl Fn(&Link) -> Option<OnInterrupt>,
    ) -> Result<M::Reply, Error> {
        let spinner = Spinner::start("Working");
        for _ in 0..ATTEMPTS {
            let interrupt = guard(&self.link);
            let outcome = self
                .link
                .request(request, |progress| spinner.show(progress));
            drop(interrupt);
            match outcome {
                Ok(Err(error)) if error.is(Code::ShuttingDown) => {}
                Ok(reply) => return reply,
                Err(Lost::Unsent) => {}
                Err(Lost::Unanswered) => break,
            }
            *self = Self::open_until(&self.folders, self.link.deadline)?;
        }
        Err(Code::DaemonDied.failed("The daemon stopped before it answered, so the command may or may not have taken effect.",
            format!(
                "Run `pi-refactor status`: it rolls back a half-done move and shows where things stand. The log is in {}.",
                self.folders.state.display()
            ),
        ))
    }
}

/// An equal or newer daemon stays, whichever install it came from, so two installs never take turns ousting each other.
fn is_outdated(daemon: &Welcome) -> bool {
    let version = |text| Version::parse(text).ok();
    let ours = (PROTOCOL_VERSION, version(env!("CARGO_PKG_VERSION")));
    daemon.stale || (daemon.protocol, version(&daemon.version)).cmp(&ours) == Ordering::Less
}

/// A daemon keeps the `ulimit`s of the client that started it.
fn is_hampered(daemon: &Welcome) -> bool {
    daemon.limits.are_tighter_than(&Limits::of_this_process())
}

fn too_new(daemon: &Welcome) -> Error {
    Code::ProtocolMismatch.failed(
        format!(
            "The daemon is version {}, which this pi-refactor is too old to talk to.",
            daemon.version
        ),
        "Use the newer pi-refactor, or run `pi-refactor daemon stop` first.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_older_or_stale_daemon_is_replaced() {
        const OURS: &str = env!("CARGO_PKG_VERSION");
        for (protocol, version, stale, replaced) in [
            (PROTOCOL_VERSION, OURS, false, false),
            (PROTOCOL_VERSION, OURS, true, true),
            (PROTOCOL_VERSION, "0.1.99", false, true),
            (PROTOCOL_VERSION, "100.0.0", false, false),
            (PROTOCOL_VERSION - 1, OURS, false, true),
            (PROTOCOL_VERSION + 1, OURS, false, false),
        ] {
            let daemon = Welcome {
                protocol,
                version: version.into(),
                pid: 1,
                stale,
                limits: Limits::default(),
            };
            assert_eq!(is_outdated(&daemon), replaced, "{daemon:?}");
        }
    }
}
