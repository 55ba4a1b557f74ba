//! A progress bar that appears once work has taken a second.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use pi_refactor_protocol::Progress;

use crate::output;

const DELAY: Duration = Duration::from_secs(1);
const FRAME: Duration = Duration::from_millis(100);

static IS_HUSHED: AtomicBool = AtomicBool::new(false);

/// Holds nothing unless stderr is a terminal.
pub(crate) struct Spinner(Option<Running>);

struct Running {
    bar: ProgressBar,
    stop: Sender<()>,
    painter: JoinHandle<()>,
}

impl Spinner {
    /// For while something else draws on the terminal.
    pub(crate) fn hush(is_hushed: bool) {
        IS_HUSHED.store(is_hushed, Ordering::SeqCst);
    }

    pub(crate) fn start(step: &str) -> Self {
        let is_wanted = io::stderr().is_terminal() && !IS_HUSHED.load(Ordering::SeqCst);
        let spinner = Self(is_wanted.then(|| {
            let bar = ProgressBar::hidden();
            let (stop, stopped) = mpsc::channel();
            let shown = bar.clone();
            let painter = std::thread::spawn(move || {
                if stopped.recv_timeout(DELAY) == Err(RecvTimeoutError::Timeout) {
                    shown.set_draw_target(ProgressDrawTarget::stderr());
                }
                while stopped.recv_timeout(FRAME) == Err(RecvTimeoutError::Timeout) {
                    shown.tick();
                }
            });
            Running { bar, stop, painter }
        }));
        spinner.show(Progress {
            step: step.into(),
            done: 0,
            total: 0,
        });
        spinner
    }

    pub(super) fn show(&self, progress: Progress) {
        let Some(Running { bar, .. }) = &self.0 else {
            return;
        };
        let template = if progress.total == 0 {
            "{spinner} {msg}"
        } else {
            "{spinner} {msg} {bar:30} {pos}/{len}"
        };
        bar.set_style(ProgressStyle::with_template(template).expect("both templates are valid"));
        bar.set_length(progress.total);
        bar.set_position(progress.done);
        bar.set_message(output::escape(&progress.step));
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        if let Some(Running { bar, stop, painter }) = self.0.take() {
            drop(stop);
            let _ = painter.join();
            bar.finish_and_clear();
        }
    }
}
