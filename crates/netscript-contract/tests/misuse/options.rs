use netscript_contract::prelude::*;

#[contract]
trait Api {
    #[procedure(gett = "/a")]
    async fn unknown(&self, cx: Context) -> Result<(), Error>;

    #[procedure(get = "/a", post = "/a")]
    async fn two_routes(&self, cx: Context) -> Result<(), Error>;

    #[procedure(get = "a")]
    async fn no_slash(&self, cx: Context) -> Result<(), Error>;

    #[procedure(get = "/a/:id")]
    async fn colon(&self, cx: Context) -> Result<(), Error>;

    #[procedure(status = 404)]
    async fn status(&self, cx: Context) -> Result<(), Error>;

    #[procedure(scopes = "read")]
    async fn scopes(&self, cx: Context) -> Result<(), Error>;

    #[procedure(audience = external)]
    async fn audience(&self, cx: Context) -> Result<(), Error>;

    #[procedure(auth = none, roles = ["admin"])]
    async fn contradiction(&self, cx: Context) -> Result<(), Error>;
}

fn main() {}
