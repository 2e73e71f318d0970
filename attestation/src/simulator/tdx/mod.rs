//! A simulated TDX machine. As on a real one, MRTD covers only the firmware, and the program is in
//! the RTMRs.

mod blueprint;

use aws_lc_rs::signature::ECDSA_P256_SHA256_FIXED_SIGNING;

use super::Simulator;
use crate::reader::{field, put};
use crate::tdx::attribute;
use crate::tdx::event_log::{self, extend, sha384};
use crate::tdx::quote::at;
use crate::{Measurement, NoEvidence, ReportData};
pub use blueprint::Blueprint;

/// The header of version 5, with the body's type and length.
pub(crate) const BODY: usize = 54;
const EV_EFI_ACTION: u32 = 0x8000_0007;

pub(super) fn mrtd() -> Measurement {
    sha384(b"Cloister simulator firmware")
}

pub(super) fn rtmrs(program: Measurement) -> [[u8; 48]; 4] {
    let [first, second, third] = boot(program).map(|(digest, _)| extend([0; 48], digest));
    [first, second, third, [0; 48]]
}

pub(super) const INIT_DATA: usize = BODY + at::MRCONFIGID;

pub(super) fn quote(vm: &Simulator, data: &ReportData) -> Result<Vec<u8>, NoEvidence> {
    let mut quote = vm.chip.template.clone();
    let debug = if vm.debug { attribute::DEBUG } else { 0 };
    let attributes = u64::from_le_bytes(field(&quote, BODY + at::ATTRIBUTES)) | debug;
    put(&mut quote, BODY + at::ATTRIBUTES, &attributes.to_le_bytes());
    put(&mut quote, BODY + at::MRTD, &mrtd().0);
    put(&mut quote, BODY + at::RTMR, rtmrs(vm.program).as_flattened());
    put(&mut quote, BODY + at::DATA, &data.0);

    let signature = vm.chip.sign(&ECDSA_P256_SHA256_FIXED_SIGNING, &quote)?;
    Ok([quote, sized(&[&signature, &vm.chip.certification])].concat())
}

pub(super) fn event_log(program: Measurement) -> Vec<u8> {
    let algorithm = event_log::ALGORITHM_SHA384.to_le_bytes();
    let one = 1_u32.to_le_bytes();
    let version = [0, 0, 0, 0, 0, 2, 0, 2];
    let header = sized(&[event_log::SIGNATURE, &version, &one, &algorithm, &[48, 0], &[0]]);
    let mut log = [&one[..], &event_log::NO_ACTION.to_le_bytes(), &[0; 20], &header].concat();
    for (index, (digest, text)) in (1_u32..).zip(boot(program)) {
        let start = [index, EV_EFI_ACTION, 1].map(u32::to_le_bytes);
        log.extend([start.as_flattened(), &algorithm, &digest.0, &sized(&[text])].concat());
    }
    log
}

/// The one event of each of the first three RTMRs: its digest and its text.
fn boot(program: Measurement) -> [(Measurement, &'static [u8]); 3] {
    let step = |text| (sha384(text), text);
    [step(b"simulated firmware settings"), step(b"simulated boot loader"), (program, b"program")]
}

/// `parts` after their length in four bytes.
pub(super) fn sized(parts: &[&[u8]]) -> Vec<u8> {
    let bytes = parts.concat();
    [&(bytes.len() as u32).to_le_bytes()[..], &bytes].concat()
}
