//! The header of a GGUF file, version 3. The tensors' data follows it, each padded.

use super::Encoding;

const ALIGNMENT: usize = 32;

/// A value of the metadata.
pub(super) enum Value {
    U32(u32),
    F32(f32),
    Bool(bool),
    Text(String),
    Texts(Vec<String>),
    I32s(Vec<i32>),
}

/// What the header says of one tensor.
pub(super) struct Entry {
    pub name: String,
    /// The dimensions, with the length of a row first.
    pub shape: Vec<usize>,
    pub encoding: Encoding,
}

/// GGUF's numbers for the types of metadata.
#[derive(Clone, Copy)]
enum Tag {
    U32 = 4,
    I32 = 5,
    F32 = 6,
    Bool = 7,
    Text = 8,
    Array = 9,
}

impl Entry {
    /// The length of its data, without padding.
    pub fn size(&self) -> usize {
        self.encoding.size(self.shape.iter().product())
    }
}

/// All that comes before the data of `tensors`, which must follow in this order.
pub(super) fn header(metadata: &[(&str, Value)], tensors: &[&Entry]) -> Vec<u8> {
    let mut out = Header(b"GGUF".to_vec());
    out.u32(3).count(tensors.len()).count(metadata.len());
    for (key, value) in metadata {
        out.text(key).value(value);
    }
    let mut offset = 0;
    for tensor in tensors {
        out.text(&tensor.name).u32(tensor.shape.len() as u32);
        for &dimension in &tensor.shape {
            out.count(dimension);
        }
        out.u32(tensor.encoding as u32).count(offset);
        offset += tensor.size().next_multiple_of(ALIGNMENT);
    }
    out.bytes(&padding(out.0.len()));
    out.0
}

/// The zeros that follow `length` bytes.
pub(super) fn padding(length: usize) -> Vec<u8> {
    vec![0; length.next_multiple_of(ALIGNMENT) - length]
}

struct Header(Vec<u8>);

impl Header {
    fn value(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::U32(number) => self.tag(Tag::U32).u32(*number),
            Value::F32(number) => self.tag(Tag::F32).bytes(&number.to_le_bytes()),
            Value::Bool(flag) => self.tag(Tag::Bool).bytes(&[u8::from(*flag)]),
            Value::Text(text) => self.tag(Tag::Text).text(text),
            Value::Texts(texts) => {
                self.tag(Tag::Array).tag(Tag::Text).count(texts.len());
                texts.iter().fold(self, |out, text| out.text(text))
            }
            Value::I32s(numbers) => {
                self.tag(Tag::Array).tag(Tag::I32).count(numbers.len());
                numbers.iter().fold(self, |out, number| out.bytes(&number.to_le_bytes()))
            }
        }
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.count(text.len()).bytes(text.as_bytes())
    }

    fn tag(&mut self, tag: Tag) -> &mut Self {
        self.u32(tag as u32)
    }

    fn count(&mut self, count: usize) -> &mut Self {
        self.bytes(&(count as u64).to_le_bytes())
    }

    fn u32(&mut self, number: u32) -> &mut Self {
        self.bytes(&number.to_le_bytes())
    }

    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }
}
