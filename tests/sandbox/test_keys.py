from harness.sandbox import refused


def test_a_key_is_found_by_its_alias_but_changed_only_by_its_id(sandbox):
    kms = sandbox.client("kms")
    key = kms.create_key(Description="secrets")["KeyMetadata"]
    kms.create_alias(AliasName="alias/secrets", TargetKeyId=key["Arn"])
    (alias,) = kms.list_aliases()["Aliases"]
    for name in [key["KeyId"], alias["AliasName"], alias["AliasArn"]]:
        assert kms.describe_key(KeyId=name)["KeyMetadata"] == key
    with refused("NotFoundException"):
        sandbox.client("kms", "eu-west-1").describe_key(KeyId=key["Arn"])
    with refused("NotFoundException"):
        kms.disable_key(KeyId="alias/secrets")
    kms.disable_key(KeyId=key["KeyId"])
    assert kms.describe_key(KeyId=key["KeyId"])["KeyMetadata"]["KeyState"] == "Disabled"

    kms.delete_alias(AliasName="alias/secrets")
    kms.schedule_key_deletion(KeyId=key["KeyId"], PendingWindowInDays=7)
    with refused("KMSInvalidStateException"):
        kms.enable_key(KeyId=key["KeyId"])
    assert sandbox.inventory() == []
