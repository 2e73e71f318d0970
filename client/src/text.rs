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
    let invalid = |cause| Err(io::Error::new(io::ErrorKind::InvalidData, cause));
    match encoding_rs::UTF_8.decode(&bytes) {
        (_, _, true) => invalid("it is not UTF-8 text; save it as UTF-8"),
        // UTF-16 without its mark is valid UTF-8, in which no value would be found.
        (text, ..) if text.contains('\0') => {
            invalid("it has NUL bytes; save it as UTF-8 without them")
        }
        (text, ..) => Ok(text.into_owned()),
    }
}
