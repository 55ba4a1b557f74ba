//! Named places where a test can make a write fail. A release build has none.
//!
//! They are armed for one request, from the requester's environment. `PI_REFACTOR_FAIL` holds a list of
//! `NAME:NTH:error`, `NAME:NTH:full` or `NAME:NTH:kill`, separated by commas. Each point that is passed adds its name to the file
//! that `PI_REFACTOR_FAIL_LOG` names.

#[cfg(debug_assertions)]
pub(crate) use armed::{arm_fail_points, fail_point, with_own_fail_points};

#[cfg(not(debug_assertions))]
pub(crate) fn arm_fail_points(_: &crate::caller::Environment) {}

#[cfg(not(debug_assertions))]
pub(crate) fn fail_point(_: &'static str) -> crate::error::Result<()> {
    Ok(())
}

#[cfg(not(debug_assertions))]
pub(crate) fn with_own_fail_points<T>(
    work: impl FnOnce() -> T + Send,
) -> impl FnOnce() -> T + Send {
    work
}

#[cfg(debug_assertions)]
mod armed {
    use std::cell::RefCell;
    use std::collections::HashMap;
    use std::fs::File;
    use std::io::{self, Write};
    use std::sync::{Arc, Mutex};

    use crate::caller::Environment;
    use crate::error::{Attempted, Result};

    #[derive(Default)]
    struct Points {
        orders: Vec<String>,
        passed: HashMap<&'static str, usize>,
        log: Option<File>,
    }

    thread_local!(static POINTS: RefCell<Arc<Mutex<Points>>> = RefCell::default());

    pub(crate) fn arm_fail_points(environment: &Environment) {
        let orders = environment
            .get("PI_REFACTOR_FAIL")
            .unwrap_or_default()
            .to_string_lossy();
        let log = environment.get("PI_REFACTOR_FAIL_LOG");
        POINTS.set(Arc::new(Mutex::new(Points {
            orders: orders.split(',').map(String::from).collect(),
            passed: HashMap::new(),
            log: log.and_then(|path| File::options().create(true).append(true).open(path).ok()),
        })));
    }

    /// Lets work on another thread pass this thread's points.
    pub(crate) fn with_own_fail_points<T>(
        work: impl FnOnce() -> T + Send,
    ) -> impl FnOnce() -> T + Send {
        let points = POINTS.with_borrow(Arc::clone);
        move || {
            POINTS.set(points);
            work()
        }
    }

    pub(crate) fn fail_point(name: &'static str) -> Result<()> {
        POINTS.with_borrow(|points| {
            let points = &mut *points.lock().expect("nothing panics under this lock");
            let nth = *points
                .passed
                .entry(name)
                .and_modify(|count| *count += 1)
                .or_insert(1);
            if let Some(log) = &mut points.log {
                writeln!(log, "{name}").attempted("log", name)?;
            }
            let prefix = format!("{name}:{nth}:");
            match points
                .orders
                .iter()
                .find_map(|order| order.strip_prefix(&prefix))
            {
                Some("kill") => {
                    let _ = rustix::process::kill_process(
                        rustix::process::getpid(),
                        rustix::process::Signal::KILL,
                    );
                    unreachable!("the process has been killed")
                }
                Some("full") => {
                    Err(io::Error::from(io::ErrorKind::StorageFull)).attempted("pass", name)
                }
                Some(_) => {
                    Err(io::Error::other("a test asked for this failure")).attempted("pass", name)
                }
                None => Ok(()),
            }
        })
    }
}
