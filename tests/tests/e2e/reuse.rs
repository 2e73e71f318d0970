//! Connections to a model are kept, since each new one costs a handshake.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::response::IntoResponse;
use cloister_tests::World;
use cloister_tests::mock::Step;
use futures_util::{StreamExt, stream};
use tokio::sync::Notify;

const EVENTS: &str = concat!(
    r#"data: {"choices":[{"delta":{"content":"Hello"},"finish_reason":"stop"}]}"#,
    "\n\ndata: [DONE]\n\n"
);
const QUESTIONS: usize = 4;

#[tokio::test]
async fn a_stream_that_ends_after_its_answer_keeps_its_connection() {
    let world = World::start().await;
    for _ in 0..QUESTIONS {
        let answered = Arc::new(Notify::new());
        let late = stream::once(Arc::clone(&answered).notified_owned()).map(|()| "\n");
        let body = Body::from_stream(stream::iter([EVENTS]).chain(late).map(Ok::<_, Infallible>));
        let response = ([("content-type", "text/event-stream")], body).into_response();
        world.mock.model.will([Step::Raw(response)]);

        assert_eq!(world.run(&["ask", "Hello?"]).await.ok(), "Hello");
        answered.notify_one();
    }
    assert!((1..QUESTIONS).contains(&world.recorded("server.in").len()));
}
