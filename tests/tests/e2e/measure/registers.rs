//! The registers of TDX and Azure.

use std::fs;

use serde_json::{Value, json};

use super::evidence::{FIRMWARE, Machine};
use super::image::{CHECKSUM, GOOD, Image, SECURITY, put};
use super::{cloister, measure, predicted};

async fn registers(image: &Image, platform: &str) -> Value {
    predicted(image.write().path(), platform).await["registers"].take()
}

#[tokio::test]
async fn each_part_of_an_image_changes_its_registers_and_no_others() {
    let before = [registers(&GOOD, "tdx").await, registers(&GOOD, "azure").await];
    for (image, expected) in [
        (Image { kernel: "Other", ..GOOD }, ["rtmr1", "pcr4 pcr11"]),
        (Image { initramfs: "a shell", ..GOOD }, ["rtmr1 rtmr2", "pcr4 pcr9 pcr11"]),
        (Image { command_line: "quiet", ..GOOD }, ["rtmr1 rtmr2", "pcr4 pcr9 pcr11"]),
        (Image { stub: "systemd-stub 252.40", ..GOOD }, ["rtmr1", "pcr4"]),
        (Image { extra: Some(".osrel"), ..GOOD }, ["rtmr1", "pcr4 pcr11"]),
        (Image { partition: "EFI", ..GOOD }, ["rtmr1", ""]),
    ] {
        for ((platform, before), expected) in ["tdx", "azure"].iter().zip(&before).zip(expected) {
            let after = registers(&image, platform).await;
            let names = before.as_object().unwrap().keys().map(String::as_str);
            let changed = Vec::from_iter(names.filter(|&name| before[name] != after[name]));
            assert_eq!(changed.join(" "), expected);
        }
    }
}

#[tokio::test]
async fn signing_an_image_changes_no_register() {
    let image = GOOD.write();
    let (before, path) = (predicted(image.path(), "tdx").await, image.path().join("uki.efi"));
    let mut signed = fs::read(&path).unwrap();
    let place = [signed.len() as u32, 8].map(u32::to_le_bytes);
    put(&mut signed, CHECKSUM, &[9; 4]);
    put(&mut signed, SECURITY, place.as_flattened());
    signed.extend([9; 8]);
    fs::write(&path, &signed).unwrap();
    assert_eq!(predicted(image.path(), "tdx").await, before);

    fs::write(&path, [signed, vec![9]].concat()).unwrap();
    assert_ne!(predicted(image.path(), "tdx").await, before);
}

#[tokio::test]
async fn refuses_an_image_whose_boot_it_cannot_predict() {
    for (image, cause) in [
        (Image { stub: "systemd-stub 257.1", ..GOOD }, "systemd-stub 252"),
        (Image { extra: Some(".pcrsig"), ..GOOD }, "not predicted"),
        (Image { initramfs: "", ..GOOD }, "no section .initrd"),
    ] {
        measure(image.write().path(), "tdx", &[]).await.assert_failed(1, cause);
    }
    for (name, keep, cause) in [
        ("initramfs", 3, "another initramfs"),
        ("cmdline", 3, "another cmdline"),
        ("vmlinuz", 3, "another vmlinuz"),
        ("uki.efi", 0, "not a whole 64-bit EFI program"),
        ("uki.efi", 2000, "not a whole 64-bit EFI program"),
        ("disk.raw", 2000, "no whole GUID partition table"),
    ] {
        let image = GOOD.write();
        let path = image.path().join(name);
        fs::write(&path, &fs::read(&path).unwrap()[..keep]).unwrap();
        measure(image.path(), "tdx", &[]).await.assert_failed(1, cause);
    }
    measure(tempfile::tempdir().unwrap().path(), "tdx", &[]).await.assert_failed(1, "build-image");
}

#[tokio::test]
async fn writes_nothing_without_the_firmwares_values() {
    let (image, hex) = (GOOD.write(), "7".repeat(96));
    let [rtmr0, rtmr1, short] = [format!("rtmr0={hex}"), format!("rtmr1={hex}"), "rtmr0=77".into()];
    let write = async |flags: &[&str]| {
        measure(image.path(), "tdx", &[&["--out", "reference.toml"], flags].concat()).await
    };
    assert_eq!(predicted(image.path(), "tdx").await["complete"], json!(false));
    for (flags, cause) in [
        (&[][..], "any firmware could claim"),
        (&["--measurement", &hex], "any firmware could claim"),
        (&["--register", &rtmr0], "any firmware could claim"),
        (&["--measurement", &hex, "--register", &short], "96 hex digits"),
        (&["--measurement", &hex, "--register", &rtmr0, "--register", &rtmr1], "hold no policy"),
    ] {
        write(flags).await.assert_failed(2, cause);
    }
    assert!(!image.path().join("reference.toml").exists());
    write(&["--measurement", &hex, "--register", &rtmr0]).await.ok();
}

#[tokio::test]
async fn a_first_boot_gives_the_firmwares_values_for_this_image_and_the_next() {
    let machine = Machine::new();
    let root = machine.root();
    for (platform, other) in [("tdx", "azure"), ("azure", "tdx")] {
        let [first, next] =
            [GOOD, Image { initramfs: "a newer enclave", ..GOOD }].map(|it| it.write());
        let [first, next] = [first.path(), next.path()];
        machine.boot(&predicted(first, platform).await, &first.join("saved"));
        machine.boot(&predicted(next, platform).await, &next.join("saved"));
        let [saved, reference] = ["saved", "reference.toml"].map(|it| first.join(it));
        let [saved, reference] = [&saved, &reference].map(|it| it.to_str().unwrap());

        let flags = ["--out", "reference.toml", "--first-boot", saved, "--simulator", &root];
        measure(first, platform, &flags[..4]).await.assert_failed(3, &root);
        measure(first, other, &flags).await.assert_failed(3, &format!("is not {other}"));
        measure(next, platform, &flags).await.assert_failed(3, "did not run this image");
        assert!([first, next].iter().all(|it| !it.join("reference.toml").exists()));
        assert!(measure(first, platform, &flags).await.ok().contains(&hex::encode([FIRMWARE; 32])));

        let earlier = ["--out", "reference.toml", "--earlier", reference];
        measure(next, other, &earlier).await.assert_failed(1, &format!("is not for {other}"));
        measure(next, platform, &earlier).await.ok();
        let verify =
            |file| ["verify", "--evidence", "saved", "--simulator", &root, "--reference", file];
        for folder in [first, next] {
            let verified = cloister(folder, &verify("reference.toml")).await;
            assert!(
                !verified.ok().contains("does not pin")
                    && !verified.ok().contains("measurement was not")
            );
        }
        cloister(next, &verify(reference)).await.assert_failed(3, "different code");
    }
}
