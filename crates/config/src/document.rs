//! A file that has been read: its text, what it says, and what is wrong with it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use eksact_model::free_form::FreeForm;
use eksact_model::spec::ClusterConfig;
use eksact_model::{Code, FieldPath, Finding, Segment};

use crate::decode::{self, Omissions};
use crate::letter_case::respelled;
use crate::overlay::{Merger, with_paths_in};
use crate::privacy::Scalars;
use crate::source::Source;
use crate::wording::quote;
use crate::yaml::{self, Content, Node};
use crate::{LocatedFinding, checks};

/// How to read a file.
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    /// The values for `${NAME}`. With `None`, nothing is substituted.
    pub expand_env: Option<BTreeMap<String, String>>,
}

/// One of several files that are merged.
#[derive(Debug, Clone)]
pub struct File<'a> {
    /// Only for messages.
    pub name: &'a str,
    pub bytes: &'a [u8],
    /// Where its relative paths start, seen from where the first file's do. Empty if that is the same place.
    pub folder: PathBuf,
}

/// A file that has been read: its text, what it says, and what is wrong with it.
#[derive(Debug, Clone)]
pub struct Document {
    name: String,
    source: Source,
    root: Option<Node>,
    omissions: Omissions,
    spec: Option<ClusterConfig>,
    findings: Vec<LocatedFinding>,
    free_form: FreeForm,
}

impl Document {
    /// Reads a file. Whatever is wrong with it is in [`findings`](Self::findings). `name` is only for messages.
    pub fn read(name: &str, bytes: &[u8], options: ReadOptions) -> Self {
        let (source, unreadable) = Source::decode(bytes);
        let mut findings = Vec::from_iter(unreadable);
        let variables = options.expand_env.as_ref();
        let root = findings.is_empty().then(|| tree(&source, variables, &mut findings)).flatten();
        Self::from_tree(name, source, root, variables, findings)
    }

