//! The socket as another program sees it.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use pi_refactor_protocol::{MAX_MESSAGE_BYTES, PROTOCOL_VERSION};
use pi_refactor_tests::Lab;
use serde_json::{Value, json};

pub(crate) struct Wire(BufReader<UnixStream>);

impl Wire {
    pub(crate) fn connect(lab: &Lab) -> Self {
        Self(BufReader::new(
            UnixStream::connect(lab.ask(&["daemon", "start"])["socket"].as_str().unwrap()).unwrap(),
        ))
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0.get_mut().write_all(bytes).unwrap();
    }

    fn read(&mut self) -> Option<Value> {
        (&mut self.0)
            .lines()
            .next()
            .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
    }

    pub(crate) fn call(&mut self, method: &str, params: Value) -> Value {
        self.write(
            format!(
                "{}\n",
                json!({ "jsonrpc": "2.0", "id": "x", "method": method, "params": params })
            )
            .as_bytes(),
        );
        let reply = std::iter::from_fn(|| self.read())
            .find(|message| message["method"] != "progress")
            .unwrap();
        assert_eq!(reply["id"], "x");
        reply
    }

    pub(crate) fn hello(&mut self, lab: &Lab) {
        let env: Vec<_> = lab
            .env
            .iter()
            .map(|(name, value)| (name, value.to_str()))
            .collect();
        let reply = self.call("hello", json!({ "protocol": PROTOCOL_VERSION, "env": env }));
        assert_eq!(reply["result"]["protocol"], PROTOCOL_VERSION);
    }
}

#[test]
fn junk_gets_an_error_and_the_connection_goes_on() {
    let lab = Lab::new();
    let mut wire = Wire::connect(&lab);
    let deep = format!(
        r#"{{"jsonrpc":"2.0","id":7,"method":"status","params":{}{}}}"#,
        "[".repeat(99_999),
        "]".repeat(99_999)
    );
    let cases: [(&[u8], i32, Value); 9] = [
        (b"hello", -32700, Value::Null),
        (b"\xff\xfe", -32700, Value::Null),
        (&[b'['; 100_000], -32700, Value::Null),
        (br#"["2.0",1,"shutdown",{}]"#, -32600, Value::Null),
        (br#"{"id":3,"method":"shutdown"}"#, -32600, json!(3)),
        (br#"{"jsonrpc":"2.0","id":4}"#, -32600, json!(4)),
        (
            br#"{"jsonrpc":"2.0","id":5,"method":"nope"}"#,
            -32601,
            json!(5),
        ),
        (
            br#"{"jsonrpc":"2.0","id":6,"method":"status"}"#,
            -32602,
            json!(6),
        ),
        (deep.as_bytes(), -32602, json!(7)),
    ];
    for (junk, code, id) in cases {
        wire.hello(&lab);
        wire.write(&[junk, b"\n"].concat());
        let reply = wire.read().unwrap();
        assert_eq!(
            (&reply["error"]["code"], &reply["id"]),
            (&code.into(), &id),
            "{reply}"
        );
        assert_ne!(reply["error"]["data"]["hint"].as_str().unwrap(), "");
    }
}

#[test]
fn blank_lines_and_notifications_get_no_answer() {
    let lab = Lab::new();
    let mut wire = Wire::connect(&lab);
    wire.write(b"\r\n\n{\"jsonrpc\":\"2.0\",\"method\":\"cancel\",\"params\":{\"id\":1}}\r\n");
    wire.hello(&lab);
}

#[test]
fn requests_need_a_hello_of_the_same_protocol_but_shutdown_does_not() {
    let lab = Lab::new();
    let mut wire = Wire::connect(&lab);
    let status = |wire: &mut Wire| {
        wire.call("status", json!({ "cwd": lab.repo }))["error"]["data"]["code"].take()
    };
    assert_eq!(status(&mut wire), "hello_first");
    let welcome = wire.call(
        "hello",
        json!({ "protocol": PROTOCOL_VERSION + 1, "something": "new" }),
    );
    assert_eq!(welcome["result"]["protocol"], PROTOCOL_VERSION);
    assert_eq!(status(&mut wire), "protocol_mismatch");
    assert_eq!(
        wire.call("shutdown", Value::Null)["result"]["pid"],
        welcome["result"]["pid"]
    );
    assert_eq!(wire.read(), None);
    assert_eq!(lab.ask(&["daemon", "status"])["running"], false);
}

#[test]
fn a_message_is_refused_as_it_passes_the_limit_and_is_not_kept() {
    let lab = Lab::new();
    let mut wire = Wire::connect(&lab);
    wire.hello(&lab);
    let megabyte = vec![b'x'; 1 << 20];
    let send_limit =
        |wire: &mut Wire| (0..MAX_MESSAGE_BYTES >> 20).for_each(|_| wire.write(&megabyte));
    send_limit(&mut wire);
    wire.write(b"x");
    assert_eq!(
        wire.read().unwrap()["error"]["data"]["code"],
        "message_too_long"
    );
    send_limit(&mut wire);
    wire.write(b"\n");
    wire.hello(&lab);
    if cfg!(target_os = "linux") {
        let pid = lab.ask(&["daemon", "status"])["pid"].take();
        let peak_kib: usize = lab
            .sh(&format!("awk '/VmHWM/ {{ print $2 }}' /proc/{pid}/status"))
            .parse()
            .unwrap();
        assert!(peak_kib << 10 < MAX_MESSAGE_BYTES * 3 / 2, "{peak_kib} KiB");
    }
}

#[test]
fn the_folder_is_private_whatever_the_umask() {
    let lab = Lab::new();
    lab.sh(&format!(
        "umask 0; '{}' daemon start",
        pi_refactor_tests::binary().display()
    ));
    assert!(lab.sh("ls -ld ../state/run").starts_with("drwx------"));
}

#[test]
fn a_folder_that_is_not_private_is_refused() {
    assert_folders_refused(&[
        "mkdir -m 755 run",
        "mkdir -m 700 real; ln -s real run",
        "touch run",
    ]);
}

#[test]
#[cfg_attr(not(has_root), ignore = "needs root")]
fn another_users_folder_is_refused() {
    assert_folders_refused(&["mkdir -m 700 run; chown 65534 run"]);
}

fn assert_folders_refused(faults: &[&str]) {
    for fault in faults {
        let lab = Lab::new();
        lab.sh(&format!("mkdir ../state; cd ../state; {fault}"));
        for command in ["start", "run", "status"] {
            assert_eq!(
                lab.ask_error(3, &["daemon", command])["code"],
                "socket_folder_not_private",
                "{fault}"
            );
        }
    }
}

#[test]
fn long_homes_each_get_a_short_socket() {
    let sockets = ["a", "b"].map(|name| {
        let mut lab = Lab::new();
        lab.env.insert(
            "PI_REFACTOR_HOME".into(),
            lab.top.join("long".repeat(50)).join(name).into(),
        );
        Wire::connect(&lab).hello(&lab);
        lab.ask(&["daemon", "status"])["socket"].take()
    });
    assert_ne!(sockets[0], sockets[1]);
}
