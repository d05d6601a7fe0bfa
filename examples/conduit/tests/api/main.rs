//! The real program on a database of its own. Each answer is also held to its OpenAPI document.

mod accounts;
mod articles;
mod server;
