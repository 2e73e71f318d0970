//! `cloister mask`, which needs no enclave.
#![cfg(test)]

use std::process::Command;

/// Standard output, or else standard error.
fn mask(options: &[&str], input: impl AsRef<[u8]>) -> Result<String, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_cloister"));
    let output = command.arg("mask").args(options).arg(file.path()).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if output.status.success() { Ok(stdout) } else { Err(stderr) }
}

#[test]
fn changes_nothing_but_the_values() {
    let masked = mask(&[], "电话13800138000，a@example.com\r\n\r\nagain 13800138000");
    assert_eq!(masked.unwrap(), "电话[PHONE_1]，[EMAIL_1]\r\n\r\nagain [PHONE_1]");
}

#[test]
fn reads_utf16_with_its_mark_and_refuses_what_it_would_misread() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_eq!(mask(&[], utf16("\u{feff}电话13800138000")).unwrap(), "电话[PHONE_1]");
    for unreadable in [utf16("13800138000"), b"\xb5\xe7\xbb\xb013800138000".to_vec()] {
        assert!(mask(&[], unreadable).unwrap_err().contains("save it as UTF-8"));
    }
}

#[test]
fn counts_spans_in_code_points() {
    let spans = mask(
        &["--spans"],
        "\u{feff}{\"text\": \"🎉电话13800138000\", \"id\": 1}\r\n\r\n{\"text\": \"\"}",
    );
    assert_eq!(
        spans.unwrap(),
        "{\"text\":\"🎉电话13800138000\",\"spans\":[{\"start\":3,\"end\":14,\"kind\":\"PHONE\"}]}\n\
         {\"text\":\"\",\"spans\":[]}\n"
    );
}

#[test]
fn names_a_bad_line_without_quoting_it() {
    let error = mask(&["--spans"], "{\"text\": \"\"}\n13800138000\n").unwrap_err();
    assert!(error.contains("line 2") && !error.contains("138"), "{error}");
}
