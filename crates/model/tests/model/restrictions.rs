//! Which of a live role's statements outlast a diff, in the cases that are hard to set up from outside.

use eksact_model::resources::iam::{Role, RoleEdit};
use eksact_model::{Changes, Live, Resource, Status};
use serde_json::{Value, json};

fn role(fields: &Value) -> Role {
    let mut role = json!({"name": "r", "trust": {}, "policies": [], "inlinePolicies": {}, "tags": {}});
    role.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    serde_json::from_value(role).unwrap()
}

/// `now`, as others have left a role that eksact made as `made`.
fn live(made: &Role, now: Role) -> Live<Role> {
    Live { id: "r".to_owned(), spec: now, observed: Default::default(), tags: made.first_mark(), status: Status::Ready }
}

fn edits(wanted: &Role, live: &Live<Role>) -> Vec<RoleEdit> {
    let mut changes = Changes::default();
    wanted.diff(live, &mut changes);
    changes.edits
}

fn trusting(statements: &[(Value, Option<&str>)]) -> Role {
    let statement = |(actions, account): &(Value, Option<&str>)| {
        let mut statement = json!({"Effect": "Allow", "Principal": {"Service": "pods"}, "Action": actions});
        if let Some(account) = account {
            statement["Condition"] = json!({"StringEquals": {"aws:SourceAccount": account}});
        }
        statement
    };
    role(&json!({"trust": {"Statement": statements.iter().map(statement).collect::<Vec<_>>()}}))
}

#[test]
fn a_condition_stays_on_each_action_that_others_put_it_on() {
    let (assume, tag, both) = (json!("sts:AssumeRole"), json!("sts:Tag"), json!(["sts:AssumeRole", "sts:Tag"]));
    let wanted = trusting(&[(both.clone(), None)]);
    let after = |now: &[_]| wanted.keeping(&live(&wanted, trusting(now))).0.trust;
    let split = [(assume.clone(), Some("1")), (tag, None)];
    let either = [(both.clone(), Some("1")), (both.clone(), Some("2"))];
    let cases: [(&[_], &[_]); 5] = [
        (&split, &split),
        (&either, &either),
        // An action that was taken away comes back, and one that was added goes.
        (&[(assume, Some("1"))], &split),
        (&[(json!("sts:*"), Some("1"))], &[(both.clone(), Some("1"))]),
        // Beside a grant with no condition, one with a condition restricts nothing.
        (&[(both.clone(), Some("1")), (both.clone(), None)], &[(both.clone(), None)]),
    ];
    for (now, expected) in cases {
        assert!(Role::means_the_same(&after(now), &trusting(expected).trust), "{now:?} gives {}", after(now));
    }
}

#[test]
fn a_condition_outlasts_a_wider_statement_and_an_added_grant() {
    let allow = |action: &str, resource: &str| json!({"Effect": "Allow", "Action": action, "Resource": resource});
    let fenced = |mut statement: Value| {
        statement["Condition"] = json!({"StringEquals": {"aws:SourceVpc": "vpc-1"}});
        statement
    };
    let with = |statements: &[Value]| role(&json!({"inlinePolicies": {"attachPolicy": {"Statement": statements}}}));
    let made = allow("s3:GetObject", "b/data/*");
    let cases = [
        (allow("s3:GetObject", "b/*"), vec![fenced(made.clone())]),
        (allow("s3:*", "b/data/*"), vec![fenced(made.clone())]),
        (made.clone(), vec![fenced(made.clone()), allow("*", "*")]),
    ];
    for (wanted, now) in cases {
        let expected = with(&[fenced(wanted.clone())]);
        let after = with(&[wanted]).keeping(&live(&with(std::slice::from_ref(&made)), with(&now))).0;
        assert!(Role::means_the_same(&json!(after.inline_policies), &json!(expected.inline_policies)), "{after:?}");
    }
}

#[test]
fn a_policy_that_is_attached_during_a_run_stays() {
    let wanted = role(&json!({}));
    let now = live(&wanted, role(&json!({"policies": ["arn:aws:iam::1:policy/fence"]})));
    assert_eq!(edits(&wanted, &now), []);
}

#[test]
fn denials_are_copied_before_their_policy_is_detached() {
    let (arn, denial) = ("arn:aws:iam::1:policy/mixed", json!({"Effect": "Deny", "Action": "*", "Resource": "*"}));
    let wanted = role(&json!({"detach": {arn: [denial]}}));
    let now = live(&wanted, role(&json!({"policies": [arn]})));
    let expected = [RoleEdit::PutInline("denied-by-mixed".to_owned()), RoleEdit::Detach(arn.to_owned())];
    assert_eq!(edits(&wanted, &now), expected);
}

#[test]
fn the_mark_names_both_boundaries_while_one_replaces_the_other() {
    let [old, new] = ["old", "new"].map(|arn| role(&json!({"permissionsBoundary": arn})));
    let found = edits(&new, &live(&old, old.clone()));
    let [RoleEdit::Tags(first), RoleEdit::PermissionsBoundary, RoleEdit::Tags(last)] = &found[..] else {
        panic!("{found:?}");
    };
    assert_eq!(last.set, new.first_mark());
    for stopped_at in [&old, &new] {
        let now = Live { tags: first.set.clone(), ..live(&old, stopped_at.clone()) };
        assert!(edits(&role(&json!({})), &now).contains(&RoleEdit::PermissionsBoundary));
    }
}

#[test]
fn a_mark_that_outlives_its_boundary_is_taken_away() {
    let (made, plain) = (role(&json!({"permissionsBoundary": "fence"})), role(&json!({})));
    assert!(matches!(&edits(&plain, &live(&made, plain.clone()))[..], [RoleEdit::Tags(_)]));
}
