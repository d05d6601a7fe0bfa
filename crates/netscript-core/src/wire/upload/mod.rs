//! A body with files, taken apart as it arrives so that large ones go to disk.

mod form;
mod spool;

use std::{fmt, fs, io};

use bytes::Bytes;
use http::HeaderMap;

use self::form::{Form, Step};
pub use self::spool::Lease;
use self::spool::Spool;
use super::Format;
use super::body::{Body, Encoding};
use super::multipart::{self, Content, Head, Part};
use crate::value::Allowance;
use crate::{Error, File};

/// About what a part takes in memory, besides its labels and its content.
const PART_BYTES: usize = 512;

/// Takes in a body that is a file or a form, a chunk at a time.
pub struct Receiver {
    /// `None` if the body is one file.
    form: Option<Form>,
    open: Option<OpenPart>,
    /// Or what is wrong with the form, whose rest is then ignored.
    parts: Result<Vec<Part>, String>,
    /// What the finished parts take.
    in_memory: usize,
    /// How much more of files may stay in memory. JSON has its own room: it may be a field's value.
    room: [usize; 2],
    spool: Spool,
}

struct OpenPart {
    head: Head,
    content: Vec<u8>,
    /// Where it starts in the spool, once it has outgrown its room.
    spooled_at: Option<u64>,
}

impl Receiver {
    /// How much of a body's files stays in memory.
    pub const MEMORY_BYTES: usize = 1 << 20;

    /// Whether a body with these headers is a file or a form that can have some.
    pub fn takes(headers: &HeaderMap) -> bool {
        matches!(Encoding::of(headers), Ok(Encoding::Multipart { .. } | Encoding::File { .. }))
    }

    /// For a body that it [`takes`](Self::takes). `temporary` is an empty file with no name.
    pub fn new(headers: &HeaderMap, temporary: fs::File) -> Self {
        let (mut form, mut open, mut parts) = (None, None, Ok(Vec::new()));
        match Encoding::of(headers) {
            Ok(Encoding::File { name, media_type }) => {
                let (file_name, media_type) = (Some(name), media_type.to_owned());
                open = Some(OpenPart::new(Head { name: String::new(), file_name, media_type }));
            }
            Ok(Encoding::Multipart { content_type }) => match multipart::boundary(content_type) {
                Ok(boundary) => form = Some(Form::new(boundary)),
                Err(problem) => parts = Err(problem),
            },
            _ => parts = Err("it is no form".into()),
        }
        let (room, spool) = ([Self::MEMORY_BYTES; 2], Spool::new(temporary));
        Self { form, open, parts, in_memory: 0, room, spool }
    }

    /// Takes the next chunk. Fails if the disk does.
    pub async fn push(&mut self, chunk: Bytes) -> io::Result<()> {
        match &mut self.form {
            _ if self.parts.is_err() => Ok(()),
            None => self.append(&chunk).await,
            Some(form) => {
                form.feed(Some(chunk));
                self.follow_form().await
            }
        }
    }

    /// How much it holds in memory, apart from its buffers.
    pub fn bytes_in_memory(&self) -> usize {
        self.in_memory + self.open.as_ref().map_or(0, |part| part.content.len())
    }

    /// Ends the body. The files on disk last as long as the lease. Fails if the disk does.
    pub async fn finish(mut self, allowance: Box<dyn Allowance>) -> io::Result<(Lease, Upload)> {
        match &mut self.form {
            _ if self.parts.is_err() => {}
            None => self.close_part(),
            Some(form) => {
                form.feed(None);
                self.follow_form().await?;
            }
        }
        self.spool.flush().await?;
        let upload =
            Upload { is_form: self.form.is_some(), parts: self.parts, in_memory: self.in_memory };
        Ok((self.spool.into_lease(allowance), upload))
    }

    async fn follow_form(&mut self) -> io::Result<()> {
        while self.parts.is_ok()
            && let Some(step) = self.form.as_mut().and_then(Form::step)
        {
            match step {
                Step::Head(head) => self.open = Some(OpenPart::new(head)),
                Step::Content(chunk) => self.append(&chunk).await?,
                Step::End => self.close_part(),
                Step::Malformed(problem) => self.parts = Err(problem),
            }
        }
        Ok(())
    }

    async fn append(&mut self, chunk: &[u8]) -> io::Result<()> {
        let Some(part) = &mut self.open else { return Ok(()) };
        if part.spooled_at.is_none() {
            let size = part.content.len() + chunk.len();
            if part.room().is_none_or(|room| size <= self.room[room]) {
                part.content.extend_from_slice(chunk);
                return Ok(());
            }
            part.spooled_at = Some(self.spool.size());
            self.spool.write(&std::mem::take(&mut part.content)).await?;
        }
        self.spool.write(chunk).await
    }

    fn close_part(&mut self) {
        let (Some(part), Ok(parts)) = (self.open.take(), &mut self.parts) else { return };
        if let Some(room) = part.room() {
            self.room[room] -= part.content.len();
        }
        let OpenPart { head, content, spooled_at } = part;
        let labels = [&head.name, &head.media_type].into_iter().chain(&head.file_name);
        self.in_memory += PART_BYTES + labels.map(String::len).sum::<usize>() + content.len();
        let part = match spooled_at {
            None => head.with(content.into()),
            Some(start) => {
                let (name, stored) = (head.file_name.unwrap_or_default(), self.spool.since(start));
                let content = Content::File(File::stored(name, head.media_type, stored));
                Ok(Part { name: head.name, content })
            }
        };
        match part {
            Ok(part) => parts.push(part),
            Err(problem) => self.parts = Err(problem),
        }
    }
}

impl OpenPart {
    const fn new(head: Head) -> Self {
        Self { head, content: Vec::new(), spooled_at: None }
    }

    /// Which room it takes from. Text takes from none, and always stays in memory.
    fn room(&self) -> Option<usize> {
        let is_json = self.head.media_type.starts_with("application/json");
        self.head.file_name.as_ref().map(|_| usize::from(is_json))
    }
}

/// A body that a [`Receiver`] has taken in.
pub struct Upload {
    is_form: bool,
    parts: Result<Vec<Part>, String>,
    in_memory: usize,
}

impl Upload {
    pub(super) const fn bytes_in_memory(&self) -> usize {
        self.in_memory
    }

    pub(super) fn body(&self) -> Result<Body<'static>, Error> {
        Ok(match self.parts.as_deref().map_err(multipart::malformed)? {
            [Part { content: Content::File(file), .. }] if !self.is_form => {
                Body::File(file.clone())
            }
            parts => Body::Multipart(parts.to_vec()),
        })
    }

    /// For the parts, a copy of them to read, the input, and the values around them.
    pub(crate) fn weigh(&self, format: &Format) -> usize {
        3 * self.in_memory + format.weights.parts(self.parts.as_deref().unwrap_or_default())
    }
}

impl fmt::Debug for Receiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver").finish_non_exhaustive()
    }
}

impl fmt::Debug for Upload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Upload").finish_non_exhaustive()
    }
}
