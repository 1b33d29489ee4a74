//! A fair semaphore: permits go out in the order in which they were asked for.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::process::{Stop, Stopped};

pub struct Permits {
    line: Mutex<Line>,
    changed: Condvar,
}

struct Line {
    free: u32,
    waiting: VecDeque<u64>,
    next_ticket: u64,
}

/// Given back when dropped.
pub struct Permit(Arc<Permits>);

impl Permits {
    pub fn new(count: u32) -> Arc<Self> {
        let line = Line { free: count, waiting: VecDeque::new(), next_ticket: 0 };
        Arc::new(Self { line: Mutex::new(line), changed: Condvar::new() })
    }

    /// A permit, if one is free and nobody is waiting for it.
    pub fn try_take(self: &Arc<Self>) -> Option<Permit> {
        let mut line = self.line.lock();
        line.free = line.free.checked_sub(1).filter(|_| line.waiting.is_empty())?;
        Some(Permit(Arc::clone(self)))
    }

    pub fn take(self: &Arc<Self>, stop: &Stop) -> Result<Permit, Stopped> {
        let mut line = self.line.lock();
        let ticket = line.next_ticket;
        line.next_ticket += 1;
        line.waiting.push_back(ticket);
        while !stop.is_raised() && (line.free == 0 || line.waiting.front() != Some(&ticket)) {
            self.changed.wait_for(&mut line, Duration::from_millis(100));
        }
        line.waiting.retain(|other| *other != ticket);
        self.changed.notify_all();
        stop.check()?;
        line.free -= 1;
        Ok(Permit(Arc::clone(self)))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.line.lock().free += 1;
        self.0.changed.notify_all();
    }
}
