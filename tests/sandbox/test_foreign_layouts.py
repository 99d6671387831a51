"""The other tools' layouts hold together by those tools' own measure, with no eksact."""

from harness.eksctl_layout import EksctlCluster
from harness.sandbox import eventually

DELETING = "DELETE_IN_PROGRESS"


def test_deleting_eksctls_stacks_deletes_all_that_they_made(sandbox):
    made, stacks = EksctlCluster(sandbox), sandbox.client("cloudformation")
    assert len(made.instance_ids()) == 2
    for stack in reversed(made.stacks):
        stacks.update_termination_protection(StackName=stack.name, EnableTerminationProtection=False)
        stack_id = stacks.describe_stacks(StackName=stack.name)["Stacks"][0]["StackId"]
        stacks.delete_stack(StackName=stack_id)
        eventually(lambda at=stack_id: stacks.describe_stacks(StackName=at)["Stacks"][0]["StackStatus"] != DELETING)
        left = stacks.describe_stack_resources(StackName=stack_id)["StackResources"]
        assert [it for it in left if it["ResourceStatus"] != "DELETE_COMPLETE"] == []
    made.iam.delete_open_id_connect_provider(OpenIDConnectProviderArn=made.provider)
    made.iam.delete_role(RoleName=made.admin_role.split("/")[-1])
    assert sandbox.inventory() == []
