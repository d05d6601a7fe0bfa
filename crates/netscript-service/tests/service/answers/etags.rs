//! `ETag` and 304.

use netscript_service::prelude::*;
use netscript_service::{Cors, ServiceBuilder};

use super::document;
use crate::support::{ADA, Answer, BOB, send, under, users, whoami};

fn service() -> ServiceBuilder {
    let router = whoami([("me", Some(Access::required()))])
        .procedure(Procedure::<(), u8>::new("own").get("/own"), async |cx, ()| {
            cx.set_header("etag", "\"v,1\"").map(|()| 1)
        })
        .procedure(Procedure::<(), u8>::new("gone").get("/gone"), async |_, ()| {
            Err(Error::not_found("Gone"))
        })
        .procedure(Procedure::<(), u8>::new("write").post("/write"), async |_, ()| Ok(1));
    under(AuthPolicy::guarded(users()), router)
}

async fn ask(line: &str, caller: [(&str, &str); 1], cached: &str) -> Answer {
    let app = service().with_etags().build().unwrap();
    send(&app, line, &[caller[0], ("if-none-match", cached)], "").await
}

#[tokio::test]
async fn a_client_that_has_the_answer_gets_a_304() {
    for line in ["GET /api/me", "HEAD /api/me", "GET /api/rpc/me"] {
        let first = ask(line, ADA, "\"other\"").await;
        let tag = first.header("etag").unwrap();
        assert_eq!(first.status(), 200);
        for cached in [tag, &tag[2..], &format!("\"a\", {tag}"), "*"] {
            let again = ask(line, ADA, cached).await;
            assert_eq!((again.status(), again.text()), (304, ""), "{line} {cached}");
            assert_eq!(again.header("etag"), Some(tag));
            assert_eq!(again.header("cache-control"), Some("private"));
            assert_eq!(
                (again.header("content-type"), again.header("content-length")),
                (None, None)
            );
        }
        assert_eq!(ask(line, BOB, tag).await.status(), 200);
        assert_eq!(ask(line, [("authorization", "Bearer no")], tag).await.status(), 401);
    }
}

#[tokio::test]
async fn a_handlers_own_tag_counts_and_writes_and_failures_have_none() {
    for (cached, status) in [("\"a\", W/\"v,1\"", 304), ("\"v\"", 200), ("v,1", 200)] {
        let answer = ask("GET /api/own", ADA, cached).await;
        assert_eq!((answer.status(), answer.header("etag")), (status, Some("\"v,1\"")));
    }
    for (line, status) in
        [("POST /api/write", 200), ("POST /api/rpc/me", 200), ("GET /api/gone", 404)]
    {
        let answer = ask(line, ADA, "*").await;
        assert_eq!((answer.status(), answer.header("etag")), (status, None), "{line}");
    }
}

#[tokio::test]
async fn the_document_and_cors_follow_and_all_is_off_by_default() {
    let cors = Cors::new().any_origin();
    let app = service().with_cors(cors).with_etags().build().unwrap();
    let paths = &document(&app).await["paths"];
    assert_eq!(paths["/me"]["get"]["parameters"][0]["name"], "If-None-Match");
    assert!(paths["/me"]["get"]["responses"]["304"]["headers"]["ETag"].is_object());
    assert!(paths["/write"]["post"]["responses"].get("304").is_none());
    let answer = send(&app, "GET /api/me", &ADA, "").await;
    assert!(answer.header("access-control-expose-headers").unwrap().contains("ETag"));

    let app = service().build().unwrap();
    let answer = send(&app, "GET /api/me", &[ADA[0], ("if-none-match", "*")], "").await;
    assert_eq!((answer.status(), answer.header("etag")), (200, None));
    assert!(!document(&app).await.to_string().contains("ETag"));
}
