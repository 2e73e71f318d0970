//! A simulated SEV-SNP chip, and a vendor to certify it.

use aws_lc_rs::error::Unspecified;
use aws_lc_rs::rsa::{KeyPair as RsaKeyPair, KeySize};
use aws_lc_rs::signature::{ECDSA_P384_SHA384_FIXED_SIGNING as ECDSA, EcdsaKeyPair};
use yasna::construct_der;

use super::pki::{Extension, Key, Party};
use super::{Chip, Simulator, Terms};
use crate::reader::{field, put};
use crate::snp::chain::{arc, oid};
use crate::snp::report::{self, at};
use crate::{
    AmdCollateral, Collateral, Fingerprint, Firmware, NoEvidence, Part, Product, ReportData, Signer,
};

const REPORT_VERSION: u32 = 5;
const ALIAS_CHECK_DONE: u64 = 1 << 5;

/// The root and intermediate keys of a simulated AMD.
pub struct Vendor {
    root: RsaKeyPair,
    intermediate: RsaKeyPair,
}

/// What a chip is to be like. The default meets the default policy.
#[derive(Clone, Debug)]
pub struct Blueprint {
    /// Its generation.
    pub product: Product,
    /// Its kind of key.
    pub signer: Signer,
    /// Its id, of which Turin uses 8 bytes.
    pub chip_id: [u8; 64],
    /// Its firmware, in all four roles.
    pub firmware: Firmware,
    /// The dates of its collateral.
    pub terms: Terms,
}

impl Vendor {
    /// Takes about a second.
    pub fn generate() -> Result<Self, NoEvidence> {
        let generate = || RsaKeyPair::generate(KeySize::Rsa4096);
        let root = std::thread::spawn(generate);
        Ok(Self { intermediate: generate()?, root: root.join().map_err(|_| Unspecified)?? })
    }
}

impl Default for Blueprint {
    fn default() -> Self {
        Self {
            product: Product::Milan,
            signer: Signer::Vcek,
            chip_id: [0x04; 64],
            firmware: Firmware { fmc: 0, bootloader: 4, tee: 1, snp: 29, microcode: 222 },
            terms: Terms::default(),
        }
    }
}

impl Blueprint {
    /// A chip with a new key, under a new root certificate for `vendor`'s keys.
    pub fn build(&self, vendor: &Vendor) -> Result<Chip, NoEvidence> {
        self.build_with(vendor, &self.extensions())
    }

    pub(crate) fn build_with(
        &self,
        vendor: &Vendor,
        extensions: &[Extension],
    ) -> Result<Chip, NoEvidence> {
        let Self { product, signer, ref terms, .. } = *self;
        let key = EcdsaKeyPair::generate(&ECDSA)?;
        let (ask_name, key_name) = signer.names(product);
        let ark = Party { name: &format!("ARK-{product}"), serial: 1, key: Key::Rsa(&vendor.root) };
        let ask = Party { name: &ask_name, serial: 2, key: Key::Rsa(&vendor.intermediate) };
        let chip = Party { name: key_name, serial: 0, key: Key::Ecdsa(&key) };
        let revoked = terms.revoked_among([(Part::Ask, ask)]);
        let collateral = AmdCollateral {
            signer,
            certificate: ask.certify(chip, terms.of(Part::Key(signer)), extensions)?,
            intermediate: ark.appoint(ask, terms.of(Part::Ask))?,
            root: ark.appoint(ark, terms.of(Part::Root))?,
            crl: Some(ark.revoke(&revoked, terms.of(Part::RootCrl))?),
        };
        Ok(Chip {
            key: super::pkcs8(&key)?,
            pair: Default::default(),
            template: self.template(),
            certification: Vec::new(),
            root: Fingerprint::sha256(&collateral.root),
            collateral: Collateral::Amd(collateral),
        })
    }

    pub(crate) fn extensions(&self) -> Vec<Extension> {
        let text = |text: &str| construct_der(|der| der.write_ia5_string(text));
        let machine = match self.signer {
            Signer::Vcek => (oid(&[arc::HARDWARE_ID]), self.hardware_id().to_vec()),
            Signer::Vlek => (oid(&[arc::PROVIDER]), text("CN=cloud.example")),
        };
        let levels = self.product.certified_levels(self.firmware).map(|(component, level)| {
            (oid(&[arc::LEVELS, component]), construct_der(|der| der.write_u8(level)))
        });
        let product = (oid(&[arc::PRODUCT_NAME]), text(&format!("{}-B0", self.product)));
        [product, machine].into_iter().chain(levels).collect()
    }

    fn hardware_id(&self) -> &[u8] {
        self.chip_id.split_at(self.product.chip_id_len()).0
    }

    fn template(&self) -> Vec<u8> {
        let cpuid: [u8; 3] = match self.product {
            Product::Milan => [0x19, 0x01, 1],
            Product::Genoa => [0x19, 0x11, 1],
            Product::Turin => [0x1A, 0x02, 1],
        };
        let mut report = vec![0; report::LEN];
        put(&mut report, at::VERSION, &REPORT_VERSION.to_le_bytes());
        put(&mut report, at::GUEST_POLICY, &report::POLICY_ALWAYS_SET.to_le_bytes());
        put(&mut report, at::ALGORITHM, &report::ECDSA_P384_SHA384.to_le_bytes());
        put(&mut report, at::PLATFORM_INFO, &ALIAS_CHECK_DONE.to_le_bytes());
        put(&mut report, at::CPUID, &cpuid);
        match self.signer {
            Signer::Vcek => put(&mut report, at::CHIP_ID, self.hardware_id()),
            Signer::Vlek => put(&mut report, at::KEY_INFO, &[1 << 2]),
        }
        for offset in [at::CURRENT_TCB, at::REPORTED_TCB, at::COMMITTED_TCB, at::LAUNCH_TCB] {
            put(&mut report, offset, &self.product.tcb(self.firmware));
        }
        report
    }
}

pub(super) const INIT_DATA: usize = at::HOST_DATA;

pub(super) fn report(vm: &Simulator, data: &ReportData) -> Result<Vec<u8>, NoEvidence> {
    let mut report = vm.chip.template.clone();
    let debug = if vm.debug { report::POLICY_DEBUG } else { 0 };
    let policy = u64::from_le_bytes(field(&report, at::GUEST_POLICY)) | debug;
    put(&mut report, at::GUEST_POLICY, &policy.to_le_bytes());
    put(&mut report, at::DATA, &data.0);
    put(&mut report, at::MEASUREMENT, &vm.program.0);

    let signature = vm.chip.sign(&ECDSA, &field::<{ at::SIGNATURE_R }>(&report, 0))?;
    let scalars = signature.chunks(report::SCALAR_LEN);
    for (offset, scalar) in [at::SIGNATURE_R, at::SIGNATURE_S].into_iter().zip(scalars) {
        put(&mut report, offset, scalar.iter().rev());
    }
    Ok(report)
}
