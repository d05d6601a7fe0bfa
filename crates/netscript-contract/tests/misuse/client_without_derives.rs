use netscript_contract::client::Transport;
use netscript_contract::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct OnlyRead {}

#[derive(Serialize, JsonSchema)]
struct OnlyWritten {}

#[derive(ProcedureError)]
enum Refusal {
    Conflict { with: OnlyWritten },
}

#[contract]
trait Api {
    async fn input(&self, cx: Context, input: OnlyRead) -> Result<(), Error>;
    async fn output(&self, cx: Context) -> Result<OnlyWritten, Error>;
    async fn error(&self, cx: Context) -> Result<(), Error<Refusal>>;
}

fn call(api: ApiClient<impl Transport>) {
    let _ = api.input(OnlyRead {});
    let _ = api.output();
    let _ = api.error();
}

fn main() {}
