//! Verifies the enclave that a profile names.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use cloister::{Enclave, Error, Profile, Trust, Untrusted};
use cloister_attestation::{Evidence, Policy, Verifier, saved};
use serde_json::{Value, json};

use super::{texts, verdict};
use crate::describe::{self, Sentence};
use crate::exit::{Context, Exit};
use crate::policy::Named;
use crate::terminal;

pub async fn run(
    profile: Profile,
    named: Named,
    save: Option<&Path>,
    as_json: bool,
) -> Result<(), Exit> {
    let (policy, owner) = (profile.policy.clone(), profile.owner);
    let enclave = match meet(profile, named).await {
        Ok(enclave) => enclave,
        Err(Error::Untrusted(untrusted)) if as_json => {
            let (claims, reasons) = match &untrusted {
                Untrusted::Evidence(refused) => (refused.claims(), texts(refused.reasons())),
                other => (None, vec![other.to_string()]),
            };
            let platform = claims.map(|claims| claims.platform);
            terminal::line(Value::from(verdict(platform, claims, &reasons)))?;
            return Err(Error::Untrusted(untrusted).into());
        }
        Err(error) => return Err(error.into()),
    };
    if let Some(folder) = save {
        keep(enclave.voucher.evidence.clone(), folder)?;
    }
    if !as_json {
        terminal::line(describe::enclave(&enclave, &policy))?;
        let mut following = owner.iter().map(|&key| describe::following(key));
        return Ok(following.try_for_each(|text| terminal::line(format_args!("\n{text}")))?);
    }
    let claims = enclave.verified.claims();
    let allows: Vec<_> = describe::allows(&enclave.bundle).iter().map(Sentence::in_place).collect();
    let mut verdict = verdict(Some(claims.platform), Some(claims), &[]);
    verdict.insert("unchecked".into(), json!(describe::caveats(claims, &policy)));
    verdict.insert("manifest".into(), json!(enclave.bundle.digest()));
    verdict.insert("owner".into(), json!(owner));
    verdict.insert("allows".into(), json!(allows));
    Ok(terminal::line(Value::from(verdict))?)
}

/// What is `named` is demanded even of an enclave whose owner has signed other values, or that runs
/// another of the profile's releases.
async fn meet(profile: Profile, named: Named) -> Result<Arc<Enclave>, Error> {
    let policy = profile.policy.clone();
    let enclave = crate::connect(profile).await?.enclave();
    if !named.is_empty() {
        let claims = enclave.verified.claims();
        let registers = claims.workload().into_iter().chain(named.registers).collect();
        let trust = Trust {
            verifier: Verifier::new(Policy { registers, ..policy }),
            measurement: named.measurement.unwrap_or(claims.measurement),
            manifest: enclave.bundle.digest(),
        };
        trust.check(&enclave.voucher, SystemTime::now())?;
    }
    Ok(enclave)
}

/// Never beside other evidence, which it would replace or be mixed up with.
fn keep(evidence: Evidence, folder: &Path) -> Result<(), Exit> {
    let cannot = format!("cannot save the evidence in {}", folder.display());
    if let Some(name) = saved::names().find(|name| folder.join(name).exists()) {
        return Err(Exit::failed(format_args!("{cannot}: it already has {name}")));
    }
    fs::create_dir_all(folder).context(&cannot)?;
    let mut files = saved::to_files(evidence)?.into_iter();
    files.try_for_each(|(name, bytes)| fs::write(folder.join(name), bytes)).context(cannot)
}
