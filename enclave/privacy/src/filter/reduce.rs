//! Takes in a result as it arrives.

use cloister_protocol::limits;
use cloister_protocol::manifest::Shape;

use super::reader::Reader;
use super::walk::Walk;
use super::{InvalidResult, Reduced};
use crate::Detector;

/// No more than this is copied at once.
const PIECE: usize = 64 << 10;

/// Keeps what the manifest lists of a result, piece by piece. How it is cut makes no difference.
pub struct Reducer<'a> {
    /// A result of which nothing is listed is not read, and need not be JSON.
    reader: Option<Reader>,
    walk: Walk<'a>,
}

impl<'a> Reducer<'a> {
    /// For a result under the rules of `shape`.
    pub fn new(shape: &'a Shape, detector: &'a Detector) -> Self {
        let reader = (!matches!(shape, Shape::Dropped)).then(Reader::default);
        Self { reader, walk: Walk::new(Reduced::new(shape, detector)) }
    }

    /// Reduces a result that is there in full.
    pub fn whole(mut self, body: &[u8]) -> Result<Reduced<'a>, InvalidResult> {
        self.push(body)?;
        self.finish()
    }

    /// Reads the next bytes.
    pub fn push(&mut self, bytes: &[u8]) -> Result<(), InvalidResult> {
        let Some(reader) = &mut self.reader else { return Ok(()) };
        bytes.chunks(PIECE).try_for_each(|piece| {
            reader.push(piece, &mut self.walk)?;
            // A statistic is longer than the value that it stands for.
            limits::TOOL_RESULT
                .check(self.walk.reduced.size())
                .map_err(|_| InvalidResult::TooMuchKept)
        })
    }

    /// How many bytes of an unfinished value the next call may have to work through.
    pub fn pending(&self) -> usize {
        self.reader.as_ref().map_or(0, Reader::held)
    }

    /// How many bytes of the result it holds.
    pub fn held(&self) -> usize {
        self.pending() + self.walk.reduced.size()
    }

    /// The result has ended.
    pub fn finish(mut self) -> Result<Reduced<'a>, InvalidResult> {
        self.reader.map(|reader| reader.finish(&mut self.walk)).transpose()?;
        self.walk.finish()
    }
}
