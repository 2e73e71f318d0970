//! The launch digest of SEV-SNP, when QEMU boots the kernel directly with `kernel-hashes=on`.

use std::panic;
use std::path::PathBuf;

use cloister_attestation::Measurement;
use sev::measurement::ovmf::{OVMF, SectionType};
use sev::measurement::snp::{SnpMeasurementArgs, snp_calc_launch_digest};
use sev::measurement::vcpu_types::CpuType;
use sev::measurement::vmsa::{GuestFeatures, VMMType};

use super::image::{self, INITRAMFS, Image, KERNEL};
use crate::exit::{Context, Exit};
use crate::terminal;

/// What a PC maps below 4 GiB.
const FIRMWARE_MIB: u64 = 16;
const PAGE: u64 = 4096;
const SNP_ACTIVE: u64 = 1;
const WHERE_TO_GET: &str =
    "use OVMF's AmdSev build, such as OVMF.amdsev.fd from Debian's ovmf-amdsev";

#[derive(clap::Args)]
#[command(next_help_heading = "SEV-SNP")]
pub struct Launch {
    /// The firmware that QEMU gets with -bios: OVMF's AmdSev build.
    #[arg(long, value_name = "FILE")]
    firmware: Option<PathBuf>,
    /// QEMU's -smp.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=4096))]
    vcpus: Option<u32>,
    /// QEMU's -cpu, such as EPYC-v4, EPYC-Milan, EPYC-Genoa or EPYC-Turin.
    #[arg(long, value_name = "NAME", value_parser = cpu_type)]
    vcpu_type: Option<CpuType>,
    /// The SEV features that the host gives each vCPU [default: 0x1, SNP alone].
    #[arg(long, value_name = "HEX", value_parser = features)]
    guest_features: Option<u64>,
}

impl Launch {
    pub fn digest(self, image: &Image) -> Result<Measurement, Exit> {
        let (Some(firmware), Some(vcpus), Some(vcpu_type)) =
            (self.firmware, self.vcpus, self.vcpu_type)
        else {
            return Err(Exit::wrong_call(
                "the launch digest depends on --firmware, --vcpus and --vcpu-type; give all three",
            ));
        };
        let bytes = image::open(&firmware, FIRMWARE_MIB)?.metadata()?.len();
        let (shown, append) = (firmware.display().to_string(), image.command_line()?);
        let launch = SnpMeasurementArgs {
            vcpus,
            vcpu_type,
            ovmf_file: firmware,
            guest_features: GuestFeatures(self.guest_features.unwrap_or(SNP_ACTIVE)),
            kernel_file: Some(image.checked(KERNEL)?),
            initrd_file: Some(image.checked(INITRAMFS)?),
            append: Some(&append),
            ovmf_hash_str: None,
            vmm_type: Some(VMMType::QEMU),
        };
        let digest = match bytes > 0 && bytes.is_multiple_of(PAGE) {
            true => without_panic(|| calculate(launch)),
            false => Err("it is not firmware, which has whole pages".into()),
        };
        let digest = digest.context(shown).map_err(|exit| exit.with_hint(WHERE_TO_GET))?;
        terminal::notice(
            "note: this covers the image only with OVMF's AmdSev build, which runs nothing else. Its \
             general build also boots disks, which nothing measures",
        );
        Ok(digest)
    }

    pub fn refuse_any(&self) -> Result<(), Exit> {
        match self {
            Self { firmware: None, vcpus: None, vcpu_type: None, guest_features: None } => Ok(()),
            _ => Err(Exit::wrong_call(
                "--firmware, --vcpus, --vcpu-type and --guest-features are for --platform snp",
            )),
        }
    }
}

fn calculate(launch: SnpMeasurementArgs) -> Result<Measurement, String> {
    let not_ovmf = |_| "it is not firmware for SEV-SNP".to_owned();
    let firmware = OVMF::new(launch.ovmf_file.clone()).map_err(not_ovmf)?;
    if !firmware.is_sev_hashes_table_supported()
        || !firmware.has_metadata_section(SectionType::SnpKernelHashes)
    {
        return Err("the firmware has no table of kernel hashes, so its launch digest would say \
                    nothing of the image"
            .into());
    }
    snp_calc_launch_digest(launch).map_err(not_ovmf)?.get_hex_ld().parse()
}

/// The `sev` crate panics at offsets that point outside the firmware.
fn without_panic<T>(
    work: impl FnOnce() -> Result<T, String> + panic::UnwindSafe,
) -> Result<T, String> {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let outcome = panic::catch_unwind(work);
    panic::set_hook(hook);
    outcome.unwrap_or_else(|_| Err("the firmware's tables are damaged".into()))
}

fn cpu_type(name: &str) -> Result<CpuType, String> {
    CpuType::try_from(name).map_err(|_| {
        let known = (0..=u8::MAX).filter_map(|number| CpuType::try_from(number).ok());
        format!("expected one of {}", Vec::from_iter(known.map(|it| it.to_string())).join(", "))
    })
}

fn features(text: &str) -> Result<u64, &'static str> {
    let bits = u64::from_str_radix(text.trim_start_matches("0x"), 16).ok();
    bits.filter(|bits| bits & SNP_ACTIVE != 0)
        .ok_or("expected hex digits with bit 0 set, as in 0x21")
}
