//! The grammar of a schema, without a model.

use cloister_protocol::schema::Schema;

use super::grammar::Cursor;
use super::structure::Structures;
use crate::Priority;

/// A schema can demand more than any memory holds.
const LONGEST_ENDING: usize = 4096;

/// What a model writes that makes these `choices` among the bytes that it may write, and is then
/// hurried to an end. There is none if the schema is refused, or the end is far.
pub fn write(schema: &Schema, choices: &[u8]) -> Option<Vec<u8>> {
    let structure = Structures::default().of(schema, Priority::Question).ok()?;
    let (mut cursor, mut text) =
        (Cursor::new(&structure.grammar, &["IP_1".into()].into()), Vec::new());
    for &choice in choices {
        let allowed = cursor.next_bytes();
        let Some(&byte) = allowed.get(usize::from(choice) % allowed.len().max(1)) else { break };
        cursor.advance(&[byte]);
        text.push(byte);
    }
    let ending = Vec::from_iter(cursor.ending().take(LONGEST_ENDING));
    (ending.len() < LONGEST_ENDING).then(|| [text, ending].concat())
}
