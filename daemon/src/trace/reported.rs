//! A tool call as a hook reports it, before any transcript has it.

use pi_refactor_protocol::{Host, ToolCall};

use super::assembly::tidy;
use super::patterns::is_among;
use super::records::{Call, Kind};
use super::tools::{self, Purpose};

/// `None` for a tool that does no work of its own.
pub(crate) fn reported_call(host: Option<Host>, reported: &ToolCall) -> Option<Call> {
    let kind = match tools::purpose(&reported.tool) {
        Purpose::Evidence(kind) => kind,
        // The other hosts report each call of a sub-agent's.
        Purpose::Delegation if host == Some(Host::Pi) => Kind::Other,
        _ => return None,
    };
    let mut call = tools::call(&reported.tool, kind, &reported.input);
    if call.kind == Kind::Command {
        tidy(&mut call, "");
    }
    Some(call)
}

/// Whether the host lets the command run on after it has reported its end.
pub(crate) fn is_sent_to_background(ToolCall { input, .. }: &ToolCall) -> bool {
    input["run_in_background"] == true || input["detach"] == true || input["mode"] == "async"
}

impl Call {
    /// Whether it is of one of the hosts' own tools that read, search or fetch.
    pub(crate) fn only_looks(&self) -> bool {
        const TOOLS: &str = "grep glob find ls list rg search codesearch lsp webfetch websearch fetch listdir \
            grepfiles bashoutput taskoutput readbash listbash listmcpresources readmcpresource";
        let plain = self.name.to_ascii_lowercase().replace(['_', '-'], "");
        matches!(self.kind, Kind::Read | Kind::Recalled) || is_among(&plain, TOOLS)
    }
}
