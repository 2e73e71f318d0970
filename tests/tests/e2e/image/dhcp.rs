//! The other end of a guest's cable: a gateway, and behind it a DHCP server whose leases look like
//! Google Cloud's. Each has a /32, classless routes and an MTU.

use std::path::PathBuf;

use cloister_tests::World;
use tokio::net::UnixDatagram;
use tokio::time::timeout;

use super::vm::PATIENCE;

const GATEWAY: [u8; 4] = [10, 128, 0, 1];
const GATEWAY_MAC: [u8; 6] = [2, 0, 0, 0, 0, 1];
const SERVER: [u8; 4] = [192, 0, 2, 1];

/// Where DHCP starts in a frame: after the headers of Ethernet, IP and UDP.
const MESSAGE: usize = 42;

/// How the guest sent a request.
#[derive(Debug, PartialEq)]
pub enum Sent {
    ToAll,
    ThroughGateway,
}

pub struct Server {
    cable: UnixDatagram,
    guest: PathBuf,
}

impl Server {
    /// Also returns QEMU's options for the guest's end.
    pub fn start(world: &World) -> (Self, String) {
        let cable = UnixDatagram::bind(world.path("server")).unwrap();
        let network = "dgram,local.type=unix,local.path=guest,remote.type=unix,remote.path=server";
        (Self { cable, guest: world.path("guest") }, network.into())
    }

    /// Answers until it has granted or renewed one lease, which is to be renewed in two seconds.
    pub async fn lease(&mut self, address: [u8; 4], mtu: u16) -> Sent {
        timeout(PATIENCE, self.serve(address, mtu)).await.expect("the guest asks for no lease")
    }

    async fn serve(&self, address: [u8; 4], mtu: u16) -> Sent {
        let mut frame = [0; 2048];
        loop {
            self.cable.recv(&mut frame).await.unwrap();
            let sender = &frame[6..12];
            if frame[12..14] == [8, 6] && frame[38..42] == GATEWAY {
                let arp = [&frame[12..21], &[2], &GATEWAY_MAC, &GATEWAY, &frame[22..32]];
                self.send(sender, &arp.concat()).await;
            } else if frame[12..14] == [8, 0] && frame[23] == 17 && frame[36..38] == [0, 67] {
                let is_request = option(&frame[MESSAGE + 240..], 53) == [3];
                let kind = if is_request { 5 } else { 2 };
                self.send(sender, &packet(address, &reply(&frame[MESSAGE..], kind, address, mtu)))
                    .await;
                if is_request {
                    let is_routed = frame[..6] == GATEWAY_MAC && frame[30..34] == SERVER;
                    return if is_routed { Sent::ThroughGateway } else { Sent::ToAll };
                }
            }
        }
    }

    async fn send(&self, to: &[u8], rest: &[u8]) {
        self.cable.send_to(&[to, &GATEWAY_MAC, rest].concat(), &self.guest).await.unwrap();
    }
}

fn option(mut options: &[u8], code: u8) -> &[u8] {
    while options[0] != code {
        options = &options[2 + usize::from(options[1])..];
    }
    &options[2..][..options[1].into()]
}

fn reply(request: &[u8], kind: u8, address: [u8; 4], mtu: u16) -> Vec<u8> {
    let mut reply = request[..240].to_vec();
    reply[0] = 2;
    reply[16..20].copy_from_slice(&address);
    let routes = [&[32][..], &GATEWAY, &[0; 4], &[0], &GATEWAY].concat();
    let options: [(u8, &[u8]); 7] = [
        (53, &[kind]),
        (54, &SERVER),
        (51, &3600_u32.to_be_bytes()),
        (58, &2_u32.to_be_bytes()),
        (1, &[255; 4]),
        (26, &mtu.to_be_bytes()),
        (121, &routes),
    ];
    for (code, value) in options {
        reply.extend([&[code, value.len() as u8], value].concat());
    }
    reply.push(255);
    reply
}

/// From the frame's type on.
fn packet(to: [u8; 4], message: &[u8]) -> Vec<u8> {
    let [ip_len, udp_len] = [28, 8].map(|headers| (message.len() as u16 + headers).to_be_bytes());
    let mut ip = [&[0x45, 0][..], &ip_len, &[0, 0, 0, 0, 64, 17, 0, 0], &SERVER, &to].concat();
    let sum: u32 = ip.chunks(2).map(|it| u32::from(u16::from_be_bytes([it[0], it[1]]))).sum();
    ip[10..12].copy_from_slice(&(!((sum % 0xFFFF) as u16)).to_be_bytes());
    [&[8, 0][..], &ip, &[0, 67, 0, 68], &udp_len, &[0, 0], message].concat()
}
