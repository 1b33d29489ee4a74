//! A fair semaphore: permits go out in the order in which they were asked for.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::process::{Stop, Stopped};

pub struct Permits {
    waiters: Mutex<Waiters>,
    changed: Condvar,
}

struct Waiters {
    free: u32,
    waiting: VecDeque<u64>,
    next_ticket: u64,
}

/// Given back when dropped.
pub struct Permit(Arc<Permits>);

/// A card's job. The card gives it up while it waits for CI, and needs one again to pay an agent.
pub struct HeldJob {
    jobs: Arc<Permits>,
    permit: Option<Permit>,
    on_freed: Box<dyn Fn() + Send>,
}

impl HeldJob {
    pub fn new(permit: Permit, on_freed: impl Fn() + Send + 'static) -> Self {
        Self { jobs: Arc::clone(&permit.0), permit: Some(permit), on_freed: Box::new(on_freed) }
    }

    pub fn free(&mut self) {
        if self.permit.take().is_some() {
            (self.on_freed)();
        }
    }

    /// Waits for a job if this one was freed, and calls `before_waiting` first.
    pub fn retake(&mut self, stop: &Stop, before_waiting: impl FnOnce()) -> Result<(), Stopped> {
        if self.permit.is_none() {
            before_waiting();
            self.permit = Some(self.jobs.take(stop)?);
        }
        Ok(())
    }
}

impl Permits {
    pub fn new(count: u32) -> Arc<Self> {
        let waiters = Waiters { free: count, waiting: VecDeque::new(), next_ticket: 0 };
        Arc::new(Self { waiters: Mutex::new(waiters), changed: Condvar::new() })
    }

    /// A permit, if one is free and nobody is waiting for it.
    pub fn try_take(self: &Arc<Self>) -> Option<Permit> {
        let mut waiters = self.waiters.lock();
        waiters.free = waiters.free.checked_sub(1).filter(|_| waiters.waiting.is_empty())?;
        Some(Permit(Arc::clone(self)))
    }

    pub fn take(self: &Arc<Self>, stop: &Stop) -> Result<Permit, Stopped> {
        let mut waiters = self.waiters.lock();
        let ticket = waiters.next_ticket;
        waiters.next_ticket += 1;
        waiters.waiting.push_back(ticket);
        while !stop.is_raised() && (waiters.free == 0 || waiters.waiting.front() != Some(&ticket)) {
            self.changed.wait_for(&mut waiters, Duration::from_millis(100));
        }
        waiters.waiting.retain(|other| *other != ticket);
        self.changed.notify_all();
        stop.check()?;
        waiters.free -= 1;
        Ok(Permit(Arc::clone(self)))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.waiters.lock().free += 1;
        self.0.changed.notify_all();
    }
}
