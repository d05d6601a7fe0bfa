use std::sync::Mutex;
use std::time::Duration;

use futures_util::TryStreamExt;
use netscript_service::{RouteMethod, ServiceBuilder};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::*;
use crate::support::{build_error, public, run_again};

#[derive(Deserialize, Serialize, JsonSchema)]
struct Album {
    title: String,
    #[serde(default)]
    photos: Vec<File>,
    about: Option<About>,
    /// Serde buffers what is flattened.
    #[serde(flatten)]
    front: Front,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct About {
    year: u16,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Front {
    #[schemars(length(max = 4_000_000))]
    cover: Option<File>,
}

fn digest(bytes: &[u8]) -> String {
    format!("{:?}", &Sha256::digest(bytes)[..8])
}

async fn describe(_: Context, album: Album) -> Result<Value, Error> {
    let mut files = Vec::new();
    for file in album.photos.iter().chain(&album.front.cover) {
        let streamed = digest(&file.read().await?);
        assert_eq!(streamed, digest(file.bytes()));
        files.push(json!([file.name(), file.size(), streamed]));
    }
    Ok(json!([album.title, album.about.map(|it| it.year), files]))
}

fn service() -> ServiceBuilder {
    let router = Router::new()
        .procedure(large("describe"), describe)
        .procedure(Procedure::<_, _>::new("inMemory"), describe)
        .procedure(large("album"), async |_, album: Album| Ok(album))
        .procedure(large("echo"), async |_, file: File| Ok(file));
    public(router)
}

#[tokio::test]
async fn files_on_disk_and_in_memory_reach_their_fields() {
    let (app, big, json) = (service().build().unwrap(), content(3 * MIB), br#"{"year":1999}"#);
    let filling = content(MIB);
    let body = form(&[
        ("photos", Some(BINARY), &big),
        ("photos", Some(BINARY), &filling),
        ("title", None, b"Summer"),
        ("photos", Some(BINARY), b"small"),
        ("about", Some("application/json"), json),
        ("cover", Some(BINARY), &big[7..]),
    ]);
    let photo = |bytes: &[u8]| json!(["photos.bin", bytes.len(), digest(bytes)]);
    let cover = json!(["cover.bin", big.len() - 7, digest(&big[7..])]);
    let expected = json!(["Summer", 1999, [photo(&big), photo(&filling), photo(b"small"), cover]]);
    for body in [chunked(&body, 9_999), body.into()] {
        assert_eq!(upload(&app, "/api/describe", FORM, body).await.json(), expected);
    }

    let body = form(&[("title", None, b""), ("cover", Some(BINARY), &content(4_000_001))]);
    assert_eq!(upload(&app, "/api/describe", FORM, body).await.issues(), json!([["cover"]]));
}

#[test]
fn a_form_reads_the_same_however_it_is_cut_or_damaged() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let app = service().build().unwrap();
    let mut runner = TestRunner::new_with_rng(
        ProptestConfig { failure_persistence: None, ..ProptestConfig::default() },
        TestRng::deterministic_rng(RngAlgorithm::default()),
    );
    let cases = (0..200_usize, 1..90_usize, prop::option::of((0..500_usize, 0..40_usize)));
    let outcome = runner.run(&cases, |(size, chunk_size, gap)| {
        let photo = content(size);
        let mut body = form(&[
            ("title", None, b"a\r"),
            ("photos", Some(BINARY), &photo),
            ("cover", Some(BINARY), b""),
        ]);
        if let Some((start, length)) = gap {
            body.drain(start.min(body.len())..(start + length).min(body.len()));
        }
        let [cut, whole] = ["/api/describe", "/api/inMemory"]
            .map(|path| runtime.block_on(upload(&app, path, FORM, chunked(&body, chunk_size))));
        prop_assert_eq!((cut.status(), cut.text()), (whole.status(), whole.text()));
        Ok(())
    });
    outcome.unwrap();
}

#[tokio::test]
async fn an_upload_can_be_the_answer_on_both_protocols() {
    let (app, big) = (service().build().unwrap(), content(2 * MIB));
    let answer = upload(&app, "/api/echo", "video/mp4", chunked(&big, 70_000)).await;
    assert_eq!((answer.header("content-type"), answer.0.body() == &big), (Some("video/mp4"), true));

    let photos = vec![
        File::new("a", BINARY, big.clone()),
        File::from_reader("b", BINARY, std::io::Cursor::new(big.clone())),
    ];
    let album = Album { title: "A".into(), photos, about: None, front: Front { cover: None } };
    let client = netscript_service::client::Client::new(app);
    let album = client.call(large::<Album, Album>("album"), album).await.unwrap();
    assert_eq!(album.photos, ["a", "b"].map(|name| File::new(name, BINARY, big.clone())));
}

#[tokio::test]
async fn a_file_is_readable_in_an_event_stream_and_after_its_call() {
    let kept = Arc::new(Mutex::new(Vec::new()));
    let shelf = Arc::clone(&kept);
    let router = Router::new()
        .procedure(large("keep"), move |_, file: File| {
            shelf.lock().unwrap().push(file);
            async { Ok(()) }
        })
        .procedure(large("progress"), async |_, file: File| {
            Ok(Events::<usize>::new(file.stream().map(|chunk| chunk.unwrap().len())))
        });
    let (app, big) = (public(router).disk_budget(4 * MIB).build().unwrap(), content(2 * MIB));

    let events = upload(&app, "/api/progress", BINARY, big.clone()).await;
    let sizes =
        events.text().lines().filter_map(|it| it.strip_prefix("data: ")?.parse::<usize>().ok());
    assert_eq!(sizes.sum::<usize>(), big.len());

    // More than the disk budget, which a kept file does not hold on to.
    for _ in 0..4 {
        assert_eq!(upload(&app, "/api/keep", BINARY, big.clone()).await.status(), 200);
    }
    let kept = kept.lock().unwrap().clone();
    assert_eq!(kept.len(), 4);
    for file in kept {
        assert!(file.read().await.unwrap() == big && file.bytes() == &big);
    }
}

#[tokio::test]
async fn the_disk_budget_refuses_what_does_not_fit_until_an_answer_has_gone() {
    let (app, big) = (service().disk_budget(8 * MIB).build().unwrap(), content(5 * MIB));
    let unread = begin(&app, "/api/echo", BINARY, big.clone()).await;
    for body in [big.clone().into(), chunked(&big, MIB)] {
        let answer = upload(&app, "/api/echo", BINARY, body).await;
        assert_eq!((answer.status(), answer.header("retry-after")), (503, Some("1")));
        assert!(answer.text().contains("disk space"));
    }
    assert_eq!(upload(&app, "/api/echo", BINARY, "small").await.status(), 200);
    drop(unread);
    assert_eq!(upload(&app, "/api/echo", BINARY, big).await.status(), 200);
    assert_eq!(
        upload(&app, "/api/echo", BINARY, chunked(&vec![0; 9 * MIB], MIB)).await.status(),
        503
    );
    assert!(build_error(service().disk_budget(8)).contains("disk budget"));
}

#[cfg(unix)]
#[tokio::test]
async fn a_service_that_would_need_temporary_files_does_not_start_without_them() {
    const MISSING: &str = "/no/such/folder";
    if std::env::temp_dir().as_os_str() != MISSING {
        return run_again("does_not_start_without_them", &[("TMPDIR", MISSING)]).await;
    }
    assert!(build_error(service()).contains("set TMPDIR"));
    let small = Router::new().procedure(Procedure::<_, _>::new("inMemory"), describe);
    public(small).build().unwrap();
}

#[tokio::test]
async fn only_files_may_use_a_large_limit() {
    let (app, text) = (service().build().unwrap(), vec![b' '; 17 * MIB]);
    for (content_type, body) in
        [("application/json", text.clone()), (FORM, form(&[("title", None, &text)]))]
    {
        let answer = upload(&app, "/api/describe", content_type, chunked(&body, MIB)).await;
        assert!(
            answer.status() == 413 && answer.text().contains("Only files"),
            "{}",
            answer.text()
        );
    }
    let answer = upload(&app, "/api/describe", FORM, chunked(&text, 65_536)).await;
    assert!(
        answer.status() == 400 && answer.text().contains("no part begins"),
        "{}",
        answer.text()
    );

    let answer = upload(&app, "/api/echo", BINARY, chunked(&vec![0; 65 * MIB], MIB)).await;
    assert_eq!((answer.status(), &answer.json()["maxBytes"]), (413, &json!(64 * MIB)));
}

#[tokio::test]
async fn an_upload_that_stalls_is_cut() {
    let app = service().body_idle_timeout(Duration::from_millis(50)).build().unwrap();
    let stalling = chunked(&content(2 * MIB), MIB).into_data_stream().chain(stream::pending());
    assert_eq!(upload(&app, "/api/echo", BINARY, Body::from_stream(stalling)).await.status(), 408);
}

#[tokio::test]
async fn a_raw_route_has_a_limit_of_its_own() {
    let count = async |body: Body| {
        let chunks = body.into_data_stream();
        chunks.try_fold(0, async |sum, chunk| Ok(sum + chunk.len())).await.unwrap_or(0).to_string()
    };
    let routes = ["/small", "/usual", "/large"].into_iter();
    let service = || {
        routes
            .clone()
            .fold(public(Router::new()), |it, path| it.route(RouteMethod::Post, path, count))
    };
    let limited = service().route_body_limit("/small", 10).route_body_limit("/large", 20 * MIB);
    let app = limited.with_body_limit(100).memory_budget(8 * MIB).build().unwrap();
    for (path, limit) in [("/small", 10), ("/usual", 100), ("/large", 20 * MIB)] {
        let bytes = vec![0; limit + 1];
        assert_eq!(
            upload(&app, path, BINARY, chunked(&bytes[1..], 65_536)).await.text(),
            limit.to_string()
        );
        for body in [chunked(&bytes, 65_536), bytes.into()] {
            let answer = upload(&app, path, BINARY, body).await;
            assert_eq!((answer.status(), &answer.json()["maxBytes"]), (413, &json!(limit)));
        }
    }
    assert!(
        build_error(service().route_body_limit("/other", 1)).contains("add the raw route first")
    );
    assert!(build_error(service().route_body_limit("/small", 0)).contains("at least 1 byte"));
}
