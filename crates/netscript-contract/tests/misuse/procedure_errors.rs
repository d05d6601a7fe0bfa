use netscript_contract::prelude::*;

#[derive(ProcedureError)]
struct NotAnEnum;

#[derive(ProcedureError)]
enum Mistakes {
    #[procedure_error(status = 200)]
    Success,
    #[procedure_error(text = "Oops")]
    UnknownOption,
    TwoValues(u32, u32),
    Conflict,
    #[procedure_error(code = "CONFLICT")]
    SameCode,
}

fn main() {}
