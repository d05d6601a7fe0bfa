use netscript_contract::prelude::*;

#[contract]
trait Api {
    async fn call(&self, cx: Context) -> std::io::Result<u8>;
}

fn main() {}
