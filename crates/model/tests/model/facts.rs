//! Saving and loading facts.

use eksact_model::account::{Caller, ListZones, WhoAmI};
use eksact_model::kubernetes::ListObjects;
use eksact_model::resources::network::NatGateway;
use eksact_model::{Facts, FactsError, Fault, FaultClass, Live, Status, Tags, Unanswered, kind_of};
use serde_json::json;

fn load(answers: &str) -> Result<Facts, FactsError> {
    Facts::from_json(format!(r#"{{"eksactFacts": 1, "answers": [{answers}]}}"#).as_bytes())
}

#[test]
fn replies_resources_and_faults_come_back_as_they_were() {
    let caller = Caller { account: "111122223333".to_owned(), arn: "arn".to_owned() };
    let denied = Fault::new(FaultClass::Denied, "ec2:DescribeAvailabilityZones", "no");
    let gateway = Live {
        id: "nat-1".to_owned(),
        spec: NatGateway { subnet: "subnet-1".to_owned(), address: "eipalloc-1".to_owned(), tags: Tags::new() },
        observed: vec![[203, 0, 113, 7].into()],
        tags: Tags::new(),
        status: Status::Pending("pending".to_owned()),
    };
    let kind = kind_of::<NatGateway>();
    let mut facts = Facts::default();
    facts.set(&WhoAmI, Ok(caller.clone()));
    facts.set(&ListZones, Err(denied.clone()));
    facts.set_list(kind, Ok(vec![gateway.clone().into()]));
    facts.set_get(kind, "nat 2", Ok(None));

    let saved = facts.to_json().unwrap();
    let loaded = Facts::from_json(saved.as_bytes()).unwrap();
    assert_eq!(loaded.ask(WhoAmI), Ok(&caller));
    assert_eq!(loaded.ask(ListZones), Err(Unanswered::Unreadable(denied)));
    let back = loaded.list(kind).unwrap()[0].typed::<NatGateway>().unwrap();
    assert_eq!((&back.spec, &back.observed, &back.status), (&gateway.spec, &gateway.observed, &gateway.status));
    assert!(loaded.get(kind, "nat 2").unwrap().is_none());
    assert_eq!(loaded.to_json().unwrap(), saved);
}

#[test]
fn a_question_is_known_by_its_values_and_stays_pending_with_no_answer() {
    let with = json!({"labels": null, "kind": "Node", "fields": null, "namespace": null, "api_version": "v1"});
    let mut facts = load(&json!({"ask": "ListObjects", "with": with, "reply": []}).to_string()).unwrap();
    assert_eq!(facts.ask(ListObjects::all("v1", "Node")), Ok(&Vec::new()));
    assert_eq!(facts.ask(ListObjects::all("v1", "Pod")), Err(Unanswered::Pending));
    assert_eq!(facts.take_questions().len(), 1);
}

#[test]
fn a_reply_of_the_wrong_shape_is_unreadable_and_never_absent() {
    let facts = load(r#"{"ask": "list", "with": "vpc", "reply": [{"kind": "castle"}]}"#).unwrap();
    let kind = eksact_model::resources::kind_named("vpc").unwrap();
    let Err(Unanswered::Unreadable(fault)) = facts.list(kind) else { panic!("it was read") };
    assert_eq!(fault.to_string(), r#"list "vpc": the saved reply is not valid: unknown kind castle"#);
}

#[test]
fn other_files_are_turned_down() {
    let zones = r#"{"ask": "ListZones", "reply": []}"#;
    assert!(matches!(load(&format!("{zones}, {zones}")), Err(FactsError::Repeated(id)) if id == "ListZones"));
    assert!(matches!(load(r#"{"ask": "ListZones"}"#), Err(FactsError::Malformed(_))));
    assert!(matches!(Facts::from_json(br#"{"eksactFacts": 2, "answers": 0}"#), Err(FactsError::OtherFormat(2))));
    assert!(matches!(Facts::from_json(br#"{"eksactPlan": 1}"#), Err(FactsError::Malformed(_))));
}
