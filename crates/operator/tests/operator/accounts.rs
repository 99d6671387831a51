//! The administrator's list of roles.

use eksact_operator::AllowedRole;

#[test]
fn an_equals_sign_in_a_roles_name_is_no_namespace() {
    let arn = "arn:aws:iam::111122223333:role/team=a";
    assert_eq!(arn.parse(), Ok(AllowedRole { namespace: None, arn: arn.into() }));
    assert_eq!(format!("a={arn}").parse(), Ok(AllowedRole { namespace: Some("a".into()), arn: arn.into() }));
}

#[test]
fn what_could_never_match_is_refused() {
    let role = "arn:aws:iam::111122223333:role/";
    for text in ["admin", role, &format!("{role}*"), &format!("={role}a"), &format!("a,b={role}a")] {
        assert!(text.parse::<AllowedRole>().is_err(), "{text}");
    }
}
