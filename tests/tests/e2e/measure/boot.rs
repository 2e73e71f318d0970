//! The prediction against a boot of real firmware, stub and kernel, under QEMU with a software TPM.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use aws_lc_rs::digest::{Algorithm, SHA256, SHA384, digest};
use cloister_tests::run;
use serde_json::json;
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use super::predicted;

/// `TPM_ST_SESSIONS` starts `TPM2_PCR_Extend`, and this follows its length.
const PCR_EXTEND: [u8; 4] = [0, 0, 1, 0x82];

#[tokio::test]
#[ignore = "packs an image and boots it under emulation"]
async fn a_real_boot_measures_what_is_predicted() {
    let folder = tempfile::tempdir().unwrap();
    let image = std::env::var_os("CLOISTER_IMAGE").map_or(folder.path().join("image"), Into::into);
    if !image.exists() {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts/build-image");
        // It is static, and the boot ends before it would run.
        run(Command::new(script).args(["--program", "/sbin/ldconfig"]).arg(&image)).await.ok();
    }
    let log = timeout(Duration::from_secs(600), boot(&image, folder.path())).await.unwrap();

    let azure = predicted(&image, "azure").await["registers"].take();
    let events = extensions(&log, 0x0B);
    for pcr in [4, 8, 9, 11, 12, 13] {
        let digests = events.iter().filter(|it| it.0 == pcr).map(|it| &it.1);
        assert_eq!(azure[format!("pcr{pcr}")], json!(replay(&SHA256, digests)), "PCR {pcr}");
    }

    // TDX's firmware joins PCRs 4 and 5 with one separator, and this stub measures only into a TPM.
    let tdx = predicted(&image, "tdx").await["registers"].take();
    let separator = (5, digest(&SHA384, &[0; 4]).as_ref().to_vec());
    let events = Vec::from_iter(extensions(&log, 0x0C).into_iter().filter(|it| *it != separator));
    for (rtmr, pcrs) in [("rtmr1", 4..=5), ("rtmr2", 8..=9)] {
        let digests = events.iter().filter(|it| pcrs.contains(&it.0)).map(|it| &it.1);
        assert_eq!(tdx[rtmr], json!(replay(&SHA384, digests)), "{rtmr}");
    }
}

/// The TPM's log, up to the firmware's last event.
async fn boot(image: &Path, folder: &Path) -> String {
    let start = |program, words: &str| {
        let mut command = Command::new(program);
        command.args(words.split_whitespace()).current_dir(folder).stdin(Stdio::null());
        command.kill_on_drop(true).spawn().unwrap()
    };
    let _tpm = start(
        "swtpm",
        "socket --tpm2 --tpmstate dir=. --ctrl type=unixio,path=tpm --log file=log,level=20",
    );
    crate::eventually(|| folder.join("tpm").exists()).await;
    let firmware = std::env::var_os("OVMF").unwrap_or("/usr/share/ovmf/OVMF.fd".into());
    fs::copy(firmware, folder.join("firmware")).expect("Debian's ovmf");
    std::os::unix::fs::symlink(image.join("disk.raw"), folder.join("disk")).unwrap();
    let mut machine = start(
        "qemu-system-x86_64",
        "-accel tcg -machine q35 -cpu max -m 1G -nodefaults -display none -no-reboot -bios firmware
         -drive file=disk,format=raw,if=none,readonly=on,id=disk -device virtio-blk-pci,drive=disk,bootindex=0
         -chardev socket,id=tpm,path=tpm -tpmdev emulator,id=tpm,chardev=tpm -device tpm-crb,tpmdev=tpm",
    );
    let last = digest(&SHA384, b"Exit Boot Services Returned with Success");
    loop {
        let has_ended = machine.try_wait().unwrap().is_some();
        let log = fs::read_to_string(folder.join("log")).unwrap();
        if extensions(&log, 0x0C).iter().any(|it| it.1 == last.as_ref()) {
            return log;
        }
        assert!(!has_ended, "QEMU ended before the kernel had started");
        sleep(Duration::from_millis(200)).await;
    }
}

/// Each PCR that was extended, with the digest for one bank. The log has every command in hex.
fn extensions(log: &str, algorithm: u8) -> Vec<(u8, Vec<u8>)> {
    let extension = |text: &str| {
        let words =
            text.split("SWTPM_IO_Write").next()?.lines().skip(1).flat_map(str::split_whitespace);
        let command = Vec::from_iter(words.map_while(|word| u8::from_str_radix(word, 16).ok()));
        // The length of the sessions, the sessions, and the number of digests lie between.
        let mut digests = command.get(22 + usize::from(*command.get(17)?)..)?;
        if command[6..10] != PCR_EXTEND {
            return None;
        }
        loop {
            let bank = *digests.get(1)?;
            let length =
                [(0x04, 20), (0x0B, 32), (0x0C, 48), (0x0D, 64)].iter().find(|it| it.0 == bank)?.1;
            let digest = digests.get(2..2 + length)?;
            if bank == algorithm {
                return Some((command[13], digest.to_vec()));
            }
            digests = &digests[2 + length..];
        }
    };
    log.split("SWTPM_IO_Read").skip(1).filter_map(extension).collect()
}

fn replay<'a>(algorithm: &'static Algorithm, digests: impl Iterator<Item = &'a Vec<u8>>) -> String {
    let extend = |register: Vec<u8>, with: &Vec<u8>| {
        digest(algorithm, &[&register[..], with].concat()).as_ref().to_vec()
    };
    hex::encode(digests.fold(vec![0; algorithm.output_len()], extend))
}
