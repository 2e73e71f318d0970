//! The reader of replies, without a server.

use std::convert::Infallible;

use futures_util::stream;
use http::{Response, header};
use http_body_util::StreamBody;
use hyper::body::{Bytes, Frame};
use tokio::sync::mpsc;

use crate::Reply;

/// The reply that comes in these `chunks` and its text, unless it is refused.
pub async fn reply(
    chunks: impl Iterator<Item = &[u8]>,
    is_stream: bool,
) -> Option<(Reply, String)> {
    let frames =
        chunks.map(|chunk| Ok::<_, Infallible>(Frame::data(Bytes::copy_from_slice(chunk))));
    let media = if is_stream { "text/event-stream" } else { "application/json" };
    let response = Response::builder().header(header::CONTENT_TYPE, media);
    let response = response.body(StreamBody::new(stream::iter(Vec::from_iter(frames)))).ok()?;
    let (text, mut parts) = mpsc::channel(usize::MAX >> 8);
    let reply = super::reply::read(response, &text).await.ok()?;
    Some((reply, std::iter::from_fn(|| parts.try_recv().ok()).collect()))
}
