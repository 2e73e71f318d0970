//! How an enclave differs from what a profile trusted.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Display;
use std::time::Duration;

use cloister::{Also, Trust};
use cloister_protocol::PublicKey;
use cloister_protocol::manifest::Bundle;
use similar::TextDiff;

use super::draft::Before;
use crate::describe::{Sentence, allows, row};
use crate::exit::Exit;
use crate::known;
use crate::terminal::one_line;

/// After this the comparison settles for a longer list of lines.
const DIFF_TIME: Duration = Duration::from_secs(1);

/// The changes, line by line. There are none only if the profile would stay as it is.
pub fn since(
    before: &Before,
    address: &str,
    (trust, owner): (&Trust, Option<PublicKey>),
    bundle: &Bundle,
) -> Result<Vec<String>, Exit> {
    // What was not pinned before has not changed, and stands in the description.
    let is_first = before.measurement.is_none() || before.manifest.is_none();
    let pinned = |what: &str, old: Option<String>, new: Option<String>| match old {
        None if is_first => Vec::new(),
        old => changed(what, old, new),
    };
    let mut lines = Vec::from_iter(is_first.then(|| "The profile trusts no enclave yet.".into()));
    lines.extend(pinned("The address", before.address.clone(), Some(address.into())));
    lines.extend(pinned("The code", text(before.measurement), text(Some(trust.measurement))));
    lines.extend(changed("The key that the profile follows", before.owner, owner));

    let (mut old, mut new) = (before.policy.clone(), trust.verifier.policy().clone());
    for register in old.registers.keys().chain(new.registers.keys()).collect::<BTreeSet<_>>() {
        let what = if register.holds_workload() { "The code in" } else { "The value of" };
        let (old, new) = (old.registers.get(register), new.registers.get(register));
        lines.extend(pinned(&format!("{what} {register}"), text(old), text(new)));
    }
    (old.registers, new.registers) = Default::default();
    lines.extend(edited("The policy", &toml::to_string(&old)?, &toml::to_string(&new)?));

    if let Some(manifest) = before.manifest.filter(|&manifest| manifest != trust.manifest) {
        lines.extend(changed("The manifest", Some(manifest), Some(trust.manifest)));
        match known::recall(manifest) {
            Some(earlier) => lines.extend(between(&earlier, bundle)),
            None => lines
                .push("There is no copy of the earlier one here, so read all of the above.".into()),
        }
    }
    Ok(lines)
}

/// Names the releases that a profile stops trusting.
pub fn dropped(releases: &[Also]) -> Vec<String> {
    releases.iter().flat_map(|release| of_release("No longer trusted:", release)).collect()
}

/// The manifest and the code of `release`, under `heading`.
pub fn of_release(heading: &str, release: &Also) -> Vec<String> {
    let mut lines = vec![heading.into(), row("manifest", release.manifest)];
    lines.push(row("measurement", release.measurement));
    lines.extend(release.registers.iter().map(|(register, value)| row(register, value)));
    lines
}

fn between(old: &Bundle, new: &Bundle) -> Vec<String> {
    let (was, is) = (allows(old), allows(new));
    let mut lines = only_in("New in what it allows:", &is, &was);
    lines.extend(only_in("No longer so:", &was, &is));

    let (was, is) = (old.pins(), new.pins());
    lines.extend(changed("The keeper's key", Some(was.keeper), Some(is.keeper)));
    lines.extend(changed("The key that signs tokens", Some(was.tokens), Some(is.tokens)));
    for name in old.files().keys().chain(new.files().keys()).collect::<BTreeSet<_>>() {
        let what = format!("The file {}", one_line(name));
        lines.extend(changed(&what, old.files().get(name), new.files().get(name)));
    }
    // The sentences leave out instructions, descriptions and limits.
    lines.extend(edited("Its text", old.text(), new.text()));
    lines
}

fn text(value: Option<impl Display>) -> Option<String> {
    value.map(|value| value.to_string())
}

fn only_in(heading: &str, these: &[Sentence], those: &[Sentence]) -> Vec<String> {
    let those: HashSet<_> = those.iter().collect();
    let only = these.iter().filter(|sentence| !those.contains(sentence));
    under(heading.into(), only.map(Sentence::alone).collect())
}

fn changed<T: PartialEq + Display>(what: &str, old: Option<T>, new: Option<T>) -> Vec<String> {
    if old == new {
        return Vec::new();
    }
    let [old, new] = [old, new].map(|value| text(value).unwrap_or("none".into()));
    under(format!("{what} has changed:"), vec![format!("was  {old}"), format!("now  {new}")])
}

fn edited(what: &str, old: &str, new: &str) -> Vec<String> {
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new);
    let diff = diff.unified_diff().context_radius(2).missing_newline_hint(false).to_string();
    under(format!("{what} has changed:"), diff.lines().map(one_line).collect())
}

fn under(heading: String, lines: Vec<String>) -> Vec<String> {
    let heading = (!lines.is_empty()).then_some(heading);
    heading.into_iter().chain(lines.iter().map(|line| format!("  {line}"))).collect()
}
