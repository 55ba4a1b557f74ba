//! What a user or an agent might do to a repository, chosen at random. A few names make paths collide often.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::Case;
use crate::folding::is_folding;

const NAMES: [&[u8]; 12] = [
    b"a",
    b"b",
    b"a.b",
    b"x.log",
    b"two words",
    b"new\nline",
    b"\xff\xfe",
    b"*",
    b"-r",
    b":(top)a",
    b"back\\slash\"",
    "\u{4f1a}".as_bytes(),
];
/// Each group is one name where the file system folds.
const SPELLINGS: [&[&str]; 3] = [&["a", "A"], &["b", "B"], &["\u{e9}", "e\u{301}", "\u{c9}"]];
const IGNORE_RULES: [&str; 9] = [
    "a",
    "/b",
    "a/",
    "*.log",
    "!x.log",
    "*",
    "!a",
    "b/*",
    ".gitignore",
];
const ATTRIBUTES: [&str; 4] = ["* text=auto", "* text eol=crlf", "a -text", "b text"];
const FILE_MODES: [u32; 5] = [0o600, 0o644, 0o664, 0o700, 0o755];
const FOLDER_MODES: [u32; 3] = [0o700, 0o750, 0o777];
const BRANCHES: [&str; 3] = ["main", "side", "main-retry-1"];

/// Over the configured limit, which the other texts are under.
pub(super) const LARGE: usize = 300;

