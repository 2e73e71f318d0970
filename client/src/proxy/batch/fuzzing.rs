//! The proxy's parsers without an enclave, for `fuzz/`.

use std::fs::File;

use cloister_protocol::api::{Message, Options};
use cloister_protocol::client_tools::ClientTools;

use super::input::Requests;
use crate::batch::Rows;
use crate::proxy::request::ChatRequest;

/// What is sent on of a chat request, unless it is refused.
pub fn chat(body: &[u8]) -> Option<(Vec<Message>, Options, ClientTools)> {
    let ChatRequest { history, options, tools, .. } = ChatRequest::parse(body).ok()?;
    Some((history.messages, options, tools))
}

/// The rows of a batch's input file, unless it has a problem.
pub fn batch_file(file: File) -> Option<impl Rows> {
    let requests = Requests::new(file).ok()?;
    requests.problems().ok()?.is_empty().then_some(requests)
}
