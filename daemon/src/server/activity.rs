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
}

/// Keeps the daemon from exiting.
pub(super) struct Busy(Sender<usize>);

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
        if *self.0.borrow() == 0 {
            system::give_back_memory();
        }
    }
}

impl Activity {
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

    pub(super) async fn idle_for(&self, time: Duration) {
        let mut unanswered = self.unanswered.subscribe();
        loop {
            let _ = unanswered.wait_for(|count| *count == 0).await;
            if timeout(time, unanswered.changed()).await.is_err() {
                return;
            }
        }
    }
}
