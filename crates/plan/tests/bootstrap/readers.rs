//! Reads user data as a node would, with parsers that share no code with the writers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fs};

use serde_json::Value;

fn parts(user_data: &str, media_type: &str) -> Vec<String> {
    let message = mailparse::parse_mail(user_data.as_bytes()).unwrap();
    assert_eq!(message.ctype.mimetype, "multipart/mixed");
    let parts = message.subparts.iter().filter(|part| part.ctype.mimetype == media_type);
    parts.map(|part| String::from_utf8(part.get_body_raw().unwrap()).unwrap()).collect()
}

pub fn scripts(user_data: &str) -> Vec<String> {
    parts(user_data, "text/x-shellscript")
}

pub fn node_configs(user_data: &str) -> Vec<Value> {
    parts(user_data, "application/node.eks.aws").iter().map(|part| serde_yaml_ng::from_str(part).unwrap()).collect()
}

pub fn toml_settings(user_data: &str) -> Value {
    toml::from_str::<Value>(user_data).unwrap()["settings"].clone()
}

/// What a boot left behind.
pub struct Booted {
    /// The arguments of the bootstrap script, by option. The cluster's name has the key "".
    pub options: BTreeMap<String, String>,
    pub drop_in: Option<Value>,
}

fn pairs(words: &[String]) -> BTreeMap<String, String> {
    words.as_chunks::<2>().0.iter().map(|[option, value]| (option.clone(), value.clone())).collect()
}

/// Runs the shell parts in bash, in a folder that stands for the node's disk. Of all programs, they can reach only
/// `mkdir`, `cat` and stand-ins for the bootstrap script and `curl`.
pub fn boot_shell(user_data: &str) -> Booted {
    static BOOTS: AtomicU32 = AtomicU32::new(0);
    let name = format!("node-{}-{}", std::process::id(), BOOTS.fetch_add(1, Ordering::Relaxed));
    let disk = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&disk).unwrap();
    let stand_ins = format!(
        r#"mkdir() {{ {} "$@"; }}; cat() {{ {}; }}
        curl() {{ local url="${{!#}}"; echo "some-${{url##*/}}"; }}
        function ./etc/eks/bootstrap.sh {{ printf '%s\0' '' "$@" > call; }}
        set -eu"#,
        program("mkdir").display(),
        program("cat").display(),
    );
    for script in scripts(user_data) {
        let script = script.replace(" /etc/", " ./etc/").replace("\n/etc/", "\n./etc/").replace(" /var/", " ./var/");
        let mut bash = Command::new(program("bash"));
        bash.args(["-c", &format!("{stand_ins}\n{script}")]).env_clear().env("PATH", "/nowhere").current_dir(&disk);
        let output = bash.output().unwrap();
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    }
    let call = fs::read_to_string(disk.join("call")).unwrap_or_default();
    let options = pairs(&call.split('\0').map(str::to_owned).collect::<Vec<_>>());
    let drop_in = fs::read_to_string(disk.join("etc/kubernetes/kubelet/eksact.conf.d/50-eksact.conf")).ok();
    fs::remove_dir_all(&disk).unwrap();
    Booted { options, drop_in: drop_in.map(|text| serde_json::from_str(&text).unwrap()) }
}

fn program(name: &str) -> PathBuf {
    env::split_paths(&env::var_os("PATH").unwrap()).map(|folder| folder.join(name)).find(|path| path.exists()).unwrap()
}

/// The words that a shell makes of a line, as the wrapper of Ubuntu's snap does with the kubelet's flags.
pub fn shell_words(line: &str) -> Vec<String> {
    let script = r#"declare -a words="($1)"; printf '%s\0' "${words[@]}""#;
    let mut bash = Command::new(program("bash"));
    bash.args(["-c", script, "", line]).env_clear().env("PATH", "/nowhere").current_dir(env!("CARGO_TARGET_TMPDIR"));
    String::from_utf8(bash.output().unwrap().stdout).unwrap().split_terminator('\0').map(str::to_owned).collect()
}

/// Splits a line by PowerShell's rules for single quotes (about_Quoting_Rules), which include the typographic ones.
fn powershell_words(line: &str) -> Vec<String> {
    let is_quote = |c: &char| "'\u{2018}\u{2019}\u{201a}\u{201b}".contains(*c);
    let (mut words, mut quoted, mut chars) = (vec![String::new()], false, line.chars().peekable());
    while let Some(c) = chars.next() {
        if is_quote(&c) && !(quoted && chars.next_if(is_quote).is_some()) {
            quoted = !quoted;
        } else if c == ' ' && !quoted {
            words.push(String::new());
        } else {
            words.last_mut().unwrap().push(c);
        }
    }
    assert!(!quoted, "{line}");
    words
}

pub fn boot_powershell(user_data: &str) -> Booted {
    let (script, after) = user_data.strip_prefix("<powershell>\n").unwrap().split_once("</powershell>").unwrap();
    assert_eq!(after, "\n");
    let options_of = |start: &str| {
        let line = script.lines().find_map(|line| line.strip_prefix(start))?;
        Some(pairs(&powershell_words(line.trim_end_matches(" 3>&1 4>&1 5>&1 6>&1"))))
    };
    Booted {
        options: options_of("& $EKSBootstrapScriptFile ").unwrap_or_default(),
        drop_in: options_of("Set-Content ").map(|options| serde_json::from_str(&options["-Value"]).unwrap()),
    }
}
