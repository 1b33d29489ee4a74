//! Asks work in progress to end.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// How long a waiting thread goes without looking at its [`Stop`].
pub(super) const GLANCE: Duration = Duration::from_millis(50);

/// Raised by the signals that [`Stop::on_signals`] watches, for code that is handed no flag.
pub(super) static SIGNALLED: LazyLock<Stop> = LazyLock::new(Stop::default);

/// A flag that waits and children watch. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    raised: Arc<AtomicBool>,
    outer: Option<Arc<Stop>>,
}

/// The work was asked to end, and did. It is nobody's failure.
#[derive(Debug, thiserror::Error)]
#[error("stopped")]
pub struct Stopped;

impl Stop {
    /// A flag that Ctrl-C, a closed terminal and `kill` raise, instead of ending the process.
    pub fn on_signals() -> Result<Self> {
        let stop = Self::default();
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            for flag in [&stop.raised, &SIGNALLED.raised] {
                signal_hook::flag::register(signal, Arc::clone(flag))
                    .context("cannot watch for signals")?;
            }
        }
        Ok(stop)
    }

    /// A flag that can be raised alone, and is also raised with this one.
    pub fn inner(&self) -> Self {
        Self { raised: Arc::default(), outer: Some(Arc::new(self.clone())) }
    }

    pub fn raise(&self) {
        self.raised.store(true, Ordering::SeqCst);
    }

    pub fn is_raised(&self) -> bool {
        self.raised.load(Ordering::SeqCst) || self.outer.as_deref().is_some_and(Self::is_raised)
    }

    pub fn check(&self) -> Result<(), Stopped> {
        if self.is_raised() { Err(Stopped) } else { Ok(()) }
    }

    pub fn sleep(&self, span: Duration) -> Result<(), Stopped> {
        let started = Instant::now();
        loop {
            self.check()?;
            match span.checked_sub(started.elapsed()) {
                Some(left) => std::thread::sleep(left.min(GLANCE)),
                None => return Ok(()),
            }
        }
    }
}
