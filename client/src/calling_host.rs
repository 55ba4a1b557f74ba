//! The session of the agent whose shell runs this command.

use pi_refactor_protocol::{Host, OsText, Source};

use crate::args::{SessionArg, SourceArgs};

/// OpenCode has no such variable of its own; our plugin sets it.
pub(crate) const SESSION_VARIABLES: [(Host, &str); 4] = [
    (Host::Pi, "PI_SESSION_ID"),
    (Host::Codex, "CODEX_THREAD_ID"),
    (Host::OpenCode, "OPENCODE_SESSION_ID"),
    (Host::Claude, "CLAUDE_CODE_SESSION_ID"),
];

/// Empty outside a host. Also empty when one host runs inside another, as nothing says which is the inner one.
pub(crate) fn source() -> Source {
    let mut found = SESSION_VARIABLES.into_iter().filter_map(|(host, name)| {
        Some((host, std::env::var(name).ok().filter(|id| !id.is_empty())?))
    });
    let (Some((host, session)), None) = (found.next(), found.next()) else {
        return Source::default();
    };
    let transcript =
        std::env::var_os("PI_SESSION_FILE").filter(|file| host == Host::Pi && !file.is_empty());
    Source {
        session: Some(session),
        host: Some(host),
        transcript: transcript.map(OsText::from),
        ..Source::default()
    }
}

impl SourceArgs {
    pub(crate) fn or_calling_host(self) -> Source {
        match (self.session.session, self.transcript) {
            (None, None) => source(),
            (session, transcript) => Source {
                session,
                transcript: transcript.map(OsText::from),
                ..Source::default()
            },
        }
    }
}

impl SessionArg {
    pub(crate) fn or_calling_host(self) -> Source {
        SourceArgs {
            session: self,
            transcript: None,
        }
        .or_calling_host()
    }
}
