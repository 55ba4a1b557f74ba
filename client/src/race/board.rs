//! One line for each racer while the race runs. With no terminal, a line for each change.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::connection::Spinner;
use crate::{output, render};

const NAME_WIDTH: usize = 30;
const FRAME: Duration = Duration::from_millis(100);

pub(super) struct Board {
    bars: Option<MultiProgress>,
    is_silent: bool,
}

pub(super) struct Line {
    name: String,
    bar: Option<ProgressBar>,
    is_silent: bool,
}

impl Board {
    pub(super) fn new(is_silent: bool) -> Self {
        let bars = (io::stderr().is_terminal() && !is_silent).then(MultiProgress::new);
        Spinner::hush(true);
        Self { bars, is_silent }
    }

    pub(super) fn line(&self, name: &str) -> Line {
        let name = render::first_words(name, NAME_WIDTH);
        let bar = self.bars.as_ref().map(|bars| {
            let template =
                format!("{{spinner}} {{prefix:{NAME_WIDTH}}} {{elapsed:>4}}  {{wide_msg}}");
            let style = ProgressStyle::with_template(&template).expect("the template is valid");
            let bar = bars.add(ProgressBar::new_spinner().with_style(style));
            bar.set_prefix(name.clone());
            bar.set_message("waiting");
            bar
        });
        Line {
            name,
            bar,
            is_silent: self.is_silent,
        }
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        let _ = self.bars.as_ref().map(MultiProgress::clear);
        Spinner::hush(false);
    }
}

impl Line {
    pub(super) fn show(&self, state: &str) {
        match &self.bar {
            Some(bar) => {
                bar.enable_steady_tick(FRAME);
                bar.set_message(state.to_owned());
            }
            None if self.is_silent => {}
            None => output::note(&format!("{}: {state}", self.name)),
        }
    }

    pub(super) fn finish(&self, state: &str) {
        self.show(state);
        self.bar.iter().for_each(ProgressBar::finish);
    }
}
