use std::fmt;

use http::StatusCode;

use super::RemoteError;
use crate::Undeclared;

/// The failure of a call to a procedure that declares the errors `E`.
///
/// It is a [`std::error::Error`], so in a handler `?` makes it a logged 500: another service's 401
/// never becomes yours. Match on it to pass something on.
#[non_exhaustive]
pub enum ClientError<E = Undeclared> {
    /// One of the declared errors, and the answer that it came in.
    Declared(E, RemoteError),
    /// Any other error that the service, or a proxy before it, answered.
    Remote(RemoteError),
    /// There was no usable answer.
    Transport(TransportError),
}

/// A set of errors that a client can read. `#[derive(ProcedureError)]` implements it if the data
/// of every variant has `Deserialize`.
#[diagnostic::on_unimplemented(
    message = "a client cannot read the errors `{Self}`",
    note = "add `#[derive(Deserialize)]` to the data of each variant"
)]
pub trait FromRemote: Sized {
    /// The value for a defined error. `None` if its code is unknown or its data does not fit.
    fn from_remote(error: &RemoteError) -> Option<Self>;
}

impl FromRemote for Undeclared {
    fn from_remote(_: &RemoteError) -> Option<Self> {
        None
    }
}

impl<E> ClientError<E> {
    /// The declared error, if it is one.
    pub const fn declared(&self) -> Option<&E> {
        if let Self::Declared(error, _) = self { Some(error) } else { None }
    }

    /// The error that was answered, declared or not.
    pub const fn remote(&self) -> Option<&RemoteError> {
        match self {
            Self::Declared(_, remote) | Self::Remote(remote) => Some(remote),
            Self::Transport(_) => None,
        }
    }

    /// The code that was answered, such as `NOT_FOUND`.
    pub fn code(&self) -> Option<&str> {
        self.remote().map(RemoteError::code)
    }

    /// The status that was answered.
    pub fn status(&self) -> Option<StatusCode> {
        self.remote().map(RemoteError::status)
    }

    fn inner(&self) -> &dyn std::error::Error {
        match self {
            Self::Declared(_, remote) | Self::Remote(remote) => remote,
            Self::Transport(error) => error,
        }
    }
}

impl<E: FromRemote> From<RemoteError> for ClientError<E> {
    fn from(remote: RemoteError) -> Self {
        match remote.is_defined().then(|| E::from_remote(&remote)).flatten() {
            Some(declared) => Self::Declared(declared, remote),
            None => Self::Remote(remote),
        }
    }
}

impl<E> From<TransportError> for ClientError<E> {
    fn from(error: TransportError) -> Self {
        Self::Transport(error)
    }
}

// Written from the answer, so that `E` needs no `Debug`.
impl<E> fmt::Debug for ClientError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.inner(), f)
    }
}

impl<E> fmt::Display for ClientError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.inner(), f)
    }
}

impl<E> std::error::Error for ClientError<E> {}

/// Why a call got no usable answer.
#[derive(Clone, Debug)]
pub struct TransportError {
    kind: TransportErrorKind,
    message: String,
}

/// The kinds of [`TransportError`]. After any but the first, the procedure may have run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransportErrorKind {
    /// The client refused the input, a header or the credential, and sent nothing.
    NotSent,
    /// The connection could not be made, or it broke.
    Connection,
    /// The time ran out.
    Timeout,
    /// The answer, or one event of it, is over the size limit.
    TooLarge,
    /// The answer is not what the contract declares.
    Malformed,
}

impl TransportError {
    /// An error of this kind. The message may reach a log, so it must hold no credential.
    pub fn new(kind: TransportErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// What went wrong.
    pub const fn kind(&self) -> TransportErrorKind {
        self.kind
    }

    pub(super) fn not_sent(message: impl Into<String>) -> Self {
        Self::new(TransportErrorKind::NotSent, message)
    }

    pub(super) fn too_large(what: &str, max_bytes: usize) -> Self {
        Self::new(TransportErrorKind::TooLarge, format!("{what} is larger than {max_bytes} bytes"))
    }

    pub(super) fn malformed(procedure: &str, problem: impl fmt::Display) -> Self {
        let message = format!("The answer of `{procedure}` does not fit its contract: {problem}");
        Self::new(TransportErrorKind::Malformed, message)
    }
}

impl fmt::Display for TransportError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for TransportError {}
