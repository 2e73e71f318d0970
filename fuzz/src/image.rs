//! The parts of a guest image, as `cloister measure` reads them.

#[path = "../../client/src/bin/cloister/measure/gpt.rs"]
mod gpt;
#[path = "../../client/src/bin/cloister/measure/pe.rs"]
mod pe;

use std::io::Write;

use crate::Target;

/// However its sections overlap, there is less to hash than the file has.
pub const PROGRAM: Target = Target {
    name: "efi-program",
    run: |input| {
        let program = pe::Program::parse(input).ok()?;
        assert!(program.hashed.iter().map(|part| part.len()).sum::<usize>() < input.len());
        program.section(".linux").ok()?.map(drop)
    },
    // The DOS header, the NT headers with 16 directories, and one section.
    seeds: || {
        let headers: &[(_, &[u8])] = &[
            (0, b"MZ"),
            (60, &[64]),
            (64, b"PE\0\0\x64\x86\x01"),
            (84, &[240, 0, 0, 0, 0x0b, 2]),
            (148, &[112, 1]),
            (196, &[16]),
        ];
        let section: &[(_, &[u8])] =
            &[(328, b".linux\0\0\x04"), (344, &[8, 0, 0, 0, 112, 1]), (368, b"code")];
        vec![zeros_with(400, &[headers, section].concat())]
    },
};

/// The event has as many entries as it says.
pub const PARTITIONS: Target = Target {
    name: "partitions",
    run: |input| {
        let mut disk = tempfile::tempfile().unwrap();
        disk.write_all(input).unwrap();
        let event = gpt::event(&disk).ok()?;
        let (count, entries) = event[92..].split_first_chunk().unwrap();
        assert_eq!(u64::from_le_bytes(*count) * 128, entries.len() as u64);
        Some(())
    },
    seeds: || {
        vec![zeros_with(
            1280,
            &[(512, b"EFI PART"), (584, &[2]), (592, &[2, 0, 0, 0, 128]), (1024, b"type")],
        )]
    },
};

fn zeros_with(len: usize, fields: &[(usize, &[u8])]) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fields.iter().for_each(|(at, field)| bytes[*at..at + field.len()].copy_from_slice(field));
    bytes
}
