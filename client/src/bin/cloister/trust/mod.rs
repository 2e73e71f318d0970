//! `cloister trust`.

mod changes;
mod draft;
mod upgrade;

use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cloister::{Also, Enclave, Error, Trust};
use cloister_attestation::Register;
use cloister_protocol::channel::{Anchor, Unsigned};
use cloister_protocol::manifest::Bundle;
use cloister_protocol::{Digest, PublicKey};

use crate::exit::Exit;
use crate::policy::{CodeFlags, lost_init_data};
use crate::{describe, known, terminal};
pub use draft::Before;
use draft::{After, Draft};

#[derive(clap::Args)]
pub struct Args {
    /// The enclave's host and port [default: the profile's].
    address: Option<String>,
    /// The digest that its manifest must have.
    #[arg(long, value_name = "HEX")]
    manifest: Option<Digest>,
    #[command(flatten)]
    owner: OwnerFlags,
    /// Trust this release beside those in the profile, for a rolling upgrade.
    #[arg(long, conflicts_with = "OwnerFlags")]
    add: bool,
    /// Add a release before it runs: the bundle that `cloister keeper allow` wrote for it.
    #[arg(long, value_name = "FILE", requires = "add")]
    bundle: Option<PathBuf>,
    /// End an upgrade: trust only the release that was added last. Works offline.
    #[arg(long, conflicts_with_all = ["address", "manifest", "add", "OwnerFlags"])]
    drop_old: bool,
    /// Agree without being asked.
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    code: CodeFlags,
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct OwnerFlags {
    /// From now on, trust whatever code and manifest the enclave's owner signs.
    #[arg(long)]
    follow: bool,
    /// The same, with the key that the owner has given you.
    #[arg(long, value_name = "KEY")]
    owner: Option<PublicKey>,
    /// Stop following the owner, and trust only what runs now.
    #[arg(long)]
    pin: bool,
}

pub async fn run(args: Args, path: &Path) -> Result<(), Exit> {
    let draft = Draft::open(path)?;
    let address = args.address.clone().or(draft.before.address.clone());
    let address = address.ok_or(Exit::wrong_call("name the enclave's address, as HOST:PORT"))?;
    if args.drop_old {
        return upgrade::drop_old(draft, address, args.code);
    }
    if args.add {
        upgrade::check_start(&draft.before)?;
    }
    match args.bundle.clone() {
        Some(bundle) => upgrade::add_ahead(draft, address, &bundle, args),
        None => meet(draft, address, args).await,
    }
}

/// Asks about the release that runs at `address`.
async fn meet(draft: Draft<'_>, address: String, args: Args) -> Result<(), Exit> {
    let before = &draft.before;
    // What holds the workload is the subject of the question. The rest of the policy stands.
    let mut policy = before.policy.clone();
    policy.registers.retain(|register, _| !Register::holds_workload(*register));
    let (named, policy) = args.code.change(policy)?;
    let given = policy.registers.clone();

    let expected = (named.measurement, args.manifest);
    let (trust, enclave) = cloister::survey(&address, policy, expected).await?;
    let owner = args.owner.choose(before.owner, &trust, &enclave)?;
    let claims = enclave.verified.claims();
    describe::note_simulator(claims);
    terminal::line(describe::enclave(&enclave, trust.verifier.policy()))?;
    if let Some(key) = owner {
        terminal::line(format_args!("\n{}", describe::following(key)))?;
    }

    let running = Also::new(&trust, &before.policy);
    let mut changes = changes::since(before, &address, (&trust, owner), &enclave.bundle)?;
    let after = if args.add {
        upgrade::adding(before, address, &trust, &mut changes)?
    } else {
        if !before.also.is_empty() {
            let mut others = before.releases();
            others.retain(|release| *release != running);
            changes.extend(changes::dropped(&others));
        }
        After { address, first: trust, also: Vec::new(), owner }
    };
    if changes.is_empty() {
        return unchanged(&enclave.bundle);
    }
    terminal::line(format_args!("\n{}", changes.join("\n")))?;

    let owner_is_known = args.owner.owner.or(before.owner).is_some();
    let is_signed = owner.is_some() && owner_is_known;
    let was_trusted = before.also.iter().any(|release| release.code() == running.code());
    let is_vouched_for = |(register, value)| {
        given.contains_key(register) || before.policy.registers.get(register) == Some(value)
    };
    let has_lost_init_data = (before.releases().into_iter())
        .any(|release| lost_init_data(release.registers, &running.registers).is_some());
    let registers_are_vouched_for = is_signed
        || was_trusted
        || (!has_lost_init_data && running.registers.iter().all(is_vouched_for));
    if args.yes && named.measurement.is_some() && !registers_are_vouched_for {
        return Err(Exit::refused(
            "on this machine the measurement does not cover the workload, and nobody is there to \
             compare the registers that do; use --reference, or pass each with --register",
        ));
    }
    if owner.is_some() && !owner_is_known {
        terminal::line(
            "\nOnly the enclave itself has said which key is its owner's. Compare it with the \
             owner's own, or pass it with --owner.",
        )?;
    }
    let code_is_vouched_for = is_signed
        || was_trusted
        || named.measurement.or(before.measurement) == Some(running.measurement);
    if !code_is_vouched_for || !registers_are_vouched_for {
        terminal::line(
            "\nOnly the enclave itself has said what code it runs, and other code can ignore its \
             manifest. Compare the values above with its owner's, or pass them with --reference.",
        )?;
    }
    conclude(draft, after, &enclave.bundle, args.yes)
}

fn unchanged(bundle: &Bundle) -> Result<(), Exit> {
    known::remember(bundle);
    Ok(terminal::line("\nNothing has changed: the profile already trusts this.")?)
}

/// Writes the profile, if the user agrees or has agreed.
fn conclude(draft: Draft, after: After, bundle: &Bundle, has_agreed: bool) -> Result<(), Exit> {
    let path = draft.path;
    if !has_agreed && !agrees(path)? {
        return Err(Exit::failed("you did not agree, so the profile was not written"));
    }
    let next = match (&draft.before.token, after.also.is_empty()) {
        (_, false) => {
            "; restart any proxy that uses it, and after the upgrade: cloister trust --drop-old"
        }
        (None, true) => "; add your token to it, or set CLOISTER_TOKEN",
        (Some(_), true) => "",
    };
    draft.write(after)?;
    known::remember(bundle);
    terminal::notice(format_args!("wrote {}{next}", path.display()));
    Ok(())
}

impl OwnerFlags {
    /// The key to follow, which has signed for `enclave`. Only `--owner` replaces one.
    fn choose(
        &self,
        before: Option<PublicKey>,
        trust: &Trust,
        enclave: &Enclave,
    ) -> Result<Option<PublicKey>, Error> {
        let shown = enclave.voucher.release.as_ref().map(|release| release.claimed_key());
        let key = match self.owner.or(before) {
            Some(key) if !self.pin => key,
            None if self.follow => shown.ok_or(Error::Untrusted(Unsigned::Missing.into()))?,
            _ => return Ok(None),
        };
        let anchor = Anchor::Owner { verifier: trust.verifier.clone(), key };
        anchor.check(&enclave.voucher, SystemTime::now())?;
        Ok(Some(key))
    }
}

/// No answer is a no.
fn agrees(path: &Path) -> io::Result<bool> {
    terminal::notice(format_args!("Trust this enclave, and write {}? [y/N]", path.display()));
    let answer = io::stdin().lock().lines().next().transpose()?.unwrap_or_default();
    Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
}
