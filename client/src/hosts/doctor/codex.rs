//! Asks Codex itself which hooks it will run. How it records an approval is its own business.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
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
    enabled: bool,
    trust_status: String,
}

impl ListedHook {
    pub(super) fn will_run(&self) -> bool {
        self.enabled && matches!(&*self.trust_status, "trusted" | "managed")
    }
}

pub(super) fn list_hooks(codex: &Path) -> io::Result<Vec<ListedHook>> {
    let mut server = Command::new(codex)
        .arg("app-server")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let mut requests = server.stdin.take().expect("it is piped");
    let lines = BufReader::new(server.stdout.take().expect("it is piped")).lines();
    let (sender, replies) = mpsc::channel();
    thread::spawn(move || {
        let messages = lines
            .map_while(Result::ok)
            .filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        messages
            .filter(|message| message.get("method").is_none())
            .try_for_each(|reply| sender.send(reply))
    });

    let mut ask = |id: u32, method: &str, params: Value| {
        writeln!(
            requests,
            "{}",
            json!({ "id": id, "method": method, "params": params })
        )?;
        let reply = replies
            .recv_timeout(PATIENCE)
            .map_err(|_| io::Error::other("`codex app-server` did not answer"))?;
        reply
            .get("result")
            .cloned()
            .ok_or_else(|| io::Error::other(reply["error"]["message"].to_string()))
    };
    let client =
        json!({ "clientInfo": { "name": "pi-refactor", "version": env!("CARGO_PKG_VERSION") } });
    let listing = ask(1, "initialize", client).and_then(|_| ask(2, "hooks/list", json!({})));
    // It leaves when its input closes. A kill would reach only npm's wrapper.
    drop(requests);
    if listing.is_err() {
        server.kill()?;
    }
    server.wait()?;
    Ok(serde_json::from_value(listing?["data"][0]["hooks"].take())?)
}
