//! Typed clients, over any transport.
