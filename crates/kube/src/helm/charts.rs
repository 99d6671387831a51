//! Getting a chart, and running its templates.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use async_trait::async_trait;
use eksact_model::resources::software::{ChartFacts, HelmRelease, ReadChart};
use eksact_model::{Fault, FaultClass, Handler, Scope, digest};
use serde_json::Value;
use tokio::sync::{Mutex, OnceCell};
use walkdir::WalkDir;

use super::Helm;
use super::program::failure;
use crate::fault::Asked;

/// The folder of each chart that has been downloaded. A plan and its run share them.
pub(super) type Downloads = Mutex<BTreeMap<ReadChart, Arc<OnceCell<PathBuf>>>>;

/// The objects in Helm's output, each with the file that it comes from.
pub(super) fn objects_in(text: &str) -> Result<Vec<(&str, Value)>, Fault> {
    let mut objects = Vec::new();
    // Helm, unlike YAML, lets a later key stand over an earlier one.
    let options =
        || serde_saphyr::options! { duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins, budget: None };
    for part in text.trim_start_matches("---\n# Source: ").split("\n---\n# Source: ") {
        let Some((source, documents)) = part.split_once('\n') else { continue };
        let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(documents, options())
            .map_err(|_| failure("template", &format!("{source} does not give YAML that can be read")))?;
        for mut document in documents {
            let is_list = document["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
            let items = document.get_mut("items").filter(|_| is_list).and_then(Value::as_array_mut).map(std::mem::take);
            objects.extend(items.unwrap_or_else(|| vec![document]).into_iter().map(|object| (source, object)));
        }
    }
    Ok(objects)
}

/// As with Docker, a registry on this machine is spoken to without TLS.
fn is_on_loopback(reference: &str) -> bool {
    let host = reference.parse::<http::Uri>().ok().and_then(|uri| uri.host().map(str::to_owned)).unwrap_or_default();
    reference.starts_with("oci://") && ["localhost", "127.0.0.1", "[::1]"].contains(&host.as_str())
}

fn digest_of(folder: &Path) -> io::Result<String> {
    let mut files = String::new();
    let is_chart = |entry: &walkdir::DirEntry| entry.file_name() != ".git";
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_chart) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let (name, content) = (entry.path().strip_prefix(folder).unwrap_or(entry.path()), fs::read(entry.path())?);
            files += &format!("{} {}\n", name.display(), digest(&content.escape_ascii().to_string(), 32));
        }
    }
    Ok(digest(&files, 16))
}

impl Helm {
    async fn folder_of(&self, wanted: &ReadChart) -> Result<PathBuf, Fault> {
        let name = &wanted.chart.name;
        if wanted.chart.is_folder() {
            let refused =
                || Fault::new(FaultClass::Rejected, format!("read {name}"), "local files are not allowed here");
            return self.program.settings.folder.as_ref().map(|folder| folder.join(name)).ok_or_else(refused);
        }
        let download = self.charts.lock().await.entry(wanted.clone()).or_default().clone();
        download.get_or_try_init(|| self.pull(wanted)).await.cloned()
    }

    async fn pull(&self, ReadChart { chart, version }: &ReadChart) -> Result<PathBuf, Fault> {
        let parent = self.program.scratch().await?;
        let mut arguments: Vec<OsString> = vec!["pull".into(), "--untar".into(), "--untardir".into(), (&parent).into()];
        arguments.extend(chart.repo.iter().map(|repo| format!("--repo={repo}").into()));
        arguments.extend(version.iter().map(|version| format!("--version={version}").into()));
        arguments.extend(is_on_loopback(&chart.name).then(|| "--plain-http".into()));
        arguments.extend(["--".into(), (&chart.name).into()]);
        self.program.run(arguments, None, None).await?.map_err(|words| failure("pull", &words))?;
        let mut folders = fs::read_dir(&parent).into_iter().flatten().flatten().map(|entry| entry.path());
        folders.find(|folder| folder.join("Chart.yaml").is_file()).ok_or_else(|| failure("pull", "it gave no chart"))
    }

