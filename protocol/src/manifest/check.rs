//! Checks that the parts of a manifest agree, so that a slip is an error and not a dead rule.

use super::{Argument, Manifest, ManifestError, Origin, Rule};
use crate::Kind;
use crate::toml_file::suggestion;

pub(super) fn whole(manifest: &Manifest) -> Result<(), ManifestError> {
    if manifest.name.trim().is_empty() {
        return Err(ManifestError::at("name", "it is empty"));
    }
    manifest.detector.check()?;
    super::oidc::check(manifest)?;
    super::connector::check(manifest)?;
    super::budget::check(manifest)?;
    super::review::check(manifest)?;
    super::policy::check(manifest)?;
    super::skill::check(manifest)?;
    tools(manifest)
}

/// Checks each tool, and then that arguments name only kinds and origins that there are.
fn tools(manifest: &Manifest) -> Result<(), ManifestError> {
    let mut kinds = Kind::BUILT_IN.to_vec();
    kinds.extend(manifest.detector.kinds_found().cloned());
    let mut origins = vec![Origin::User.to_string(), Origin::Row.to_string()];
    for (name, tool) in &manifest.tools {
        let fault = |message: String| ManifestError::at(format!("tools.{name}"), message);
        if !matches!(Origin::from(name.to_string()), Origin::Tool { .. }) {
            return Err(fault(format!("`{name}` is an origin, so no tool can have that name")));
        }
        tool.check().map_err(fault)?;
        origins.push(name.to_string());
        for field in tool.fields() {
            origins.push(format!("{name}.{}", field.path));
            match &field.rule {
                Rule::Hide { kind, .. } if *kind == Kind::LITERAL => {
                    return Err(fault(format!("the kind `{kind}` is reserved")));
                }
                Rule::Hide { kind, .. } => kinds.push(kind.clone()),
                _ => {}
            }
        }
    }
    for (tool, rules) in &manifest.tools {
        for (name, argument) in &rules.args {
            check_argument(argument, &kinds, &origins).map_err(|message| {
                ManifestError::at(format!("tools.{tool}.args.{name}"), message)
            })?;
        }
    }
    Ok(())
}

fn check_argument(argument: &Argument, kinds: &[Kind], origins: &[String]) -> Result<(), String> {
    if let Some(kind) = argument.accepts.iter().find(|kind| !kinds.contains(kind)) {
        let hint = suggestion(kind.as_str(), kinds.iter().map(Kind::as_str));
        return Err(format!(
            "`{kind}` is neither a built-in kind nor named by a `hide` rule or under [detector]{hint}"
        ));
    }
    let mut from = argument.origins().unwrap_or_default().iter().map(Origin::to_string);
    if let Some(origin) = from.find(|origin| !origins.contains(origin)) {
        let hint = suggestion(&origin, origins.iter().map(String::as_str));
        return Err(format!(
            "`{origin}` is not `user`, `row`, a tool or a field of a result{hint}"
        ));
    }
    argument.check_type()?;
    if argument.text && argument.accepts.is_empty() && argument.origins().is_some() {
        return Err(
            "with `text = true`, `from` applies only to placeholders, so it needs `accepts`".into(),
        );
    }
    Ok(())
}
