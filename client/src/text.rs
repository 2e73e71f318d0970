//! Reads the text files that people write.

use std::io::{self, Read};
use std::path::Path;

/// The text of a file in UTF-8, or in UTF-16 with a byte-order mark.
pub fn read_file(path: &Path) -> io::Result<String> {
    read(std::fs::File::open(path)?)
}

/// The text of a stream in UTF-8, or in UTF-16 with a byte-order mark.
pub fn read(mut input: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    input.read_to_end(&mut bytes)?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "it is not UTF-8 text; save it as UTF-8",
        )),
    }
}
