//! JSON that can hold Dates, BigInts and files: a tree to read it into, and an encoder.

pub(crate) mod encode;
mod node;
mod object;
mod path;
mod surrogates;

pub(crate) use node::Node;
pub(crate) use object::Object;
pub use path::PathSegment;
pub(crate) use surrogates::mend_surrogates;

/// How deep lists and objects may nest.
pub(crate) const MAX_DEPTH: usize = 100;
