//! Trust anchors. There is no Private CA here, so a source is always a bundle of certificates.

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

use super::{ANCHOR, SERVICE};
use crate::error::AwsResult;
use crate::iam;
use crate::operation::Call;
use crate::wire::Params;

/// Whether the DER has the extension basicConstraints, 2.5.29.19, with `cA` true (RFC 5280, 4.2.1.9).
fn is_authority(der: &[u8]) -> bool {
    let mut after_name = (0..der.len()).filter_map(|start| der[start..].strip_prefix(&[0x06, 0x03, 0x55, 0x1d, 0x13]));
    after_name.any(|rest| {
        let after_critical = rest.strip_prefix(&[0x01, 0x01, 0xff]).unwrap_or(rest);
        matches!(after_critical, [0x04, _, 0x30, 3..=0x7f, 0x01, 0x01, 0xff, ..])
    })
}

fn read_source(source: &Params) -> AwsResult<Value> {
    source.choice("sourceType", &["CERTIFICATE_BUNDLE"])?.ok_or_else(|| source.missing("sourceType"))?;
    let bundle = source.need::<Params>("sourceData")?.need_text("x509CertificateData", 1..=204_800)?;
    let parsed = CertificateDer::pem_slice_iter(bundle.as_bytes()).collect::<Result<Vec<_>, _>>().unwrap_or_default();
    if parsed.is_empty() || parsed.iter().any(|it| rustls::RootCertStore::empty().add(it.clone()).is_err()) {
        return Err(source.invalid("x509CertificateData must hold PEM-encoded certificates."));
    }
    // The text is AWS's, as many public setup guides quote it.
    if !parsed.iter().all(|certificate| is_authority(certificate)) {
        return Err(source.invalid("Incorrect basic constraints for CA certificate."));
    }
    Ok(source.to_json())
}

pub(super) fn create(call: Call) -> AwsResult<Value> {
    let source = read_source(&call.params.need("source")?)?;
    let (mut cloud, reply) = ANCHOR.create(call, Value::Null, json!({"source": source}))?;
    iam::ensure_service_linked_role(&mut cloud, SERVICE);
    Ok(reply)
}

pub(super) fn update(call: Call) -> AwsResult<Value> {
    let source = call.params.get("source")?.as_ref().map(read_source).transpose()?;
    ANCHOR.update(call, json!({"source": source}))
}