    pub(super) async fn folder_for(&self, release: &HelmRelease) -> Result<PathBuf, Fault> {
        self.folder_of(&ReadChart { chart: release.chart.clone(), version: Some(release.version.clone()) }).await
    }

    /// Runs `helm VERB … NAME CHART` with the release's values.
    pub(super) async fn run_on_chart(
        &self,
        verb: &str,
        release: &HelmRelease,
        flags: Vec<String>,
        kubeconfig: Option<&Value>,
    ) -> Result<Result<String, String>, Fault> {
        let mut arguments: Vec<OsString> = [verb, "--values=-"].map(Into::into).into();
        arguments.extend(flags.into_iter().map(Into::into));
        arguments.extend(["--".into(), (&release.name).into(), self.folder_for(release).await?.into()]);
        self.program.run(arguments, Some(&release.values), kubeconfig).await
    }

    /// `flags` say which version of Kubernetes, and which APIs, the templates see.
    pub(super) async fn template(
        &self,
        release: &HelmRelease,
        mut flags: Vec<String>,
        kubeconfig: Option<&Value>,
    ) -> Result<Result<String, String>, Fault> {
        flags.extend(["--include-crds".to_owned(), format!("--namespace={}", release.namespace)]);
        self.run_on_chart("template", release, flags, kubeconfig).await
    }

    pub(super) async fn api_flags(&self, scope: &Scope) -> Result<Vec<String>, Fault> {
        let groups = self.kube.client(scope).await?.list_api_groups().await.asked("list the API groups")?.groups;
        Ok(groups
            .into_iter()
            .flat_map(|group| group.versions)
            .map(|it| format!("--api-versions={}", it.group_version))
            .collect())
    }

    /// What is under `crds/` in the chart, and in those of its subcharts that the values leave on.
    pub(super) async fn definitions(&self, scope: &Scope, release: &HelmRelease) -> Result<Vec<Value>, Fault> {
        let arguments = ["show".into(), "crds".into(), "--".into(), self.folder_for(release).await?.into_os_string()];
        if self.program.run(arguments, None, None).await?.map_err(|words| failure("show", &words))?.trim().is_empty() {
            return Ok(Vec::new());
        }
        let server = self.kube.client(scope).await?.apiserver_version().await.asked("read the version")?;
        let mut flags = self.api_flags(scope).await?;
        flags.push(format!("--kube-version={}", server.git_version));
        let text = self.template(release, flags, None).await?.map_err(|words| failure("template", &words))?;
        let is_definition = |source: &str| source.contains("/crds/") && !source.contains("/templates/");
        Ok(objects_in(&text)?
            .into_iter()
            .filter(|(source, _)| is_definition(source))
            .map(|(_, object)| object)
            .collect())
    }
}

#[async_trait]
impl Handler<ReadChart> for Helm {
    async fn handle(&self, _: &Scope, wanted: &ReadChart) -> Result<ChartFacts, Fault> {
        let folder = self.folder_of(wanted).await?;
        let unreadable =
            |why: String| Fault::new(FaultClass::Rejected, format!("read {}/Chart.yaml", wanted.chart.name), why);
        #[derive(serde::Deserialize)]
        struct About {
            version: String,
        }
        let text = fs::read_to_string(folder.join("Chart.yaml")).map_err(|error| unreadable(error.to_string()))?;
        let About { version } = serde_saphyr::from_str(&text).map_err(|error| unreadable(error.to_string()))?;
        if wanted.chart.is_folder() {
            return Ok(ChartFacts {
                version,
                digest: Some(digest_of(&folder).map_err(|error| unreadable(error.to_string()))?),
            });
        }
        // The release will ask for it by its exact version.
        let exact = ReadChart { chart: wanted.chart.clone(), version: Some(version.clone()) };
        self.charts.lock().await.entry(exact).or_insert_with(|| Arc::new(OnceCell::from(folder)));
        Ok(ChartFacts { version, digest: None })
    }
}
