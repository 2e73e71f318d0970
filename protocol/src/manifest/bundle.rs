//! A manifest with everything that it depends on, as the bytes that its digest covers.

use std::collections::BTreeMap;

use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::{Deserialize, Serialize};

use super::{Detection, Manifest, ManifestError, Model, Weights};
use crate::{Digest, PublicKey, limits, stored};

const VERSION: u8 = 1;

/// The name of a file with the hashes of a second pass. It puts them under the digest also for a
/// built-in model, whose hashes are not in the manifest's text.
const SUMS: &str = "SHA256SUMS of the second pass";

/// A checked manifest, its files and its pins. It is public: the host holds it, and every client
/// is shown it.
#[derive(Debug)]
pub struct Bundle {
    bytes: Vec<u8>,
    digest: Digest,
    text: String,
    files: BTreeMap<String, Digest>,
    manifest: Manifest,
    roots: BTreeMap<String, RootCertStore>,
    pins: Pins,
}

/// What a manifest names by key or hash.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Pins {
    /// The key of the keeper.
    pub keeper: PublicKey,
    /// The key that signs tokens.
    pub tokens: PublicKey,
    /// The SHA-256 of the embedded model's GGUF file.
    pub weights: Option<Digest>,
}

#[derive(Serialize, Deserialize)]
struct Parts {
    text: String,
    files: BTreeMap<String, Vec<u8>>,
    pins: Pins,
}

impl Pins {
    /// What tells one owner's deployments from another's. No rotation of keys changes it.
    pub fn owner(&self) -> PublicKey {
        self.tokens
    }
}

impl Bundle {
    /// Bundles a manifest's `text` with the `files` that it names, by the names that it uses.
    pub fn assemble(
        text: String,
        mut files: BTreeMap<String, Vec<u8>>,
        pins: Pins,
    ) -> Result<Self, ManifestError> {
        files.extend(sums(&Manifest::parse(&text)?).map(|sums| (SUMS.into(), sums)));
        Self::open(stored::encode(VERSION, &Parts { text, files, pins })?)
    }

    /// Reads and checks the bytes of a bundle.
    pub fn open(bytes: Vec<u8>) -> Result<Self, ManifestError> {
        limits::MANIFEST.check(bytes.len())?;
        let Parts { text, files, pins } = stored::decode(VERSION, &bytes)?;
        let mut manifest = Manifest::parse(&text)?;
        manifest.take_in(&files)?;
        check_weights(&manifest.model, pins.weights)?;
        if files.get(SUMS) != sums(&manifest).as_ref() {
            return Err(Detection::fault("second_pass", "the pinned files are not this model's"));
        }
        let mut roots = BTreeMap::new();
        for name in manifest.servers().filter_map(|server| server.ca) {
            let store = root_store(files.get(name).map_or(&[], Vec::as_slice))
                .map_err(|message| ManifestError::at(format!("ca = \"{name}\""), message))?;
            roots.insert(name.to_owned(), store);
        }
        let files = files.into_iter().map(|(name, file)| (name, Digest::sha256(&file))).collect();
        Ok(Self { digest: Digest::sha256(&bytes), bytes, text, files, manifest, roots, pins })
    }

    /// The bytes that travel.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The SHA-256 of those bytes, which the evidence commits to.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The manifest as its owner wrote it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The SHA-256 of each file that goes with it.
    pub fn files(&self) -> &BTreeMap<String, Digest> {
        &self.files
    }

    /// The rules.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The keys and the weights.
    pub fn pins(&self) -> &Pins {
        &self.pins
    }

    /// The certificates in each `ca` file.
    pub fn roots(&self) -> &BTreeMap<String, RootCertStore> {
        &self.roots
    }

    /// The model, and how much of it the evidence covers.
    pub fn describe_model(&self) -> String {
        match (&self.manifest.model, self.pins.weights) {
            (Model::Remote(remote), _) => format!(
                "{} at {}, outside the enclave: the evidence covers only its address, name and CA",
                remote.name,
                remote.server().url
            ),
            (Model::Embedded(_), weights) => format!(
                "embedded in the enclave, with weights {}",
                weights.map(|sha256| sha256.to_string()).unwrap_or_default()
            ),
        }
    }
}

fn sums(manifest: &Manifest) -> Option<Vec<u8>> {
    manifest.detector.second_pass.as_ref().map(|second_pass| second_pass.sums().into())
}

fn check_weights(model: &Model, pinned: Option<Digest>) -> Result<(), ManifestError> {
    let agree = match model {
        Model::Remote(_) => pinned.is_none(),
        Model::Embedded(embedded) => match embedded.weights {
            Weights::BuiltIn(_) => pinned.is_some(),
            Weights::File { sha256, .. } | Weights::Hub { sha256, .. } => pinned == Some(sha256),
        },
    };
    let fault = || ManifestError::at("model", "the pinned weights are not this model's");
    agree.then_some(()).ok_or_else(fault)
}

fn root_store(pem: &[u8]) -> Result<RootCertStore, String> {
    if String::from_utf8_lossy(pem).contains("PRIVATE KEY-----") {
        return Err("the file holds a private key, and a manifest's files are public".into());
    }
    let mut store = RootCertStore::empty();
    for certificate in CertificateDer::pem_slice_iter(pem) {
        certificate
            .ok()
            .and_then(|certificate| store.add(certificate).ok())
            .ok_or("a certificate in the file is damaged")?;
    }
    if store.is_empty() { Err("the file holds no certificate in PEM".into()) } else { Ok(store) }
}
