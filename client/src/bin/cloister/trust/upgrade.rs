//! The steps of a rolling upgrade, during which a profile trusts several releases.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use cloister::{Also, Trust};
use cloister_attestation::Policy;
use cloister_protocol::limits;
use cloister_protocol::manifest::Bundle;
use cloister_protocol::release::Code;

use super::draft::{After, Before, Draft};
use super::{Args, changes};
use crate::describe::{self, Sentence};
use crate::exit::{Context, Exit};
use crate::policy::CodeFlags;
use crate::terminal::{self, one_line};

pub fn check_start(before: &Before) -> Result<(), Exit> {
    match before.owner {
        None => first(before).map(drop),
        Some(_) => Err(Exit::wrong_call(
            "the profile follows the owner, so it trusts each release that the owner allows; to \
             choose them yourself: cloister trust --pin",
        )),
    }
}

/// Asks about a release that may not run yet. Its evidence is checked when it does.
pub fn add_ahead(draft: Draft, address: String, bundle: &Path, args: Args) -> Result<(), Exit> {
    let (before, bundle) = (&draft.before, read(bundle)?);
    if args.manifest.is_some_and(|digest| digest != bundle.digest()) {
        return Err(Exit::refused("the bundle does not have the digest that --manifest names"));
    }
    let (named, policy) = args.code.change(before.policy.clone())?;
    let code = Code::new(
        named.measurement.unwrap_or(first(before)?.measurement),
        policy.registers.clone(),
    );
    let trust = code.trust(bundle.digest(), &policy);

    let name = one_line(&bundle.manifest().name);
    let heading = format!("The release \"{name}\", as its files say. No enclave was asked.");
    let mut lines = changes::of_release(&heading, &Also::new(&trust, &before.policy));
    lines.push(String::new());
    lines.extend(describe::allows(&bundle).iter().map(Sentence::in_place));
    terminal::line(lines.join("\n"))?;

    let mut changes = changes::since(before, &address, (&trust, None), &bundle)?;
    let after = adding(before, address, &trust, &mut changes)?;
    if changes.is_empty() {
        return super::unchanged(&bundle);
    }
    terminal::line(format_args!("\n{}", changes.join("\n")))?;
    super::conclude(draft, after, &bundle, args.yes)
}

/// The profile with `new` beside its releases, all under the policy of `new` but for its registers. `changes` are those
/// from its first release; none are left if the profile stays as it is.
pub fn adding(
    before: &Before,
    address: String,
    new: &Trust,
    changes: &mut Vec<String>,
) -> Result<After, Exit> {
    let (policy, first) = (new.verifier.policy(), first(before)?);
    // Whoever has a simulator's key could sign the measurement of the real enclave.
    if policy.simulator != before.policy.simulator {
        return Err(Exit::refused(
            "the releases of one profile run all on real machines or all in one simulator; use \
             another profile, or leave out --add",
        ));
    }
    let release = Also::new(new, &before.policy);
    let is_new = !before.releases().contains(&release);
    let first =
        first.trust(&Policy { registers: before.policy.registers.clone(), ..policy.clone() });
    if is_new {
        changes.push("The profile goes on trusting what it has, and trusts this as well.".into());
    } else if *first.verifier.policy() == before.policy && before.address.as_ref() == Some(&address)
    {
        changes.clear();
    }
    let also = before.also.iter().cloned().chain(is_new.then_some(release)).collect();
    Ok(After { address, first, also, owner: None })
}

/// It only takes trust away, so it asks nothing.
pub fn drop_old(draft: Draft, address: String, flags: CodeFlags) -> Result<(), Exit> {
    let (before, path) = (&draft.before, draft.path);
    let (named, policy) = flags.change(before.policy.clone())?;
    if !named.is_empty() || policy != before.policy {
        return Err(Exit::wrong_call("--drop-old takes no code and changes no policy"));
    }
    let releases = before.releases();
    let Some((newest, old @ [_, ..])) = releases.split_last() else {
        return Ok(terminal::line("Nothing has changed: the profile has no older release.")?);
    };
    let lines = [changes::dropped(old), changes::of_release("Trusted:", newest)].concat();
    let (first, owner) = (newest.trust(&policy), before.owner);
    draft.write(After { address, first, also: Vec::new(), owner })?;
    terminal::line(lines.join("\n"))?;
    terminal::notice(format_args!("wrote {}", path.display()));
    Ok(())
}

fn first(before: &Before) -> Result<Also, Exit> {
    let first = before.measurement.and(before.manifest).and(before.releases().into_iter().next());
    first.ok_or(Exit::wrong_call("the profile trusts no release yet, so leave out --add"))
}

fn read(path: &Path) -> Result<Bundle, Exit> {
    let (shown, mut bytes) = (path.display(), Vec::new());
    File::open(path)
        .and_then(|file| file.take(limits::MANIFEST.bytes as u64 + 1).read_to_end(&mut bytes))
        .context(format_args!("cannot read {shown}"))?;
    Bundle::open(bytes)
        .context(format_args!("{shown} is not a bundle that `cloister keeper allow` wrote"))
}
