//! Whether the daemon has work, and how near it is to exiting.

use std::time::Duration;

use tokio::sync::watch::Sender;
use tokio::time::timeout;

use crate::system;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    #[default]
    Serving,
    /// No new request is begun.
    Finishing,
    /// Those that still run are cancelled.
    Cancelling,
}

#[derive(Default)]
pub(super) struct Activity {
    phase: Sender<Phase>,
    /// The messages that have been read and not yet answered. A silent connection counts for nothing.
    unanswered: Sender<usize>,
    /// The open connections that have asked for a plan, which would end with the daemon.
    readers: Sender<usize>,
}

/// Keeps the daemon from exiting.
pub(super) struct Busy(Sender<usize>);

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

/// Keeps the daemon from exiting for being idle, while a user reads a plan.
pub(super) struct Reading(Sender<usize>);

impl Drop for Reading {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

impl Activity {
    pub(super) fn reading(&self) -> Reading {
        self.readers.send_modify(|count| *count += 1);
        Reading(self.readers.clone())
    }

    pub(super) fn busy(&self) -> Busy {
        self.unanswered.send_modify(|count| *count += 1);
        Busy(self.unanswered.clone())
    }

    pub(super) fn phase(&self) -> Phase {
        *self.phase.borrow()
    }

    pub(super) fn advance(&self, to: Phase) {
        self.phase.send_modify(|phase| *phase = to.max(*phase));
    }

    pub(super) async fn reached(&self, wanted: Phase) {
        let _ = self
            .phase
            .subscribe()
            .wait_for(|phase| *phase >= wanted)
            .await;
    }

    pub(super) async fn drained(&self) {
        let _ = self
            .unanswered
            .subscribe()
            .wait_for(|count| *count == 0)
            .await;
    }

    /// After each burst of work. Between a request's own messages it would only slow them. It never ends.
    pub(super) async fn give_back_memory(&self) {
        const PAUSE: Duration = Duration::from_millis(100);
        let mut unanswered = self.unanswered.subscribe();
        loop {
            let _ = unanswered.wait_for(|count| *count == 0).await;
            if timeout(PAUSE, unanswered.changed()).await.is_err() {
                crate::store::close_spare_handle();
                system::give_back_memory();
                let _ = unanswered.changed().await;
            }
        }
    }

    pub(super) async fn idle_for(&self, time: Duration) {
        let mut unanswered = self.unanswered.subscribe();
        let mut readers = self.readers.subscribe();
        loop {
            let _ = readers.wait_for(|count| *count == 0).await;
            let _ = unanswered.wait_for(|count| *count == 0).await;
            let is_quiet = timeout(time, unanswered.changed()).await.is_err();
            if is_quiet && *readers.borrow() == 0 {
                return;
            }
        }
    }
}
