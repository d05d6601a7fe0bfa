use netscript_contract::prelude::*;

#[derive(Debug, thiserror::Error, ProcedureError)]
enum Derived {
    #[error("sold out")]
    SoldOut,
}

#[derive(Debug, ProcedureError)]
enum ByHand {
    SoldOut,
}

impl std::error::Error for ByHand {}

impl std::fmt::Display for ByHand {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("sold out")
    }
}

fn main() {}
