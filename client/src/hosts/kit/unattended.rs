//! A run of a host with nobody watching: what it may do, and what it says that it did.

use std::path::Path;

use serde_json::Value;

/// It may edit in `folder`, and do what the user's own settings allow.
pub(crate) struct Job<'a> {
    pub folder: &'a Path,
    pub model: Option<&'a str>,
    /// A shell command that it must be able to run. A host with no sandbox is held to that.
    pub check: Option<&'a str>,
    /// A folder for the host's own reports.
    pub reports: &'a Path,
}

impl Job<'_> {
    /// The simple commands of the check, since hosts give leave to each apart.
    pub(crate) fn commands(&self) -> Vec<&str> {
        let check = self.check.unwrap_or_default();
        let mut commands = Vec::new();
        let (mut start, mut quote, mut previous) = (0, None, ' ');
        for (index, character) in check.char_indices() {
            match (quote, character) {
                (None | Some('"'), _) if previous == '\\' => {}
                (None, '"' | '\'') => quote = Some(character),
                (Some(opening), _) if character == opening => quote = None,
                (None, '&') if previous == '>' => {}
                (None, '&' | '|' | ';' | '\n') => {
                    commands.push(check[start..index].trim());
                    start = index + 1;
                }
                _ => {}
            }
            previous = character;
        }
        commands.push(check[start..].trim());
        commands.retain(|command| !command.is_empty());
        commands
    }
}

/// How far a host can be kept to its job.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Confinement {
    Sandbox,
    /// By its own rules on which tools and commands may run. What does run can reach anything.
    Rules,
    Nothing,
}

/// Read from the host's events, as its exit status hides denials, and in pi errors too.
#[derive(Default)]
pub(crate) struct Account {
    pub session: Option<String>,
    /// The agent's last words.
    pub answer: String,
    /// Each call that was refused.
    pub denials: Vec<String>,
    pub error: Option<String>,
    pub tokens: Option<u64>,
    /// In US dollars.
    pub cost: Option<f64>,
}

impl Account {
    pub(crate) fn note_session(&mut self, id: &Value) {
        if self.session.is_none() {
            self.session = id.as_str().map(String::from);
        }
    }

    pub(crate) fn note_answer(&mut self, text: &Value) {
        if let Some(text) = text.as_str().filter(|text| !text.trim().is_empty()) {
            self.answer = text.into();
        }
    }

    pub(crate) fn note_error(&mut self, message: &Value) {
        self.error = Some(message.as_str().unwrap_or("no cause given").into());
    }

    /// Names the call by its command or its file, whichever it has.
    pub(crate) fn note_denial(&mut self, tool: &Value, input: &Value) {
        let subjects = ["command", "cmd", "file_path", "filePath", "path", "url"];
        let subject = subjects.iter().find_map(|name| input[name].as_str());
        let tool = tool.as_str().unwrap_or("a tool");
        let denial = subject.map_or(tool.into(), |subject| format!("{tool}: {subject}"));
        if !self.denials.contains(&denial) {
            self.denials.push(denial);
        }
    }

    /// The first denial, and how many more there were.
    pub(crate) fn denied(&self) -> Option<String> {
        let first = self.denials.first()?.lines().next().unwrap_or_default();
        Some(match self.denials.len() - 1 {
            0 => format!("`{first:.200}`"),
            more => format!("`{first:.200}` and {more} more"),
        })
    }

    pub(crate) fn add_tokens(&mut self, usage: &Value, counts: &[&str]) {
        for count in counts.iter().filter_map(|name| usage[name].as_u64()) {
            self.tokens = Some(self.tokens.unwrap_or(0).saturating_add(count));
        }
    }

    /// A host that does not know its model's price says 0.
    pub(crate) fn add_cost(&mut self, dollars: &Value) {
        if let Some(dollars) = dollars.as_f64().filter(|dollars| *dollars > 0.0) {
            *self.cost.get_or_insert(0.0) += dollars;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_is_split_where_a_shell_would() {
        for (check, wanted) in [
            ("cargo test", &["cargo test"][..]),
            (
                "make && make test 2>&1 | tail;",
                &["make", "make test 2>&1", "tail"],
            ),
            (
                "grep 'a|b' f || grep \"c;\\\"d\" f",
                &["grep 'a|b' f", "grep \"c;\\\"d\" f"],
            ),
            (
                r"find -exec true \; ; true",
                &[r"find -exec true \;", "true"],
            ),
        ] {
            let here = Path::new("");
            let job = Job {
                folder: here,
                model: None,
                check: Some(check),
                reports: here,
            };
            assert_eq!(job.commands(), wanted);
        }
    }
}
