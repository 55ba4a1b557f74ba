//! Git's settings, and the files that they came from.

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::names::nul_fields;
use super::process::Invocation;
use super::{ATTRIBUTES, Git, Index, RepoPath};
use crate::caller::Environment;
use crate::error::Result;
use crate::system::Stamp;

/// In the order that git reads them. A later one wins.
#[derive(PartialEq, Eq)]
pub(crate) struct Config(Vec<Setting>);

#[derive(PartialEq, Eq)]
struct Setting {
    /// It may be relative to the worktree's root.
    file: Option<PathBuf>,
    key: BString,
    value: BString,
}

/// Two are equal only if git would judge the same files the same way, given the same rule files in the worktree.
#[derive(PartialEq, Eq)]
pub(crate) struct GlobalRules {
    config: std::sync::Arc<Config>,
    files: [Option<Stamp>; 4],
}

impl Config {
    pub(super) fn read(config: Invocation) -> Result<Self> {
        let listing = config.args(["--list", "--show-origin", "-z"]).run()?;
        let mut fields = nul_fields(&listing);
        let mut settings = Vec::new();
        while let (Some(origin), Some(setting)) = (fields.next(), fields.next()) {
            let (key, value) = setting.split_once_str("\n").unwrap_or((setting, b"true"));
            let file = origin.strip_prefix(b"file:");
            settings.push(Setting {
                file: file.map(|file| file.to_path_lossy().into()),
                key: key.into(),
                value: value.into(),
            });
        }
        Ok(Self(settings))
    }

    pub(crate) fn is_enabled(&self, key: &str, default: bool) -> bool {
        self.value(key).map_or(default, is_true)
    }

    pub(super) fn value(&self, key: &str) -> Option<&[u8]> {
        let mut settings = self.0.iter();
        let last = settings.rfind(|it| it.key.eq_ignore_ascii_case(key.as_bytes()))?;
        Some(&last.value)
    }

    /// The names between `section.` and `.variable`, each with its value.
    fn named(&self, section: &str, variable: &str) -> impl Iterator<Item = (&[u8], &[u8])> {
        let (start, end) = (format!("{section}."), format!(".{variable}"));
        self.0.iter().filter_map(move |setting| {
            let rest = setting.key.strip_prefix(start.as_bytes())?;
            Some((rest.strip_suffix(end.as_bytes())?, &setting.value[..]))
        })
    }

    /// From git 2.54 these run, wherever `core.hooksPath` points.
    pub(super) fn hook_names(&self) -> impl Iterator<Item = &[u8]> {
        self.named("hook", "event").map(|(name, _)| name)
    }

    /// The filters that may drop something on its way into git. Those of LFS and git-crypt give every byte back.
    pub(super) fn lossy_filters(&self) -> Vec<&str> {
        let filters = self
            .named("filter", "clean")
            .chain(self.named("filter", "process"));
        let names = filters.filter_map(|(name, _)| name.to_str().ok());
        let is_plain = |name: &str| {
            name.chars()
                .all(|it| it.is_ascii_alphanumeric() || "-_".contains(it))
        };
        names
            .filter(|it| is_plain(it) && *it != "lfs" && !it.starts_with("git-crypt"))
            .collect()
    }

    /// The remotes from which a partial clone fetches what it lacks.
    pub(super) fn promisors(&self) -> Vec<&[u8]> {
        let marked = self.named("remote", "promisor").filter(|it| is_true(it.1));
        let marked = marked.map(|(name, _)| name);
        marked
            .chain(self.value("extensions.partialClone"))
            .collect()
    }

    pub(super) fn depends_on_the_branch(&self) -> bool {
        let mut conditions = self.named("includeif", "path");
        conditions.any(|(condition, _)| condition.starts_with(b"onbranch:"))
    }

    /// Each file that gave a setting or is included by one, and the user's own. Some may not exist.
    pub(super) fn files(&self, root: &Path, environment: &Environment) -> Vec<PathBuf> {
        let mut files = vec![
            home(environment).join(".gitconfig"),
            user_folder(environment).join("config"),
        ];
        let named = ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"].map(|name| environment.get(name));
        files.extend(named.into_iter().flatten().map(|file| root.join(file)));
        for Setting { file, key, value } in &self.0 {
            let file = file.as_ref().map(|file| root.join(file));
            if key.starts_with(b"include") && key.ends_with(b".path") {
                let folder = file.as_deref().and_then(Path::parent).unwrap_or(root);
                files.push(expand(value, folder, environment));
            }
            files.extend(file);
        }
        files.sort();
        files.dedup();
        files
    }
}

impl Git {
    pub(crate) fn global_rules(&self) -> GlobalRules {
        let [user, own] = self.global_attributes();
        let excludes = self.user_file("core.excludesFile", "ignore");
        let files = [user, own, excludes, self.common_dir.join("info/exclude")];
        GlobalRules {
            config: self.config.clone(),
            files: files.map(|file| Stamp::at(&file)),
        }
    }

    /// False only if git changes no more in that file than its line endings, as it adds it.
    pub(super) fn may_convert(&self, path: &RepoPath, index: &Index) -> bool {
        let converts = |file: PathBuf| {
            let rules = std::fs::read(file).ok()?;
            Some(
                ["filter", "ident", "encoding"]
                    .iter()
                    .any(|it| rules.contains_str(it)),
            )
        };
        let folders = [RepoPath::ROOT].into_iter().chain(path.ancestors());
        let mut own = folders.map(|folder| folder.join(ATTRIBUTES));
        let mut global = self
            .global_attributes()
            .into_iter()
            .chain(["/etc/gitattributes".into()]);
        // Git reads a rule file from the index if it is not on disk.
        own.any(|it| converts(it.under(&self.root)).unwrap_or_else(|| index.slot(&it).is_some()))
            || global.any(|file| converts(file) == Some(true))
    }

    pub(super) fn global_attributes(&self) -> [PathBuf; 2] {
        let user = self.user_file("core.attributesFile", "attributes");
        [user, self.common_dir.join("info/attributes")]
    }

    fn user_file(&self, key: &str, default: &str) -> PathBuf {
        let environment = &self.caller.environment;
        match self.config.value(key) {
            Some(path) => expand(path, &self.root, environment),
            None => user_folder(environment).join(default),
        }
    }
}

fn is_true(value: &[u8]) -> bool {
    let falsehoods = ["false", "no", "off", "0", ""].map(str::as_bytes);
    !falsehoods.iter().any(|no| value.eq_ignore_ascii_case(no))
}

fn expand(path: &[u8], folder: &Path, environment: &Environment) -> PathBuf {
    let path = path.to_path_lossy();
    match path.strip_prefix("~") {
        Ok(rest) => home(environment).join(rest),
        Err(_) => folder.join(path),
    }
}

fn home(environment: &Environment) -> &Path {
    Path::new(environment.get("HOME").unwrap_or_default())
}

fn user_folder(environment: &Environment) -> PathBuf {
    match environment.get("XDG_CONFIG_HOME") {
        Some(folder) => Path::new(folder).join("git"),
        None => home(environment).join(".config/git"),
    }
}
