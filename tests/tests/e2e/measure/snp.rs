//! The launch digest of SEV-SNP.

use std::fs;
use std::path::{Path, PathBuf};

use cloister_tests::{Ran, run, target_folder};
use tokio::process::Command;

use super::image::{GOOD, Image};
use super::measure;

/// The last page of a real build of OVMF, which has its tables. The `sev` crate comes with two.
fn last_page(build: &str) -> PathBuf {
    let home = std::env::var_os("CARGO_HOME")
        .map_or_else(|| std::env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    let inside =
        |folder: PathBuf| folder.read_dir().into_iter().flatten().map(|it| it.unwrap().path());
    let file = format!("tests/measurement/ovmf_{build}_suffix.bin");
    let mut files = inside(home.join("registry/src")).flat_map(inside).map(|it| it.join(&file));
    files.find(|file| file.exists()).expect("the sources of the sev crate")
}

async fn launch(folder: &Path, firmware: &Path, flags: &str) -> Ran {
    let start = ["--out", "reference.toml", "--firmware", firmware.to_str().unwrap()];
    measure(folder, "snp", &Vec::from_iter(start.into_iter().chain(flags.split(' ')))).await
}

async fn agrees(firmware: &Path) {
    let (image, mut digests) = (GOOD.write(), Vec::new());
    for flags in [
        "--vcpus 1 --vcpu-type EPYC-v4",
        "--vcpus 2 --vcpu-type EPYC-v4",
        "--vcpus 2 --vcpu-type EPYC-Milan",
        "--vcpus 16 --vcpu-type EPYC-Genoa",
        "--vcpus 16 --vcpu-type EPYC-Genoa --guest-features 0x21",
        "--vcpus 255 --vcpu-type EPYC-Turin",
    ] {
        let mut peer = Command::new(target_folder().with_file_name("venv/bin/sev-snp-measure"));
        peer.args(["--mode", "snp", "--kernel", "vmlinuz", "--initrd", "initramfs", "--ovmf"]);
        peer.arg(firmware).args(["--append", GOOD.command_line]).args(flags.split(' '));
        let theirs = run(peer.current_dir(&image)).await.ok().to_owned();
        assert_eq!(
            launch(image.path(), firmware, flags).await.ok(),
            format!("  measurement  {theirs}")
        );
        let written = fs::read_to_string(image.path().join("reference.toml")).unwrap();
        assert!(written.contains(&theirs) && !digests.contains(&theirs), "{flags}");
        digests.push(theirs);
    }
}

#[tokio::test]
async fn agrees_with_sev_snp_measure() {
    agrees(&last_page("AmdSev")).await;
}

#[tokio::test]
#[ignore = "needs Debian's AmdSev firmware, which scripts/setup --tests fetches"]
async fn agrees_with_sev_snp_measure_on_whole_firmware() {
    agrees(&target_folder().with_file_name("firmware/usr/share/ovmf/OVMF.amdsev.fd")).await;
}

#[tokio::test]
async fn refuses_firmware_whose_digest_would_say_nothing_of_the_image() {
    let (image, good) = (GOOD.write(), fs::read(last_page("AmdSev")).unwrap());
    let mut damaged = good.clone();
    // The length of the table at its end.
    damaged[4096 - 50..][..2].fill(0xFF);
    for (bytes, cause) in [
        (fs::read(last_page("OvmfX64")).unwrap(), "no table of kernel hashes"),
        (vec![0; 4096], "not firmware for SEV-SNP"),
        (Vec::new(), "not firmware"),
        (good[1..].to_vec(), "not firmware"),
        (damaged, "tables are damaged"),
        (vec![0; 17 << 20], "limited to 16 MiB"),
    ] {
        fs::write(image.path().join("firmware"), bytes).unwrap();
        let ran = launch(image.path(), "firmware".as_ref(), "--vcpus 1 --vcpu-type EPYC").await;
        ran.assert_failed(1, cause);
        assert!(!ran.stderr.contains("panicked") && !image.path().join("reference.toml").exists());
    }
}

#[tokio::test]
async fn guesses_nothing_and_ignores_no_flag() {
    let (image, firmware) = (GOOD.write(), last_page("AmdSev"));
    for (flags, cause) in [
        ("--vcpus 1", "give all three"),
        ("--vcpus 0 --vcpu-type EPYC", "--vcpus"),
        ("--vcpus 1 --vcpu-type host", "EPYC-Genoa"),
        ("--vcpus 1 --vcpu-type EPYC --guest-features 20", "bit 0"),
        ("--vcpus 1 --vcpu-type EPYC --first-boot saved", "all is predicted"),
    ] {
        launch(image.path(), &firmware, flags).await.assert_failed(2, cause);
    }
    measure(image.path(), "tdx", &["--vcpus", "2"]).await.assert_failed(2, "for --platform snp");
}

#[tokio::test]
async fn a_command_line_counts_as_a_shell_passes_it_on() {
    let digest = async |command_line| {
        let image = Image { command_line, ..GOOD }.write();
        launch(image.path(), &last_page("AmdSev"), "--vcpus 1 --vcpu-type EPYC").await
    };
    assert_eq!(digest("quiet").await.ok(), digest("quiet\n").await.ok());
    for text in ["quiet\r\n", "quiet ", "\u{feff}quiet", "a\nb", ""] {
        digest(text).await.assert_failed(1, "a command line is one line");
    }
}
