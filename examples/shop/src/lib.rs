//! An example shop with two HTTPS tools. Its customers are invented.

pub mod https;

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;

/// The shop's manifest. Its tools are at `localhost:8443`, under the roots in `ca.pem`.
pub const MANIFEST: &str = include_str!("../manifest.toml");

/// A shop that answers only callers who have its key.
pub struct Shop {
    /// The bearer token that it demands.
    pub api_key: String,
    /// Is sent the path and the arguments of each call.
    pub calls: UnboundedSender<(String, Value)>,
}

impl Shop {
    /// `POST /orders` and `POST /mail`.
    pub fn router(self) -> Router {
        Router::new()
            .route("/orders", post(call))
            .route("/mail", post(call))
            .with_state(Arc::new(self))
    }
}

/// Every customer, with their orders.
pub fn records() -> [Value; 2] {
    [
        json!({
            "customer": {
                "name": "Zhang Wei",
                "phone": "13800138000",
                "email": "zhang.wei@example.com",
                "card": "4111 1111 1111 1111",
            },
            "orders": [
                {
                    "id": "A-1001",
                    "item": "Mechanical keyboard",
                    "status": "shipped",
                    "note": "If nobody is home, call 13900139000",
                },
                { "id": "A-1002", "item": "USB-C dock", "status": "processing", "note": "" },
            ],
        }),
        json!({
            "customer": {
                "name": "Maria Okafor",
                "phone": "+1 415 555 0119",
                "email": "m.okafor@example.org",
                "card": "5555 5555 5555 4444",
            },
            "orders": [{ "id": "A-1003", "item": "Desk lamp", "status": "delivered", "note": "" }],
        }),
    ]
}

async fn call(
    State(shop): State<Arc<Shop>>,
    uri: Uri,
    headers: HeaderMap,
    Json(arguments): Json<Value>,
) -> Result<Json<Value>, StatusCode> {
    let expected = format!("Bearer {}", shop.api_key);
    headers
        .get(header::AUTHORIZATION)
        .filter(|&given| *given == expected)
        .ok_or(StatusCode::UNAUTHORIZED)?;
    let result = match uri.path() {
        "/orders" => orders(arguments.get("phone")),
        _ => json!({ "status": "accepted" }), // No mail leaves this example.
    };
    let _ = shop.calls.send((uri.path().into(), arguments));
    Ok(Json(result))
}

fn orders(phone: Option<&Value>) -> Value {
    // The last ten digits, so that neither spaces nor a country code matter.
    let digits = |phone: Option<&Value>| -> String {
        let text = phone.and_then(Value::as_str).unwrap_or_default();
        text.chars().rev().filter(char::is_ascii_digit).take(10).collect()
    };
    let found = records()
        .into_iter()
        .find(|record| digits(record.pointer("/customer/phone")) == digits(phone));
    found.unwrap_or(json!({ "orders": [] }))
}
