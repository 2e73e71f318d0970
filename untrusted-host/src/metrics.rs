//! What the host counts. It is all what any relay sees, and every label is a word of this program.

use std::sync::LazyLock;

use cloister_protocol::host::Reply;
use cloister_protocol::link::State;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use strum::VariantArray;

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::default);

type By<const N: usize, M> = Family<[(&'static str, &'static str); N], M>;

#[derive(Default)]
pub struct Metrics {
    connections: By<1, Counter>,
    open: By<1, Gauge>,
    bytes: By<2, Counter>,
    refused: By<1, Counter>,
    requests: By<2, Counter>,
}

/// A relayed connection, which counts as open until this is dropped.
pub struct Relayed {
    pub inward: Counter,
    pub outward: Counter,
    open: Gauge,
}

impl Metrics {
    pub fn relayed(&self, peer: &'static str) -> Relayed {
        self.connections.get_or_create(&[("peer", peer)]).inc();
        let open = self.open.get_or_create_owned(&[("peer", peer)]);
        open.inc();
        let bytes = |way| self.bytes.get_or_create_owned(&[("peer", peer), ("direction", way)]);
        Relayed { inward: bytes("in"), outward: bytes("out"), open }
    }

    pub fn refused(&self, reason: &'static str) {
        self.refused.get_or_create(&[("reason", reason)]).inc();
    }

    pub fn answered(&self, kind: &'static str, reply: Reply) {
        let outcome = reply.map_or_else(<&str>::from, |()| "ok");
        self.requests.get_or_create(&[("kind", kind), ("outcome", outcome)]).inc();
    }

    /// All of it in Prometheus's text format, with the enclave in the state `now`.
    pub fn text(&self, now: Option<State>) -> Result<String, std::fmt::Error> {
        let states = By::<1, Gauge>::default();
        for state in State::VARIANTS.iter().copied().map(Some).chain([None]) {
            let name = state.map_or("unreachable", <&str>::from);
            states.get_or_create(&[("state", name)]).set((state == now).into());
        }
        let mut all = Registry::with_prefix("cloister");
        all.register("enclave_state", "1 for the state that the enclave is in", states);
        all.register("connections", "Connections relayed", self.connections.clone());
        all.register("open_connections", "Connections being relayed", self.open.clone());
        all.register("relayed_bytes", "Ciphertext to and from the enclave", self.bytes.clone());
        all.register("refused_clients", "Connections closed as they came", self.refused.clone());
        all.register("enclave_requests", "Requests to this host", self.requests.clone());
        let mut text = String::new();
        prometheus_text::encode(&mut text, &all).map(|()| text)
    }
}

impl Drop for Relayed {
    fn drop(&mut self) {
        self.open.dec();
    }
}
