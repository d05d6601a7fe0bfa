use netscript_contract::prelude::*;

#[derive(Debug, ProcedureError)]
enum Stock {
    SoldOut,
}

#[derive(Debug, ProcedureError)]
enum Payment {
    Declined,
}

fn wrapped(reserved: Result<(), Error<Stock>>) -> Result<(), Error<Payment>> {
    reserved?;
    Ok(())
}

fn bare(reserved: Result<(), Stock>) -> Result<(), Error<Payment>> {
    reserved?;
    Ok(())
}

fn main() {}
