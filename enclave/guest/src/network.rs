//! Gets an address by DHCP, and keeps it.
//!
//! The server is the host's, and may lie. So a lease sets an address, one route and the MTU, which
//! only decide where ciphertext goes. Its names, name servers, clocks and boot files are ignored.

use std::convert::Infallible;
use std::error::Error;
use std::fs;
use std::net::Ipv4Addr;
use std::time::Duration;

use mozim::{DhcpV4Client, DhcpV4Config, DhcpV4Lease, DhcpV4State};
use rtnetlink::{AddressMessageBuilder, Handle, LinkUnspec, RouteMessageBuilder};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::{Failed, cannot, say};

/// The image has a driver for one kind of card, and uses the first.
const CARD: &str = "eth0";

/// How long the first lease may take.
const PATIENCE: Duration = Duration::from_secs(120);

/// After each lease and each failure, so that no server can keep the guest busy.
const PAUSE: Duration = Duration::from_secs(1);

type AnyError = Box<dyn Error + Send + Sync>;

/// All that is taken from a lease.
#[derive(Clone, Copy, PartialEq)]
struct Place {
    address: Ipv4Addr,
    prefix: u8,
    gateway: Option<Ipv4Addr>,
    mtu: u32,
}

/// The card, as netlink knows it.
struct Card {
    netlink: Handle,
    index: u32,
}

/// Returns once the card has an address. Renewing goes on for ever.
pub async fn start() -> Result<(), Failed> {
    let (connection, netlink, _) = rtnetlink::new_connection().map_err(cannot("open netlink"))?;
    tokio::spawn(connection);
    let (place, mut placed) = watch::channel(None);
    tokio::spawn(async move {
        let mut last = String::new();
        loop {
            // In a task of its own, so that a reply which makes the client panic ends only that.
            let ended = tokio::spawn(follow_leases(netlink.clone(), place.clone())).await;
            let Err(cause) = ended.unwrap_or_else(|panic| Err(panic.into()));
            let cause = cause.to_string();
            if cause != last {
                // It may quote the server, so it is cut short and escaped.
                say(format_args!("no lease: {:.200}", cause.escape_default().to_string()));
                last = cause;
            }
            sleep(PAUSE).await;
        }
    });
    let first = timeout(PATIENCE, placed.wait_for(Option::is_some)).await;
    let first = first.ok().and_then(Result::ok).map(drop);
    first
        .ok_or("no usable lease came; check the image's platform")
        .map_err(cannot("get an address"))
}

/// Ends only with the reason why. The address then stays until another comes.
async fn follow_leases(
    netlink: Handle,
    place: watch::Sender<Option<Place>>,
) -> Result<Infallible, AnyError> {
    let read = |name| {
        fs::read_to_string(format!("/sys/class/net/{CARD}/{name}"))
            .map_err(|_| "there is no network card that this image has a driver for")
    };
    let card = Card { netlink, index: read("ifindex")?.trim().parse()? };
    card.netlink.link().set(LinkUnspec::new_with_index(card.index).up().build()).execute().await?;
    let mut config = DhcpV4Config::new(CARD);
    config.set_iface_index(card.index).set_iface_mac(read("address")?.trim())?;
    let mut client = DhcpV4Client::init(config, None).await?;
    loop {
        if let DhcpV4State::Done(lease) = client.run().await? {
            let (old, new) = (*place.borrow(), Place::of(&lease)?);
            if old != Some(new) {
                card.move_to(new, old).await.inspect_err(|_| _ = place.send_replace(None))?;
                say(format_args!("address {}/{}, MTU {}", new.address, new.prefix, new.mtu));
                place.send_replace(Some(new));
            }
            sleep(PAUSE).await;
        }
    }
}

impl Place {
    fn of(lease: &DhcpV4Lease) -> Result<Self, AnyError> {
        let address = lease.yiaddr;
        if !is_of_a_machine(address) {
            return Err(format!("the server offers {address}, which no machine can have").into());
        }
        // Classless routes come before the list of routers (RFC 3442).
        let routes = lease.classless_routes.iter().flatten();
        let defaults = routes.filter(|route| route.prefix_length == 0).map(|route| route.router);
        let mut gateways = defaults.chain(lease.gateways.iter().flatten().copied());
        Ok(Self {
            address,
            prefix: Some(lease.prefix_length()).filter(|&bits| bits > 0).unwrap_or(32),
            gateway: gateways.find(|&gateway| is_of_a_machine(gateway)),
            mtu: lease.mtu.unwrap_or(1500).clamp(1280, 1500).into(),
        })
    }
}

fn is_of_a_machine(address: Ipv4Addr) -> bool {
    matches!(address.octets(), [1..=126 | 128..=223, ..])
}

impl Card {
    /// If it fails, the card is left without the new address, so addresses cannot pile up.
    async fn move_to(&self, new: Place, old: Option<Place>) -> Result<(), rtnetlink::Error> {
        if let Some(old) = old {
            self.leave(old).await;
        }
        let settled = self.settle(new).await;
        if settled.is_err() {
            self.leave(new).await;
        }
        settled
    }

    async fn settle(&self, place: Place) -> Result<(), rtnetlink::Error> {
        let Self { netlink, index } = self;
        netlink
            .link()
            .set(LinkUnspec::new_with_index(*index).mtu(place.mtu).build())
            .execute()
            .await?;
        netlink
            .address()
            .add(*index, place.address.into(), place.prefix)
            .replace()
            .execute()
            .await?;
        let Some(gateway) = place.gateway else { return Ok(()) };
        // Google Cloud gives a /32, so its gateway is in no network of the card's.
        let route = RouteMessageBuilder::<Ipv4Addr>::new().output_interface(*index);
        netlink.route().add(route.gateway(gateway).onlink().build()).replace().execute().await
    }

    /// The route goes with the card's last address.
    async fn leave(&self, place: Place) {
        let address = AddressMessageBuilder::<Ipv4Addr>::new().index(self.index);
        let address = address.address(place.address, place.prefix).build();
        let _ = self.netlink.address().del(address).execute().await;
    }
}
