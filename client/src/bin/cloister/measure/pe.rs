//! An EFI program, as the firmware hashes it and as systemd-stub finds its sections.

use std::mem::offset_of;

use object::LittleEndian as LE;
use object::pe::{
    IMAGE_DIRECTORY_ENTRY_SECURITY, ImageDataDirectory, ImageDosHeader, ImageNtHeaders64,
    ImageOptionalHeader64, ImageSectionHeader,
};
use object::read::pe::ImageNtHeaders;

pub struct Program<'a> {
    /// What the Authenticode hash covers: all but the checksum and the signatures.
    pub hashed: Vec<&'a [u8]>,
    bytes: &'a [u8],
    sections: Vec<&'a ImageSectionHeader>,
}

impl<'a> Program<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, &'static str> {
        Self::read(bytes).ok_or("it is not a whole 64-bit EFI program")
    }

    /// The contents of the last section with this name, unless there are none.
    pub fn section(&self, name: &str) -> Result<Option<&'a [u8]>, String> {
        let Some(section) = self.sections.iter().rfind(|it| it.raw_name() == name.as_bytes())
        else {
            return Ok(None);
        };
        let size = section.virtual_size.get(LE) as usize;
        let contents = stored(self.bytes, section).and_then(|stored| stored.get(..size));
        let contents = contents.ok_or_else(|| format!("its section {name} is cut short"))?;
        Ok(Some(contents).filter(|contents| !contents.is_empty()))
    }

    fn read(bytes: &'a [u8]) -> Option<Self> {
        let start = ImageDosHeader::parse(bytes).ok()?.nt_headers_offset();
        let mut offset = start.into();
        let (headers, directories) = ImageNtHeaders64::parse(bytes, &mut offset).ok()?;
        let sections = Vec::from_iter(headers.sections(bytes, offset).ok()?.iter());

        let optional = start as usize + offset_of!(ImageNtHeaders64, optional_header);
        let checksum = optional + offset_of!(ImageOptionalHeader64, check_sum);
        let entry = size_of::<ImageDataDirectory>();
        let security =
            optional + size_of::<ImageOptionalHeader64>() + IMAGE_DIRECTORY_ENTRY_SECURITY * entry;
        let signatures = directories.iter().nth(IMAGE_DIRECTORY_ENTRY_SECURITY)?.size.get(LE);
        let mut done = headers.optional_header.size_of_headers.get(LE) as usize;
        let mut hashed = vec![
            bytes.get(..checksum)?,
            bytes.get(checksum + size_of::<u32>()..security)?,
            bytes.get(security + entry..done)?,
        ];

        let mut in_file_order = sections.clone();
        in_file_order.sort_by_key(|section| section.pointer_to_raw_data.get(LE));
        for section in in_file_order.iter().filter(|it| it.size_of_raw_data.get(LE) > 0) {
            let contents = stored(bytes, section)?;
            done += contents.len();
            hashed.push(contents);
        }
        // The firmware goes on from the sum of the lengths, wherever the sections lay.
        hashed.push(bytes.get(done..bytes.len().checked_sub(signatures as usize)?)?);
        Some(Self { hashed, bytes, sections })
    }
}

fn stored<'a>(bytes: &'a [u8], section: &ImageSectionHeader) -> Option<&'a [u8]> {
    let (start, size) = (section.pointer_to_raw_data.get(LE), section.size_of_raw_data.get(LE));
    bytes.get(start as usize..)?.get(..size as usize)
}
