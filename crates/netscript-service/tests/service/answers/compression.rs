//! gzip.

use std::io::read_to_string;

use flate2::read::GzDecoder;
use netscript_service::ServiceApp;
use netscript_service::prelude::*;
use netscript_service::tower::layer::util::Identity;

use crate::support::{Answer, public, send};

const GZIP: [(&str, &str); 1] = [("accept-encoding", "br, gzip")];

#[derive(Deserialize, JsonSchema)]
struct Wanted {
    length: usize,
    header: Option<(String, String)>,
}

fn app() -> ServiceApp {
    let text = async |cx: Context, Wanted { length, header }| {
        if let Some((name, value)) = header {
            cx.set_header(name.parse::<netscript_service::http::HeaderName>()?, value)?;
        }
        Ok::<_, Error>("x".repeat(length))
    };
    let router = Router::new()
        .procedure(Procedure::new("read").get("/text/{length}"), text)
        .procedure(Procedure::new("write").post("/text/{length}"), text)
        .procedure(Procedure::<(), Events<String>>::new("watch").get("/watch"), async |_, ()| {
            Ok(Events::new(futures_util::stream::iter(["x".repeat(5000)])))
        });
    public(router).layer(Identity::new()).with_compression().with_etags().build().unwrap()
}

fn varies(answer: &Answer) -> bool {
    answer
        .0
        .headers()
        .get_all("vary")
        .iter()
        .any(|it| it.to_str().unwrap().contains("accept-encoding"))
}

#[tokio::test]
async fn text_is_compressed_for_a_client_that_accepts_it() {
    let app = app();
    for target in ["/api/text/2000", "/api/text/3000000", "/api/openapi.json", "/api/docs"] {
        let plain = send(&app, &format!("GET {target}"), &[], "").await;
        let packed = send(&app, &format!("GET {target}"), &GZIP, "").await;
        assert_eq!(plain.header("content-encoding"), None);
        assert_eq!(packed.header("content-encoding"), Some("gzip"), "{target}");
        assert!(varies(&plain) && varies(&packed));
        assert!(packed.0.body().len() < plain.0.body().len());
        assert_eq!(read_to_string(GzDecoder::new(&packed.0.body()[..])).unwrap(), plain.text());
        assert_eq!(packed.header("etag"), plain.header("etag"));
    }
}

#[tokio::test]
async fn a_head_and_a_304_say_what_the_whole_answer_would() {
    let app = app();
    let whole = send(&app, "GET /api/text/2000", &GZIP, "").await;
    let head = send(&app, "HEAD /api/text/2000", &GZIP, "").await;
    assert_eq!(head.header("content-length"), Some(&*whole.0.body().len().to_string()));
    let cached = [GZIP[0], ("if-none-match", whole.header("etag").unwrap())];
    let again = send(&app, "GET /api/text/2000", &cached, "").await;
    assert_eq!((again.status(), again.header("content-encoding")), (304, None));
    assert!(varies(&again));
}

#[tokio::test]
async fn what_must_stay_as_it_is_does() {
    let app = app();
    for target in [
        "/api/text/900",
        "/api/watch",
        "/api/text/2000?header=content-type&header=application/zip",
        "/api/text/2000?header=cache-control&header=no-transform",
        "/api/text/2000?header=content-range&header=bytes%200-2001/3000",
        "/api/text/2000?header=etag&header=%22v1%22",
    ] {
        let answer = send(&app, &format!("GET {target}"), &GZIP, "").await;
        assert_eq!((answer.status(), answer.header("content-encoding")), (200, None), "{target}");
    }
}

#[tokio::test]
async fn a_write_that_has_run_is_never_answered_with_a_406() {
    let answer = send(&app(), "POST /api/text/2000", &[("accept-encoding", "*;q=0")], "").await;
    assert_eq!((answer.status(), answer.text().len()), (200, 2002));
}
