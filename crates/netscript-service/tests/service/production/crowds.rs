//! Rate limits that many clients meet, directly or through proxies.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use netscript_service::ServiceApp;
use netscript_service::http::{HeaderMap, HeaderValue};
use netscript_service::rate_limit::{
    MemoryStore, ProxyTrust, RateLimit, RateLimitRequest, RateLimitStore, client_address,
};
use serde_json::json;

use crate::support::{Log, batch, echo, post, public, send};

fn limited(limit: u64, store: MemoryStore) -> ServiceApp {
    let limit = RateLimit::new(limit, Duration::from_secs(60), store).clock(|| 0);
    public(echo::<()>()).with_rate_limit(limit.routes(["/api/echo"])).build().unwrap()
}

async fn status_from(app: &ServiceApp, ip: impl Into<IpAddr>) -> u16 {
    post(&app.with_peer(SocketAddr::new(ip.into(), 1)), "/api/echo", "").await.status()
}

#[tokio::test]
async fn a_million_keys_fit_by_default_and_a_full_store_says_so() {
    let (log, store) = (Log::capture(), MemoryStore::new());
    let take = async |key: u32| {
        let key = key.to_string();
        store.consume(RateLimitRequest::new(&key, 2, 1000, 0).unwrap()).await.unwrap().is_allowed()
    };
    for key in 0..1_000_000 {
        assert!(take(key).await);
    }
    assert_eq!([take(1_000_000).await, take(1_000_001).await, take(7).await], [false, false, true]);
    let [line] = &log.lines_with("The service is saturated")[..] else { panic!("not one line") };
    assert!(line.contains("with_max_keys"), "{line}");
}

#[tokio::test]
async fn one_ipv6_network_cannot_fill_the_store() {
    let app = limited(5, MemoryStore::with_max_keys(1000));
    let mut admitted = 0;
    for subnet in 0..2000 {
        let ip = Ipv6Addr::new(0x2001, 0xdb8, 1, subnet, 0, 0, 0, 1);
        admitted += u32::from(status_from(&app, ip).await == 200);
    }
    assert_eq!(admitted, 100);
    for site in 2..2000 {
        status_from(&app, Ipv6Addr::new(0x2001, 0xdb8, site, 0, 0, 0, 0, 1)).await;
    }
    assert_eq!(status_from(&app, [192, 0, 2, 1]).await, 200);
}

#[test]
fn forwarded_addresses_are_read_from_the_right() {
    let trust = ProxyTrust::cidrs(["10.0.0.0/8"]).unwrap();
    let long_lie = format!("{}203.0.113.7", "192.0.2.1, ".repeat(1000));
    for (lines, client) in [
        (&["203.0.113.7:51234"][..], "203.0.113.7"),
        (&["[2001:db8::7]:443, 10.0.0.2:80"], "2001:db8::7"),
        (&["[2001:db8::7]"], "2001:db8::7"),
        (&["unknown, \u{e9}, , 203.0.113.7"], "203.0.113.7"),
        (&[&long_lie], "203.0.113.7"),
        (&["192.0.2.1", "203.0.113.7", "10.0.0.2"], "203.0.113.7"),
        (&["192.0.2.1, junk, 10.0.0.2"], "10.0.0.2"),
        (&["192.0.2.1, junk"], "10.0.0.1"),
    ] {
        let mut headers = HeaderMap::new();
        for line in lines {
            headers.append("x-forwarded-for", HeaderValue::from_bytes(line.as_bytes()).unwrap());
        }
        let found = client_address(&headers, "10.0.0.1:1".parse().unwrap(), &trust);
        assert_eq!(found.to_string(), client, "{lines:?}");
    }
}

#[tokio::test]
async fn a_proxy_that_is_not_trusted_is_warned_of_once() {
    let log = Log::capture();
    let app = limited(9, MemoryStore::new()).with_peer("10.0.0.1:1".parse().unwrap());
    let forwarded = [("x-forwarded-for", "203.0.113.7")];
    for (headers, warnings) in [(&[][..], 0), (&forwarded, 1), (&forwarded, 1)] {
        send(&app, "POST /api/echo", headers, "").await;
        assert_eq!(log.lines_with("trust_proxy").len(), warnings);
    }
}

#[tokio::test]
async fn a_route_selects_its_procedure_on_every_path() {
    let app = limited(2, MemoryStore::new());
    assert_eq!(post(&app, "/api/rpc/echo", "").await.status(), 200);
    let item = json!({ "url": "/api/rpc/echo" });
    assert_eq!(batch(&app, &[], json!([item, item])).await, [200, 429]);
    assert_eq!(post(&app, "/api/echo", "").await.status(), 429);
}
