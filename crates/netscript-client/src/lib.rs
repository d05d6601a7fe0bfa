//! The HTTP transport of typed clients.
