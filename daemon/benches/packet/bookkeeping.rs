//! What each host writes around a call and its result, after the transcripts in tests/fixtures.

use serde_json::{Value, json};

use crate::sessions::Host;

pub(crate) fn add(host: Host, records: &mut Vec<Value>, input: &Value, output: &str, code: i32) {
    let id = "01a2ae19-8cd3-71a2-95d2-892258a86e37";
    match host {
        Host::Pi => {
            let cost = json!({ "input": 0.0003, "output": 0.0021, "cacheRead": 0.015, "cacheWrite": 0, "total": 0.0174 });
            let usage = json!({ "input": 100, "output": 20, "cacheRead": 50_000, "cacheWrite": 0, "totalTokens": 50_120, "cost": cost });
            let about = json!({ "api": "messages", "provider": "p", "model": "m", "usage": usage, "stopReason": "toolUse", "timestamp": 1, "responseId": id, "durationMs": 32, "thinkingLevel": "medium" });
            extend(&mut records[0]["message"], about);
            extend(
                &mut records[1]["message"],
                json!({ "toolName": "tool", "durationMs": 5, "timestamp": 1 }),
            );
        }
        Host::Codex => {
            let event = |payload: Value| json!({ "type": "event_msg", "payload": payload });
            if input["command"].is_string() {
                let item = json!({ "type": "CommandExecution", "id": records[1]["payload"]["call_id"], "command": ["bash", "-lc", input["command"]], "cwd": "/app", "source": "unified_exec_startup", "status": "completed", "aggregated_output": output, "exit_code": code });
                records.insert(
                    2,
                    event(json!({ "type": "item_completed", "thread_id": id, "turn_id": id, "item": item })),
                );
            }
            let usage = json!({ "input_tokens": 100, "cached_input_tokens": 0, "output_tokens": 5, "reasoning_output_tokens": 0, "total_tokens": 105 });
            let info = json!({ "total_token_usage": usage, "last_token_usage": usage, "model_context_window": 258_400 });
            records.push(event(json!({ "type": "token_count", "info": info })));
        }
        Host::OpenCode => {
            let tokens = json!({ "total": 105, "input": 100, "output": 5, "reasoning": 0, "cache": { "write": 0, "read": 0 } });
            let about = json!({ "parentID": id, "mode": "build", "agent": "build", "path": { "cwd": "/app", "root": "/app" }, "cost": 0, "tokens": tokens, "modelID": "m", "providerID": "p", "time": { "created": 1, "completed": 2 }, "finish": "tool-calls", "sessionID": id });
            extend(&mut records[0]["info"], about);
            let parts = records[0]["parts"]
                .as_array_mut()
                .expect("a message has parts");
            if input["command"].is_string() {
                parts[1]["state"]["metadata"]["output"] = output.into();
            }
            parts.insert(0, json!({ "type": "step-start", "snapshot": id }));
            parts.push(
                json!({ "type": "step-finish", "reason": "tool-calls", "snapshot": id, "tokens": tokens, "cost": 0 }),
            );
            parts.iter_mut().for_each(|part| {
                extend(part, json!({ "id": id, "sessionID": id, "messageID": id }))
            });
        }
        Host::Claude => {
            let usage = json!({ "input_tokens": 100, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 5, "service_tier": "standard" });
            extend(
                &mut records[0]["message"],
                json!({ "id": id, "model": "m", "usage": usage, "stop_reason": "tool_use" }),
            );
            records[1]["toolUseResult"] =
                json!({ "stdout": output, "stderr": "", "interrupted": false });
            let about = json!({ "isSidechain": false, "userType": "external", "entrypoint": "cli", "version": "2.1.358", "gitBranch": "main" });
            records
                .iter_mut()
                .for_each(|row| extend(row, about.clone()));
        }
    }
}

fn extend(record: &mut Value, more: Value) {
    if let (Value::Object(record), Value::Object(more)) = (record, more) {
        record.extend(more);
    }
}
