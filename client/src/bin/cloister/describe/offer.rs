//! How a manifest chooses and limits a turn's tools, in plain words.

use cloister_protocol::manifest::{Manifest, Name, PolicyFile, Skill, Tier, Tool};

pub fn tier_and_limits(manifest: &Manifest) -> Vec<String> {
    let Manifest { tier, max_steps, max_cost, max_context_score, limits, .. } = manifest;
    let tier = match tier {
        Tier::Full => "full: every tool that a user may call is on offer",
        Tier::Balanced => "balanced: a skill's tools are on offer only if the user's words pick it",
        Tier::High => {
            "high: skills narrow the tools, the model is embedded, no tool is high-risk, and \
             sensitive ones give only noised or aggregated results"
        }
    };
    let mut sentences = vec![
        format!("The tier is {tier}."),
        format!("A turn has at most {max_steps} steps, and a privacy cost of at most {max_cost}."),
        format!(
            "Results of earlier turns are pruned once the model's context scores over \
             {max_context_score} for sensitivity."
        ),
    ];
    sentences.extend(limits.requests_per_minute.map(|rate| {
        format!("Each enclave limits a user's questions and new batches to {rate} a minute.")
    }));
    sentences
}

/// A sentence, and the lines that follow it.
pub fn policy<'m>(
    manifest: &Manifest,
    file: &'m PolicyFile,
) -> (String, impl Iterator<Item = &'m str> + use<'m>) {
    let sentence = format!(
        "Beside its tool's roles, each call must pass the Cedar policy {}, with hours in {}:",
        file.name, manifest.utc_offset
    );
    // Comments stay, since a line that looks like one may be the end of a string.
    let lines = file.text.split(['\n', '\r']).map(str::trim);
    (sentence, lines.filter(|line| !line.is_empty()))
}

pub fn skill(name: &Name, skill: &Skill) -> String {
    let Skill { description, tools, sensitive, version, publisher, .. } = skill;
    let sort = if *sensitive { "sensitive skill" } else { "skill" };
    let version = version.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
    let publisher = publisher.as_ref().map(|it| format!(" by {it}")).unwrap_or_default();
    let tools = match Vec::from_iter(tools.iter().map(Name::as_str)).join(", ") {
        none if none.is_empty() => "no tools".into(),
        tools => format!("the tools {tools}"),
    };
    format!("The {sort} {name}{version}{publisher} has {tools}. {description}").trim_end().into()
}

pub fn tool(manifest: &Manifest, tool: &Tool) -> Vec<String> {
    let withheld = manifest.tier.withholds(tool).map(|why| format!("It is never on offer: {why}."));
    let knowledge = tool.knowledge.as_ref().map(|it| format!("It reads the knowledge base {it}."));
    let cost = (tool.sensitive || tool.cost() != Tool::default().cost()).then(|| {
        let subject = if tool.sensitive { "It is sensitive, and a call" } else { "A call" };
        format!("{subject} has a privacy cost of {}.", tool.cost())
    });
    [withheld, knowledge, cost].into_iter().flatten().collect()
}
