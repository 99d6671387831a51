//! Finds etcd, the Kubernetes servers and Helm, installing them from conda-forge where the machine has none.

use std::collections::BTreeMap;
use std::env;
use std::fs::{self, File};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

/// The minor versions that conda-forge builds.
const PACKAGED: RangeInclusive<u32> = 29..=34;
const SERVERS: [&str; 4] = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];
const INSTALLERS: [&str; 4] = ["micromamba", "mamba", "conda", "pixi"];

/// The four programs of a control plane.
#[derive(Debug, Clone)]
pub struct Binaries {
    /// The `N` of Kubernetes 1.N, as kube-apiserver reports it.
    pub minor: u32,
    pub(super) etcd: PathBuf,
    pub(super) apiserver: PathBuf,
    pub(super) controller_manager: PathBuf,
    pub(super) scheduler: PathBuf,
}

/// Why a program cannot be had.
#[derive(Debug, thiserror::Error)]
pub enum BinariesError {
    /// Nothing is installed, and nothing can install it.
    #[error(
        "no Kubernetes control plane was found: set KUBEBUILDER_ASSETS to a directory with etcd, kube-apiserver, \
         kube-controller-manager and kube-scheduler, or install micromamba, mamba, conda or pixi"
    )]
    Absent,
    /// Helm is not installed, and nothing can install it.
    #[error("helm was not found: put it on PATH, or install micromamba, mamba, conda or pixi")]
    HelmAbsent,
    /// The installer ran and failed.
    #[error("{what} could not be installed from conda-forge: {reason}")]
    Install {
        /// The program and version that were asked for.
        what: String,
        /// The installer's last line of output.
        reason: String,
    },
}

/// The binaries of Kubernetes 1.`minor`, or of the nearest version to be had. This blocks while it installs.
pub fn binaries(minor: u32) -> Result<Binaries, BinariesError> {
    static CHOSEN: Mutex<BTreeMap<u32, Binaries>> = Mutex::new(BTreeMap::new());
    let mut chosen = CHOSEN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(found) = chosen.get(&minor) {
        return Ok(found.clone());
    }
    let found = choose(minor)?;
    chosen.insert(minor, found.clone());
    Ok(found)
}

/// `EKSACT_KUBERNETES_INSTALL=false` keeps the sandbox to what the machine already has.
fn may_install() -> bool {
    env::var_os("EKSACT_KUBERNETES_INSTALL").is_none_or(|value| value != "false")
}

/// The control planes on this machine, in order of preference.
fn present() -> Vec<Binaries> {
    let assets: Vec<_> = env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from).into_iter().collect();
    let mut present: Vec<_> = [assets, search_path()].iter().filter_map(|dirs| inspect(dirs, None)).collect();
    present.extend(PACKAGED.filter_map(cached));
    present
}

fn choose(minor: u32) -> Result<Binaries, BinariesError> {
    let nearest = present().into_iter().min_by_key(|found| found.minor.abs_diff(minor));
    let packaged = minor.clamp(*PACKAGED.start(), *PACKAGED.end());
    match nearest {
        Some(found) if found.minor.abs_diff(minor) <= packaged.abs_diff(minor) => Ok(found),
        Some(found) => Ok(install(packaged).unwrap_or(found)),
        None => install(packaged),
    }
}

fn search_path() -> Vec<PathBuf> {
    env::var_os("PATH").map(|path| env::split_paths(&path).collect()).unwrap_or_default()
}

fn locate(name: &str, dirs: &[PathBuf]) -> Option<PathBuf> {
    let found = dirs.iter().map(|dir| dir.join(name)).find(|path| path.is_file())?;
    std::path::absolute(found).ok()
}

/// All four servers must be there: kubectl alone is not a control plane.
fn inspect(dirs: &[PathBuf], known_minor: Option<u32>) -> Option<Binaries> {
    let [etcd, apiserver, controller_manager, scheduler] = SERVERS.map(|name| locate(name, dirs));
    let (etcd, apiserver, controller_manager, scheduler) = (etcd?, apiserver?, controller_manager?, scheduler?);
    let minor = known_minor.or_else(|| reported_minor(&apiserver))?;
    Some(Binaries { minor, etcd, apiserver, controller_manager, scheduler })
}

fn reported_minor(apiserver: &Path) -> Option<u32> {
    let output = Command::new(apiserver).arg("--version").stdin(Stdio::null()).output().ok()?;
    String::from_utf8_lossy(&output.stdout).split_once("v1.")?.1.split('.').next()?.parse().ok()
}

fn cache() -> Option<PathBuf> {
    let base = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    Some(base.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("eksact/kubernetes"))
}

