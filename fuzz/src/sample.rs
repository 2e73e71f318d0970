//! What a real deployment has signed and stored, from `tests/samples`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cloister::{Profile, Receipt};
use cloister_protocol::channel::Voucher;
use cloister_protocol::manifest::Bundle;
use serde_json::Value;

pub struct Sample {
    pub profile: Profile,
    pub time: SystemTime,
    pub bundle: Bundle,
    pub receipt: Receipt,
    pub batch_receipt: Vec<u8>,
    pub voucher: Voucher,
    pub log: String,
}

pub static SAMPLE: LazyLock<Sample> = LazyLock::new(|| {
    let folder = in_repository("tests/samples/1");
    let read = |name: &str| std::fs::read(folder.join(name)).unwrap();
    let text = |name| String::from_utf8(read(name)).unwrap();
    let profile = Profile::load(&folder.join("state/client.toml")).unwrap();
    let bundle = read(&format!("home/cloister/manifests/{}", profile.manifest));
    let mut answer: Value = serde_json::from_slice(&read("answer.json")).unwrap();
    let receipt: Receipt = serde_json::from_value(answer["receipt"].take()).unwrap();
    Sample {
        profile,
        time: UNIX_EPOCH + Duration::from_secs(text("time.txt").parse().unwrap()),
        bundle: Bundle::open(bundle).unwrap(),
        voucher: receipt.voucher().unwrap(),
        receipt,
        batch_receipt: read("out.csv.receipt.json"),
        log: text("log.jsonl"),
    }
});

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}
