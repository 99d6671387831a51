//! Imported SSH keys.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::State;
use super::describe::{self, Described, Listing, TAGS, show};
use super::state::add;
use super::tags::tags_for;
use crate::cloud::Cloud;
use crate::error::{AwsError, AwsResult, refuse};
use crate::operation::{Call, Operation};

pub const OPERATIONS: &[Operation] = &[
    Operation::write("ImportKeyPair", import),
    Operation::write("DeleteKeyPair", delete),
    Operation::read("DescribeKeyPairs", describe),
];

const NOT_FOUND: &str = "InvalidKeyPair.NotFound";

#[derive(Clone)]
pub struct KeyPair {
    pub name: String,
    pub kind: &'static str,
    blob: Vec<u8>,
}

impl KeyPair {
    pub fn named<'a>(ec2: &'a State, name: &str) -> AwsResult<&'a Self> {
        let key = ec2.key_pairs.values().find(|key| key.name == name);
        key.ok_or_else(|| AwsError::bad(NOT_FOUND, format!("The key pair '{name}' does not exist")))
    }

    /// EC2 takes RSA and ED25519 keys. The encoded key starts by repeating its algorithm (RFC 4253, 6.6).
    fn parse(name: String, material: &str) -> Option<Self> {
        let text = String::from_utf8(STANDARD.decode(material).ok()?).ok()?;
        let mut words = text.split_whitespace();
        let (algorithm, blob) = (words.next()?, STANDARD.decode(words.next()?).ok()?);
        let kind = ["rsa", "ed25519"].into_iter().find(|kind| algorithm.strip_prefix("ssh-") == Some(kind))?;
        blob.get(4..)?.starts_with(algorithm.as_bytes()).then_some(Self { name, kind, blob })
    }
}

impl Described for KeyPair {
    const LISTING: Listing = Listing {
        id: ("KeyPairId", "keyPairId"),
        set: "keySet",
        pages: None,
        filters: &[("fingerprint", "keyFingerprint"), ("key-name", "keyName"), ("key-pair-id", "keyPairId"), TAGS],
    };
    const BY_NAME: Option<(&str, &str, &str)> = Some(("KeyName", "keyName", NOT_FOUND));

    fn render(&self, _: &Cloud) -> Value {
        // The fingerprint is AWS's for ED25519. For RSA it has the form of AWS's MD5, but not its value.
        let digest = Sha256::digest(&self.blob);
        let pairs: Vec<String> = digest.iter().take(16).map(|byte| format!("{byte:02x}")).collect();
        json!({
            "keyName": self.name,
            "keyType": self.kind,
            "keyFingerprint": if self.kind == "rsa" { pairs.join(":") } else { STANDARD.encode(digest) },
            // EC2 puts the key's name in place of its comment.
            "publicKey": format!("ssh-{} {} {}\n", self.kind, STANDARD.encode(&self.blob), self.name),
        })
    }
}

fn describe(call: Call) -> AwsResult<Value> {
    let with_keys = call.params.flag("IncludePublicKey")?;
    let mut reply = describe::describe::<KeyPair>(call)?;
    let keys = reply["keySet"].as_array_mut().into_iter().flatten();
    keys.filter(|_| !with_keys).for_each(|key| key["publicKey"] = Value::Null);
    Ok(reply)
}

fn import(call: Call) -> AwsResult<Value> {
    let name = call.params.need_text("KeyName", 1..=255)?;
    let Some(key) = KeyPair::parse(name, &call.params.need::<String>("PublicKeyMaterial")?) else {
        refuse!("InvalidKey.Format", "Key is not in valid OpenSSH public key format");
    };
    let tags = tags_for::<KeyPair>(&call.params)?;
    let cloud = &mut call.open()?;
    if KeyPair::named(cloud.ec2, &key.name).is_ok() {
        refuse!("InvalidKeyPair.Duplicate", "The keypair already exists");
    }
    let id = add(cloud, tags, |_| key);
    let mut shown = show::<KeyPair>(cloud, &id)?;
    (shown["keyType"], shown["publicKey"]) = (Value::Null, Value::Null);
    Ok(shown)
}

/// A name that does not exist is no error; an ID is.
fn delete(call: Call) -> AwsResult<Value> {
    let id: Option<String> = call.params.get("KeyPairId")?;
    let name: Option<String> = if id.is_some() { None } else { Some(call.params.need("KeyName")?) };
    let ec2 = call.open()?.ec2;
    id.iter().try_for_each(|id| ec2.find::<KeyPair>(id).map(drop))?;
    let id = id.or_else(|| ec2.ids_where(|key: &KeyPair| Some(&key.name) == name.as_ref()).pop());
    id.iter().for_each(|id| drop(ec2.remove::<KeyPair>(id)));
    Ok(json!({"return": true, "keyPairId": id}))
}
