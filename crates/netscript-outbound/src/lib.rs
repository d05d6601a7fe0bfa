//! What the outgoing connections of netscript-service's crates share. Depend on those, not on this.

#[cfg(feature = "http")]
mod http;

#[cfg(feature = "http")]
pub use self::http::{client_builder, is_loopback, root_cause};

/// Makes aws-lc the process's cryptography for rustls, unless the program has chosen its own.
///
/// Call it before a library that leaves the choice to rustls, which panics if any dependency has
/// turned on `ring` as well.
#[cfg(feature = "tls")]
pub fn ensure_crypto_provider() {
    // It fails only if there is one already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
}
