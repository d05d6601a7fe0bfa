//! Input as people really send it, and input that is meant to hurt.

use std::collections::BTreeMap;

use netscript_service::prelude::*;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::ways::{FORM, app};
use crate::support::{post, public, send};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Named {
    name: Option<String>,
}

#[tokio::test]
async fn other_spellings_of_json_give_the_same_value() {
    let app = app::<Named>();
    for (content_type, body) in [
        ("application/json", "\u{feff}{\"name\":\"Zoë 東京\"}"),
        ("Application/JSON; charset=UTF-8", "{\r\n  \"name\": \"Zoë 東京\"\r\n}\r\n"),
        ("application/json ;charset=\"utf-8\"", r#"{"name":"x","n\u0061me":"Zo\u00eb 東京"}"#),
    ] {
        let answer = send(&app, "POST /api/echo", &[("content-type", content_type)], body).await;
        assert_eq!(answer.json(), json!({ "name": "Zoë 東京" }), "{body}");
    }
}

#[tokio::test]
async fn a_body_that_would_be_misread_names_the_cause() {
    let app = app::<Named>();
    for (headers, body, cause) in [
        (FORM, &br#"{"name":"x"}"#[..], "Content-Type: application/json"),
        (&[("content-type", "text/plain")], br#"{"name":"x"}"#, "sent as application/json"),
        (&[("content-encoding", "gzip")], b"\x1f\x8b\x08", "Content-Encoding"),
        (&[], b"{\"name\":\"Zo\xeb\"}", "not UTF-8"),
        (FORM, b"name=Zo%EB", "not percent-encoded UTF-8"),
    ] {
        let answer = send(&app, "POST /api/echo", headers, body).await;
        assert_eq!(answer.status(), 400);
        assert!(answer.text().contains(cause), "{}", answer.text());
    }
}

#[tokio::test]
async fn numbers_are_exact_or_refused() {
    let app = app::<Vec<i64>>();
    let exact = post(&app, "/api/echo", "[3.0, 1e3, -0, 0.5e1, 9007199254740993.0, 1200e-2]").await;
    assert_eq!(exact.json(), json!([3, 1000, 0, 5, "9007199254740993", 12]));
    let inexact = r#"[1.0000000000000000001, 9223372036854775808, 1e99999999999, 1e-400, "1e3"]"#;
    assert_eq!(post(&app, "/api/echo", inexact).await.issues(), json!([[0], [1], [2], [3], [4]]));

    let untyped = self::app::<Value>();
    assert_eq!(
        post(&untyped, "/api/echo", "[18446744073709551617, 1e999]").await.issues(),
        json!([[0], [1]])
    );
    assert_eq!(post(&untyped, "/api/echo", "100000000000000000000").await.json(), json!(1e20));
}

#[tokio::test]
async fn raw_json_passes_through_with_its_large_integers_intact() {
    let answer =
        post(&app::<Box<RawValue>>(), "/api/rpc/echo", r#"{"json":{"n":9007199254740993}}"#).await;
    assert_eq!(answer.json(), json!({ "json": { "n": "9007199254740993" }, "meta": [[0, "n"]] }));
}

#[tokio::test]
async fn issues_holes_and_depth_are_capped() {
    let many = post(&app::<Vec<u8>>(), "/api/echo", json!(vec![true; 100_000])).await;
    assert_eq!(many.issues().as_array().unwrap().len(), 100);

    let sparse: String = (0..1000).map(|key| format!("k{key}[9999]=1&")).collect();
    let holes =
        send(&app::<BTreeMap<String, Vec<Option<u8>>>>(), "POST /api/echo", FORM, sparse).await;
    assert_eq!(holes.issues()[0], json!(["k1"]));

    let app = app::<Value>();
    for (depth, status) in [(100, 200), (101, 400)] {
        let nested = "[".repeat(depth) + &"]".repeat(depth);
        assert_eq!(post(&app, "/api/echo", &nested).await.status(), status);
        assert_eq!(
            post(&app, "/api/rpc/echo", format!(r#"{{"json":{nested}}}"#)).await.status(),
            status
        );
        let brackets = format!("a{}=1", "[a]".repeat(depth - 1));
        assert_eq!(send(&app, "POST /api/echo", FORM, brackets).await.status(), status);
    }
}

#[tokio::test]
async fn nested_untagged_variants_cannot_take_exponential_time() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Chain {
        A { next: Box<Chain>, a: bool },
        B { next: Box<Chain>, b: bool },
        End(u8),
    }
    let chain = |length| (0..length).fold(json!(0), |next, _| json!({ "next": next, "b": true }));
    assert_eq!(post(&app::<Chain>(), "/api/echo", chain(5)).await.json(), chain(5));
    assert!(post(&app::<Chain>(), "/api/echo", chain(60)).await.text().contains("takes too long"));
}

#[tokio::test]
async fn a_type_that_refuses_a_value_names_its_field() {
    let answer = post(&app::<Vec<BTreeMap<u8, bool>>>(), "/api/echo", r#"[{"300":true}]"#).await;
    assert_eq!(answer.issues(), json!([[0, "300"]]));
}

#[tokio::test]
async fn json_cannot_forge_a_file_and_uploads_meet_their_rules() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Upload {
        #[schemars(length(max = 3), extend("contentMediaType" = "image/*"))]
        file: File,
    }
    let app = app::<Upload>();
    let forged = post(&app, "/api/echo", json!({ "file": ["a.png", "image/png", [1]] })).await;
    assert_eq!(forged.issues(), json!([["file"]]));

    let upload = async |media_type: &str, content: &str| {
        let part = "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"é.png\"\r\n";
        let body = format!("{part}Content-Type: {media_type}\r\n\r\n{content}\r\n--b--\r\n");
        send(&app, "POST /api/echo", &[("content-type", "multipart/form-data; boundary=b")], body)
            .await
    };
    assert!(upload("image/png", "abc").await.text().contains("filename=\"é.png\""));
    assert_eq!(upload("text/html", "abcd").await.issues(), json!([["file"], ["file"]]));
}

#[tokio::test]
async fn untyped_input_that_could_not_come_back_as_it_is_gets_refused() {
    let reserved = json!({ "$serde_json::private::RawValue": "1", "b": 2 });
    let quadratic = json!({ "k".repeat(20_000): vec![u64::MAX; 2000] });
    for input in [&reserved, &quadratic] {
        assert_eq!(
            post(&app::<Value>(), "/api/rpc/echo", json!({ "json": input })).await.status(),
            400
        );
    }
    let typed =
        post(&app::<BTreeMap<String, Vec<u64>>>(), "/api/rpc/echo", json!({ "json": quadratic }))
            .await;
    assert!(typed.text().len() < 1000);
}

#[tokio::test]
async fn urls_sets_and_repeated_keys_follow_their_types() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Input {
        #[schemars(url)]
        url: Option<String>,
        set: Option<std::collections::BTreeSet<u8>>,
        named: Option<Named>,
    }
    let app = app::<Input>();
    for (url, status) in
        [("https://e.example/a|b/100%?a[]={x}#a#b", 200), ("no url", 400), ("http://[x/", 400)]
    {
        assert_eq!(post(&app, "/api/echo", json!({ "url": url })).await.status(), status, "{url}");
    }
    assert_eq!(
        post(&app, "/api/echo", json!({ "set": [2, 1, "1"] })).await.json()["set"],
        json!([1, 2])
    );
    assert_eq!(
        send(&app, "POST /api/echo", FORM, "named=1&named=2").await.issues(),
        json!([["named"]])
    );
}

#[tokio::test]
async fn a_parts_parameters_are_read_as_clients_write_them() {
    let names = Procedure::<BTreeMap<String, File>, Vec<(String, String)>>::new("names");
    let router = Router::new().procedure(names, async |_, files| {
        Ok(files.into_iter().map(|(key, file)| (key, file.name().to_owned())).collect())
    });
    let app = public(router).build().unwrap();
    for (parameters, expected) in [
        (r#"NAME = f ; FileName="a\""#, ["f", "a\\"]),
        (r#"name="f"; filename="say \"hi\".txt""#, ["f", "say \"hi\".txt"]),
        (r#"filename*=utf-8''%C3%A9; filename="e"; name="x; filename=y""#, ["x; filename=y", "é"]),
    ] {
        let body =
            format!("--b\r\nContent-Disposition: form-data; {parameters}\r\n\r\nx\r\n--b--\r\n");
        let answer = send(
            &app,
            "POST /api/names",
            &[("content-type", "multipart/form-data ; Boundary=\"b\"")],
            body,
        )
        .await;
        assert_eq!(answer.json(), json!([expected]), "{parameters}");
    }
}

#[tokio::test]
async fn an_odd_item_does_not_fail_its_batch() {
    let items = json!([
        { "url": "http://h/api/rpc/echo?data={\"json\": 1}", "method": "GET", "headers": { "x-tenant": "é" } },
        { "url": "http://h/api/rpc/echo", "method": "HEAD", "body": { "json": 2 } },
    ]);
    let answer =
        send(&app::<u8>(), "POST /api/rpc", &[("x-orpc-batch", "buffered")], items.to_string())
            .await;
    assert_eq!(
        (&answer.json()[0]["body"]["json"], &answer.json()[1]["status"]),
        (&json!(1), &json!(405))
    );
}
