//! What a manifest allows, in plain words.

use cloister_protocol::manifest::{Argument, Bundle, Manifest, Model, Risk, Server, Tool};

use super::{access, detector, offer, result, review, route};
use crate::terminal::one_line;

/// One sentence, and the tool or the policy of which it gives a detail.
#[derive(PartialEq, Eq, Hash, serde::Serialize)]
pub struct Sentence {
    tool: Option<String>,
    text: String,
}

impl Sentence {
    /// As it stands under the sentences before it.
    pub fn in_place(&self) -> String {
        format!("{}{}", if self.tool.is_some() { "  " } else { "" }, self.text)
    }

    /// As it stands alone.
    pub fn alone(&self) -> String {
        self.tool.as_ref().map_or(self.text.clone(), |tool| format!("{tool}: {}", self.text))
    }
}

pub fn allows(bundle: &Bundle) -> Vec<Sentence> {
    let manifest @ Manifest { model, foreign_history, tools, .. } = bundle.manifest();
    let mut sentences = Vec::new();
    let mut say = |tool, text: &str| sentences.push(Sentence { tool, text: one_line(text) });
    say(None, &format!("The model is {}.", bundle.describe_model()));
    if let Model::Remote(remote) = model {
        own_ca(remote.server()).iter().for_each(|text| say(None, text));
    }
    if matches!(model, Model::Remote(remote) if remote.stream) {
        say(None, "It streams, so the host sees the size of each of its chunks.");
    }
    review::sentences(manifest).iter().for_each(|text| say(None, text));
    if *foreign_history {
        say(
            None,
            "Answers from elsewhere are taken as history, with only the detector to mask them.",
        );
    }
    detector::sentences(manifest).iter().for_each(|text| say(None, text));
    access::sentences(manifest).iter().for_each(|text| say(None, text));
    offer::tier_and_limits(manifest).iter().for_each(|text| say(None, text));
    if let Some(file) = &manifest.policy {
        let (sentence, lines) = offer::policy(manifest, file);
        say(None, &sentence);
        lines.for_each(|line| say(Some("policy".into()), line));
    }
    manifest.skills.iter().for_each(|(name, skill)| say(None, &offer::skill(name, skill)));
    if tools.is_empty() {
        say(None, "There are no tools.");
    }
    for (name, tool) in tools {
        say(None, &format!("The tool {name}, {}, is for {}.", route::place(tool), callers(tool)));
        details(manifest, tool).iter().for_each(|text| say(Some(name.to_string()), text));
    }
    sentences
}

fn details(manifest: &Manifest, tool: &Tool) -> Vec<String> {
    let mut details = offer::tool(manifest, tool);
    details.extend(tool.server().and_then(own_ca));
    for (name, rules) in &tool.args {
        details.push(format!("Its argument {name} {}.", takes(rules)));
    }
    if tool.risk == Risk::High {
        let approver = match &tool.approver {
            Some(role) => format!("a user with the role {role}, who sees its real values"),
            None => "the asker".into(),
        };
        details.push(format!("Each call waits for approval by {approver}."));
    }
    details.extend(result::sentences(tool));
    details
}

/// Whoever holds such a CA can stand in for the server, whatever its address says.
fn own_ca(server: Server<'_>) -> Option<String> {
    server.ca.map(|ca| format!("The owner's {ca} vouches for that address, not the public roots."))
}

fn callers(tool: &Tool) -> String {
    match tool.roles.as_deref() {
        None => "every user with a token".into(),
        Some([]) => "nobody".into(),
        Some(roles) => format!("the role {}", any_of(roles)),
    }
}

fn takes(rules: &Argument) -> String {
    let from =
        rules.origins().map(|origins| format!(" from {}", any_of(origins))).unwrap_or_default();
    match (&rules.accepts[..], rules.text) {
        ([], _) => format!("takes a visible value{from}, and no hidden one"),
        (kinds, false) => format!("can receive {}{from}", any_of(kinds)),
        (kinds, true) => format!("is free text, and can receive {}{from}", any_of(kinds)),
    }
}

fn any_of(items: &[impl ToString]) -> String {
    let names: Vec<_> = items.iter().map(ToString::to_string).collect();
    if names.is_empty() { "nobody".into() } else { names.join(" or ") }
}
