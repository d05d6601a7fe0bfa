use netscript_contract::prelude::*;

#[contract]
struct NotATrait;

#[contract]
trait Generic<T> {}

#[contract(name = "orders")]
trait UnknownArgument {}

fn main() {}
