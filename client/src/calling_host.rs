//! The session of the agent whose shell runs this command.

use pi_refactor_protocol::{OsText, Source};

use crate::args::{SessionArg, SourceArgs};
use crate::hosts::programs;

/// Empty outside a host. Also empty when one host runs inside another, as nothing says which is the inner one.
pub(crate) fn source() -> Source {
    let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty());
    let mut found = programs().filter_map(|program| {
        let session = variable(program.session_variable())?.into_string().ok()?;
        Some((program, session))
    });
    let (Some((program, session)), None) = (found.next(), found.next()) else {
        return Source::default();
    };
    let transcript = program.transcript_variable().and_then(variable);
    Source {
        session: Some(session),
        host: Some(program.host()),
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
