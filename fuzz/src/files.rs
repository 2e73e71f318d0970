//! The tables that people bring, and the logs of the host's store.

#[path = "../../untrusted-host/src/store/log.rs"]
mod log;

use std::fs::{self, File};
use std::io::{Cursor, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::LazyLock;

use cloister::table::{ReadOptions, Table, Template, Writer};
use cloister_protocol::api::Options;
use cloister_protocol::batch::Row;
use rust_xlsxwriter::{Format, Workbook};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::{Target, owned};

/// A prompt, a NUL and a file of text.
pub const TABLE: Target = Target {
    name: "table",
    run: |input| {
        let (prompt, file) = input.split_at(input.iter().position(|&byte| byte == 0)?);
        comes_back(str::from_utf8(prompt).ok()?, &file[1..])
    },
    seeds: || {
        let utf16 = "\u{feff}a\tb\r\n1\t张\r\n".encode_utf16().flat_map(u16::to_le_bytes);
        let mut seeds = owned(&[
            "Is {a} {{ok}}? {\"k\": {b}}\0a,b,phone\n1,\"x\"\"\ny\",13800138000\n\n=2,,\n",
            "{b}\0sep=;\r\nOrders of May\r\na;b\r\n1,5;2\r\na;b\r\n3;4",
            "{a}\0{\"a\":1,\"b\":{\"email\":[\"w@example.com\"]}}\n\n{\"b\":null,\"a\":\"\\u00e9\"}",
        ]);
        seeds.push(b"{a}\0".iter().copied().chain(utf16).collect());
        seeds
    },
};

/// The name and the XML of each part of a workbook.
static PARTS: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet().write_row(0, 0, ["a", "b", "c"]).unwrap();
    for (row, code) in (1..).zip(["yyyy-mm-dd hh:mm", "[Red]#,##0.00 \"kg\";(0%)", "000000"]) {
        let format = Format::new().set_num_format(code);
        sheet.write_with_format(row, 0, 45_000.5, &format).unwrap().write(row, 1, code).unwrap();
    }
    sheet.write(1, 2, true).unwrap().write_formula(2, 2, "=1+1").unwrap();
    sheet.merge_range(4, 0, 5, 0, "m", &Format::new()).unwrap().set_row_hidden(3).unwrap();
    let mut archive = ZipArchive::new(Cursor::new(workbook.save_to_buffer().unwrap())).unwrap();
    let count = archive.len();
    let part = |index| {
        let mut part = archive.by_index(index).unwrap();
        (part.name().unwrap().to_string(), std::io::read_to_string(&mut part).unwrap())
    };
    (0..count).map(part).collect()
});

/// One part of a workbook, chosen by the first byte. A change to the archive would break a checksum.
pub const WORKBOOK: Target = Target {
    name: "workbook",
    run: |input| {
        let (changed, bytes) = input.split_first()?;
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        for (index, (name, xml)) in PARTS.iter().enumerate() {
            let is_changed = index == usize::from(*changed) % PARTS.len();
            archive.start_file(name, stored).unwrap();
            archive.write_all(if is_changed { bytes } else { xml.as_bytes() }).unwrap();
        }
        comes_back("{a}", &archive.finish().unwrap().into_inner())
    },
    seeds: || {
        (0..)
            .zip(&*PARTS)
            .map(|(index, (_, xml))| [&[index][..], xml.as_bytes()].concat())
            .collect()
    },
};

/// A table that opens has the rows that it counted, and as many when it is written and opened again.
fn comes_back(prompt: &str, file: &[u8]) -> Option<()> {
    let (folder, template) = (tempfile::tempdir().unwrap(), Template::parse(prompt).ok()?);
    let [input, output] = ["in", "out"].map(|name| folder.path().join(name));
    let open = |path: &Path| Table::open(path, &ReadOptions::default(), &template);
    fs::write(&input, file).unwrap();
    let table = open(&input).map_err(|it| it.to_string()).ok()?;
    table.task(&template, &[], Options::default()).unwrap();

    let mut rows = Vec::<Row>::new();
    let mut take = |row| {
        rows.push(row);
        ControlFlow::Continue(())
    };
    table.each(&mut take).unwrap();
    assert_eq!(rows.len(), table.rows());

    let mut writer =
        Writer::new(&table.layout(), &["answer"], File::create(&output).unwrap()).unwrap();
    rows.iter().for_each(|row| writer.row(row, &["=yes, \"so\"\n".into()]).unwrap());
    writer.finish().unwrap();
    // Without the title that stood above it, a header such as `<html` is taken for a web page.
    let is_like_markup = fs::read_to_string(&output)
        .is_ok_and(|text| text.trim_start_matches('\u{feff}').trim_start().starts_with('<'));
    match open(&output) {
        Err(error) if is_like_markup => assert!(error.to_string().contains("HTML or XML")),
        again => assert_eq!(again.unwrap().rows(), rows.len()),
    }
    Some(())
}

/// Whatever a crash has left, the next record follows those that could be read.
pub const STORE_LOG: Target = Target {
    name: "store-log",
    run: |input| {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, input).unwrap();
        let read = || {
            let mut records = log::Records::open(file.path()).ok()?;
            Some(Vec::from_iter(std::iter::from_fn(|| records.next().unwrap())))
        };
        let before = read()?;
        log::append(file.path(), b"next").unwrap();
        assert_eq!(read(), Some([before, vec![b"next".into()]].concat()));
        Some(())
    },
    seeds: || owned(&["\x01\0\0\0\x03one\0\0\0\x03two\0\0"]),
};
