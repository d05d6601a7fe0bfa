use netscript_contract::prelude::*;

struct Plain;

#[contract]
trait Api {
    async fn call(&self, cx: Context) -> Result<Plain, Error>;
}

fn main() {}
