use super::*;

types! {
    struct Id { id: u8 }
    struct Page { id: u8, limit: Option<u8> }
    struct NeededPage { id: u8, limit: u8 }
}

#[test]
fn a_procedure_may_be_added_but_not_removed_or_renamed() {
    let contract = |names: &[(&str, &str)]| {
        let add = |contract: Contract, &(name, path): &(&str, &str)| {
            contract.procedure(Procedure::<(), ()>::new(name).get(path))
        };
        document(&Contract::new().nest("v1", names.iter().fold(Contract::new(), add)))
    };
    let (one, two) = (contract(&[("a", "/a")]), contract(&[("b", "/b"), ("a", "/a")]));
    assert_eq!(findings(&one, &two), NOTHING);
    assert_eq!(findings(&two, &one), ["breaks callers: v1.b: the procedure was removed"]);
    let expected = ["breaks callers: v1.a: the procedure was renamed to `v1.c`"];
    assert_eq!(findings(&one, &contract(&[("c", "/a")])), expected);
}

#[test]
fn a_tool_may_be_added_but_not_removed_or_renamed() {
    let plain = || giving::<u8>().get("/a");
    let tool = || plain().tool_named("count");
    assert_eq!(breaks(plain(), tool()), NOTHING);
    assert_eq!(breaks(tool(), tool()), NOTHING);
    assert_eq!(breaks(tool(), plain()), ["the tool `count` was removed"]);
    assert_eq!(breaks(tool(), plain().tool_named("tally")), ["the tool `count` is now `tally`"]);
}

#[test]
fn routes_and_statuses_stay() {
    let get = || giving::<u8>().get("/a");
    assert_eq!(breaks(get(), get().summary("New").tag("new").deprecated()), NOTHING);
    assert_eq!(breaks(get(), get().post("/a")), ["the route `GET /a` is now `POST /a`"]);
    assert_eq!(breaks(get(), get().get("/b")), ["the route `GET /a` is now `GET /b`"]);
    let expected =
        ["the status of success was 200, and can now be 201", "output can now be a boolean"];
    assert_eq!(breaks(get(), giving::<bool>().get("/a").status(201)), expected);
}

#[test]
fn the_mount_stays_while_the_host_may_change() {
    let at = |url| Contract::new().openapi(&OpenApiOptions::new().server(url)).unwrap();
    assert_eq!(findings(&at("/api"), &at("https://shop.example/api/")), NOTHING);
    let expected = ["breaks callers: the REST routes are no longer under `/api`"];
    assert_eq!(findings(&at("/api"), &at("/rest")), expected);
}

