//! Documents that follow an error mapper, other credentials or tags.

use std::marker::PhantomData;

use netscript_service::{CredentialSource, ErrorMapper, ErrorSet, ProblemDetails, RestFailure};

use super::*;

#[derive(ProcedureError)]
#[allow(dead_code)]
enum Counted {
    #[procedure_error(status = 409)]
    SoldOut { left: u8 },
}

#[derive(ProcedureError)]
#[allow(dead_code)]
enum Worded {
    #[procedure_error(status = 409)]
    SoldOut { left: String },
}

struct Sends<T>(PhantomData<fn() -> T>);

impl<T: Default + Serialize + JsonSchema + 'static> ErrorMapper for Sends<T> {
    type Body = T;

    fn body(&self, _: &RestFailure<'_>) -> T {
        T::default()
    }
}

fn sending<T: Default + Serialize + JsonSchema + 'static>() -> OpenApiOptions {
    OpenApiOptions::new().error_mapper(Sends::<T>(PhantomData))
}

fn of<E: ErrorSet>(options: OpenApiOptions) -> Value {
    let procedure = Procedure::<(), u8, E>::new("p").get("/p").access(Access::required());
    Contract::new().procedure(procedure).openapi(&options).unwrap()
}

#[track_caller]
fn assert_breaks(old: &Value, new: &Value, finding: &str) {
    assert_eq!(findings(old, old), NOTHING);
    let found = findings(old, new);
    assert!(found.len() == 1 && found[0].contains(finding), "{found:?}");
}

#[test]
fn the_form_of_errors_is_compared() {
    let (usual, text) = (of::<Counted>(OpenApiOptions::new()), of::<Counted>(sending::<String>()));
    assert_breaks(&usual, &text, "errors now have the form of a mapper");
    assert_breaks(&text, &usual, "the error mapper was removed");
    assert_breaks(&text, &of::<Counted>(sending::<bool>()), "error body");
    let problems = of::<Counted>(OpenApiOptions::new().error_mapper(ProblemDetails::new()));
    assert_breaks(&text, &problems, "are now `application/problem+json`");
}

#[test]
fn declared_errors_are_still_compared_under_a_mapper() {
    let old = of::<Counted>(sending::<String>());
    assert_breaks(&old, &of::<Worded>(sending::<String>()), "error SOLD_OUT data");
    let none = of::<netscript_service::Undeclared>(sending::<String>());
    assert_breaks(&old, &none, "error SOLD_OUT was removed");
}

#[test]
fn a_credential_that_moves_breaks_callers_and_one_more_way_or_a_tag_does_not() {
    let from =
        |sources: &[_]| of::<Counted>(OpenApiOptions::new().credential_sources(sources.to_vec()));
    let (bearer, cookie) = (CredentialSource::bearer(), CredentialSource::cookie("sid"));
    let (old, both) = (from(&[]), from(&[bearer, cookie]));
    assert_eq!(findings(&old, &both), NOTHING);
    assert_eq!(from(&[CredentialSource::trusted_header("x-user")]), old);
    assert_breaks(&both, &old, "the security scheme `sidCookie` is no longer accepted");
    assert_eq!(findings(&old, &of::<Counted>(OpenApiOptions::new().etags())), NOTHING);
}

#[test]
fn the_part_of_a_file_is_no_new_status() {
    let film = Procedure::<(), File>::new("film").get("/film");
    let new = document(&Contract::new().procedure(film));
    let mut old = new.clone();
    let responses = old["paths"]["/film"]["get"]["responses"].as_object_mut().unwrap();
    responses.remove("206").unwrap();
    assert_eq!(findings(&old, &new), [""; 0]);
}
