use std::io::Cursor;
use std::path::Path;

use tempfile::TempDir;

use super::*;
use crate::support::{Log, get, public, send};

const SIZE: usize = 600_000;

#[derive(Deserialize, JsonSchema)]
struct Source {
    from: String,
}

fn app(folder: &TempDir) -> ServiceApp {
    service(folder).build().unwrap()
}

fn service(folder: &TempDir) -> netscript_service::ServiceBuilder {
    let path = folder.path().join("film.mp4");
    std::fs::write(&path, content(SIZE)).unwrap();
    let download = move |_, Source { from }| {
        let path = path.clone();
        async move {
            Ok(match from.as_str() {
                "disk" => File::open(path, "video/mp4").await?,
                "memory" => File::new("film.mp4", "video/mp4", content(SIZE)),
                "empty" => File::new("film.mp4", "video/mp4", ""),
                _ => File::from_reader("film.mp4", "video/mp4", Cursor::new(content(SIZE))),
            })
        }
    };
    let router = Router::new()
        .procedure(Procedure::<_, File>::new("film").get("/film/{from}"), download)
        .procedure(Procedure::<(), String>::new("text").get("/text"), async |_, ()| {
            Ok("text".into())
        });
    public(router)
}

#[tokio::test]
async fn a_range_gets_its_part_of_a_file_in_memory_or_on_disk() {
    let folder = TempDir::new().unwrap();
    let (app, all) = (app(&folder), content(SIZE));
    for line in ["GET /api/film/disk", "GET /api/film/memory"] {
        for (range, part) in [
            ("bytes=0-0", 0..1),
            ("bytes=100-399999", 100..400_000),
            ("Bytes=599990-", 599_990..SIZE),
            ("bytes=-5", SIZE - 5..SIZE),
            ("bytes=-700000", 0..SIZE),
            ("bytes=7-99999999999999999999999", 7..SIZE),
        ] {
            let answer = send(&app, line, &[("range", range)], "").await;
            let expected = format!("bytes {}-{}/{SIZE}", part.start, part.end - 1);
            assert_eq!((answer.status(), answer.header("content-range")), (206, Some(&*expected)));
            assert!(answer.0.body() == &all[part], "{line} {range}");
        }
        for range in ["bytes=600000-", "bytes=600000-600001", "bytes=-0"] {
            let answer = send(&app, line, &[("range", range)], "").await;
            assert_eq!(
                (answer.status(), answer.header("content-range")),
                (416, Some("bytes */600000"))
            );
        }
        for range in ["bytes=0-1,5-6", "bytes=5-1", "bytes=-", "bytes=+1-2", "lines=0-1", "bytes"] {
            let answer = send(&app, line, &[("range", range)], "").await;
            assert_eq!(
                (answer.status(), answer.header("accept-ranges")),
                (200, Some("bytes")),
                "{range}"
            );
            assert!(answer.0.body() == &all);
        }
    }
}

#[tokio::test]
async fn what_has_no_ranges_is_sent_whole() {
    let folder = TempDir::new().unwrap();
    let (app, range) = (app(&folder), [("range", "bytes=-2")]);
    let answer = send(&app, "GET /api/film/reader", &range, "").await;
    assert_eq!((answer.status(), answer.header("accept-ranges")), (200, None));
    assert!(answer.0.body() == &content(SIZE));
    assert_eq!(send(&app, "GET /api/text", &range, "").await.text(), "\"text\"");
    assert_eq!(send(&app, "GET /api/film/empty", &range, "").await.status(), 200);

    let head = send(&app, "HEAD /api/film/disk", &range, "").await;
    assert_eq!(
        (head.status(), head.header("content-length"), head.text()),
        (200, Some("600000"), "")
    );
}

#[tokio::test]
async fn a_download_resumes_only_while_the_file_is_the_same() {
    let folder = TempDir::new().unwrap();
    let app = app(&folder);
    let first = get(&app, "/api/film/disk").await;
    assert!(first.header("content-disposition").unwrap().contains("film.mp4"));
    let resume = [("range", "bytes=3-"), ("if-range", first.header("etag").unwrap())];
    let insist = [resume[0], ("if-match", resume[1].1)];
    for headers in [resume, insist] {
        assert_eq!(send(&app, "GET /api/film/disk", &headers, "").await.status(), 206);
    }

    std::fs::write(folder.path().join("film.mp4"), "another").unwrap();
    let answer = send(&app, "GET /api/film/disk", &resume, "").await;
    assert_eq!((answer.status(), answer.text()), (200, "another"));
    assert_eq!(send(&app, "GET /api/film/disk", &insist, "").await.status(), 412);
}

