use eksact_model::Arn;

#[test]
fn a_resource_keeps_its_colons_and_the_text_comes_back_whole() {
    let text = "arn:aws-cn:logs:cn-north-1:111122223333:log-group:/aws/eks/shop/cluster:*";
    let arn = Arn::parse(text).unwrap();
    assert_eq!((arn.partition, arn.account), ("aws-cn", "111122223333"));
    assert_eq!(arn.resource, "log-group:/aws/eks/shop/cluster:*");
    assert_eq!(arn.to_string(), text);
}

#[test]
fn names_links_and_short_text_are_not_arns() {
    for text in ["", "nodes", "111122223333", "arn:aws:iam::111122223333", "{{eksact:arn:role/a:b:c:d}}"] {
        assert_eq!(Arn::parse(text), None, "{text}");
    }
}

#[test]
fn a_type_is_matched_whole_and_at_the_start() {
    let session = "arn:aws:sts::111122223333:assumed-role/admin/alice";
    assert_eq!(Arn::parse(session).unwrap().assumed_role(), Some("admin"));
    assert!(!Arn::is_of_type(session, "role"));
    assert!(!Arn::is_of_type("arn:aws:iam::111122223333:roles/a", "role"));
    assert!(Arn::is_of_type("arn:aws:iam::111122223333:role/team/a", "role"));
}
