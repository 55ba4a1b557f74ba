//! Reads the records of a session and of its sub-agents.

use std::collections::HashSet;
use std::path::PathBuf;

use pi_refactor_protocol::{Error, Host, Image, Outcome};
use serde_json::Value;

use super::calls::Calls;
use super::files;
use super::prompts::{as_typed, is_context, plan_path, quoted_plan};
use crate::trace::assembly::assemble;
use crate::trace::dialect::{Input, LineReader, Place};
use crate::trace::json::{Content, Fields, image_in_url, tagged};
use crate::trace::lines::Records;
use crate::trace::recorder::{Recorder, Standing};
use crate::trace::records::{Offer, OfferKind, Origin, Trace};
use crate::trace::secrets::scrub;

pub(super) fn recognises(record: &Value) -> bool {
    let is_wrapped = matches!(
        record.text("type"),
        "session_meta" | "response_item" | "event_msg" | "turn_context"
    );
    (is_wrapped && record["payload"].is_object()) || is_bare_header(record)
}

/// The first rollouts had a plain header, then response items with no wrapper.
fn is_bare_header(record: &Value) -> bool {
    record.get("type").is_none() && record["id"].is_string() && record.get("instructions").is_some()
}

pub(super) fn begin(first: &Value, input: Input) -> Result<Box<dyn LineReader>, Error> {
    let mut reader = Reader::new(input);
    for (path, end) in files::earlier_files(first, input.place, &mut reader.out.warnings) {
        let mut earlier = Records::open(&path)?;
        let mut ordinal = 0;
        while let Some(record) = earlier.next()? {
            ordinal = record["ordinal"].as_u64().unwrap_or(ordinal);
            if ordinal >= end {
                // A rewind leaves the files as the undone turns changed them.
                reader.out.unseen_work();
                break;
            }
            ordinal += 1;
            reader.take(record);
        }
        reader.out.warnings.extend(earlier.tally.damage());
    }
    let session = first.get("payload").unwrap_or(first)["id"]
        .as_str()
        .filter(|_| first["type"] != "response_item");
    reader.out.session = session.map(String::from);
    Ok(Box::new(reader))
}

/// A thread that opens on an approved plan only names it. Where the file is gone, the agent's look at it serves.
fn add_saved_plans(trace: &mut Trace, place: Option<Place>) {
    for message in &mut trace.users {
        let Some(path) = plan_path(&message.text) else {
            continue;
        };
        let saved = place
            .and_then(|place| files::approved_plan(place, path))
            .map(scrub);
        let mut looks = trace
            .tools
            .iter()
            .filter(|call| call.outcome == Outcome::Ok);
        let seen = looks
            .find(|call| call.paths == [path])
            .map(|call| &call.output);
        message.offer = saved
            .as_ref()
            .or(seen)
            .and_then(|plan| Offer::new(OfferKind::Plan, plan));
        message.origin = Origin::Approval;
    }
}

#[derive(Clone, Default)]
struct Reader {
    out: Recorder,
    calls: Calls,
    /// For each record so far, by the recorder's node.
    standings: Vec<Standing>,
    /// The nodes of user messages as events, which hold only what was typed.
    prompts: Vec<usize>,
    /// The nodes of user messages as the model saw them. They count only in a file that has no such events.
    echoes: Vec<usize>,
    has_events: bool,
    /// Those of the last message as the model saw it. Its event only names their files.
    images: Vec<Image>,
    /// The plan that the agent last proposed, until the user leaves plan mode.
    plan: Option<String>,
    is_planning: bool,
    goal: String,
}

impl LineReader for Reader {
    fn record(&mut self, mut record: Value) {
        self.out.node = self.standings.len();
        self.standings.push(Standing::Live);
        self.out.time = record.time("timestamp");
        let payload = record.pull("payload");
        match record.text("type") {
            "session_meta" => self.header(payload),
            "response_item" => self.response_item(payload),
            "event_msg" => self.event(payload),
            "turn_context" => self.is_planning = payload["collaboration_mode"]["mode"] == "plan",
            "retained_context"
            | "compacted"
            | "world_state"
            | "token_usage_record"
            | "inter_agent_communication_metadata" => {}
            "" if is_bare_header(&record) => self.header(record),
            "" if record.get("record_type").is_some() => {}
            other if !payload.is_null() => self.out.unknown_record(other),
            _ => self.response_item(record),
        }
    }

    fn recorder(&mut self) -> &mut Recorder {
        &mut self.out
    }

    fn finish(mut self: Box<Self>, input: Input) -> Result<Trace, Error> {
        if let Some(place) = input.place.filter(|_| !self.calls.sub_agents.is_empty()) {
            self.read_sub_agents(input, &files::near(place), &mut HashSet::new());
        }
        for &echo in self.echoes.iter().filter(|_| self.has_events) {
            self.standings[echo] = Standing::CallsOnly;
        }
        let mut trace = assemble(self.out, Host::Codex, |node| self.standings[node]);
        add_saved_plans(&mut trace, input.place);
        Ok(trace)
    }
}

impl Reader {
    fn new(input: Input) -> Self {
        Self {
            out: input.recorder(),
            ..Self::default()
        }
    }

    /// `seen` keeps rollouts that name each other from being read for ever.
    fn read_sub_agents(&mut self, input: Input, rollouts: &[PathBuf], seen: &mut HashSet<String>) {
        for (call, thread) in std::mem::take(&mut self.calls.sub_agents) {
            let path = rollouts
                .iter()
                .find(|path| files::rollout_id(path) == Some(&thread));
            let path = path.filter(|_| seen.insert(thread));
            if let Some(mut child) = path.and_then(|it| input.sub_agent(it, Self::new(input))) {
                child.read_sub_agents(input, rollouts, seen);
                self.out.adopt(&call, child.out);
            }
        }
    }

