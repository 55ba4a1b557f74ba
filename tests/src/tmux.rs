//! `pi-refactor` in a terminal that keeps a screen, on a tmux server of the lab's own.

use std::time::{Duration, Instant};

use crate::{Lab, Ran, binary};

/// Notes the terminal's settings around the program, and keeps the pane open after it.
const WRAPPER: &str = r#"stty -g >../tty-before; sh -c 'echo $$ >../pid; exec "$@"' sh "$@"
    status=$?; stty -g >../tty-after; echo "[exit $status]"; exec sleep 600"#;

pub struct Tmux<'a> {
    lab: &'a Lab,
}

impl<'a> Tmux<'a> {
    pub fn run(lab: &'a Lab, (columns, rows): (u16, u16), args: &[&str]) -> Self {
        let tmux = Self { lab };
        let (columns, rows, binary) = (columns.to_string(), rows.to_string(), binary());
        let session = ["new-session", "-d", "-x", &columns, "-y", &rows];
        let command = ["sh", "-c", WRAPPER, "sh", binary.to_str().unwrap()];
        // A server that has just been told to end may still have its socket.
        let _ = std::fs::remove_file(lab.top.join("tmux"));
        tmux.call(&[&session[..], &command, args].concat());
        tmux
    }

    #[track_caller]
    pub fn call(&self, args: &[&str]) -> String {
        let ran = self.attempt(args);
        assert_eq!(ran.status, Some(0), "tmux {args:?}: {}", ran.stderr);
        ran.stdout
    }

    fn attempt(&self, args: &[&str]) -> Ran {
        let mut tmux = self.lab.command("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"])
            .arg(self.lab.top.join("tmux"));
        tmux.args(args).output().unwrap().into()
    }

    /// Keys by tmux's names, with spaces between them.
    pub fn press(&self, keys: &str) -> &Self {
        self.call(
            &["send-keys"]
                .into_iter()
                .chain(keys.split(' '))
                .collect::<Vec<_>>(),
        );
        self
    }

    pub fn write(&self, text: &str) -> &Self {
        self.call(&["send-keys", "-l", "--", text]);
        self
    }

    /// Gives the screen, once it shows that text and has stopped changing.
    #[track_caller]
    pub fn sees(&self, text: &str) -> String {
        let deadline = Instant::now() + Duration::from_secs(60);
        let mut last = String::new();
        loop {
            let screen = self.call(&["capture-pane", "-p"]);
            if screen == last && screen.contains(text) {
                return screen;
            }
            assert!(
                Instant::now() < deadline,
                "no {text:?} on this screen:\n{screen}"
            );
            last = screen;
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    pub fn pid(&self) -> u64 {
        self.lab.sh("cat ../pid").parse().unwrap()
    }

    /// Holds the program to having left the terminal as it found it.
    #[track_caller]
    pub fn ends_with(self, status: i32) -> String {
        let screen = self.sees(&format!("[exit {status}]"));
        self.lab.sh("cmp ../tty-before ../tty-after");
        let modes = self.call(&["display-message", "-p", "#{alternate_on} #{cursor_flag}"]);
        assert_eq!(modes, "0 1\n");
        screen
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.attempt(&["kill-server"]);
    }
}