impl Case<'_> {
    pub(super) fn choose_names(&mut self) {
        self.names = NAMES[..2].to_vec();
        self.names
            .extend(self.random.choose_multiple(NAMES[2..].iter().copied(), 2));
        // APFS takes only UTF-8.
        self.names
            .retain(|name| !cfg!(target_os = "macos") || str::from_utf8(name).is_ok());
        if is_folding() {
            self.names = SPELLINGS.concat().into_iter().map(str::as_bytes).collect();
        }
    }

    /// Edits files, and now and then runs git.
    pub(super) fn work(&mut self, most: usize) {
        for _ in 0..self.random.usize(1..=most) {
            if self.random.u8(..10) < 7 {
                self.edit_files()
            } else {
                self.use_git()
            }
        }
    }

    pub(super) fn edit_files(&mut self) {
        let path = self.any_path();
        let file = self.lab.repo.join(&path);
        if is_folding() && self.random.u8(..3) == 0 {
            return self.respell(&path);
        }
        match self.random.u8(..43) {
            0..18 => self.write_fresh(&path, 0),
            18 => self.write_fresh(&path, LARGE),
            19..24 => {
                self.note(format_args!("remove {path:?}"));
                self.make_room(&path);
                remove(&file);
            }
            24..28 if file.is_file() && !file.is_symlink() => self.chmod(&path, &FILE_MODES),
            24..30 => {
                self.note(format_args!("mkdir {path:?}"));
                self.make_room(&path.join("a"));
                self.chmod(&path, &FOLDER_MODES);
            }
            30..34 => {
                let targets = [self.any_path(), self.lab.home.clone(), "..".into()];
                let target = self.random.choice(targets).unwrap();
                self.note(format_args!("link {path:?} to {target:?}"));
                self.make_room(&path);
                remove(&file);
                symlink(target, file).unwrap();
            }
            34..39 => {
                let rules = self.random.choose_multiple(IGNORE_RULES, 2).join("\n");
                self.write(&path.with_file_name(".gitignore"), &rules);
            }
            39..42 => {
                let rule = self.random.choice(ATTRIBUTES).unwrap();
                self.write(&path.with_file_name(".gitattributes"), rule);
            }
            _ if self.random.bool() => self.nest_repository(&path),
            _ => self.write(&path.with_file_name("empty"), ""),
        }
    }

    /// Renames the path or a folder above it to another spelling, and may tell git.
    fn respell(&mut self, path: &Path) {
        let old: PathBuf = path.iter().take(self.random.usize(1..=3)).collect();
        let is_its_group = |group: &&[&str]| group.iter().any(|name| old.ends_with(name));
        let group = SPELLINGS.into_iter().find(is_its_group).unwrap();
        let new = old.with_file_name(self.random.choice(group).unwrap());
        self.note(format_args!("rename {old:?} to {new:?}"));
        self.make_room(&old);
        let [from, to] = [&old, &new].map(|path| self.lab.repo.join(path));
        if fs::rename(from, to).is_ok() && self.random.bool() {
            self.git(&["rm", "-rqf", "--cached"], Some(&old));
            self.git(&["add"], Some(&new));
        }
    }

    fn use_git(&mut self) {
        let (path, branch) = (self.any_path(), self.random.choice(BRANCHES).unwrap());
        match self.random.u8(..24) {
            0..6 => self.commit_all(),
            6..8 => self.git(&["commit", "-qm", "staged work"], None),
            8..10 => self.git(&["add", "-A"], None),
            10..13 => self.git(&["add", "-f"], Some(&path)),
            13 => self.git(&["add", "-N"], Some(&path)),
            14..16 => self.git(&["rm", "-rqf", "--cached"], Some(&path)),
            16 => self.git(&["update-index", "--assume-unchanged"], Some(&path)),
            17 => self.git(&["update-index", "--skip-worktree"], Some(&path)),
            18 => self.git(&["switch", "-qC", branch], None),
            19 => self.git(&["switch", "-q", branch], None),
            20 => self.git(&["switch", "-qd"], None),
            21 => self.git(&["update-ref", "refs/remotes/origin/main", "HEAD"], None),
            22 => self.git(&["branch", "-qD", branch], None),
            _ => self.git(&["reset", "-q", "--soft", "HEAD~"], None),
        }
    }

    pub(super) fn commit_all(&mut self) {
        self.git(&["add", "-A"], None);
        self.git(&["commit", "-q", "--allow-empty", "-m", "work"], None);
    }

    /// Git may well refuse, and that is part of the history too.
    pub(super) fn git(&mut self, args: &[&str], path: Option<&Path>) {
        let mut command = self.lab.command("git");
        command
            .arg("--literal-pathspecs")
            .args(args)
            .args(path.map(|path| [Path::new("--"), path]).iter().flatten());
        let status = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .unwrap();
        self.note(format_args!("git {} {path:?}: {status}", args.join(" ")));
    }

    /// Often one that has been used before.
    pub(super) fn any_path(&mut self) -> PathBuf {
        if let Some(used) = self
            .random
            .choice(&self.used)
            .filter(|_| self.random.bool())
        {
            return used.clone();
        }
        let depth = self.random.choice([1, 1, 2, 2, 3]).unwrap();
        let path: PathBuf = (0..depth)
            .map(|_| OsStr::from_bytes(self.random.choice(&self.names).unwrap()))
            .collect();
        self.used.push(path.clone());
        path
    }

    /// Each text is unique, and most have one length, so that only a file's times show the edit.
    fn write_fresh(&mut self, path: &Path, padding: usize) {
        let end = if self.random.u8(..4) == 0 { '\r' } else { '.' };
        let text = format!("{:04}{}{end}\n", self.history.len(), ".".repeat(padding));
        self.write(path, &text);
    }

    fn write(&mut self, path: &Path, text: &str) {
        self.note(format_args!(
            "write {path:?} {:?}",
            &text[..text.len().min(24)]
        ));
        self.make_room(path);
        let file = self.lab.repo.join(path);
        if file.is_symlink() || file.is_dir() {
            remove(&file);
        }
        fs::write(file, text).unwrap();
    }

    fn chmod(&mut self, path: &Path, modes: &[u32]) {
        let mode = *self.random.choice(modes).unwrap();
        self.note(format_args!("chmod {mode:o} {path:?}"));
        let file = self.lab.repo.join(path);
        if file.canonicalize().is_ok_and(|real| real == file) {
            fs::set_permissions(file, Permissions::from_mode(mode)).unwrap();
        }
    }

    fn nest_repository(&mut self, path: &Path) {
        self.write(&path.join(".git/HEAD"), "ref: refs/heads/main\n");
        for folder in ["objects", "refs"] {
            self.make_room(&path.join(".git").join(folder).join("a"));
        }
    }

    /// Makes all that is above the path folders.
    fn make_room(&self, path: &Path) {
        let mut folder = self.lab.repo.clone();
        for name in path.parent().unwrap() {
            folder.push(name);
            if folder.is_symlink() || !folder.is_dir() {
                remove(&folder);
                fs::create_dir(&folder).unwrap();
            }
        }
    }
}

fn remove(path: &Path) {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).unwrap(),
        Ok(_) => fs::remove_file(path).unwrap(),
        Err(_) => {}
    }
}
