//! The HTTP transport of typed clients.
//!
//! `netscript-service` re-exports it under its feature `client`. A program that only calls services
//! needs no more than this crate and `netscript-contract`.
//!
//! ```no_run
//! use netscript_client::HttpTransport;
//! use netscript_contract::prelude::*;
//!
//! #[contract(path = "v1.stock")]
//! pub trait Stock {
//!     async fn count(&self, cx: Context, input: String) -> Result<u32, Error>;
//! }
//!
//! async fn lamps(token: &str) -> Result<u32, BoxError> {
//!     let stock = StockContract::client(HttpTransport::new("https://stock.example")?.bearer(token));
//!     Ok(stock.count("lamp".into()).await?)
//! }
//! ```

mod base_url;
mod connection;
mod retry;
mod transport;

pub use transport::{DeriveCredential, HttpTransport};
