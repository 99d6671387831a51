//! Checks Signature Version 4 (IAM User Guide, "Create a signed AWS API request").

use std::collections::BTreeMap;

use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sha2::{Digest, Sha256};

use crate::error::{AwsError, AwsResult};
use crate::wire::Request;

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
pub const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// STS honours a presigned URL for this long whatever its expiry says (aws-iam-authenticator, pkg/token/token.go).
const LIFETIME_SECONDS: i64 = 15 * 60;

/// What a request says of its own signature.
pub struct Signature {
    pub access_key: String,
    pub session_token: Option<String>,
    pub region: String,
    pub service: String,
    day: String,
    time: String,
    signed_headers: String,
    digest: String,
}

fn incomplete(part: &str) -> AwsError {
    AwsError::bad("IncompleteSignature", format!("The request's signature lacks a valid {part}."))
}

impl Signature {
    pub fn read(request: &Request) -> AwsResult<Self> {
        let mut parts = BTreeMap::new();
        if let Some(header) = request.header("authorization") {
            let (algorithm, rest) = header.split_once(' ').ok_or_else(|| incomplete("Algorithm"))?;
            let pairs = rest.split(',').filter_map(|pair| pair.trim().split_once('='));
            let beside = [("Date", "x-amz-date"), ("Security-Token", "x-amz-security-token")];
            let beside = beside.into_iter().filter_map(|(part, header)| Some((part, request.header(header)?)));
            let all = pairs.chain(beside).chain([("Algorithm", algorithm)]);
            parts.extend(all.map(|(part, value)| (part.to_owned(), value.to_owned())));
        } else {
            let pairs = query_pairs(request.query);
            parts.extend(pairs.filter_map(|(key, value)| Some((key.strip_prefix("X-Amz-")?.to_owned(), value))));
        }
        if parts.is_empty() {
            return Err(AwsError::new(403, "MissingAuthenticationToken", "Request is missing Authentication Token"));
        }
        let part = |name: &str| parts.get(name).cloned().ok_or_else(|| incomplete(name));
        if part("Algorithm")? != ALGORITHM {
            return Err(incomplete("Algorithm"));
        }
        let credential = part("Credential")?;
        let [access_key, day, region, service, "aws4_request"] = credential.split('/').collect::<Vec<_>>()[..] else {
            return Err(incomplete("Credential"));
        };
        Ok(Self {
            access_key: access_key.to_owned(),
            session_token: parts.get("Security-Token").cloned(),
            region: region.to_owned(),
            service: service.to_owned(),
            day: day.to_owned(),
            time: part("Date")?,
            signed_headers: part("SignedHeaders")?,
            digest: part("Signature")?,
        })
    }

    pub fn verify(&self, request: &Request, secret: &str, now: Timestamp) -> AwsResult<()> {
        let mismatch = |message: String| AwsError::new(403, "SignatureDoesNotMatch", message);
        let signed_at = jiff::civil::DateTime::strptime("%Y%m%dT%H%M%SZ", &self.time)
            .and_then(|time| jiff::tz::Offset::UTC.to_timestamp(time))
            .map_err(|_| incomplete("Date"))?;
        if self.time.get(..8) != Some(&self.day) || !self.signed_headers.split(';').any(|name| name == "host") {
            return Err(incomplete("date in its scope, or a signed Host"));
        }
        if (now.as_second() - signed_at.as_second()).abs() > LIFETIME_SECONDS {
            return Err(mismatch(format!("Signature expired: {} is more than 15 minutes from now.", self.time)));
        }
        let scope = [self.day.as_str(), &self.region, &self.service, "aws4_request"];
        let hashed = hex::encode(Sha256::digest(self.canonical_request(request)));
        let text = format!("{ALGORITHM}\n{}\n{}\n{hashed}", self.time, scope.join("/"));
        let key = scope.iter().fold(format!("AWS4{secret}").into_bytes(), |key, part| hmac(&key, part));
        if hex::encode(hmac(&key, &text)) != self.digest {
            return Err(mismatch(
                "The request signature we calculated does not match the signature you provided.".into(),
            ));
        }
        Ok(())
    }

    fn canonical_request(&self, request: &Request) -> String {
        let encode = |text: &str| utf8_percent_encode(text, RESERVED).to_string();
        // Every service but S3 encodes the path a second time.
        let path: Vec<String> = request.path.split('/').map(encode).collect();
        let signed = query_pairs(request.query).filter(|(key, _)| key != "X-Amz-Signature");
        let mut query: Vec<_> = signed.map(|(key, value)| (encode(&key), encode(&value))).collect();
        query.sort();
        let query: Vec<String> = query.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let mut headers = String::new();
        for name in self.signed_headers.split(';') {
            let values = request.headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
            let values: Vec<_> = values.map(|value| value.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
            headers += &format!("{name}:{}\n", values.join(","));
        }
        let body = hex::encode(Sha256::digest(request.body));
        [request.method, &path.join("/"), &query.join("&"), &headers, &self.signed_headers, &body].join("\n")
    }
}

fn query_pairs(query: &str) -> impl Iterator<Item = (String, String)> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let pairs = query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    pairs.map(move |(key, value)| (decode(key), decode(value)))
}

fn hmac(key: &[u8], text: &str) -> Vec<u8> {
    // HMAC takes a key of any length.
    Hmac::<Sha256>::new_from_slice(key)
        .map(|mac| mac.chain_update(text).finalize().into_bytes().to_vec())
        .unwrap_or_default()
}
