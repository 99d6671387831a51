use eksact_model::resources::nodes::{Console, FailedLaunch};

const OF_SCRIPTS: &str = "(lines of scripts are hidden; aws ec2 get-console-output shows them)";

#[test]
fn what_a_script_prints_to_the_console_is_hidden() {
    let text =
        "[ 9.1] cloud-init[17]: + login hunter2\n[ 9.2] cloud-init[17]: denied\n[FAILED] Failed to start kubelet";
    let excerpt = Console { instance: "i-1".to_owned(), text: text.to_owned() }.excerpt();
    assert_eq!(excerpt, format!("the console of i-1 says:\n  {OF_SCRIPTS}\n  [FAILED] Failed to start kubelet"));
}

#[test]
fn a_full_subnet_ends_the_wait_only_where_there_is_no_other() {
    let lasts = |message: &str, has_alternatives| {
        FailedLaunch { at: None, message: message.to_owned(), has_alternatives }.is_lasting()
    };
    let full = "There are not enough free addresses in subnet 'subnet-1' to satisfy the requested number";
    assert!(lasts(full, false) && !lasts(full, true));
    assert!(lasts("You have requested more vCPU capacity than your current vCPU limit of 2 allows", true));
}
