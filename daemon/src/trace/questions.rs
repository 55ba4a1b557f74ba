//! The tools with which an agent asks the user something. Hosts nest questions and answers in lists and maps.

use serde_json::Value;

use super::json::Fields;

#[derive(Clone)]
pub(super) struct Question {
    /// What a map of answers may call it.
    names: [String; 2],
    /// With its options, one a line after `- `.
    text: String,
}

pub(super) fn questions(arguments: &Value) -> Vec<Question> {
    let all = arguments["questions"].as_array();
    let all = all.map_or(std::slice::from_ref(arguments), Vec::as_slice);
    all.iter().map(question).collect()
}

fn question(fields: &Value) -> Question {
    let asked = ["question", "prompt", "message"]
        .iter()
        .find_map(|key| fields[key].as_str());
    let mut lines: Vec<String> = asked.into_iter().map(String::from).collect();
    for option in fields
        .items("options")
        .iter()
        .chain(fields.items("choices"))
    {
        let label = option.as_str().unwrap_or(option.text("label"));
        lines.push(match option["description"].as_str() {
            Some(description) => format!("- {label}: {description}"),
            None => format!("- {label}"),
        });
    }
    Question {
        names: [asked.unwrap_or_default().into(), fields.text("id").into()],
        text: lines.join("\n"),
    }
}

/// Each question that has an answer, with that answer. If the two cannot be matched, all of them as one pair.
pub(super) fn pair(questions: &[Question], answers: &Value) -> Vec<(String, String)> {
    let answers = answers.get("answers").unwrap_or(answers);
    let own_answer = |at: usize| match answers {
        Value::Array(list) if list.len() == questions.len() => list.get(at),
        _ => questions[at]
            .names
            .iter()
            .find_map(|name| answers.get(name)),
    };
    let pairs: Vec<(String, String)> = (0..questions.len())
        .filter_map(|at| Some((questions[at].text.clone(), answer_text(own_answer(at)?))))
        .collect();
    if !pairs.is_empty()
        && answers
            .as_object()
            .is_none_or(|map| map.len() == pairs.len())
    {
        return pairs;
    }
    let all: Vec<&str> = questions.iter().map(|it| it.text.as_str()).collect();
    vec![(all.join("\n"), answer_text(answers))]
}

fn answer_text(answer: &Value) -> String {
    let parts: Vec<&Value> = match answer {
        Value::String(text) => return text.strip_prefix("user_note: ").unwrap_or(text).into(),
        Value::Array(items) => items.iter().collect(),
        Value::Object(fields) => {
            let keys = ["answers", "answer", "label", "notes"];
            match keys.iter().find_map(|key| fields.get(*key)) {
                Some(answer) => vec![answer],
                None => fields.values().collect(),
            }
        }
        _ => Vec::new(),
    };
    let texts = parts
        .into_iter()
        .map(answer_text)
        .filter(|text| !text.is_empty());
    texts.collect::<Vec<_>>().join("\n")
}
