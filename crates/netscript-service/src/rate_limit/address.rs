//! Who the client is, behind proxies.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use http::{HeaderMap, HeaderName};
use ipnet::IpNet;

use crate::ConfigError;

pub(super) const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");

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
    /// Fails on a text that is neither.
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

    pub(super) fn trusts_peer(&self, peer: SocketAddr) -> bool {
        self.trusts(&Address { ip: peer.ip().to_canonical(), zone: None })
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
/// It is the peer's if that is not trusted. An entry may have a port; one that is no address ends
/// the search at the proxy that passed it on.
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
        let mut client = Self { ip: peer.ip().to_canonical(), zone };
        if !trust.trusts(&client) {
            return client;
        }
        // Each proxy appends its own peer, so only what lies left of the client is the client's to write.
        let lines = headers.get_all(FORWARDED_FOR).iter().rev();
        let hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
        for hop in
            hops.take(MAX_HOPS).map_while(|hop| Self::parse(str::from_utf8(hop).ok()?.trim()))
        {
            client = hop;
            if !trust.trusts(&client) {
                break;
            }
        }
        client
    }

    fn parse(text: &str) -> Option<Self> {
        let bare = text.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(text);
        let (ip, zone) = match (text.parse::<SocketAddr>(), bare.split_once('%')) {
            (Ok(with_port), _) => (with_port.ip(), None),
            (_, None) => (bare.parse().ok()?, None),
            (_, Some((ip, zone))) => {
                let is_zone = (1..=64).contains(&zone.len())
                    && zone.bytes().all(|b| b.is_ascii_alphanumeric() || b"-.".contains(&b));
                (IpAddr::V6(ip.parse().ok().filter(|_| is_zone)?), Some(zone.to_owned()))
            }
        };
        Some(Self { ip: ip.to_canonical(), zone })
    }

    /// The first 48 bits of an IPv6 address: one site, which has 65,536 networks to call from.
    pub(super) const fn site(&self) -> Option<u64> {
        if let IpAddr::V6(ip) = self.ip { Some((ip.to_bits() >> 80) as u64) } else { None }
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
