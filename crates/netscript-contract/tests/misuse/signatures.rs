use netscript_contract::prelude::*;

#[contract]
trait Api {
    fn not_async(&self, cx: Context) -> Result<(), Error>;
    async fn mutable(&mut self, cx: Context) -> Result<(), Error>;
    async fn no_context(&self, input: u32) -> Result<(), Error>;
    async fn two_inputs(&self, cx: Context, a: u32, b: u32) -> Result<(), Error>;
    async fn borrowed(&self, cx: Context, input: &str) -> Result<(), Error>;
    async fn generic<T>(&self, cx: Context, input: T) -> Result<(), Error>;
    async fn no_result(&self, cx: Context) -> u32;
    async fn foreign_error(&self, cx: Context) -> Result<(), String>;
    const NOT_A_PROCEDURE: u32;
}

fn main() {}
