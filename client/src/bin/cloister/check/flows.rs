//! What a model that obeys any injected text could still do under a manifest's rules.

use cloister_protocol::Kind;
use cloister_protocol::manifest::{
    Argument, Effect, Field, Manifest, Name, Origin, Risk, Rule, Tool, Withheld,
};

use super::destination::is_destination;
use super::{Finding, Level};

const BIND: &str =
    "give it a `from` that names only `user` and fields that the tool's owner controls";
const OR_APPROVE: &str = "or have a person see each call, with `risk = \"high\"`";

/// One argument, in its surroundings.
struct Site<'m> {
    manifest: &'m Manifest,
    tool_name: &'m Name,
    tool: &'m Tool,
    name: &'m Name,
    rules: &'m Argument,
}

pub fn findings(manifest: &Manifest) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (tool_name, tool) in &manifest.tools {
        if let Some(reason) = manifest.tier.withholds(tool) {
            findings.push(withheld(tool_name, reason));
            continue;
        }
        let sites: Vec<_> = (tool.args.iter())
            .map(|(name, rules)| Site { manifest, tool_name, tool, name, rules })
            .collect();
        for site in &sites {
            findings.extend(site.steered().or_else(|| site.planted()));
            findings.extend(site.spilled());
        }
        findings.extend(unwatched(tool_name, tool, &sites));
    }
    findings
}

fn withheld(tool: &Name, reason: Withheld) -> Finding {
    let way_out = match reason {
        Withheld::Risky => "take the tool out, or choose the tier `balanced`",
        Withheld::Exact => "give each of its result fields noise or an aggregate, or take it out",
    };
    let problem = format!("it is never on offer: {reason}");
    Finding {
        level: Level::Note,
        place: format!("tools.{tool}"),
        problem,
        help: vec![way_out.into()],
    }
}

