//! The two decoding paths agree with each other and with the published schema.
