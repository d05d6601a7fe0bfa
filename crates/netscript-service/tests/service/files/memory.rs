//! A gibibyte each way over a socket, in a process of its own whose memory is measured.

use std::fs;
use std::time::Duration;

use futures_util::TryStreamExt;
use netscript_service::RouteMethod;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::*;
use crate::support::{public, run_again};

const GIB: usize = 1 << 30;

#[derive(Deserialize, JsonSchema)]
struct Film {
    film: File,
}

#[tokio::test]
async fn a_gibibyte_takes_little_memory_and_leaves_no_temporary_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().canonicalize().unwrap();
    // The backtrace of its panic would load this program's symbols, which take more than the service.
    let variables = [("TMPDIR", path.to_str().unwrap()), ("MEASURE", "1"), ("RUST_BACKTRACE", "0")];
    run_again("files::memory::measured", &variables).await;
}

/// Without the mapped code of this program, which holds every test and is not optimised.
fn peak_mib() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let [peak, code] = ["VmHWM:", "RssFile:"].map(|name| {
        let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        line.trim_end_matches("kB").trim().parse::<usize>().unwrap()
    });
    (peak - code) / 1024
}

async fn until_temporary_files_are(expected: usize) {
    let count = || {
        let open = fs::read_dir("/proc/self/fd")
            .unwrap()
            .filter_map(|it| it.ok()?.path().read_link().ok());
        open.filter(|path| path.starts_with(std::env::temp_dir())).count()
    };
    let waiting = async {
        while count() != expected {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), waiting).await.unwrap();
    assert_eq!(fs::read_dir(std::env::temp_dir()).unwrap().count(), 0);
}

/// Sends a request whose body has `size` bytes between `around`.
async fn request(
    address: &str,
    head: &str,
    is_chunked: bool,
    around: [&str; 2],
    size: usize,
) -> TcpStream {
    let mut socket = TcpStream::connect(address).await.unwrap();
    let framing = match is_chunked {
        true => "transfer-encoding: chunked".into(),
        false => format!("content-length: {}", size + around.concat().len()),
    };
    let head = format!("{head}\r\nhost: test\r\nconnection: close\r\n{framing}\r\n\r\n");
    socket.write_all(head.as_bytes()).await.unwrap();
    let block = vec![b'x'; MIB];
    let blocks = std::iter::repeat_n(&block[..], size / MIB);
    let pieces = [around[0].as_bytes()].into_iter().chain(blocks).chain([around[1].as_bytes()]);
    for piece in pieces.filter(|piece| !piece.is_empty()).chain([&b""[..]]) {
        let size = format!("{:x}\r\n", piece.len());
        let frame = if is_chunked { [size.as_bytes(), piece, b"\r\n"] } else { [b"", piece, b""] };
        for bytes in frame {
            socket.write_all(bytes).await.unwrap();
        }
    }
    socket
}

/// The start of the answer, and how many whole MiB it has.
async fn answer(mut socket: TcpStream) -> (String, usize) {
    let mut start = Vec::new();
    (&mut socket).take(1000).read_to_end(&mut start).await.unwrap();
    let (mut buffer, mut size) = (vec![0; MIB], start.len());
    while let read @ 1.. = socket.read(&mut buffer).await.unwrap() {
        size += read;
    }
    (String::from_utf8_lossy(&start).into(), size / MIB)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "another test runs it in a process of its own"]
async fn measured() {
    if std::env::var_os("MEASURE").is_none() {
        return;
    }
    let count = async |body: Body| {
        let chunks = body.into_data_stream();
        chunks.try_fold(0, async |sum, chunk| Ok(sum + chunk.len())).await.unwrap().to_string()
    };
    let router = Router::new()
        .procedure(large("whole").body_limit(2 * GIB), async |_, file: File| Ok(file))
        .procedure(large("form").body_limit(2 * GIB), async |_, Film { film }| Ok(film))
        .procedure(large::<_, ()>("fail"), async |_, _: File| panic!("A failure"))
        .procedure(Procedure::<(), File>::new("reader"), async |_, ()| {
            Ok(File::from_reader("a", BINARY, tokio::io::repeat(7).take(GIB as u64)))
        });
    let service =
        public(router).route(RouteMethod::Post, "/raw", count).route_body_limit("/raw", GIB);
    let running = service.hostname("127.0.0.1").port(0).handle_signals(false).await.unwrap();
    let address = running.origin().replace("http://", "");
    let post = |path: &str, content_type: &str| {
        format!("POST {path} HTTP/1.1\r\ncontent-type: {content_type}")
    };

    let envelope = r#"{"json":{"film":{}},"maps":[["film"]]}"#;
    let opening =
        format!("{}{envelope}\r\n{}", part_head("data", None), part_head("0", Some(BINARY)));
    for (head, is_chunked, around, size) in [
        (post("/api/whole", BINARY), false, ["", ""], GIB),
        (post("/api/rpc/form", FORM), true, [&*opening, "\r\n--edge--\r\n"], GIB),
        (post("/api/reader", "application/json"), false, ["", ""], 0),
    ] {
        let (start, mib) = answer(request(&address, &head, is_chunked, around, size).await).await;
        assert_eq!((&start[..12], mib), ("HTTP/1.1 200", 1024), "{head}");
        until_temporary_files_are(0).await;
    }
    let (start, _) =
        answer(request(&address, &post("/raw", BINARY), true, ["", ""], GIB).await).await;
    assert!(start.ends_with(&GIB.to_string()), "{start}");

    // A client that leaves during the answer, one that leaves during its body, and a panic.
    let unread = request(&address, &post("/api/whole", BINARY), false, ["", ""], 128 * MIB).await;
    unread.readable().await.unwrap();
    let mut unfinished = TcpStream::connect(&address).await.unwrap();
    let head =
        format!("{}\r\nhost: test\r\ncontent-length: {GIB}\r\n\r\nx", post("/api/whole", BINARY));
    unfinished.write_all(head.as_bytes()).await.unwrap();
    until_temporary_files_are(2).await;
    drop((unread, unfinished));
    let (start, _) =
        answer(request(&address, &post("/api/fail", BINARY), true, ["", ""], 63 * MIB).await).await;
    assert!(start.starts_with("HTTP/1.1 500"), "{start}");
    until_temporary_files_are(0).await;

    println!("peak: {} MiB", peak_mib());
    assert!(peak_mib() < 32);
}
