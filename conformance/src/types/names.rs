use netscript_service::Access;
use netscript_service::prelude::*;

use super::echo;

/// Would end a comment, a string and a template, and then stop the program.
const HOSTILE: &str = "*/ ' \" ` ${x} \\ \u{2028} \0\r\n throw 1; /*";

macro_rules! named {
    ($($type:ident as $name:literal),*) => {$(
        #[derive(Serialize, Deserialize, JsonSchema)]
        #[schemars(rename = $name)]
        struct $type {
            own: bool,
        }
    )*};
}
named!(Day as "Date", Class as "class", Import as "type", Meta as "ProcedureMeta");
named!(Text as "string", Namesake as "Point", Odd as "1 */ é", Taken as "BagInput");

#[derive(Serialize, Deserialize, JsonSchema)]
struct Clashes {
    day: Day,
    real: Date,
    others: (Class, Import, Meta, Text, Namesake, Odd, Taken),
}

/// @ts-expect-error
#[derive(Serialize, Deserialize, JsonSchema)]
enum Quote {
    /// */ throw 1; /*
    #[serde(rename = "it's \\ \"\n\u{2028}")]
    Mixed,
    #[serde(rename = "")]
    Blank,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(description = HOSTILE)]
struct Keys {
    /// @ts-expect-error
    #[serde(rename = "a-b'c")]
    quoted: Quote,
    #[serde(rename = "1st", default = "hostile")]
    digit: String,
    #[serde(rename = "ключ")]
    foreign: u8,
    new: u8,
}

fn hostile() -> String {
    HOSTILE.into()
}

#[derive(ProcedureError)]
enum Refusal {
    /// */ throw 1; /*
    #[procedure_error(code = "IT'S-OVER", status = 409, message = "*/ ' \\")]
    Over { day: Day },
}

pub(super) fn router() -> Router {
    let keys = Procedure::new("odd names.it's").summary(HOSTILE).description(HOSTILE).tag(HOSTILE);
    let access = Access::required().with_scopes([HOSTILE]).with_roles(["admin"]);
    Router::new()
        .merge(echo::<Clashes>(Procedure::new("clashes")))
        .merge(echo::<Keys>(keys))
        .merge(echo::<u8>(Procedure::new("__proto__.default").access(access)))
        .merge(echo::<u8>(Procedure::new("delete").access(Access::internal())))
        .procedure(Procedure::<(), (), Refusal>::new("refuse"), async |_, ()| {
            Err(Refusal::Over { day: Day { own: true } }.into())
        })
}
