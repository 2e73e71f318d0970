//! Messages on a byte stream: a big-endian `u32` length, the value in postcard, then zeros.
//!
//! Every frame is padded, so that the size of its ciphertext says little about its content.

use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use zeroize::Zeroizing;

use crate::limits::{Limit, TooLarge};

const HEADER: usize = 4;
const BLOCK: usize = 256;

/// Why a frame could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum FrameError {
    /// The stream ended before a whole frame had come.
    #[error("the connection closed before a whole message had come")]
    Closed,
    /// The frame is past its limit.
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
    /// The frame is not a value of the expected type.
    #[error("a message is malformed")]
    Malformed,
    /// The stream failed.
    #[error("the connection failed: {0}")]
    Io(io::Error),
}

/// The start of a frame, for a reader that wants to know its size first.
pub struct Head {
    len: usize,
    limit: Limit,
}

/// The size that `len` bytes are padded to: a multiple of 256, in steps of at most an eighth.
pub fn padded(len: usize) -> usize {
    len.max(1).next_multiple_of(BLOCK.max(len.next_power_of_two() / 16))
}

/// One frame.
pub fn encode(value: &impl Serialize, limit: Limit) -> Result<Vec<u8>, FrameError> {
    let mut header = Vec::with_capacity(BLOCK);
    header.resize(HEADER, 0);
    let mut frame = postcard::to_extend(value, header).map_err(|_| FrameError::Malformed)?;
    limit.check(frame.len() - HEADER)?;
    frame.resize(padded(frame.len()), 0);
    let len = u32::try_from(frame.len() - HEADER).map_err(|_| TooLarge(limit))?;
    frame.splice(..HEADER, len.to_be_bytes());
    Ok(frame)
}

/// Sends one frame.
pub async fn write(
    stream: &mut (impl AsyncWrite + Unpin),
    value: &impl Serialize,
    limit: Limit,
) -> Result<(), FrameError> {
    stream.write_all(&Zeroizing::new(encode(value, limit)?)).await?;
    Ok(stream.flush().await?)
}

/// Receives one frame and no byte more. Memory grows with what arrives, not with what is announced.
pub async fn read<T: DeserializeOwned>(
    stream: &mut (impl AsyncRead + Unpin),
    limit: Limit,
) -> Result<T, FrameError> {
    Head::read(stream, limit).await?.read_value(stream).await
}

impl Head {
    /// Receives the start of a frame, and refuses one that is too large.
    pub async fn read(
        stream: &mut (impl AsyncRead + Unpin),
        limit: Limit,
    ) -> Result<Self, FrameError> {
        let len = stream.read_u32().await? as usize;
        if HEADER + len > padded(HEADER + limit.bytes) {
            return Err(TooLarge(limit).into());
        }
        Ok(Self { len, limit })
    }

    /// How many bytes are to follow.
    pub fn size(&self) -> usize {
        self.len
    }

    /// Receives the rest of the frame.
    pub async fn read_value<T: DeserializeOwned>(
        self,
        stream: &mut (impl AsyncRead + Unpin),
    ) -> Result<T, FrameError> {
        let Self { len, limit } = self;
        let mut body = Zeroizing::new(Vec::with_capacity(len.min(1 << 16)));
        if stream.take(len as u64).read_to_end(&mut body).await? < len {
            return Err(FrameError::Closed);
        }
        let (value, padding) =
            postcard::take_from_bytes(&body).map_err(|_| FrameError::Malformed)?;
        limit.check(len - padding.len())?;
        if padding.iter().all(|&byte| byte == 0) { Ok(value) } else { Err(FrameError::Malformed) }
    }
}

impl From<io::Error> for FrameError {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::Closed } else { Self::Io(error) }
    }
}

#[cfg(test)]
mod tests {
    use assert_matches::assert_matches;

    use super::*;
    use crate::limits::REQUEST;

    #[test]
    fn short_texts_have_one_size() {
        for len in 0..=240 {
            assert_eq!(encode(&"x".repeat(len), REQUEST).unwrap().len(), 256);
        }
    }

    #[test]
    fn padding_costs_at_most_an_eighth() {
        for len in (2048..5_000_000).step_by(977) {
            assert!((len..=len + len / 8).contains(&padded(len)), "{len}");
        }
    }

    #[tokio::test]
    async fn reads_one_frame_and_leaves_the_next() {
        let bytes = ["one", "two"].map(|text| encode(&text, REQUEST).unwrap()).concat();
        let mut stream = &bytes[..];
        assert_eq!(read::<String>(&mut stream, REQUEST).await.unwrap(), "one");
        assert_eq!(read::<String>(&mut stream, REQUEST).await.unwrap(), "two");
    }

    #[tokio::test]
    async fn refuses_a_cut_oversized_or_malformed_frame() {
        let good = encode(&"text", REQUEST).unwrap();
        for len in 0..good.len() {
            assert_matches!(
                read::<String>(&mut &good[..len], REQUEST).await,
                Err(FrameError::Closed)
            );
        }
        let huge = u32::MAX.to_be_bytes();
        assert_matches!(
            read::<String>(&mut &huge[..], REQUEST).await,
            Err(FrameError::TooLarge(_))
        );
        assert_matches!(read::<u8>(&mut &good[..], REQUEST).await, Err(FrameError::Malformed));
    }
}