    /// Rewinds and forks record HEAD afresh, so the first header's commit is the base.
    fn header(&mut self, mut header: Value) {
        if self.out.node == 0 {
            self.out.base_commit = header.pull("git").pull_text("commit_hash");
            self.out.folder = header.pull_text("cwd");
        }
    }

    fn response_item(&mut self, mut item: Value) {
        match item.text("type") {
            "message" => self.message(item),
            "function_call" | "custom_tool_call" | "local_shell_call" => {
                self.calls.begin(&mut self.out, item)
            }
            "function_call_output" | "custom_tool_call_output" => {
                let output = item.pull("output");
                self.calls
                    .result(&mut self.out, item.text("call_id"), output);
            }
            "web_search_call" => self.calls.search(&mut self.out, &item["action"]),
            "reasoning"
            | "agent_message"
            | "additional_tools"
            | "tool_search_call"
            | "tool_search_output"
            | "compaction"
            | "compaction_summary"
            | "ghost_snapshot"
            | "image_generation_call" => {}
            other => self.out.unknown_record(other),
        }
    }

    fn message(&mut self, mut message: Value) {
        let blocks = message.pull_list("content");
        match message.text("role") {
            "assistant" => {
                let text = Content::of(blocks.into()).text;
                if let Some(plan) = tagged(&text, "proposed_plan") {
                    self.plan = Some(plan.into());
                }
                self.out.prose(text);
            }
            "user" => self.echo(blocks),
            _ => blocks
                .iter()
                .for_each(|block| self.out.injected(block.text("text"))),
        }
    }

    /// A message under the user's role, as the model saw it.
    fn echo(&mut self, mut blocks: Vec<Value>) {
        for text in blocks.iter().map(|block| block.text("text")) {
            if text.starts_with("<user_shell_command>") {
                self.calls.user_command_echo(&mut self.out, text);
            } else if text.starts_with("<skill>") {
                self.skill(text);
            }
        }
        blocks.retain(|block| !is_context(block.text("text")));
        let content = Content::of(blocks.into());
        self.images.clone_from(&content.images);
        if !self.has_events {
            self.echoes.push(self.out.node);
            self.out.user(as_typed(content));
        }
    }

    fn skill(&mut self, text: &str) {
        let name = format!("${}", tagged(text, "name").unwrap_or_default());
        let body = text.split_once("</path>").map_or("", |(_, body)| body);
        if self
            .out
            .last_message()
            .is_some_and(|it| it.text.contains(&name))
        {
            self.out
                .command_body(body.trim_end().trim_end_matches("</skill>"));
        }
    }

    fn event(&mut self, mut event: Value) {
        let mut item = if event.text("type") == "item_completed" {
            event.pull("item")
        } else {
            event
        };
        match item.text("type") {
            "UserMessage" => self.prompt(Content::of(item.pull("content"))),
            "user_message" if matches!(item.text("kind"), "" | "plain") => {
                let texts = |key| item.items(key).iter().filter_map(Value::as_str);
                self.prompt(Content {
                    text: item.text("message").into(),
                    images: texts("images").filter_map(image_in_url).collect(),
                    attached: texts("local_images").map(String::from).collect(),
                });
            }
            "turn_aborted" => self.out.unfinished(),
            "Plan" => self.plan = item.pull_text("text"),
            "thread_goal_updated" => self.set_goal(item["goal"].text("objective")),
            "SubAgentActivity" if item["kind"] == "started" => {
                let (call, thread) = (item.text("id"), item.text("agent_thread_id"));
                self.calls.sub_agents.push((call.into(), thread.into()));
            }
            "CommandExecution" | "exec_command_end" => {
                self.calls.command_ended(&mut self.out, item)
            }
            "FileChange" | "patch_apply_end" => self.calls.patch_ended(&mut self.out, item),
            "thread_rolled_back" => {
                let turns =
                    usize::try_from(item["num_turns"].as_u64().unwrap_or(0)).unwrap_or(usize::MAX);
                if let Some(start) = self
                    .prompts
                    .drain(self.prompts.len().saturating_sub(turns)..)
                    .next()
                {
                    self.standings[start..].fill(Standing::Rewound);
                }
            }
            _ => {}
        }
    }

    /// A goal's turns start by themselves, so its objective is all that the user said.
    fn set_goal(&mut self, objective: &str) {
        if objective != self.goal && objective != self.calls.agents_goal {
            self.goal = objective.into();
            self.prompt(self.goal.clone().into());
        }
    }

    fn prompt(&mut self, mut content: Content) {
        if is_context(&content.text) {
            return;
        }
        self.has_events = true;
        self.prompts.push(self.out.node);
        let seen = std::mem::take(&mut self.images);
        if !content.attached.is_empty() && seen.len() >= content.attached.len() {
            (content.images, content.attached) = (seen, Vec::new());
        }
        if let Some((words, plan)) = quoted_plan(&content.text) {
            let first_sentence = words.split_inclusive('.').next().unwrap_or(words);
            return self.out.approval(first_sentence.into(), plan);
        }
        let plan = self.plan.take_if(|_| !self.is_planning);
        let offer = plan.and_then(|plan| Offer::new(OfferKind::Plan, &plan));
        self.out.user_after(as_typed(content), offer);
    }
}
