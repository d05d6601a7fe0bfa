use netscript_contract::prelude::*;

#[contract]
trait Api {
    async fn call(&self, cx: Context<Self::Cx>) -> Result<(), Error>;
}

struct Shop;
struct Tenant;

impl Api for Shop {
    type Cx = Tenant;

    async fn call(&self, _: Context<Tenant>) -> Result<(), Error> {
        Ok(())
    }
}

fn main() {}
