//! Large uploads and downloads.

mod downloads;
mod keeping;
#[cfg(target_os = "linux")]
mod memory;
mod saving;
mod uploads;

use futures_util::{StreamExt, stream};
use netscript_service::ServiceApp;
use netscript_service::axum::body::{Body, to_bytes};
use netscript_service::bytes::Bytes;
use netscript_service::http::{Request, Response};
use netscript_service::prelude::*;

use crate::support::Answer;

const MIB: usize = 1 << 20;
const BINARY: &str = "application/octet-stream";
const FORM: &str = "multipart/form-data; boundary=edge";

/// Bytes in which a shift shows, and that often look like the start of a boundary.
fn content(size: usize) -> Vec<u8> {
    let line = |number| format!("\r\n--edg{number:07}\r").into_bytes();
    (0..).flat_map(line).take(size).collect()
}

/// The head of a part, which is a file if it has a media type.
fn part_head(name: &str, media_type: Option<&str>) -> String {
    let file = media_type.map(|it| format!("; filename=\"{name}.bin\"\r\nContent-Type: {it}"));
    format!(
        "--edge\r\nContent-Disposition: form-data; name=\"{name}\"{}\r\n\r\n",
        file.unwrap_or_default()
    )
}

fn form(parts: &[(&str, Option<&str>, &[u8])]) -> Vec<u8> {
    let parts = parts.iter().flat_map(|(name, media_type, content)| {
        [part_head(name, *media_type).as_bytes(), content, b"\r\n"].concat()
    });
    parts.chain(*b"--edge--\r\n").collect()
}

/// A body of unknown length.
fn chunked(bytes: &[u8], chunk_size: usize) -> Body {
    let chunks: Vec<_> = bytes.chunks(chunk_size).map(Bytes::copy_from_slice).collect();
    Body::from_stream(stream::iter(chunks).map(Ok::<_, BoxError>))
}

async fn begin(
    app: &ServiceApp,
    path: &str,
    content_type: &str,
    body: impl Into<Body>,
) -> Response<Body> {
    let request = Request::post(path).header("content-type", content_type);
    app.fetch(request.body(body.into()).unwrap()).await
}

async fn upload(app: &ServiceApp, path: &str, content_type: &str, body: impl Into<Body>) -> Answer {
    let (head, body) = begin(app, path, content_type, body).await.into_parts();
    Answer(Response::from_parts(head, to_bytes(body, usize::MAX).await.unwrap()))
}

/// A procedure whose body limit sends its large files to disk.
fn large<I: netscript_service::Input, O: netscript_service::Output>(name: &str) -> Procedure<I, O> {
    Procedure::new(name).body_limit(64 * MIB)
}
