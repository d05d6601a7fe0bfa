use netscript_contract::prelude::*;

enum Plain {}

#[contract]
trait Api {
    async fn call(&self, cx: Context) -> Result<(), Error<Plain>>;
}

fn main() {}
