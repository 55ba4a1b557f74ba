//! Requests that hang or crash on demand, which the real service has none of. The socket is real.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

use interprocess::local_socket::Stream;
use pi_refactor_protocol::{Call, Folders, encode_line};
use serde_json::json;
use tempfile::TempDir;

use super::*;

const LONG: Duration = Duration::from_secs(600);

struct Daemon {
    address: Address,
    thread: JoinHandle<()>,
    /// One message for each request that saw it was cancelled.
    cancelled: Receiver<()>,
    _home: TempDir,
}

impl Daemon {
    /// A `status` request does what its `cwd` says.
    fn start(idle_timeout: Duration) -> Self {
        let home = TempDir::new().unwrap();
        let address = Folders::under(home.path().into()).address();
        let server = Server::bind(&address, idle_timeout).unwrap();
        let (saw_cancel, cancelled) = mpsc::channel();
        let handler = move |request, caller: &Caller| {
            let Request::Status(status) = request else {
                unreachable!("these tests send only `status`")
            };
            match status.cwd.as_bytes() {
                b"crash" => panic!("on demand"),
                b"environment" => Ok(json!([
                    caller.environment.get("NAME").and_then(OsStr::to_str),
                    caller.environment.umask
                ])),
                _ => {
                    caller.report("hanging", 1, 2);
                    while caller.check_cancelled().is_ok() {
                        thread::sleep(Duration::from_millis(20));
                    }
                    let _ = saw_cancel.send(());
                    caller.check_cancelled().map(|()| Value::Null)
                }
            }
        };
        Self {
            address,
            thread: thread::spawn(move || server.serve(Box::new(handler))),
            cancelled,
            _home: home,
        }
    }

    fn client(&self, name: &str) -> Client {
        let mut client = Client(BufReader::new(self.address.connect().unwrap().unwrap()));
        client.send(
            Some(0),
            "hello",
            json!({ "protocol": PROTOCOL_VERSION, "env": [["NAME", name]], "umask": 0o27 }),
        );
        assert_eq!(client.receive()["result"]["stale"], false);
        client
    }
}

struct Client(BufReader<Stream>);

impl Client {
    fn send(&mut self, id: Option<u32>, method: &str, params: Value) {
        let call = Call {
            id: id.map(Value::from),
            ..Call::notification(method, params)
        };
        self.0.get_mut().write_all(&encode_line(&call)).unwrap();
    }

    fn receive(&mut self) -> Value {
        serde_json::from_str(&(&mut self.0).lines().next().unwrap().unwrap()).unwrap()
    }

    fn ask(&mut self, what: &str) -> Value {
        self.send(Some(9999), "status", json!({ "cwd": what }));
        self.receive()
    }

    /// Returns once the request is running.
    fn hang(&mut self, id: u32) {
        self.send(Some(id), "status", json!({ "cwd": "hang" }));
        let progress = json!({ "id": id, "step": "hanging", "done": 1, "total": 2 });
        assert_eq!(
            self.receive(),
            json!({ "jsonrpc": "2.0", "method": "progress", "params": progress })
        );
    }
}

#[test]
fn each_request_has_its_own_callers_environment() {
    let daemon = Daemon::start(LONG);
    let (mut first, mut second) = (daemon.client("first"), daemon.client("second"));
    assert_eq!(first.ask("environment")["result"], json!(["first", 0o27]));
    assert_eq!(second.ask("environment")["result"], json!(["second", 0o27]));
}

#[test]
fn a_crash_ends_that_request_alone() {
    let daemon = Daemon::start(LONG);
    let mut client = daemon.client("a");
    assert_eq!(client.ask("crash")["error"]["code"], -32603);
    assert_eq!(client.ask("environment")["result"][0], "a");
}

#[test]
fn cancel_stops_that_request_of_that_connection_alone() {
    let daemon = Daemon::start(LONG);
    let (mut client, mut other) = (daemon.client("a"), daemon.client("b"));
    client.hang(1);
    client.hang(2);
    other.hang(2);
    client.send(None, "cancel", json!({ "id": 2 }));
    let reply = client.receive();
    assert_eq!(
        (&reply["id"], &reply["error"]["data"]["code"]),
        (&json!(2), &json!("cancelled"))
    );
    assert_eq!(client.ask("environment")["result"][0], "a");
    assert_eq!(other.ask("environment")["result"][0], "b");
    assert_eq!(daemon.cancelled.try_iter().count(), 1);
}

#[test]
fn hung_requests_starve_no_other_and_end_with_their_client() {
    // More than tokio's usual 512 threads.
    const CLIENTS: usize = 3;
    const EACH: u32 = 256;
    let daemon = Daemon::start(LONG);
    let mut clients: Vec<_> = (0..CLIENTS).map(|_| daemon.client("hung")).collect();
    for client in &mut clients {
        (0..EACH).for_each(|id| client.hang(id));
    }
    assert_eq!(
        clients[0].ask("environment")["error"]["data"]["code"],
        "too_many_requests"
    );
    assert_eq!(
        daemon.client("free").ask("environment")["result"][0],
        "free"
    );
    drop(clients);
    for _ in 0..CLIENTS * EACH as usize {
        daemon.cancelled.recv_timeout(LONG).unwrap();
    }
}

#[test]
fn shutdown_begins_nothing_new_and_answers_what_it_cancels() {
    let daemon = Daemon::start(LONG);
    let (mut busy, mut stopper) = (daemon.client("a"), daemon.client("b"));
    busy.hang(1);
    stopper.send(Some(1), "shutdown", json!({}));
    assert_eq!(stopper.receive()["result"]["stale"], true);
    assert_eq!(
        stopper.ask("environment")["error"]["data"]["code"],
        "shutting_down"
    );
    assert_eq!(busy.receive()["error"]["data"]["code"], "cancelled");
    daemon.thread.join().unwrap();
    assert!(daemon.address.connect().unwrap().is_none());
}

#[test]
fn a_running_request_is_not_idleness_but_a_silent_connection_is() {
    const IDLE: Duration = Duration::from_secs(2);
    let daemon = Daemon::start(IDLE);
    let mut client = daemon.client("a");
    client.hang(1);
    thread::sleep(IDLE * 2);
    assert_eq!(client.ask("environment")["result"][0], "a");
    client.send(None, "cancel", json!({ "id": 1 }));
    daemon.thread.join().unwrap();
    assert!(daemon.address.connect().unwrap().is_none());
}
