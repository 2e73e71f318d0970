//! A relay that keeps every TLS record that passes, and may do something else with it.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::sleep;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    /// From the side that dialled: the client, or else the enclave.
    Request,
    /// To that side.
    Reply,
}

/// A record with its header, as its sender wrote it. An enclave's hello to its keeper reads as one.
#[derive(Clone)]
pub struct Record {
    pub connection: usize,
    pub way: Way,
    pub bytes: Vec<u8>,
}

/// What becomes of a record.
pub enum Act {
    Pass,
    /// Nothing is sent for now.
    Hold,
    /// These bytes are sent in its place.
    Send(Vec<u8>),
    /// These are, and then the connection is closed at both ends.
    Cut(Vec<u8>),
    /// The side that dialled is cut off, and the server gets the record at [`Tap::deliver`].
    Detain,
}

/// Judges a record, knowing those before it.
type Rule = Box<dyn FnMut(&Record, &[Record]) -> Act + Send>;

/// It relays for as long as the runtime lives.
#[derive(Clone)]
pub struct Tap {
    pub port: u16,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    target: Option<u16>,
    rule: Option<Rule>,
    seen: Vec<Record>,
    has_meddled: bool,
    detained: Option<(TcpStream, Vec<u8>)>,
}

impl Record {
    pub fn is_encrypted(&self) -> bool {
        self.bytes[0] == 23
    }
}

impl Tap {
    /// A tap that leads nowhere yet.
    pub async fn open() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let tap = Self { port: listener.local_addr().unwrap().port(), state: Arc::default() };
        let relay = tap.clone();
        tokio::spawn(async move {
            for connection in 0..usize::MAX {
                let (dialler, _) = listener.accept().await.unwrap();
                tokio::spawn(relay.clone().relay(connection, dialler));
            }
        });
        tap
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// Sends new connections to this port on loopback, or closes them.
    pub fn lead_to(&self, port: Option<u16>) {
        self.state().target = port;
    }

    pub fn meddle(&self, rule: impl FnMut(&Record, &[Record]) -> Act + Send + 'static) {
        self.state().rule = Some(Box::new(rule));
    }

    /// Whether a record has been changed, dropped, moved or cut.
    pub fn has_meddled(&self) -> bool {
        self.state().has_meddled
    }

    pub fn seen(&self) -> Vec<Record> {
        self.state().seen.clone()
    }

    /// The lengths of the encrypted records that have come this way.
    pub fn sizes(&self, way: Way) -> Vec<usize> {
        let state = self.state();
        let records = state.seen.iter().filter(|it| it.way == way && it.is_encrypted());
        records.map(|record| record.bytes.len()).collect()
    }

    /// Waits until `holds`, which it must within half a minute.
    pub async fn until(&self, holds: impl Fn(&Self) -> bool) {
        for _ in 0..6000 {
            if holds(self) {
                return;
            }
            sleep(Duration::from_millis(5)).await;
        }
        panic!("the tap never saw what it waited for");
    }

    /// Sends the detained record on its old connection, and waits until the server has answered.
    pub async fn deliver(&self) {
        let (mut server, bytes) = self.state().detained.take().unwrap();
        server.write_all(&bytes).await.unwrap();
        next_record(&mut server.split().0).await.unwrap();
    }

    async fn relay(self, connection: usize, mut dialler: TcpStream) -> io::Result<()> {
        let Some(port) = self.state().target else { return Ok(()) };
        let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
        dialler.set_nodelay(true).and(server.set_nodelay(true))?;
        let ((requests, to_dialler), (replies, to_server)) = (dialler.split(), server.split());
        let ended = tokio::try_join!(
            self.pump(connection, Way::Request, requests, to_server),
            self.pump(connection, Way::Reply, replies, to_dialler),
        );
        if let Err(Some(bytes)) = ended {
            self.state().detained = Some((server, bytes));
        }
        Ok(())
    }

    /// An error ends both ways, and may hold a record to detain.
    async fn pump(
        &self,
        connection: usize,
        way: Way,
        mut from: ReadHalf<'_>,
        mut to: WriteHalf<'_>,
    ) -> Result<(), Option<Vec<u8>>> {
        while let Ok(bytes) = next_record(&mut from).await {
            // A side that has gone may still have left something for the other to read.
            let _ = match self.judge(Record { connection, way, bytes: bytes.clone() }) {
                Act::Pass => to.write_all(&bytes).await,
                Act::Hold => Ok(()),
                Act::Send(other) => to.write_all(&other).await,
                Act::Cut(last) => {
                    let _ = to.write_all(&last).await;
                    return Err(None);
                }
                Act::Detain => return Err(Some(bytes)),
            };
        }
        let _ = to.shutdown().await;
        Ok(())
    }

    fn judge(&self, record: Record) -> Act {
        let State { rule, seen, has_meddled, .. } = &mut *self.state();
        let act = rule.as_mut().map_or(Act::Pass, |rule| rule(&record, seen));
        *has_meddled |= match &act {
            Act::Pass | Act::Hold => false,
            Act::Send(other) => *other != record.bytes,
            Act::Cut(_) | Act::Detain => true,
        };
        seen.push(record);
        act
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

async fn next_record(from: &mut ReadHalf<'_>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; 5];
    from.read_exact(&mut bytes).await?;
    bytes.resize(5 + usize::from(u16::from_be_bytes([bytes[3], bytes[4]])), 0);
    from.read_exact(&mut bytes[5..]).await?;
    Ok(bytes)
}
