//! Messages typed while the agent worked. In older versions, the queue's log is their only record.

use super::phrases::is_typed_prompt;

#[derive(Clone, Default)]
pub(super) struct Queue {
    /// Only what the user typed: the log does not always say when a notification leaves the queue.
    waiting: Vec<String>,
    /// Delivered mid-turn, and recorded once so far.
    delivered: Vec<String>,
    /// The log took a message for an entry that it did not name.
    guessed: Option<String>,
}

impl Queue {
    /// Returns a message that this operation delivered mid-turn.
    pub(super) fn operate(&mut self, operation: &str, text: String) -> Option<String> {
        let named = self.waiting.iter().position(|waiting| *waiting == text);
        match operation {
            "enqueue" if is_typed_prompt(&text) => self.waiting.push(text),
            "popAll" => self.waiting.clear(),
            "remove" if text.is_empty() && !self.waiting.is_empty() => {
                self.guessed = Some(self.waiting.remove(0));
                return self.guessed.clone();
            }
            "remove" => return Some(self.waiting.remove(named?)),
            _ => {}
        }
        None
    }

    /// Newer versions record a delivery twice, in either order. Returns whether this is its first record.
    pub(super) fn deliver(&mut self, text: &str) -> bool {
        let earlier = self
            .delivered
            .iter()
            .position(|delivered| delivered == text);
        match earlier {
            Some(at) => drop(self.delivered.remove(at)),
            None => self.delivered.push(text.into()),
        }
        earlier.is_none()
    }

    /// A prompt opens a turn. Returns whether it has been recorded already, as delivered mid-turn.
    pub(super) fn open_turn(&mut self, text: &str) -> bool {
        self.waiting
            .retain(|waiting| !text.contains(waiting.trim()));
        self.delivered.clear();
        self.guessed.take().is_some_and(|guessed| guessed == text)
    }
}