#[tokio::test]
async fn with_etags_a_file_that_the_client_has_is_a_304_whatever_its_range() {
    let folder = TempDir::new().unwrap();
    let (app, range) = (service(&folder).with_etags().build().unwrap(), ("range", "bytes=0-1"));
    for line in ["GET /api/film/disk", "GET /api/film/memory"] {
        let (whole, part) = (send(&app, line, &[], "").await, send(&app, line, &[range], "").await);
        assert_eq!((part.status(), part.header("etag")), (206, whole.header("etag")));
        let known = ("if-none-match", whole.header("etag").unwrap());
        let again = send(&app, line, &[known, range], "").await;
        assert_eq!((again.status(), again.text()), (304, ""));
    }
}

#[tokio::test]
async fn a_file_that_shrinks_breaks_its_answer_off() {
    let (folder, log) = (TempDir::new().unwrap(), Log::capture());
    let answer =
        app(&folder).fetch(Request::get("/api/film/disk").body(Body::empty()).unwrap()).await;
    std::fs::write(folder.path().join("film.mp4"), "short").unwrap();
    assert!(to_bytes(answer.into_body(), usize::MAX).await.is_err());
    assert_eq!(log.lines_with("has shrunk").len(), 1);
}

#[tokio::test]
async fn a_file_saves_and_opens_and_a_reader_is_read_once() {
    let folder = TempDir::new().unwrap();
    let (path, file) =
        (folder.path().join("a"), File::from_reader("a", BINARY, Cursor::new(content(SIZE))));
    file.save(&path).await.unwrap();
    assert!(file.read().await.unwrap_err().to_string().contains("read before"));
    assert_eq!(File::open(&path, BINARY).await.unwrap(), File::new("a", BINARY, content(SIZE)));
    for path in [folder.path(), Path::new("missing")] {
        assert!(File::open(path, BINARY).await.is_err());
    }
}

#[tokio::test]
async fn a_file_that_is_overwritten_breaks_off_and_one_that_grows_does_not() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("a");
    for (now, expected) in [("other", None), ("first, and more", Some("first".into()))] {
        std::fs::write(&path, "first").unwrap();
        let writer = std::fs::File::options().write(true).open(&path).unwrap();
        writer.set_modified(std::time::UNIX_EPOCH).unwrap();
        let file = File::open(&path, BINARY).await.unwrap();
        std::fs::write(&path, now).unwrap();
        assert_eq!(file.stream().next().await.unwrap().ok(), expected);
    }
}

#[tokio::test]
async fn a_text_file_in_memory_is_compressed_unless_a_range_is_asked_for() {
    let table = async |_, ()| Ok(File::new("a.csv", "text/csv", "1,2\n".repeat(1000)));
    let router = Router::new().procedure(Procedure::<(), File>::new("table").get("/table"), table);
    let app = public(router).with_compression().build().unwrap();
    let headers = [("accept-encoding", "gzip"), ("range", "bytes=0-1999")];
    let whole = send(&app, "GET /api/table", &headers[..1], "").await;
    assert_eq!(
        (whole.header("content-encoding"), whole.header("accept-ranges")),
        (Some("gzip"), None)
    );
    let part = send(&app, "GET /api/table", &headers, "").await;
    assert_eq!((part.status(), part.text()), (206, &*"1,2\n".repeat(500)));
}

#[tokio::test]
async fn the_document_lists_the_answers_to_a_range() {
    let (folder, range) = (TempDir::new().unwrap(), [("range", "bytes=600000-")]);
    let app = app(&folder);
    let document = get(&app, "/api/openapi.json").await.json();
    let [film, text] = ["/film/{from}", "/text"].map(|path| &document["paths"][path]["get"]);
    assert_eq!(film["responses"]["206"]["content"], film["responses"]["200"]["content"]);
    let refusal = send(&app, "GET /api/film/disk", &range, "").await.json();
    let example = &film["responses"]["416"]["content"]["application/json"]["example"];
    assert_eq!(example["error"], refusal["error"]);
    assert!(text["responses"].get("206").or(text["responses"].get("416")).is_none());
}
