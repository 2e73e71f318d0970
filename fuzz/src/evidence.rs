//! The evidence of a confidential VM.

use std::path::PathBuf;

use cloister_attestation::simulator::{Chip, Simulator};
use cloister_attestation::{Evidence, Expected, Hex, Platform, Policy, Verifier, fuzzing, saved};

use crate::Target;
use crate::sample::SAMPLE;

/// As it travels, and as it is saved in files.
pub const WHOLE: Target = Target {
    name: "evidence",
    run: |input| {
        let evidence = match input.split_first()? {
            (0, bytes) => postcard::from_bytes(bytes).ok()?,
            (_, bytes) => {
                let contents: Vec<Option<&[u8]>> = postcard::from_bytes(bytes).ok()?;
                let files =
                    saved::names().zip(contents).filter_map(|(name, it)| Some((name, it?.into())));
                saved::from_files(files.collect()).ok()?
            }
        };
        let inspected =
            Verifier::new(Policy::default()).inspect(&evidence, Expected::default(), SAMPLE.time);
        assert!(inspected.err().is_none_or(|refusal| !refusal.to_string().is_empty()));
        Some(())
    },
    seeds: || {
        let both = |evidence: Evidence| {
            let files = saved::to_files(evidence.clone()).unwrap();
            let files = Vec::from_iter(saved::names().map(|name| files.get(name)));
            [postcard::to_extend(&evidence, vec![0]), postcard::to_extend(&files, vec![1])]
        };
        all().into_iter().flat_map(both).map(Result::unwrap).collect()
    },
};

/// What lies behind a signature, which no fuzzer gets past; and what devices answer.
pub const PARTS: Target = Target {
    name: "evidence-parts",
    run: |input| {
        let (parser, parts): (_, Vec<&[u8]>) = postcard::from_bytes(input).ok()?;
        // A seed need not pass: a real machine may be out of date.
        fuzzing::parse(parser, &parts);
        Some(())
    },
    seeds: || {
        let all = all();
        let seeds = all.iter().flat_map(|evidence| fuzzing::seeds(evidence).unwrap());
        seeds.map(|seed| postcard::to_stdvec(&seed).unwrap()).collect()
    },
};

/// Simulated evidence, and the real cases in the folder that `CLOISTER_EVIDENCE` names.
fn all() -> Vec<Evidence> {
    let chip = Chip::generate(Platform::Tdx).unwrap();
    let tdx = Simulator { chip, program: Hex([1; 48]), debug: false }.evidence(&Hex([0; 64]));
    let mut all = vec![SAMPLE.voucher.evidence.clone(), tdx.unwrap()];
    if let Some(folder) = std::env::var_os("CLOISTER_EVIDENCE") {
        let cases = PathBuf::from(folder).read_dir().unwrap();
        all.extend(cases.filter_map(|case| saved::read(&case.unwrap().path()).ok()));
    }
    // Most of an event log is padding.
    let logs = all.iter_mut().flat_map(|evidence| &mut evidence.statement.event_log);
    logs.for_each(|log| log.truncate(1 << 14));
    all
}
