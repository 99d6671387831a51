//! User data as a plan shows it. What eksact wrote stays readable. The user's own scripts and settings may hold secrets in
//! any form, so each is hidden whole.

use super::hidden;

const HEADING: &str = "# eksact user data, format ";

/// How the lines that eksact writes for Windows begin.
const POWERSHELL: [&str; 16] = [
    "<powershell>",
    "</powershell>",
    HEADING,
    "# pod network: ",
    "New-Item -ItemType Directory -Force -Path 'C:/ProgramData/eksact/",
    "Set-Content -Encoding Ascii -Path 'C:/ProgramData/eksact/",
    "& $EKSBootstrapScriptFile -EKSClusterName '",
    "[string]$EKSBootstrapScriptFile = ",
    "[string]$EKSClusterName = ",
    "[string]$APIServerEndpoint = ",
    "[string]$Base64ClusterCA = ",
    "[string]$ServiceCIDR = ",
    "[string]$DNSClusterIP = ",
    "[string]$ContainerRuntime = ",
    "[string]$KubeletExtraArgs = ",
    "$KubeletExtraArgsMap = ",
];

pub(super) fn only_ours(text: &str) -> String {
    if text.is_empty() {
        String::new()
    } else if !text.contains(HEADING) {
        hidden(text)
    } else if let Some(boundary) = text.lines().nth(1).and_then(|line| line.split_once("boundary=\"")) {
        parts(text, &format!("--{}", boundary.1.trim_end_matches('"')))
    } else if text.starts_with("<powershell>") {
        lines(text, |line| POWERSHELL.iter().any(|start| line.starts_with(start)))
    } else {
        let mut is_kubernetes = true;
        lines(text, |line| {
            if line.starts_with('[') {
                is_kubernetes = line.starts_with("[settings.kubernetes") && !line.contains("credential-providers");
            }
            is_kubernetes || line.starts_with('[') || line.is_empty()
        })
    }
}

fn parts(text: &str, boundary: &str) -> String {
    let is_join = |body: &str| {
        let script = body.strip_prefix("#!/bin/bash\n/etc/eks/bootstrap.sh '");
        script.is_some_and(|script| script.lines().skip(1).all(|line| line.is_empty() || line.starts_with("  --")))
    };
    let part = |part: &str| match part.split_once("\n\n") {
        Some((headers, body)) if !(body.is_empty() || body.contains(HEADING) || is_join(body)) => {
            format!("{headers}\n\n{}\n", hidden(body))
        }
        _ => part.to_owned(),
    };
    text.split(boundary).map(part).collect::<Vec<_>>().join(boundary)
}

/// Each run of lines that are not ours becomes one digest.
fn lines(text: &str, mut is_ours: impl FnMut(&str) -> bool) -> String {
    let marked: Vec<(bool, &str)> = text.lines().map(|line| (is_ours(line), line)).collect();
    let run = |run: &[(bool, &str)]| {
        let joined = run.iter().map(|(_, line)| *line).collect::<Vec<_>>().join("\n");
        (if run.iter().all(|(ours, _)| *ours) { joined } else { hidden(&joined) }) + "\n"
    };
    marked.chunk_by(|one, next| one.0 == next.0).map(run).collect()
}