/// Where the programs of a folder of the cache are. The marker is written last, so an interrupted installation counts
/// as none.
fn installed(folder: &str) -> Option<[PathBuf; 2]> {
    let prefix = cache()?.join(folder);
    prefix.join("installed").is_file().then(|| [prefix.join("bin"), prefix.join(".pixi/envs/default/bin")])
}

fn cached(minor: u32) -> Option<Binaries> {
    inspect(&installed(&format!("1.{minor}"))?, Some(minor))
}

/// The `helm` on `PATH`, or else one from conda-forge in the sandbox's cache. This blocks while it installs.
pub fn helm() -> Result<PathBuf, BinariesError> {
    let cached = || locate("helm", &installed("helm")?);
    match locate("helm", &search_path()).or_else(cached) {
        Some(found) => Ok(found),
        None => {
            install_packages("Helm", "helm", &["kubernetes-helm".to_owned()], cached)?.ok_or(BinariesError::HelmAbsent)
        }
    }
}

/// The `kubectl` that came with a control plane in the sandbox's cache, unless `PATH` has one.
pub fn kubectl_off_path() -> Option<PathBuf> {
    let cached = || PACKAGED.rev().find_map(|minor| locate("kubectl", &installed(&format!("1.{minor}"))?));
    locate("kubectl", &search_path()).is_none().then(cached).flatten()
}

/// The kubelet of 1.`minor`, or the last that is packaged, with its version. It comes with the servers of that version.
pub(super) fn cached_kubelet(minor: u32) -> Option<(PathBuf, u32)> {
    let servers = cached(minor.min(*PACKAGED.end()))?;
    Some((servers.apiserver.with_file_name("kubelet"), servers.minor)).filter(|(path, _)| path.is_file())
}

fn install(minor: u32) -> Result<Binaries, BinariesError> {
    let packages = [format!("kubernetes-server=1.{minor}"), format!("kubernetes-client=1.{minor}"), "etcd".to_owned()];
    let version = format!("1.{minor}");
    install_packages(&format!("Kubernetes {version}"), &version, &packages, || cached(minor))?
        .ok_or(BinariesError::Absent)
}

/// Installs into a folder of the cache, and gives what `find` then finds. `None` if nothing here may install.
fn install_packages<T>(
    what: &str,
    folder: &str,
    packages: &[String],
    find: impl Fn() -> Option<T>,
) -> Result<Option<T>, BinariesError> {
    let installer = INSTALLERS.iter().find_map(|name| locate(name, &search_path())).filter(|_| may_install());
    let (Some(installer), Some(cache)) = (installer, cache()) else { return Ok(None) };
    let failed = |reason: String| BinariesError::Install { what: what.to_owned(), reason };
    let io_failed = |error: std::io::Error| failed(format!("{}: {error}", cache.display()));

    fs::create_dir_all(&cache).map_err(io_failed)?;
    let lock = File::create(cache.join("lock")).map_err(io_failed)?;
    lock.lock().map_err(io_failed)?;
    if let Some(installed_meanwhile) = find() {
        return Ok(Some(installed_meanwhile));
    }
    let prefix = cache.join(folder);
    if prefix.exists() {
        fs::remove_dir_all(&prefix).map_err(io_failed)?;
    }
    eprintln!("Installing {what} from conda-forge into {}", prefix.display());
    for mut command in commands(&installer, &prefix, packages) {
        let output = command.stdin(Stdio::null()).output().map_err(io_failed)?;
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            return Err(failed(complaint.trim().lines().last().unwrap_or("the installer failed").to_owned()));
        }
    }
    fs::write(prefix.join("installed"), "").map_err(io_failed)?;
    find().map(Some).ok_or_else(|| failed("the packages lack one of the programs".to_owned()))
}

fn commands(installer: &Path, prefix: &Path, packages: &[String]) -> Vec<Command> {
    let mut first = Command::new(installer);
    if installer.ends_with("pixi") {
        first.args(["init", "--channel", "conda-forge"]).arg(prefix);
        let mut add = Command::new(installer);
        add.args(["add", "--manifest-path"]).arg(prefix.join("pixi.toml")).args(packages);
        return vec![first, add];
    }
    first.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
    first.arg(prefix).args(packages);
    vec![first]
}

/// Makes sure that some control plane can run, whatever its version. The error is one line.
pub async fn ensure_binaries() -> Result<(), String> {
    let ensure = || if present().is_empty() { install(*PACKAGED.end()).map(drop) } else { Ok(()) };
    tokio::task::spawn_blocking(ensure).await.map_err(|error| error.to_string())?.map_err(|error| error.to_string())
}