#[test]
fn path_and_query_parameters_are_input() {
    fn get<I: Input>() -> Procedure<I, ()> {
        taking().get("/{id}")
    }
    types! { struct Positive { #[schemars(range(min = 1))] id: u8 } }
    assert_eq!(breaks(get::<Id>(), get::<Page>()), NOTHING);
    assert_eq!(breaks(get::<Page>(), get::<Id>()), ["input.limit was removed"]);
    assert_eq!(breaks(get::<Id>(), get::<NeededPage>()), ["input.limit is new and required"]);
    assert_eq!(
        breaks(get::<Id>(), get::<Positive>()),
        ["input.id had the minimum 0, and now has 1"]
    );
}

#[test]
fn a_body_may_appear_only_if_it_is_optional() {
    fn put<I: Input>() -> Procedure<I, ()> {
        taking().put("/{id}")
    }
    assert_eq!(breaks(put::<Id>(), put::<Page>()), NOTHING);
    assert_eq!(breaks(put::<Id>(), put::<NeededPage>()), ["input.limit is new and required"]);
    assert_eq!(breaks(put::<Page>(), put::<Id>()), ["input.limit was removed"]);
    assert_eq!(input::<(), Id>(), ["input.id is new and required"]);
    assert_eq!(input::<(), u8>(), ["input is now required"]);
    assert_eq!(input::<u8, ()>(), ["input was removed"]);
}

#[test]
fn an_optional_file_may_join_an_input() {
    types! { struct Upload { id: u8, file: Option<File> } }
    assert_eq!(input::<Id, Upload>(), NOTHING);
    assert_eq!(output::<String, File>(), ["output was `application/json`, and is now `*/*`"]);
}

#[test]
fn an_output_may_appear_but_not_go() {
    assert_eq!(output::<(), Id>(), NOTHING);
    assert_eq!(output::<Id, ()>(), ["output was removed"]);
}

#[test]
fn headers_count() {
    types! { struct Message<T> { headers: T } }
    let (takes, gives) =
        (taking::<Message<Id>>().detailed_input(), giving::<Message<Id>>().detailed_output());
    let needs_more = taking::<Message<NeededPage>>().detailed_input();
    assert_eq!(breaks(takes, needs_more), ["request headers.limit is new and required"]);
    let gives_more = giving::<Message<NeededPage>>().detailed_output();
    assert_eq!(breaks(gives_more, gives), ["response headers.limit was removed"]);

    let expected = ["request headers.Idempotency-Key is new and required"];
    assert_eq!(breaks(taking::<Id>(), taking::<Id>().idempotent()), expected);
}

#[test]
fn streams_are_output() {
    assert_eq!(output::<Events<Id>, Events<NeededPage, u8>>(), NOTHING);
    assert_eq!(
        output::<Events<NeededPage>, Events<Id>>(),
        ["output(message).data.limit was removed"]
    );
    assert_eq!(
        output::<Events<Id, u8>, Events<Id, bool>>(),
        ["output(done).data can now be a boolean"]
    );
    let expected = ["output was `application/json`, and is now `text/event-stream`"];
    assert_eq!(output::<Id, Events<Id>>(), expected);
}

#[test]
fn a_declared_error_keeps_its_code_status_and_data() {
    #[derive(ProcedureError)]
    enum Old {
        #[procedure_error(status = 404)]
        Missing { id: u8 },
    }
    #[derive(ProcedureError)]
    enum More {
        #[procedure_error(status = 404)]
        Hidden,
        #[procedure_error(status = 404)]
        Missing { id: u8, hint: String },
    }
    #[derive(ProcedureError)]
    enum Moved {
        #[procedure_error(status = 410)]
        Missing,
    }
    fn failing<E: netscript_service::ErrorSet>() -> Procedure<(), (), E> {
        Procedure::new("p")
    }
    assert_eq!(breaks(giving::<()>(), failing::<Old>()), NOTHING);
    assert_eq!(breaks(failing::<Old>(), failing::<More>()), NOTHING);
    let expected = ["error HIDDEN was removed", "error MISSING data.hint was removed"];
    assert_eq!(breaks(failing::<More>(), failing::<Old>()), expected);
    let expected =
        ["error MISSING had the status 404, and now has 410", "error MISSING data was removed"];
    assert_eq!(breaks(failing::<Old>(), failing::<Moved>()), expected);
}

#[test]
fn the_rpc_name_and_shape_stay() {
    types! { struct Message { body: Id } }
    let change = |side, when| [format!("{side} is {when} detailed, which changes its RPC shape")];
    let (takes, gives) = (taking::<Message>, giving::<Message>);
    assert_eq!(breaks(taking::<Id>(), takes().detailed_input()), change("input", "now"));
    assert_eq!(breaks(takes().detailed_input(), taking::<Id>()), change("input", "no longer"));
    assert_eq!(breaks(giving::<Id>(), gives().detailed_output()), change("output", "now"));

    let named = |name| Procedure::<(), ()>::new(name).post("/a").operation_id("p");
    assert_eq!(breaks(named("a"), named("b")), ["the RPC name `a` is now `b`"]);
}

#[test]
fn objects_in_a_query_are_compared_as_objects() {
    types! { struct Query<T> { filter: T } }
    fn get<T: Input>() -> Procedure<Query<T>, ()> {
        taking().get("/a")
    }
    assert_eq!(breaks(get::<Id>(), get::<Option<Page>>()), NOTHING);
    assert_eq!(breaks(get::<Page>(), get::<Id>()), ["input.filter.limit was removed"]);
    let expected = ["input.filter.limit is new and required"];
    assert_eq!(breaks(get::<Option<Id>>(), get::<Option<NeededPage>>()), expected);
    assert_eq!(breaks(get::<Vec<Page>>(), get::<Vec<Id>>()), ["input.filter[].limit was removed"]);
}

#[test]
fn a_part_of_a_form_is_still_nullable() {
    types! {
        struct Upload { file: File, note: Option<String> }
        struct Stricter { file: File, #[serde(default)] note: String }
    }
    assert_eq!(input::<Upload, Stricter>(), ["input.note no longer accepts null"]);
}
