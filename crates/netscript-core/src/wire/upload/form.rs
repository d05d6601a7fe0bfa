//! The parts of a form, as its chunks arrive.

use std::convert::Infallible;
use std::sync::mpsc;
use std::task::Poll;

use bytes::Bytes;
use futures_util::{FutureExt, stream};

use crate::wire::multipart::Head;

/// How much may arrive while no part begins or goes on. multer keeps all of that.
const MAX_HEAD_BYTES: usize = 256 << 10;

/// multer takes all that a stream has ready, so it is handed each chunk only when it is stuck.
pub(super) struct Form {
    chunks: Option<mpsc::Sender<Bytes>>,
    /// `None` after the last part.
    parser: Option<multer::Multipart<'static>>,
    field: Option<multer::Field<'static>>,
    fed_since_step: usize,
}

pub(super) enum Step {
    Head(Head),
    Content(Bytes),
    End,
    Malformed(String),
}

impl Form {
    pub(super) fn new(boundary: String) -> Self {
        let (chunks, fed) = mpsc::channel();
        let fed = stream::poll_fn(move |_| match fed.try_recv() {
            Ok(chunk) => Poll::Ready(Some(Ok::<Bytes, Infallible>(chunk))),
            Err(mpsc::TryRecvError::Empty) => Poll::Pending,
            Err(mpsc::TryRecvError::Disconnected) => Poll::Ready(None),
        });
        let parser = Some(multer::Multipart::new(fed, boundary));
        Self { chunks: Some(chunks), parser, field: None, fed_since_step: 0 }
    }

    /// `None` is the end of the body.
    pub(super) fn feed(&mut self, chunk: Option<Bytes>) {
        match (chunk, &self.chunks) {
            (Some(chunk), Some(chunks)) => {
                self.fed_since_step += chunk.len();
                // It fails only after the last part, where the rest is to be ignored.
                let _ = chunks.send(chunk);
            }
            _ => self.chunks = None,
        }
    }

    /// `None` if it takes another chunk to tell, or the form has ended.
    pub(super) fn step(&mut self) -> Option<Step> {
        let step = match self.try_step() {
            Ok(None) if self.parser.is_none() => return None,
            Ok(None) if self.chunks.is_none() => Step::Malformed("it is incomplete".into()),
            Ok(None) if self.fed_since_step > MAX_HEAD_BYTES => {
                Step::Malformed("no part begins within 256 KiB".into())
            }
            Ok(step) => step?,
            Err(problem) => Step::Malformed(problem),
        };
        self.fed_since_step = 0;
        Some(step)
    }

    fn try_step(&mut self) -> Result<Option<Step>, String> {
        let describe = |error: multer::Error| error.to_string();
        if let Some(field) = &mut self.field {
            let Some(chunk) = field.chunk().now_or_never() else { return Ok(None) };
            let step = chunk.map_err(describe)?.map_or(Step::End, Step::Content);
            self.field.take_if(|_| matches!(step, Step::End));
            return Ok(Some(step));
        }
        let Some(next) = self.parser.as_mut().and_then(|it| it.next_field().now_or_never()) else {
            return Ok(None);
        };
        self.field = next.map_err(describe)?;
        self.parser.take_if(|_| self.field.is_none());
        self.field.as_ref().map(|field| Head::of(field).map(Step::Head)).transpose()
    }
}