    /// Reads several files as one. Later ones win.
    pub fn merge(files: &[File<'_>], options: ReadOptions) -> Self {
        let (source, mut findings) = Source::decode_all(files);
        let variables = options.expand_env.as_ref();
        let root = findings.is_empty().then(|| tree(&source, variables, &mut findings)).flatten();
        let name = files.iter().map(|file| file.name).collect::<Vec<_>>().join(" + ");
        Self::from_tree(&name, source, root, variables, findings)
    }

    /// The name of each of several merged files, and its part of [`text`](Self::text).
    pub fn files(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        self.source.parts().iter().map(|part| (part.name.as_str(), part.span.clone()))
    }

    /// A document for a spec that was made in code. It is written out and read like any file, so that it gets every
    /// check and its findings have lines to point at.
    pub fn from_spec(name: &str, spec: &ClusterConfig) -> Self {
        Self::read(name, crate::to_yaml(spec).as_bytes(), ReadOptions::default())
    }

    /// Reads a tree whose spans are in `source`. `findings` are those of the stages before.
    pub(crate) fn from_tree(
        name: &str,
        source: Source,
        root: Option<Node>,
        variables: Option<&BTreeMap<String, String>>,
        mut findings: Vec<LocatedFinding>,
    ) -> Self {
        let (value, omissions) = root
            .as_ref()
            .map(|root| decode::decode(root, source.text(), variables.is_some(), &mut findings))
            .unwrap_or_default();
        let spec = value.map(serde_json::from_value).transpose().unwrap_or_else(|error| {
            findings.push(LocatedFinding::unplaced(Finding::error(
                Code::InvalidValue,
                format!("the file cannot be read: {error}"),
            )));
            None
        });

        let scalars = Scalars::of(root.as_ref(), source.text());
        let reread = |values: &_| tree(&source, Some(values), &mut Vec::new());
        let free_form = scalars.free_form(source.text(), variables, reread);

        let mut document =
            Self { name: name.to_owned(), source, root, omissions, spec, findings: Vec::new(), free_form };
        let across_fields = document.spec.as_mut().map(checks::run).unwrap_or_default();
        findings.extend(
            across_fields
                .into_iter()
                .filter(|finding| !document.follows_from_error(finding))
                .map(|f| document.with_spans(f)),
        );
        document.findings = document.source.report(findings);
        scalars.unquote(&document.free_form, &mut document.findings);
        document
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The decoded text, with `\n` line ends. Spans are offsets into it. Variables are not substituted in it.
    pub fn text(&self) -> &str {
        self.source.text()
    }

    /// The same, fit to be quoted in a log: it has stars for all that is not known to be plain.
    pub fn quotable_text(&self) -> String {
        Scalars::of(self.root.as_ref(), self.text()).starred(self.text())
    }

    pub fn free_form(&self) -> &FreeForm {
        &self.free_form
    }

    /// Errors and warnings, in the order of the file.
    pub fn findings(&self) -> &[LocatedFinding] {
        &self.findings
    }

    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(LocatedFinding::is_error)
    }

    /// What the file says. `None` if it is not YAML or not a ClusterConfig.
    ///
    /// If there are errors, this lacks the bad values and has empty text for missing names. It is then fit for further
    /// checks, and never for a plan.
    pub fn spec(&self) -> Option<&ClusterConfig> {
        self.spec.as_ref()
    }

    /// Finds the places of a finding whose paths are those of [`spec`](Self::spec).
    ///
    /// A field that the file omits is shown at its nearest parent, and one that is merged in at its anchor.
    pub fn locate(&self, finding: Finding) -> LocatedFinding {
        self.source.with_lines(self.with_spans(finding))
    }

    /// Whether a finding about [`spec`](Self::spec) points at a bad value that was left out, or at what held it.
    ///
    /// Such a finding may only repeat an error that is already reported, so it is best not shown.
    pub fn follows_from_error(&self, finding: &Finding) -> bool {
        !self.omissions.invalid.is_empty()
            && finding.places.iter().any(|place| self.omissions.invalid.contains(&self.find(&place.path).0))
    }

    /// Whether [`spec`](Self::spec) may lack some of what the file meant to say in this field, because of an error.
    pub fn has_error_in(&self, path: &FieldPath) -> bool {
        self.omissions.invalid.contains(path)
    }

    /// Warnings for local files that the file names and that are not there. This alone touches the disk.
    ///
    /// Relative paths start at `folder`, and `~/` at `home`.
    pub fn missing_files(&self, folder: &Path, home: Option<&Path>) -> Vec<LocatedFinding> {
        let named = self.spec.iter().flat_map(checks::local_files);
        let missing = named.filter(|(file, _)| match file.strip_prefix("~/") {
            Some(rest) => !home.is_some_and(|home| home.join(rest).exists()),
            None => !folder.join(file).exists(),
        });
        let warn = |(file, path)| {
            Finding::warning(Code::UnusableFile, format!("the file {} does not exist here", quote(file))).at(path)
        };
        missing.map(|file| self.locate(warn(file).remedy("it must be there for `plan` and `apply`"))).collect()
    }

    fn with_spans(&self, mut finding: Finding) -> LocatedFinding {
        let places = std::mem::take(&mut finding.places);
        places.into_iter().fold(LocatedFinding::unplaced(finding), |located, place| {
            let (path, span) = self.find(&place.path);
            located.and(&span, Some(path), place.label.as_deref())
        })
    }

    /// The file's own path for a path of the spec, which differ after a dropped list item, and the span nearest to it.
    fn find(&self, spec_path: &FieldPath) -> (FieldPath, Range<usize>) {
        let mut node = self.root.as_ref();
        let mut span = node.map_or(&(0..0), |root| &root.span);
        let mut path = FieldPath::default();
        for segment in spec_path.segments() {
            let child = match segment {
                Segment::Key(key) => {
                    path = path.key(key);
                    node.and_then(|map| map.entry(key)).map(|entry| (&entry.value, entry.focus()))
                }
                Segment::Index(index) => {
                    let index =
                        *self.omissions.kept_items.get(&path).and_then(|kept| kept.get(*index)).unwrap_or(index);
                    path = path.index(index);
                    // Taints may be written as a map.
                    let entry = || node?.entries().get(index).map(|entry| (&entry.value, &entry.key_span));
                    node.and_then(|list| list.items().get(index)).map(|item| (item, &item.span)).or_else(entry)
                }
            };
            node = child.map(|(child, _)| child);
            span = child.map_or(span, |(_, span)| span);
        }
        (path, span.clone())
    }
}

/// What the file says, or all of several files together.
fn tree(
    source: &Source,
    variables: Option<&BTreeMap<String, String>>,
    findings: &mut Vec<LocatedFinding>,
) -> Option<Node> {
    if source.parts().is_empty() {
        return Some(respelled(&choose(yaml::parse(source.text(), variables, findings)?, findings)?, findings));
    }
    let (mut merged, mut is_whole) = (None, true);
    for part in source.parts() {
        let (text, mut own) = (source.text().get(part.span.clone()).unwrap_or_default(), Vec::new());
        let documents = yaml::parse(text, variables, &mut own);
        let root = documents.and_then(|documents| choose(documents, &mut own)).map(|root| respelled(&root, &mut own));
        findings.extend(own.into_iter().map(|finding| finding.moved_by(part.span.start)));
        let Some(root) = root.map(|root| with_paths_in(&part.folder, &root.moved_by(part.span.start))) else {
            is_whole = false;
            continue;
        };
        merged = Some(match &merged {
            Some(base) => Merger(findings).merge(base, &root),
            None => Merger(findings).added(&root),
        });
    }
    merged.filter(|_| is_whole)
}

/// Picks the ClusterConfig among a file's documents.
fn choose(documents: Vec<Node>, findings: &mut Vec<LocatedFinding>) -> Option<Node> {
    let mut report = |finding, node: &Node| {
        findings.push(LocatedFinding::at(finding, node.entry("kind").map_or(&node.span, |kind| kind.focus())))
    };
    let (mut ours, others): (Vec<_>, Vec<_>) =
        documents.into_iter().partition(|document| foreign_kind(document).is_none());
    if ours.is_empty() {
        let is_cluster_api =
            |document: &&Node| text_of(document, "apiVersion").is_some_and(|v| v.contains("cluster.x-k8s.io/"));
        let start = "start with `apiVersion: eksctl.io/v1alpha5` and `kind: ClusterConfig`";
        match (others.iter().find(is_cluster_api), others.first()) {
            (Some(manifest), _) => {
                let finding =
                    Finding::error(Code::WrongDocument, "the file holds Cluster API manifests, not a ClusterConfig");
                report(finding.remedy("`eksact convert -f` makes a ClusterConfig from them"), manifest);
            }
            (None, Some(other)) => report(
                Finding::error(Code::WrongDocument, "the file holds no document of kind ClusterConfig").remedy(start),
                other,
            ),
            (None, None) => findings
                .push(LocatedFinding::unplaced(Finding::error(Code::WrongDocument, "the file is empty").remedy(start))),
        }
        return None;
    }
    for other in &others {
        let kind = quote(foreign_kind(other).unwrap_or_default());
        let skipped =
            Finding::warning(Code::WrongDocument, format!("this {kind} is not a ClusterConfig, and is not applied"));
        report(
            skipped
                .remedy("to apply it, move it to a file of its own and name that under `beforeNodes` or `afterNodes`"),
            other,
        );
    }
    let chosen = ours.remove(ours.iter().position(|document| document.get("kind").is_some()).unwrap_or_default());
    for extra in ours.iter().filter(|document| !document.is_blank()) {
        let finding = match extra.get("kind") {
            Some(_) => Finding::error(Code::WrongDocument, "the file holds a second ClusterConfig document")
                .remedy("keep one in each file"),
            None => {
                Finding::error(Code::WrongDocument, "this document has no `kind`, and is not part of the ClusterConfig")
                    .remedy("remove the `---` that parts them")
            }
        };
        report(finding, extra);
    }
    Some(chosen).filter(|chosen| !matches!(chosen.content, Content::Broken))
}

fn text_of<'a>(document: &'a Node, key: &str) -> Option<&'a str> {
    document.get(key)?.text()
}

/// The kind of a document that is plainly another program's, and not a ClusterConfig with a slip in its header.
fn foreign_kind(document: &Node) -> Option<&str> {
    let (kind, version) = (text_of(document, "kind")?, text_of(document, "apiVersion")?);
    (kind != "ClusterConfig" && !version.starts_with("eksctl.io/")).then_some(kind)
}
