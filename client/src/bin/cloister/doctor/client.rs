//! Checks of a profile, and of the enclave that it names.

use std::path::Path;

use cloister::{Error, Profile};
use cloister_attestation::Root;

use super::Finding;
use crate::describe;

pub async fn check(path: Option<&Path>) -> Vec<Finding> {
    let write_one = "`cloister up` or `cloister trust` writes one";
    let Some(path) = path else {
        let remedy = format_args!("name it with --profile or CLOISTER_PROFILE; {write_one}");
        return vec![Finding::note("profile", "none is named, so no enclave was asked", remedy)];
    };
    let profile = match Profile::load(path) {
        Ok(profile) => profile,
        Err(error) => return vec![Finding::lacks("profile", error, write_one)],
    };
    let token = match profile.token() {
        Ok(_) => Finding::ok("token", "there is one; it was not sent"),
        Err(_) => Finding::lacks(
            "token",
            "there is none",
            "get one from the owner, and put it in the profile or in CLOISTER_TOKEN",
        ),
    };
    vec![Finding::ok("profile", path.display()), token, enclave(&profile).await]
}

async fn enclave(profile: &Profile) -> Finding {
    match cloister::probe(profile).await {
        Ok(enclave) => {
            let claims = enclave.verified.claims();
            let found =
                format!("verified at {}, on {}", profile.address, describe::platform(claims));
            match claims.root {
                Root::Vendor => Finding::ok("enclave", found),
                Root::Simulator => Finding::note("enclave", found, "a simulator protects nothing"),
            }
        }
        Err(error @ Error::Untrusted(_)) => {
            Finding::lacks("enclave", error, "see what it runs: cloister trust")
        }
        Err(error) => Finding::lacks("enclave", error, "check the address, and that its host runs"),
    }
}
