//! The files of an image, in their real formats and with nothing in them that runs.

use std::fs;

use tempfile::TempDir;

pub const CHECKSUM: usize = OPTIONAL + 64;
/// The offset and the length of a program's signatures.
pub const SECURITY: usize = OPTIONAL + 144;
const OPTIONAL: usize = 88;
const HEADERS: usize = 1024;

#[derive(Clone)]
pub struct Image {
    pub stub: &'static str,
    pub kernel: &'static str,
    pub initramfs: &'static str,
    pub command_line: &'static str,
    pub partition: &'static str,
    /// A further section.
    pub extra: Option<&'static str>,
}

pub const GOOD: Image = Image {
    stub: "#### LoaderInfo: systemd-stub 252.39-1 ####",
    kernel: "Linux",
    initramfs: "the enclave",
    command_line: "quiet -- --tsm",
    partition: "ESP",
    extra: None,
};

impl Image {
    pub fn write(&self) -> TempDir {
        let kernel = program(&[(".text", self.kernel.as_bytes())]);
        let (initramfs, command_line) = (self.initramfs.as_bytes(), self.command_line.as_bytes());
        let mut sections = vec![(".sdmagic", self.stub.as_bytes()), (".cmdline", command_line)];
        sections.extend([(".initrd", initramfs), (".linux", &kernel)]);
        sections.extend(self.extra.map(|name| (name, name.as_bytes())));

        let mut disk = vec![0; 1024 + 128 * 128];
        put(&mut disk, 512, b"EFI PART");
        put(&mut disk, 512 + 72, [2, 0, 128, 128].map(u32::to_le_bytes).as_flattened());
        put(&mut disk, 1024, &[7; 16]);
        put(&mut disk, 1024 + 56, self.partition.as_bytes());

        let folder = TempDir::new().unwrap();
        let names = ["vmlinuz", "initramfs", "cmdline", "uki.efi", "disk.raw"];
        let files = [&kernel, initramfs, command_line, &program(&sections), &disk];
        for (name, bytes) in names.into_iter().zip(files) {
            fs::write(folder.path().join(name), bytes).unwrap();
        }
        folder
    }
}

pub fn put(bytes: &mut [u8], at: usize, field: &[u8]) {
    bytes[at..][..field.len()].copy_from_slice(field);
}

/// A PE32+ file.
fn program(sections: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = vec![0; HEADERS];
    let number = |number: usize| (number as u32).to_le_bytes();
    put(&mut bytes, 0, b"MZ");
    put(&mut bytes, 60, &number(64));
    put(&mut bytes, 64, &[b'P', b'E', 0, 0, 0x64, 0x86, sections.len() as u8]);
    put(&mut bytes, OPTIONAL - 4, &[240, 0, 0, 0, 0x0b, 2]);
    put(&mut bytes, OPTIONAL + 60, &number(HEADERS));
    put(&mut bytes, OPTIONAL + 108, &number(16));
    for (index, (name, contents)) in sections.iter().enumerate() {
        let (header, start) = (OPTIONAL + 240 + 40 * index, bytes.len());
        let stored = contents.len().next_multiple_of(512);
        put(&mut bytes, header, name.as_bytes());
        let place = [contents.len(), start, stored, start].map(number);
        put(&mut bytes, header + 8, place.as_flattened());
        bytes.extend(*contents);
        bytes.resize(start + stored, 0);
    }
    bytes
}
