//! Crash points: the places where a test can have Roll kill itself, on each side of every effect.
//!
//! With `ROLL_CRASH_AT=n`, a debug build names each point on standard error as it passes, and sends
//! itself `SIGKILL` at the n-th. With 0 it only names them. A release build has none of this.

/// Passes a point now, and another when it is dropped.
#[must_use = "the second point comes when this is dropped"]
pub struct Effect(&'static str);

pub fn around(effect: &'static str) -> Effect {
    point("before", effect);
    Effect(effect)
}

impl Effect {
    /// A point for an effect that goes on in another process.
    pub fn has_begun(&self) {
        point("during", self.0);
    }
}

impl Drop for Effect {
    fn drop(&mut self) {
        point("after", self.0);
    }
}

#[cfg(not(debug_assertions))]
fn point(_when: &str, _effect: &str) {}

#[cfg(debug_assertions)]
fn point(when: &str, effect: &str) {
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicU32, Ordering};

    use rustix::process::{Signal, getpid, kill_process};

    static FATAL: LazyLock<Option<u32>> =
        LazyLock::new(|| std::env::var("ROLL_CRASH_AT").ok()?.parse().ok());
    static PASSED: AtomicU32 = AtomicU32::new(0);

    let Some(fatal) = *FATAL else { return };
    let number = PASSED.fetch_add(1, Ordering::SeqCst) + 1;
    eprintln!("crash point {number}: {when} {effect}");
    if number == fatal {
        kill_process(getpid(), Signal::KILL).expect("a process may kill itself");
    }
}
