/// What a service listens with. Requests that came over TLS have it in their extensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transport {
    /// Plain HTTP/1.1, or HTTP/2 from a client that starts with it.
    Tcp,
    /// HTTPS, with HTTP/2 and HTTP/1.1.
    Tls,
}

impl Transport {
    /// `http` or `https`.
    pub const fn scheme(self) -> &'static str {
        match self {
            Self::Tcp => "http",
            Self::Tls => "https",
        }
    }
}
