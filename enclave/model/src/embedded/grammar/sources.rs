//! The texts of a conversation from which an argument's literal value may be quoted.

use std::sync::Arc;

use cloister_privacy::{Masked, Message, Prompt};
use cloister_protocol::manifest::Origin;
use serde_json::Value;

/// The texts from which a literal may come, with a NUL in place of all that it cannot hold.
pub struct Sources {
    user: Arc<str>,
    tools: Arc<str>,
}

impl Sources {
    pub fn of(prompt: &Prompt<'_>) -> Self {
        let (mut user, mut tools) = (String::new(), String::new());
        for message in prompt.messages() {
            match message {
                Message::User(text) => user += &blank(text, "\0"),
                Message::Tool { result, .. } => {
                    let json =
                        serde_json::from_str(blank(result, "\\u0000").trim_end_matches("\\u0000"));
                    add_values(&json.unwrap_or_default(), &mut tools);
                }
                Message::System(_) | Message::Assistant(..) => {}
            }
        }
        // JSON would have to escape these, and a bracket would let a placeholder pass for a quote.
        let is_barred = |letter: char| letter.is_control() || matches!(letter, '"' | '\\' | '[');
        let [user, tools] = [user, tools].map(|it| it.replace(is_barred, "\0").into());
        Self { user, tools }
    }

    /// The texts that `origins` may have supplied. Which field of which tool is left to the gate.
    pub(super) fn supplied_by(&self, origins: &[Origin]) -> impl Iterator<Item = &Arc<str>> {
        let is_tool = |origin: &Origin| matches!(origin, Origin::Tool { .. });
        let user = origins.iter().any(|origin| !is_tool(origin)).then_some(&self.user);
        user.into_iter().chain(origins.iter().any(is_tool).then_some(&self.tools))
    }
}

/// `text` with `nul` in place of each placeholder, and at its end.
fn blank(text: &Masked, nul: &str) -> String {
    text.parts().flat_map(|(visible, _)| [visible, nul]).collect()
}

fn add_values(json: &Value, texts: &mut String) {
    match json {
        Value::Array(items) => items.iter().for_each(|item| add_values(item, texts)),
        Value::Object(members) => members.values().for_each(|member| add_values(member, texts)),
        Value::String(text) => texts.extend([text, "\0"]),
        other => texts.extend([&other.to_string(), "\0"]),
    }
}
