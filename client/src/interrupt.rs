//! Ctrl-C during work that has to be wound up first.

use std::sync::{Mutex, Once, PoisonError};

type Action = Box<dyn FnOnce() + Send>;

static ACTION: Mutex<Option<Action>> = Mutex::new(None);

/// While this lives, the first Ctrl-C runs its action. Any other ends the process.
pub(crate) struct OnInterrupt {
    outer: Option<Action>,
}

impl OnInterrupt {
    pub(crate) fn new(action: impl FnOnce() + Send + 'static) -> Self {
        static INSTALL: Once = Once::new();
        let outer = replace(Some(Box::new(action)));
        // Without a handler Ctrl-C ends the process, and the daemon cancels for a client that has gone.
        INSTALL.call_once(|| {
            drop(ctrlc::set_handler(|| {
                replace(None).map_or_else(|| exit(), |action| action())
            }))
        });
        Self { outer }
    }

    /// Lets every Ctrl-C pass.
    pub(crate) fn ignore() -> Self {
        Self::new(|| std::mem::forget(Self::ignore()))
    }
}

impl Drop for OnInterrupt {
    fn drop(&mut self) {
        replace(self.outer.take());
    }
}

/// Ends the process with the status that shells give to Ctrl-C.
pub(crate) fn exit() -> ! {
    std::process::exit(130)
}

fn replace(action: Option<Action>) -> Option<Action> {
    std::mem::replace(
        &mut ACTION.lock().unwrap_or_else(PoisonError::into_inner),
        action,
    )
}
