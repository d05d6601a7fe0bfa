//! Our side of the contract.

use std::sync::{Mutex, Weak};
use std::time::Duration;

use netscript_service::prelude::*;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::contract::*;

#[derive(Default)]
pub(super) struct Server {
    watched: Mutex<Vec<Weak<String>>>,
}

/// The start of 2030, and that many seconds.
pub(super) fn epoch_plus(seconds: i32) -> Date {
    Date::from_millis((1_893_456_000 + i64::from(seconds)) * 1000).unwrap()
}

pub(super) fn quota(limit: i32) -> Refusal {
    Refusal::QuotaExceeded { limit, reset_at: epoch_plus(0) }
}

pub(super) fn describe(file: &File) -> FileInfo {
    let sha256 = Sha256::digest(file.bytes()).iter().map(|byte| format!("{byte:02x}")).collect();
    FileInfo { name: file.name().into(), r#type: file.media_type().into(), sha256 }
}

pub(super) fn make(FileSpec { name, size }: FileSpec) -> File {
    let content: Vec<_> = (0..size).map(|at| (at % 251) as u8).collect();
    File::new(name, "application/octet-stream", content)
}

impl Wire for Server {
    async fn ping(&self, _: Context) -> Result<String, Error> {
        Ok("pong".into())
    }

    async fn fail(&self, _: Context, input: Failure) -> Result<(), Error<Refusal>> {
        Err(match input {
            Failure::Quota { limit } => quota(limit).into(),
            Failure::Locked => Refusal::LockedOut.into(),
            Failure::Adhoc { code, status } => Error::new(code).with_status(status).into(),
            Failure::Crash => Error::internal("a crash").into(),
        })
    }

    async fn noop(&self, _: Context) -> Result<(), Error> {
        Ok(())
    }

    async fn body(&self, _: Context, input: Value) -> Result<Value, Error> {
        Ok(input)
    }

    async fn search(&self, _: Context, input: Fields) -> Result<Fields, Error> {
        Ok(input)
    }

    async fn native(&self, _: Context, input: Native) -> Result<Native, Error> {
        Ok(input)
    }

    async fn upload(&self, _: Context, input: Upload) -> Result<Uploaded, Error> {
        Ok(Uploaded {
            files: [&input.file].into_iter().chain(&input.extras).map(describe).collect(),
        })
    }

    async fn store(&self, _: Context, input: File) -> Result<FileInfo, Error> {
        Ok(describe(&input))
    }

    async fn download(&self, _: Context, input: FileSpec) -> Result<File, Error> {
        Ok(make(input))
    }

    async fn bundle(&self, _: Context, input: FileSpec) -> Result<Bundle, Error> {
        Ok(Bundle { made_at: epoch_plus(0), parts: vec![make(input)] })
    }

    async fn count(&self, cx: Context, input: Count) -> Result<Ticks, Error> {
        let seen: i32 = cx.last_event_id().unwrap_or("0").parse()?;
        let watch = Arc::new(input.watch);
        self.watched.lock().unwrap().push(Arc::downgrade(&watch));
        Ok(Events::generate(async move |events| {
            let _held = watch;
            for n in seen + 1..=input.to {
                tokio::time::sleep(Duration::from_millis(input.delay_ms.into())).await;
                let event = Event::new(Tick { n, at: epoch_plus(n) }).with_id(n);
                events.send_event(event.with_retry(Duration::from_millis(50))).await;
            }
            match input.end.as_str() {
                "quiet" => Ok(None),
                "total" => Ok(Some(Total { total: input.to })),
                "quota" => Err(quota(input.to).into()),
                _ => Err(Error::internal("a crash").into()),
            }
        }))
    }

    async fn active(&self, _: Context, input: Watch) -> Result<usize, Error> {
        let watched = self.watched.lock().unwrap();
        Ok(watched.iter().filter_map(Weak::upgrade).filter(|name| **name == input.watch).count())
    }
}
