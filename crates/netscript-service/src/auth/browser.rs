//! Sessions that an auth service vouches for.
