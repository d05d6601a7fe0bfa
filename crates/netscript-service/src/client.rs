//! Typed clients: over HTTP with the feature `client`, and in memory for tests.
//!
//! ```
//! use netscript_service::prelude::*;
//!
//! #[contract(path = "v1.math")]
//! trait Math {
//!     async fn double(&self, cx: Context, input: u16) -> Result<u32, Error>;
//! }
//! # struct Calculator;
//! # impl Math for Calculator {
//! #     async fn double(&self, _: Context, n: u16) -> Result<u32, Error> { Ok(u32::from(n) * 2) }
//! # }
//!
//! # #[tokio::main] async fn main() -> Result<(), BoxError> {
//! let app = create_service(MathContract::router(Arc::new(Calculator)), "math").with_rpc().build()?;
//! assert_eq!(MathContract::client(app.clone()).double(21).await?, 42);
//! # Ok(()) }
//! ```

#[cfg(feature = "client")]
pub use netscript_client::{DeriveCredential, HttpTransport};
pub use netscript_core::client::{
    Bearer, Body, Client, ClientError, ClientOptions, ClientOutput, DEFAULT_MAX_RESPONSE_BYTES,
    EventStream, FromRemote, IDEMPOTENCY_KEY, RemoteError, Transport, TransportError,
    TransportErrorKind,
};

#[cfg(feature = "client")]
impl DeriveCredential for crate::auth::InstallationSecret {
    fn derive_credential(&self, service: &str) -> Result<String, crate::ConfigError> {
        Self::derive_credential(self, service)
    }
}