/// A write that nobody approves, with values that are not known to be destinations.
fn unwatched(name: &Name, tool: &Tool, sites: &[Site<'_>]) -> Option<Finding> {
    // Where no other argument says where the call goes, free text may.
    let has_destination = sites.iter().any(Site::is_destination);
    let free = sites.iter().filter(|it| {
        (it.rules.origins().is_none() || it.rules.text && !has_destination) && !it.is_destination()
    });
    let free = list(free.map(|site| format!("`{}`", site.name)))?;
    let beside = list(accepted(tool.args.values())).map(|kinds| format!(", beside hidden {kinds}"));
    (tool.effect() == Effect::Write && tool.risk == Risk::Low).then(|| Finding {
        level: Level::Note,
        place: format!("tools.{name}"),
        problem: format!(
            "it may write without approval, and anyone may supply {free}{}",
            beside.unwrap_or_default()
        ),
        help: vec![
            "if it changes nothing, say `effect = \"read\"`; else give those arguments a `from`,"
                .into(),
            OR_APPROVE.into(),
        ],
    })
}

impl Site<'_> {
    /// A destination that the model picks, or that it can take from a stranger's text.
    fn steered(&self) -> Option<Finding> {
        if !self.is_destination() {
            return None;
        }
        let (how, way_out) = match (self.rules.origins(), list(self.untrusted())) {
            _ if self.rules.text => (
                "it is free text, so the model picks it".into(),
                format!("take away `text = true`, and {BIND},"),
            ),
            (None, _) => ("it has no `from`, so the model picks it".into(), format!("{BIND},")),
            (_, Some(texts)) => (
                format!("its `from` admits whatever is planted in the free text of {texts}"),
                format!("{BIND},"),
            ),
            _ => return None,
        };
        let carried = (self.tool.args.iter())
            .filter(|(name, rules)| *name != self.name || rules.text)
            .map(|(_, rules)| rules);
        let (is_grave, what) = match list(accepted(carried)) {
            Some(kinds) => (true, format!("where hidden {kinds} go")),
            None => (self.tool.effect() == Effect::Write, "where the call's data go".into()),
        };
        let problem = format!("it seems to say {what}, and {how}");
        Some(match self.tool.risk {
            Risk::High => {
                let problem = format!("{problem}; only the approval stands in the way");
                self.finding(Level::Note, problem, [way_out.trim_end_matches(',')])
            }
            Risk::Low => {
                let level = if is_grave { Level::Error } else { Level::Note };
                let mut finding = self.finding(level, problem, [&way_out, OR_APPROVE]);
                if self.tool.effect() == Effect::Write {
                    finding
                        .help
                        .push("if the tool only looks it up, say `effect = \"read\"`".into());
                }
                finding
            }
        })
    }

    /// Any other value that a stranger's text can supply.
    fn planted(&self) -> Option<Finding> {
        let problem = format!(
            "its `from` admits whatever is planted in the free text of {}",
            list(self.untrusted())?
        );
        Some(self.finding(
            Level::Note,
            problem,
            ["if that is not meant, name single fields in `from`"],
        ))
    }

    /// A value that must stay with the tools, on its way to where a person reads it.
    fn spilled(&self) -> Option<Finding> {
        let is_at_client = self.tool.server().is_none();
        let (target, way_out) = match (is_at_client, self.rules.text) {
            (true, _) => ("to the client, which runs this tool", "give the tool a `url`"),
            (false, true) => ("into free text", "give it an argument of its own without `text`"),
            (false, false) => return None,
        };
        let way_out = format!("take that kind out of `accepts`, or {way_out}");
        let unrevealed = list(self.fields().filter_map(|(origin, field)| match &field.rule {
            Rule::Hide { kind, reveal: false } if self.rules.accepts.contains(kind) => {
                Some(format!("`{origin}` (`reveal = false`)"))
            }
            _ => None,
        }));
        // A client that gets back what its own user wrote learns nothing.
        let is_tool = |origin: &Origin| matches!(origin, Origin::Tool { .. });
        let is_own = !self.rules.text && !self.rules.origins()?.iter().any(is_tool);
        let grave = self.rules.accepts.iter().filter(|it| [Kind::CARD, Kind::SECRET].contains(it));
        let grave = list(grave.filter(|_| !is_own).map(|kind| format!("{kind} values")));
        let (level, problem) = match (unrevealed, grave) {
            (Some(values), None) if is_at_client => (
                Level::Note,
                format!("the gate refuses every call that would take {values} {target}"),
            ),
            (Some(values), _) if !is_at_client => {
                (Level::Error, format!("{values} can go {target}"))
            }
            (_, values) => (Level::Error, format!("{} can go {target}", values?)),
        };
        Some(self.finding(level, problem, [&way_out]))
    }

    fn is_destination(&self) -> bool {
        is_destination(self.tool, self.name, self.rules)
    }

    /// The origins that it admits and in which a stranger can write.
    fn untrusted(&self) -> impl Iterator<Item = String> {
        let is_unruled = |origin: &&Origin| match origin {
            Origin::User => false,
            Origin::Row => true,
            Origin::Tool { tool, .. } => {
                self.manifest.tools.get(tool.as_str()).is_some_and(Tool::is_scanned_whole)
            }
        };
        let whole = self.rules.origins().unwrap_or_default().iter().filter(is_unruled).cloned();
        let scanned = self.fields().filter(|(_, field)| matches!(field.rule, Rule::Scan));
        whole.chain(scanned.map(|(origin, _)| origin)).map(|origin| format!("`{origin}`"))
    }

    /// The fields of results that its `from` admits.
    fn fields(&self) -> impl Iterator<Item = (Origin, &Field)> {
        let origins = self.rules.origins().unwrap_or_default();
        let tools = origins.iter().filter_map(|origin| match origin {
            Origin::Tool { tool, .. } => {
                Some((origin, tool, self.manifest.tools.get(tool.as_str())?))
            }
            _ => None,
        });
        tools.flat_map(|(admitted, name, tool)| {
            let origin =
                |it: &Field| Origin::Tool { tool: name.clone(), field: Some(it.path.clone()) };
            tool.fields().map(move |it| (origin(it), it)).filter(|(it, _)| admitted.admits(it))
        })
    }

    fn finding<const N: usize>(&self, level: Level, problem: String, help: [&str; N]) -> Finding {
        let place = format!("tools.{}.args.{}", self.tool_name, self.name);
        Finding { level, place, problem, help: help.map(String::from).into() }
    }
}

fn accepted<'a>(arguments: impl Iterator<Item = &'a Argument>) -> impl Iterator<Item = String> {
    arguments.flat_map(|rules| &rules.accepts).map(|kind| format!("{kind} values"))
}

/// The distinct `items` as a phrase, if there are any.
fn list(items: impl Iterator<Item = String>) -> Option<String> {
    let items: Vec<_> = items.collect::<indexmap::IndexSet<_>>().into_iter().collect();
    (!items.is_empty()).then(|| items.join(" and "))
}
