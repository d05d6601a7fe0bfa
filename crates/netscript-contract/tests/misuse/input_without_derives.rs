use netscript_contract::prelude::*;

struct Plain;

#[contract]
trait Api {
    async fn call(&self, cx: Context, input: Plain) -> Result<(), Error>;
}

fn main() {}
