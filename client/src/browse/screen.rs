//! The terminal, while it is ours. It is given back on any way out but `kill -9`.

use std::io::{self, Read};
use std::time::Duration;
use std::{panic, process, thread};

use ratatui::backend::CrosstermBackend;
use ratatui::buffer::Buffer;
use ratatui::crossterm::event::{
    self, DisableBracketedPaste, EnableBracketedPaste, Event, KeyCode, KeyEvent, KeyModifiers,
};
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use ratatui::style::Style;
use ratatui::{DefaultTerminal, Frame, Terminal};
use rustix::process::Signal;

use crate::connection::Spinner;
use crate::interrupt::{self, OnInterrupt};

pub(super) struct Screen {
    terminal: DefaultTerminal,
    /// What [`Self::draw`] last drew, for a dialog to stand on.
    backdrop: Buffer,
    /// Ctrl-C was pressed, which leaves every dialog and then the program.
    pub(super) is_interrupted: bool,
    /// What was pasted during the last wait for a key. It presses none.
    pub(super) pasted: String,
}

impl Screen {
    pub(super) fn enter() -> io::Result<Self> {
        let report_panic = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            give_back();
            report_panic(panic);
        }));
        for signal in [Signal::TERM, Signal::HUP, Signal::QUIT] {
            give_back_on(signal)?;
        }
        let mut screen = Self {
            terminal: new_terminal()?,
            backdrop: Buffer::default(),
            is_interrupted: false,
            pasted: String::new(),
        };
        screen.take()?;
        Ok(screen)
    }

    /// Takes the terminal, also after something else has had it.
    pub(super) fn take(&mut self) -> io::Result<()> {
        Spinner::hush(true);
        terminal::enable_raw_mode()?;
        let blank = terminal::Clear(terminal::ClearType::All);
        execute!(
            io::stdout(),
            EnterAlternateScreen,
            EnableBracketedPaste,
            blank
        )?;
        self.terminal = new_terminal()?;
        Ok(())
    }

    pub(super) fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> io::Result<()> {
        self.backdrop = self.terminal.draw(draw)?.buffer.clone();
        Ok(())
    }

    pub(super) fn draw_over(&mut self, draw: impl FnOnce(&mut Frame)) -> io::Result<()> {
        let over_backdrop = |frame: &mut Frame| {
            if frame.area() == self.backdrop.area {
                frame.buffer_mut().clone_from(&self.backdrop);
                frame
                    .buffer_mut()
                    .set_style(self.backdrop.area, Style::new().dim());
            }
            draw(frame);
        };
        self.terminal.draw(over_backdrop).map(drop)
    }

    /// `None` if the wait ends for another cause, after which the screen is to be drawn again.
    pub(super) fn key(&mut self, patience: Option<Duration>) -> io::Result<Option<KeyEvent>> {
        let _interrupt = give_back_on_interrupt();
        self.pasted.clear();
        if !patience.map_or(Ok(true), event::poll)? {
            return Ok(None);
        }
        let key = match event::read()? {
            Event::Key(key) => key,
            Event::Paste(text) => {
                self.pasted = text.replace("\r\n", "\n").replace('\r', "\n");
                return Ok(None);
            }
            _ => return Ok(None),
        };
        match (key.code, key.modifiers) {
            (KeyCode::Char('c'), KeyModifiers::CONTROL) => self.is_interrupted = true,
            (KeyCode::Char('z'), KeyModifiers::CONTROL) => {
                give_back();
                rustix::process::kill_current_process_group(Signal::TSTP)?;
                self.take()?;
            }
            _ => return Ok(Some(key)),
        }
        Ok(None)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

fn new_terminal() -> io::Result<DefaultTerminal> {
    Terminal::new(CrosstermBackend::new(io::stdout()))
}

/// There is nowhere to report that this failed.
fn give_back() {
    let _ = execute!(io::stdout(), DisableBracketedPaste);
    if terminal::is_raw_mode_enabled().unwrap_or(true) {
        let _ = terminal::disable_raw_mode();
        let _ = execute!(io::stdout(), LeaveAlternateScreen, cursor::Show);
    }
    Spinner::hush(false);
}

/// For a SIGINT that another program sends. Ctrl-C is a key here.
pub(super) fn give_back_on_interrupt() -> OnInterrupt {
    OnInterrupt::new(|| {
        give_back();
        interrupt::exit();
    })
}

/// The daemon cancels a move whose client has gone.
fn give_back_on(signal: Signal) -> io::Result<()> {
    let (mut woken, waker) = io::pipe()?;
    signal_hook::low_level::pipe::register(signal.as_raw(), waker)?;
    thread::spawn(move || {
        if woken.read_exact(&mut [0]).is_ok() {
            give_back();
            process::exit(128 + signal.as_raw());
        }
    });
    Ok(())
}
