//! A plain HTTP client of an OpenAI endpoint: the model itself, or whatever stands in front of it.

use std::time::Duration;

use cloister_tests::Proxy;
use memchr::memmem;
use reqwest::{Certificate, Client, ClientBuilder, Method, RequestBuilder, Response};

use crate::measure::timed;
use crate::model::{ANSWER, Model};

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Caller {
    client: Client,
    url: String,
    key: String,
}

/// The body of a request with one question, which must need no escapes.
pub fn question(text: &str, stream: bool) -> String {
    let message = format!(r#"{{"role":"user","content":"{text}"}}"#);
    format!(r#"{{"model":"scripted","stream":{stream},"messages":[{message}]}}"#)
}

impl Caller {
    /// `url` ends in `/v1`.
    pub fn new(url: &str, key: &str) -> Self {
        Self::with(Client::builder(), url, key)
    }

    pub fn of(proxy: &Proxy) -> Self {
        Self::new(&proxy.service.address, &proxy.token)
    }

    pub fn direct(model: &Model) -> Self {
        let ca = Certificate::from_pem(model.server.ca.as_bytes()).unwrap();
        Self::with(Client::builder().tls_certs_only([ca]), &format!("{}/v1", model.url()), "none")
    }

    fn with(client: ClientBuilder, url: &str, key: &str) -> Self {
        let client = client.no_proxy().timeout(PATIENCE).build().unwrap();
        Self { client, url: url.into(), key: key.into() }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}/{path}", self.url)).bearer_auth(&self.key)
    }

    /// Asks for a completion, and waits for the head of a response that is no error.
    pub async fn chat(&self, body: String) -> Response {
        let request = self.request(Method::POST, "chat/completions").body(body);
        let response = request.header("content-type", "application/json").send().await.unwrap();
        assert!(response.status().is_success(), "{}", response.text().await.unwrap());
        response
    }

    /// The time until the whole of the [`Model`]'s answer has come.
    pub async fn ask(&self, body: String) -> Duration {
        timed(async {
            let answer = self.chat(body).await.bytes().await.unwrap();
            assert!(memmem::find(&answer, ANSWER.as_bytes()).is_some());
        })
        .await
    }
}
