//! Digests and public keys, which people read and write in hex.

use std::fmt;
use std::io::{self, Read};
use std::str::FromStr;

use aws_lc_rs::digest::{Algorithm, Context, Digest, SHA256, digest};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// `N` public bytes, shown and stored as lower-case hex. `{:#}` shows only the two ends.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Hex<const N: usize>(pub [u8; N]);

impl<const N: usize> Hex<N> {
    /// The output of a hash function that is at least `N` bytes wide.
    pub fn from_digest(digest: &Digest) -> Self {
        let mut bytes = [0; N];
        bytes.iter_mut().zip(digest.as_ref()).for_each(|(to, from)| *to = *from);
        Self(bytes)
    }

    pub(crate) fn hash(algorithm: &'static Algorithm, mut reader: impl Read) -> io::Result<Self> {
        let mut hash = Context::new(algorithm);
        let mut buffer = vec![0; 1 << 16];
        loop {
            match reader.read(&mut buffer)? {
                0 => return Ok(Self::from_digest(&hash.finish())),
                read => hash.update(buffer.split_at(read).0),
            }
        }
    }
}

impl Hex<32> {
    /// The SHA-256 of `bytes`.
    pub fn sha256(bytes: &[u8]) -> Self {
        Self::from_digest(&digest(&SHA256, bytes))
    }

    /// The SHA-256 of all that `reader` gives.
    pub fn sha256_of(reader: impl Read) -> io::Result<Self> {
        Self::hash(&SHA256, reader)
    }
}

impl<const N: usize> fmt::Display for Hex<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0.first_chunk::<4>(), self.0.last_chunk::<2>()) {
            (Some(head), Some(tail)) if f.alternate() => {
                write!(f, "{}…{}", hex::encode(head), hex::encode(tail))
            }
            _ => f.write_str(&hex::encode(self.0)),
        }
    }
}

impl<const N: usize> fmt::Debug for Hex<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl<const N: usize> FromStr for Hex<N> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut bytes = [0; N];
        hex::decode_to_slice(text, &mut bytes)
            .map_err(|_| format!("expected {} hex digits", 2 * N))?;
        Ok(Self(bytes))
    }
}

impl<const N: usize> Serialize for Hex<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&hex::encode(self.0))
    }
}

impl<'de, const N: usize> Deserialize<'de> for Hex<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
