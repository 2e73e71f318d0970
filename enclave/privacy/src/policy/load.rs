//! Reads a file of Cedar policies. A slip in a `forbid` would let calls through, so whatever can
//! never apply is an error.

use cedar_policy::ffi::DetailedError;
use cedar_policy::{
    Effect, EntityUid, PolicySet, Schema, ValidationMode, ValidationWarning, Validator,
};
use cloister_protocol::manifest::{Manifest, ManifestError, PolicyFile};
use cloister_protocol::review::List;
use cloister_protocol::toml_file::suggestion;
use serde_json::Value;

const SCHEMA: &str = include_str!("schema.cedarschema");

/// Cedar evaluates by recursion, and gives up when the stack runs low. Unoptimised, that is a little
/// past this depth on a thread's 2 MiB. A chain of `||` nests too.
const MAX_DEPTH: usize = 24;

/// How finely a decision can depend on the time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Grain {
    Timeless,
    Hour,
    Minute,
}

pub(super) fn policies(file: &PolicyFile, manifest: &Manifest) -> Result<PolicySet, ManifestError> {
    let policies = PolicySet::from_str_with_depth_limit(&file.text, MAX_DEPTH)
        .map_err(|error| fault(file, (&error).into()))?;
    let schema: Schema = SCHEMA.parse().map_err(|error| file.fault(None, error))?;
    let validated = Validator::new(schema).validate(&policies, ValidationMode::Strict);
    let errors = validated.validation_errors().map(DetailedError::from);
    let dead = validated.validation_warnings().filter(|warning| {
        use ValidationWarning::{ImpossiblePolicy, InvalidActionApplication};
        matches!(warning, ImpossiblePolicy(_) | InvalidActionApplication(_))
    });
    if let Some(first) =
        errors.min_by_key(order).or(dead.map(DetailedError::from).min_by_key(order))
    {
        return Err(fault(file, first));
    }

    let named = policies.policies().flat_map(|policy| policy.entity_literals());
    let unknown = named.filter_map(|uid| {
        let message = unknown(&uid, manifest)?;
        Some((file.text.find(&uid.to_string()), message))
    });
    if let Some((at, message)) = unknown.min() {
        return Err(file.fault(at, message));
    }
    if policies.num_of_templates() > 0 {
        let at = ["?principal", "?resource"].iter().filter_map(|slot| file.text.find(slot)).min();
        return Err(file.fault(at, "nothing fills in a template; name the user or the tool"));
    }
    if !policies.policies().any(|policy| policy.effect() == Effect::Permit) {
        let message = "it has no `permit`, so no tool could be called; to leave the rest to \
                       `roles`, add `permit (principal, action, resource);`";
        return Err(file.fault(None, message));
    }
    Ok(policies)
}

impl Grain {
    pub fn of(policies: &PolicySet) -> Self {
        let grains = policies.policies().map(|policy| match policy.to_json() {
            Ok(json) => Self::of_expression(&json),
            Err(_) => Self::Minute,
        });
        grains.max().unwrap_or(Self::Timeless)
    }

    /// Any use of the context but to read its hour or weekday is taken to read all of it.
    /// In Cedar's JSON, `.` is the key of an access to an attribute.
    fn of_expression(json: &Value) -> Self {
        let is = |pointer, text: &str| json.pointer(pointer).is_some_and(|it| it == text);
        let inner = match json {
            _ if is("/Var", "context") => return Self::Minute,
            _ if is("/./left/Var", "context")
                && (is("/./attr", "hour") || is("/./attr", "weekday")) =>
            {
                return Self::Hour;
            }
            Value::Array(items) => items.iter().map(Self::of_expression).max(),
            Value::Object(members) => members.values().map(Self::of_expression).max(),
            _ => None,
        };
        inner.unwrap_or(Self::Timeless)
    }
}

/// What is wrong with `uid`, if it names something that the manifest does not have.
fn unknown(uid: &EntityUid, manifest: &Manifest) -> Option<String> {
    let (what, list) = match uid.type_name().basename() {
        "Tool" => ("tool", List::Tool),
        "Skill" => ("skill", List::Skill),
        "Knowledge" => ("knowledge base", List::Knowledge),
        _ => return None,
    };
    let (name, known) = (uid.id().unescaped(), manifest.names(list));
    (!known.contains(&name)).then(|| {
        let hint = suggestion(name, known.iter().copied());
        format!("the manifest has no {what} `{}`{hint}", name.escape_debug())
    })
}

fn start(error: &DetailedError) -> Option<usize> {
    error.source_locations.first().map(|label| label.loc.start)
}

/// Cedar reports in no fixed order.
fn order(error: &DetailedError) -> (usize, String) {
    (start(error).unwrap_or(usize::MAX), error.message.clone())
}

fn fault(file: &PolicyFile, error: DetailedError) -> ManifestError {
    // Cedar numbers the policies, which says less than the line does.
    let numbered = error.message.strip_prefix("for policy `").and_then(|it| it.split_once("`, "));
    let message = numbered.map_or(error.message.as_str(), |(_, rest)| rest);
    let labels = error.source_locations.iter().filter_map(|it| it.label.as_deref());
    let parts: Vec<_> = [message].into_iter().chain(labels).chain(error.help.as_deref()).collect();
    file.fault(start(&error), parts.join("; "))
}
