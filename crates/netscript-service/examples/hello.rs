//! The smallest service. Its docs are at <http://localhost:3000/api/docs>.
use netscript_service::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct Name {
    #[schemars(length(min = 1, max = 40))]
    name: String,
}

#[contract]
trait Greeter {
    /// Greet someone by name.
    #[procedure(get = "/hello/{name}")]
    async fn hello(&self, cx: Context, input: Name) -> Result<String, Error>;
}

struct English;
impl Greeter for English {
    async fn hello(&self, _: Context, input: Name) -> Result<String, Error> {
        Ok(format!("Hello, {}!", input.name))
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let options = ServiceOptions::new("greeter", AuthPolicy::public("It only says hello"));
    define_service(GreeterContract::router(Arc::new(English)), options).await?.wait().await?;
    Ok(())
}
