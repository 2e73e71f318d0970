//! `cloister proxy`, and a plain HTTP client of it.

use reqwest::{Client, RequestBuilder};
use serde_json::Value;

use crate::{Service, World};

pub struct Proxy {
    pub service: Service,
    pub token: String,
    client: Client,
}

impl Proxy {
    pub async fn start(world: &World) -> Self {
        Self {
            service: world
                .service(&mut world.cloister(&["proxy", "--listen", "127.0.0.1:0"]))
                .await,
            token: world.profile().token.unwrap().expose().into(),
            client: Client::builder().no_proxy().build().unwrap(),
        }
    }

    /// A request for a completion, with the token and no body yet.
    pub fn post(&self) -> RequestBuilder {
        self.client
            .post(format!("{}/chat/completions", self.service.address))
            .bearer_auth(&self.token)
    }

    /// The status and the JSON that `body` is answered with.
    pub async fn chat(&self, body: &Value) -> (u16, Value) {
        let response = self.post().json(body).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }
}
