//! Plain HTTP for the operator's probes and for Prometheus.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::response::IntoResponse;
use axum::routing::get;
use cloister_protocol::link;
use http::{StatusCode, header};
use prometheus_client::encoding::prometheus_text::CONTENT_TYPE;
use tokio::net::TcpListener;

use crate::enclave::Enclave;
use crate::metrics::METRICS;

pub async fn serve(listener: TcpListener, enclave: Arc<Enclave>) -> std::io::Result<()> {
    let router = Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics));
    axum::serve(listener, router.with_state(enclave)).await
}

async fn readiness(State(enclave): State<Arc<Enclave>>) -> (StatusCode, &'static str) {
    let cause = match enclave.state() {
        _ if enclave.leaving.is_cancelled() => "the host is draining\n",
        Some(link::State::Ready) => return (StatusCode::OK, "ready\n"),
        Some(link::State::Starting) => "the enclave is starting\n",
        Some(link::State::NoKeeper) => "the enclave has no keeper\n",
        Some(link::State::Draining) => "the enclave is draining\n",
        None => "the enclave cannot be reached\n",
    };
    (StatusCode::SERVICE_UNAVAILABLE, cause)
}

async fn metrics(State(enclave): State<Arc<Enclave>>) -> Result<impl IntoResponse, StatusCode> {
    let text = METRICS.text(enclave.state()).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], text))
}
