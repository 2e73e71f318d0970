//! A disk's partition table, as the firmware measures it before it runs a program from that disk.

use std::fs::File;
use std::os::unix::fs::FileExt;

const SECTOR: u64 = 512;
const HEADER: usize = 92;
const ENTRY: usize = 128;
/// Disks have 128.
const MOST_ENTRIES: u32 = 4096;

/// The TCG's `UEFI_GPT_DATA`: the header, the number of partitions, and their entries.
pub fn event(disk: &File) -> Result<Vec<u8>, &'static str> {
    read(disk).ok_or("it has no whole GUID partition table for sectors of 512 bytes")
}

fn read(disk: &File) -> Option<Vec<u8>> {
    let mut header = [0; HEADER];
    disk.read_exact_at(&mut header, SECTOR).ok()?;
    let start = u64::from_le_bytes(*header.get(72..)?.first_chunk()?).checked_mul(SECTOR)?;
    let count = u32::from_le_bytes(*header.get(80..)?.first_chunk()?);
    let size = u32::from_le_bytes(*header.get(84..)?.first_chunk()?);
    if !header.starts_with(b"EFI PART") || size as usize != ENTRY || count > MOST_ENTRIES {
        return None;
    }
    let mut table = vec![0; count as usize * ENTRY];
    disk.read_exact_at(&mut table, start).ok()?;
    // An entry starts with its type, which is zero if it is unused.
    let used = Vec::from_iter(table.chunks(ENTRY).filter(|entry| !entry.starts_with(&[0; 16])));
    Some([&header[..], &(used.len() as u64).to_le_bytes(), &used.concat()].concat())
}
