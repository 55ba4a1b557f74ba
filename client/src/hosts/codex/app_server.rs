//! Asks Codex itself, through a private `codex app-server`. How it stores things is its own business.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ListedHook {
    #[serde(default)]
    pub command: String,
    pub plugin_id: Option<String>,
    event_name: String,
    enabled: bool,
    trust_status: String,
}

impl ListedHook {
    pub(super) fn is_for_tool_calls(&self) -> bool {
        self.event_name.ends_with("ToolUse")
    }

    pub(super) fn will_run(&self) -> bool {
        self.enabled && matches!(&*self.trust_status, "trusted" | "managed")
    }
}

pub(super) fn list_hooks(codex: &Path) -> io::Result<Vec<ListedHook>> {
    let listing = AppServer::start(codex)?.ask("hooks/list", json!({}))?;
    Ok(Vec::deserialize(&listing["data"][0]["hooks"])?)
}

/// Gives the id of a new thread that ends before this turn.
pub(super) fn fork(codex: &Path, thread: &str, turn: &str) -> io::Result<String> {
    let params = json!({ "threadId": thread, "beforeTurnId": turn, "excludeTurns": true });
    let fork = AppServer::start(codex)?.ask("thread/fork", params)?;
    Ok(String::deserialize(&fork["thread"]["id"])?)
}

pub(super) fn name(codex: &Path, thread: &str, name: &str) -> io::Result<Value> {
    let params = json!({ "threadId": thread, "name": name });
    AppServer::start(codex)?.ask("thread/name/set", params)
}

pub(super) struct AppServer {
    process: Child,
    replies: Receiver<Value>,
    requests_sent: u32,
}

impl AppServer {
    pub(super) fn start(codex: &Path) -> io::Result<Self> {
        let mut process = Command::new(codex)
            .arg("app-server")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let output = process.stdout.take().expect("it is piped");
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || forward_replies(output, &sender));
        let mut server = Self {
            process,
            replies,
            requests_sent: 0,
        };
        let client = json!({ "name": "pi-refactor", "version": env!("CARGO_PKG_VERSION") });
        // `beforeTurnId` needs it.
        let capabilities = json!({ "experimentalApi": true });
        let greeting = json!({ "clientInfo": client, "capabilities": capabilities });
        server.ask("initialize", greeting)?;
        Ok(server)
    }

    pub(super) fn ask(&mut self, method: &str, params: Value) -> io::Result<Value> {
        self.requests_sent += 1;
        let request = json!({ "id": self.requests_sent, "method": method, "params": params });
        let input = self.process.stdin.as_mut().expect("it is piped");
        writeln!(input, "{request}")?;
        let Ok(reply) = self.replies.recv_timeout(PATIENCE) else {
            self.process.kill()?;
            return Err(io::Error::other("`codex app-server` did not answer"));
        };
        match reply.get("result") {
            Some(result) => Ok(result.clone()),
            None => Err(io::Error::other(reply["error"]["message"].to_string())),
        }
    }
}

impl Drop for AppServer {
    /// It leaves when its input closes, as waiting does. A kill would reach only npm's wrapper.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}

fn forward_replies(output: ChildStdout, replies: &Sender<Value>) {
    for line in BufReader::new(output).lines().map_while(Result::ok) {
        let Ok(message) = serde_json::from_str::<Value>(&line) else {
            continue;
        };
        let is_reply = message.get("method").is_none();
        if is_reply && replies.send(message).is_err() {
            return;
        }
    }
}
