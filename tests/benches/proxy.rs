//! Times a streamed message through the editors' proxy, and watches its memory over a long turn. See docs/editors.md.
//!
//! The agent is `cat`, so whatever is sent comes back as the agent's, and passes the proxy twice.
//!
//! Usage: `cargo build && cargo test --bench proxy`, with `PI_REFACTOR_BIN` for another build

mod common;

use std::process::Command;

use pi_refactor_tests::Lab;
use serde_json::json;

use self::common::{Lines, acp_prompt, proxy, timed};

const MESSAGES: usize = 20_000;
const ROUNDS: usize = 10;

/// The median and the 99th percentile, in microseconds.
fn time_echo(echo: &mut Lines, line: &str) -> [f64; 2] {
    let mut once = |_| timed(|| assert_eq!(echo.exchange(&line), line));
    let mut times: Vec<_> = (0..MESSAGES).map(&mut once).collect();
    times.sort();
    [50, 99].map(|percent| times[MESSAGES * percent / 100].as_secs_f64() * 1e6)
}

fn main() {
    let lab = Lab::new();
    lab.sh("git init -q; git commit -q --allow-empty -m base");
    let mut proxy = proxy(&lab);
    proxy.exchange(&acp_prompt("Talk."));

    let content = json!({ "type": "text", "text": "Some words of an answer. ".repeat(4) });
    let update = json!({ "sessionUpdate": "agent_message_chunk", "content": content });
    let params = json!({ "sessionId": "s", "update": update });
    let chunk =
        json!({ "jsonrpc": "2.0", "method": "session/update", "params": params }).to_string();
    let resident = |pid: u32| lab.sh(&format!("ps -o rss= -p {pid}")).trim().to_owned();

    let [bare, _] = time_echo(&mut Lines::start(&mut Command::new("cat")), &chunk);
    let [median, slowest] = time_echo(&mut proxy, &chunk);
    let early = resident(proxy.0.id());
    for _ in 1..ROUNDS {
        time_echo(&mut proxy, &chunk);
    }
    let noted = lab.sh("cat .git/pi-refactor/transcripts/* | wc -l");
    assert_eq!(noted.trim(), (1 + ROUNDS * MESSAGES).to_string());
    println!("{bare:8.1} µs  there and back with no proxy, the median");
    println!("{median:8.1} µs  through the proxy both ways, and into its transcript");
    println!("{slowest:8.1} µs  the same, the 99th percentile");
    println!("{early:>8} KiB resident after {MESSAGES} messages");
    println!(
        "{:>8} KiB after {}",
        resident(proxy.0.id()),
        ROUNDS * MESSAGES
    );
}
