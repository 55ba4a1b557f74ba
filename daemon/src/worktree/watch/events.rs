//! The system's word on which paths were touched.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use notify::{Config, ErrorKind, Event, EventKindMask, PathOp, RecommendedWatcher, Watcher};

use crate::git::RepoPath;
use crate::system::{self, Stamp};

/// Past this, a scan is quicker than keeping count.
const MOST_PATHS: usize = 5_000;
const TIME_FOR_COOKIE: Duration = Duration::from_secs(1);

pub(super) struct Events {
    watcher: RecommendedWatcher,
    inbox: Arc<(Mutex<Inbox>, Condvar)>,
    pub(super) root: PathBuf,
    root_inode: Option<u64>,
    cookies: PathBuf,
    pub(super) watched: BTreeSet<RepoPath>,
}

#[derive(Default)]
struct Inbox {
    touched: BTreeSet<RepoPath>,
    last_cookie: PathBuf,
    has_gaps: bool,
}

impl Events {
    /// `None` where the system cannot be trusted to report every change, or has no watches to spare.
    pub(super) fn new(root: &Path, cookies: PathBuf) -> Option<Self> {
        if !system::reports_every_change(root) {
            return None;
        }
        system::ensure_private_folder(&cookies).ok()?;
        let inbox = Arc::<(Mutex<Inbox>, Condvar)>::default();
        let (shared, own_root, own_cookies) = (inbox.clone(), root.to_owned(), cookies.clone());
        let receive = move |event: notify::Result<Event>| {
            let (inbox, arrival) = &*shared;
            let mut inbox = inbox.lock().expect("nothing panics under this lock");
            inbox.receive(event, &own_root, &own_cookies);
            arrival.notify_all();
        };
        // Writes through a memory map show only as the file is closed.
        let config =
            Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let mut watcher = RecommendedWatcher::new(receive, config).ok()?;
        let first = [&cookies, root].map(PathOp::watch_non_recursive);
        watcher.update_paths(first.into()).ok()?;
        Some(Self {
            watcher,
            inbox,
            root: root.to_owned(),
            root_inode: Stamp::at(root).map(|stamp| stamp.inode),
            cookies,
            watched: [RepoPath::ROOT].into(),
        })
    }

    /// Every path touched since the last call, or `None` if some may be missing.
    ///
    /// Events come in order, so once a name that we give now has been reported, all earlier ones have.
    pub(super) fn take(&mut self) -> Option<BTreeSet<RepoPath>> {
        let cookie = self.send_cookie()?;

        let (inbox, arrival) = &*self.inbox;
        let is_awaited = |inbox: &mut Inbox| !inbox.has_gaps && inbox.last_cookie != cookie;
        let waited = arrival.wait_timeout_while(inbox.lock().ok()?, TIME_FOR_COOKIE, is_awaited);
        let (mut inbox, wait) = waited.ok()?;
        let is_same_root = Stamp::at(&self.root).map(|stamp| stamp.inode) == self.root_inode;
        if wait.timed_out() || inbox.has_gaps || !is_same_root {
            return None;
        }
        Some(std::mem::take(&mut inbox.touched))
    }

    /// One file gets a new name each time, as a new file costs far more.
    fn send_cookie(&self) -> Option<PathBuf> {
        let name = jiff::Timestamp::now().as_nanosecond().to_string();
        let cookie = self.cookies.join(name);
        match self.cookies.read_dir().ok()?.next() {
            Some(last) => fs::rename(last.ok()?.path(), &cookie).ok()?,
            None => drop(File::create(&cookie).ok()?),
        }
        Some(cookie)
    }

    /// Passes over a folder that is gone or closed to us. `None` at the system's limit.
    pub(super) fn watch(&mut self, folders: Vec<RepoPath>) -> Option<()> {
        let mut orders: Vec<_> = folders
            .iter()
            .map(|it| PathOp::watch_non_recursive(it.under(&self.root)))
            .collect();
        self.watched.extend(folders);
        while !orders.is_empty() {
            let Err(error) = self.watcher.update_paths(orders) else {
                break;
            };
            if matches!(error.source.kind, ErrorKind::MaxFilesWatch) {
                return None;
            }
            let failed = error.origin?;
            let failed = failed.as_path().strip_prefix(&self.root).ok()?;
            self.watched.remove(&RepoPath::from_relative(failed));
            orders = error.remaining;
        }
        Some(())
    }

    /// A watch follows its folder, so one whose path was touched may be watching another place.
    pub(super) fn unwatch_within(&mut self, path: &RepoPath) {
        let later = self.watched.range(RepoPath::new(path.as_prefix())..);
        let inside = later.take_while(|folder| folder.is_within(path));
        let folders: Vec<_> = inside.chain(self.watched.get(path)).cloned().collect();
        for folder in folders {
            let _ = self.watcher.unwatch(&folder.under(&self.root));
            self.watched.remove(&folder);
        }
    }
}

impl Inbox {
    fn receive(&mut self, event: notify::Result<Event>, root: &Path, cookies: &Path) {
        let event = match event {
            Ok(event) if !event.need_rescan() && !self.has_gaps => event,
            _ => {
                self.has_gaps = true;
                return;
            }
        };
        for path in event.paths {
            if path.parent() == Some(cookies) {
                self.last_cookie = path;
                continue;
            }
            match path.strip_prefix(root).map(RepoPath::from_relative) {
                Ok(touched) if touched.as_bytes() == b".git" => {}
                Ok(touched)
                    if !touched.is_root() && path != cookies && self.touched.len() < MOST_PATHS =>
                {
                    self.touched.insert(touched);
                }
                _ => self.has_gaps = true,
            }
        }
    }
}
