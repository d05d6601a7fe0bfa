use netscript_service::Authentication;

use super::*;

fn changes(old: Option<Access>, new: Option<Access>) -> Vec<String> {
    let [old, new] = [old, new].map(|access| {
        document(
            &Contract::new().procedure(access.into_iter().fold(giving::<()>(), Procedure::access)),
        )
    });
    findings(&old, &new)
}

/// Tightening breaks callers, and the way back weakens access.
#[track_caller]
fn check(loose: Option<Access>, tight: Option<Access>, tightening: &str, loosening: &str) {
    assert_eq!(changes(loose.clone(), tight.clone()), [format!("breaks callers: p: {tightening}")]);
    assert_eq!(changes(tight, loose), [format!("weakens access: p: {loosening}")]);
}

#[test]
fn authentication() {
    let optional = Access::required().with_authentication(Authentication::Optional);
    for (loose, tight, was, is) in [
        (Some(Access::anonymous()), Some(Access::required()), "not needed", "required"),
        (Some(optional), Some(Access::required()), "not needed", "required"),
        (Some(Access::anonymous()), None, "not needed", "undeclared"),
        (None, Some(Access::required()), "undeclared", "required"),
    ] {
        let change = |was, is| format!("authentication was {was}, and is now {is}");
        check(loose, tight, &change(was, is), &change(is, was));
    }
}

#[test]
fn scopes_and_roles() {
    let base = || Access::required().with_scopes(["read"]).with_roles(["staff"]);
    for (tight, what) in [
        (base().with_scopes(["write"]), "the scope `write`"),
        (base().with_roles(["admin"]), "the role `admin`"),
    ] {
        let [now, no_longer] =
            ["now", "no longer"].map(|when| format!("{what} is {when} required"));
        check(Some(base()), Some(tight), &now, &no_longer);
    }
    let scopes = |names: [&str; 2]| Some(Access::required().with_scopes(names));
    assert_eq!(changes(scopes(["a", "b"]), scopes(["b", "a"])), NOTHING);
    assert_eq!(changes(scopes(["a", "b"]), scopes(["a", "c"])).len(), 2);
}

#[test]
fn audience() {
    let (internal, stated) = (Access::internal, Authentication::Required);
    let (now, no_longer) = ("the audience is now internal", "the audience is no longer internal");
    check(Some(Access::required()), Some(internal()), now, no_longer);
    assert_eq!(changes(Some(internal()), Some(internal().with_authentication(stated))), NOTHING);
    assert!(changes(Some(internal()), None).contains(&format!("weakens access: p: {no_longer}")));
}

#[test]
fn an_internal_procedure_keeps_its_scopes_and_roles() {
    for (tight, what) in [
        (Access::internal().with_scopes(["sync"]), "the scope `sync`"),
        (Access::internal().with_roles(["worker"]), "the role `worker`"),
    ] {
        let [now, no_longer] =
            ["now", "no longer"].map(|when| format!("{what} is {when} required"));
        check(Some(Access::internal()), Some(tight), &now, &no_longer);
    }
}
