//! Who the client is, behind proxies.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use http::HeaderMap;
use ipnet::IpNet;

use crate::ConfigError;

const MAX_CHAIN_LENGTH: usize = 8192;
const MAX_HOPS: usize = 32;

/// The proxies whose `X-Forwarded-For` is believed.
#[derive(Clone)]
pub struct ProxyTrust(Option<Arc<dyn Fn(IpAddr) -> bool + Send + Sync>>);

impl ProxyTrust {
    /// No proxy: the peer is the client.
    pub const fn nobody() -> Self {
        Self(None)
    }

    /// The addresses in these networks, such as `10.0.0.0/8`. A bare address is a network of one.
    pub fn cidrs(networks: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, ConfigError> {
        let parse = |text: &str| {
            let address = || text.parse().map(|ip: IpAddr| ip.to_canonical().into());
            let problem =
                |_| ConfigError::new(format!("{text:?} is no IP address or CIDR network"));
            text.parse().or_else(|_| address()).map_err(problem)
        };
        let networks = networks.into_iter().map(|text| parse(text.as_ref().trim()));
        let networks = networks.collect::<Result<Vec<IpNet>, _>>()?;
        Ok(Self::predicate(move |ip| networks.iter().any(|network| network.contains(&ip))))
    }

    /// The addresses for which `is_trusted` is true. An IPv4-mapped one arrives as IPv4.
    pub fn predicate(is_trusted: impl Fn(IpAddr) -> bool + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(is_trusted)))
    }

    fn trusts(&self, address: &Address) -> bool {
        self.0.as_ref().is_some_and(|is_trusted| is_trusted(address.ip))
    }
}

impl fmt::Debug for ProxyTrust {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProxyTrust").finish_non_exhaustive()
    }
}

/// The client's address: the rightmost entry of `X-Forwarded-For` that is no trusted proxy.
///
/// It is the peer's if that is not trusted, or if the header is missing or has any bad entry.
pub fn client_address(headers: &HeaderMap, peer: SocketAddr, trust: &ProxyTrust) -> IpAddr {
    Address::of_client(headers, peer, trust).ip
}

pub(super) struct Address {
    ip: IpAddr,
    zone: Option<String>,
}

impl Address {
    pub(super) fn of_client(headers: &HeaderMap, peer: SocketAddr, trust: &ProxyTrust) -> Self {
        let zone = match peer {
            SocketAddr::V6(peer) if peer.scope_id() != 0 => Some(peer.scope_id().to_string()),
            _ => None,
        };
        let peer = Self { ip: peer.ip().to_canonical(), zone };
        let Some(mut chain) = trust.trusts(&peer).then(|| forwarded(headers)).flatten() else {
            return peer;
        };
        chain.swap_remove(chain.iter().rposition(|hop| !trust.trusts(hop)).unwrap_or(0))
    }

    fn parse(text: &str) -> Option<Self> {
        let (ip, zone) = match text.split_once('%') {
            None => (text.parse().ok()?, None),
            Some((ip, zone)) => {
                let is_zone = !zone.is_empty()
                    && zone.bytes().all(|b| b.is_ascii_alphanumeric() || b"-.".contains(&b));
                (IpAddr::V6(ip.parse().ok().filter(|_| is_zone)?), Some(zone.to_owned()))
            }
        };
        Some(Self { ip: IpAddr::to_canonical(&ip), zone })
    }

    /// The text is the same as in TypeScript services, which may share the store.
    pub(super) fn key(&self, ipv6_prefix: u8) -> String {
        let ip = match self.ip {
            IpAddr::V4(ip) => {
                // Several times cheaper than `to_string`, and nearly every request comes here.
                let mut key = String::with_capacity(16);
                ip.octets().iter().for_each(|n| key.extend([itoa::Buffer::new().format(*n), "."]));
                key.pop();
                return key;
            }
            IpAddr::V6(ip) => ip,
        };
        let mask = u128::MAX.checked_shl(128 - u32::from(ipv6_prefix)).unwrap_or(0);
        let groups =
            Ipv6Addr::from(ip.to_bits() & mask).segments().map(|group| format!("{group:x}"));
        let zone = self.zone.as_ref().map(|zone| format!("%{zone}")).unwrap_or_default();
        format!("{}{zone}/{ipv6_prefix}", groups.join(":"))
    }
}

/// The whole chain, which is never empty, or `None` if any of it is unusable.
fn forwarded(headers: &HeaderMap) -> Option<Vec<Address>> {
    let lines = headers.get_all("x-forwarded-for").iter().map(|line| line.to_str().ok());
    let chain = lines.collect::<Option<Vec<_>>>()?.join(", ");
    let is_bounded = chain.len() <= MAX_CHAIN_LENGTH && chain.split(',').count() <= MAX_HOPS;
    is_bounded.then(|| chain.split(',').map(|hop| Address::parse(hop.trim())).collect())?
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn keys_are_spelled_as_in_typescript() {
        for (address, prefix, key) in [
            ("192.0.2.1", 64, "192.0.2.1"),
            ("::ffff:c000:201", 0, "192.0.2.1"),
            ("2001:DB8:0:1::7", 64, "2001:db8:0:1:0:0:0:0/64"),
            ("fe80::1%eth0", 128, "fe80:0:0:0:0:0:0:1%eth0/128"),
            ("2001:db8::1", 0, "0:0:0:0:0:0:0:0/0"),
        ] {
            assert_eq!(Address::parse(address).unwrap().key(prefix), key);
        }
    }
}
