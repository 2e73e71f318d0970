//! An enclave that a test plays, for what the real one never asks and the real keeper never signs.

use std::sync::Arc;

use cloister::Profile;
use cloister_attestation::simulator::{Chip, Simulator};
use cloister_attestation::{Collateral, NoEvidence, Platform, Wanted};
use cloister_protocol::channel::{CollateralSource, Identity, Notary};
use cloister_protocol::manifest::{Bundle, Pins};
use cloister_protocol::receipt::Signed;
use cloister_protocol::release::Release;
use cloister_protocol::{Hex, SecretKey, SigningKey};

pub struct Played {
    pub identity: Identity,
    /// It pins this enclave, and has no address.
    pub profile: Profile,
    owner: SigningKey,
}

/// A simulator brings its own collateral.
struct NoVendor;

impl CollateralSource for NoVendor {
    async fn get(&mut self, _: Wanted) -> Result<Collateral, NoEvidence> {
        Err(NoEvidence("no vendor".into()))
    }
}

impl Played {
    /// `manifest` must have a remote model.
    pub fn new(manifest: String) -> Self {
        let pins = Pins { keeper: Hex([0; 32]), tokens: Hex([0; 32]), weights: None };
        let bundle = Bundle::assemble(manifest, Default::default(), pins).unwrap();
        let chip = Chip::generate(Platform::Tdx).unwrap();
        let simulator = Simulator { chip, program: Hex([1; 48]), debug: false };
        let ((measurement, policy), manifest) = (simulator.reference(), bundle.digest());
        let (address, token, owner, also) = Default::default();
        let profile = Profile { address, measurement, manifest, token, policy, owner, also };
        let [key, owner] =
            [(); 2].map(|()| SigningKey::from_seed(&SecretKey::generate().unwrap()).unwrap());
        let notary = Notary::start(Arc::new(simulator), NoVendor);
        Self { identity: Identity::new(notary, bundle, key), profile, owner }
    }

    /// Has its owner sign for it until `expires`, and returns a profile that follows that owner.
    pub fn sign(&self, expires: u64) -> Profile {
        let release = Release::new(&self.profile.trust(), expires);
        self.identity.show(Signed::sign(release, &self.owner).unwrap());
        Profile { owner: Some(self.owner.public()), ..self.profile.clone() }
    }
}
