//! Runs work side by side.

use std::thread;

/// Runs `here` on this thread and `beside` on another, and returns what each gave.
pub fn both<A, B: Send>(here: impl FnOnce() -> A, beside: impl FnOnce() -> B + Send) -> (A, B) {
    let core = cores::current();
    thread::scope(|scope| {
        let beside = scope.spawn(move || {
            cores::leave(core);
            beside()
        });
        thread::yield_now();
        (here(), joined(beside.join()))
    })
}

/// What a joined thread returned. Its panic goes on in this thread.
pub fn joined<T>(result: thread::Result<T>) -> T {
    result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Linux may start a thread on its parent's core, and move it to an idle one only milliseconds
/// later. That is as long as most of this work takes.
#[cfg(target_os = "linux")]
mod cores {
    use rustix::thread::{sched_getaffinity, sched_getcpu, sched_setaffinity};

    pub fn current() -> usize {
        sched_getcpu()
    }

    /// Moves this thread to another core, if it may use one, and leaves it free to move again.
    pub fn leave(core: usize) {
        let Ok(all) = sched_getaffinity(None) else { return };
        let mut others = all;
        others.unset(core);
        // It only runs later where this fails.
        _ = sched_setaffinity(None, &others).and_then(|()| sched_setaffinity(None, &all));
    }
}

#[cfg(not(target_os = "linux"))]
mod cores {
    pub fn current() -> usize {
        0
    }

    pub fn leave(_: usize) {}
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[test]
    fn what_the_other_thread_starts_may_use_every_core() {
        let cores = || rustix::thread::sched_getaffinity(None).unwrap();
        let (here, beside) = super::both(cores, cores);
        assert_eq!(here, beside);
    }
}
