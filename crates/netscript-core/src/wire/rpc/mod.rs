//! All that is particular to version 1 of oRPC's protocol: the envelope, its tags, batches and
//! the messages on a socket.

pub mod batch;
pub(crate) mod client;
mod headers;
mod input;
mod output;
pub mod socket;
pub mod version;

use http::Method;

pub(super) use input::{input, split};
pub(super) use output::{reply, write_envelope};

use crate::ProcedureInfo;
use crate::json::Node;

/// The methods that may call `procedure`.
///
/// Any web page can make a browser send a `GET`, so that calls only `GET` procedures.
pub fn methods_for(procedure: &ProcedureInfo) -> &'static [Method] {
    static ALL: [Method; 6] =
        [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];
    if procedure.method() == Method::GET { &ALL } else { &ALL[2..] }
}

/// The JavaScript types that an entry of `meta` can name, in the order of their numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tag {
    BigInt,
    Date,
    Nan,
    Undefined,
    Url,
    RegExp,
    Set,
    Map,
}

impl Tag {
    pub(crate) fn of(number: &Node<'_>) -> Option<Self> {
        use Tag::{BigInt, Date, Map, Nan, RegExp, Set, Undefined, Url};
        [BigInt, Date, Nan, Undefined, Url, RegExp, Set, Map].get(number.as_index()?).copied()
    }
}
