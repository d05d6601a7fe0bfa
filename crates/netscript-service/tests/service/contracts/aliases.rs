//! Aliases of `Result` in a contract, and errors that cross from one set to another.

use netscript_service::prelude::*;

use crate::support::{post, public};

#[derive(Debug, PartialEq, ProcedureError)]
enum Stock {
    #[procedure_error(status = 409)]
    SoldOut { left: u8 },
}

#[derive(Debug, ProcedureError)]
enum Payment {
    #[procedure_error(status = 402)]
    Declined,
}

/// No client can read it, which must not keep the contract from compiling.
#[derive(Serialize, JsonSchema)]
struct Receipt;

type Result<T, E = Error<Stock>> = std::result::Result<T, E>;
type Nothing = std::result::Result<(), Error>;
type PaymentError = Error<Payment>;

#[contract]
trait Shop {
    async fn take(&self, cx: Context, input: u8) -> Result<u8>;
    async fn ping(&self, cx: Context) -> Nothing;
    async fn pay(&self, cx: Context) -> Result<Receipt, PaymentError>;
}

struct Counter;

impl Shop for Counter {
    async fn take(&self, _: Context, count: u8) -> Result<u8> {
        Ok(3_u8.checked_sub(count).ok_or(Stock::SoldOut { left: 3 })?)
    }

    async fn ping(&self, _: Context) -> Nothing {
        Ok(())
    }

    async fn pay(&self, cx: Context) -> Result<Receipt, PaymentError> {
        self.take(cx, 9).await.map_err(Error::into_undeclared)?;
        Err(Payment::Declined.into())
    }
}

#[tokio::test]
async fn an_alias_declares_the_output_and_the_errors() {
    let app = public(ShopContract::router(Arc::new(Counter))).build().unwrap();
    let shop = ShopContract::client(app);
    assert_eq!(shop.take(1).await.unwrap(), 2);
    assert_eq!(shop.take(4).await.unwrap_err().declared(), Some(&Stock::SoldOut { left: 3 }));
    shop.ping().await.unwrap();
    let document = ShopContract::contract().openapi(&OpenApiOptions::new()).unwrap();
    assert!(document["paths"]["/pay"]["post"]["responses"]["402"].is_object());
}

#[tokio::test]
async fn an_error_of_another_set_is_passed_on_as_undeclared() {
    let app = public(ShopContract::router(Arc::new(Counter))).build().unwrap();
    let answer = post(&app, "/api/pay", "").await;
    let body = answer.json();
    assert_eq!(
        (answer.status(), &body["defined"], &body["data"]["left"]),
        (409, &false.into(), &3.into())
    );
}
