//! Autonomy: the hours for which the loop needed nobody, on days when it really worked.

use jiff::Timestamp;
use serde_json::json;

use super::show::hours;
use super::{Measured, Window};
use crate::lang::msg;
use crate::ledger::Entry;
use crate::ledger::event::Event;
use crate::text;

/// With fewer cycles a day does not count, or a loop that did nothing would score best.
const EFFECTIVE: usize = 6;

pub(super) fn measure(window: &Window) -> Measured {
    let (mut breaks, mut stops, mut is_paused) = (Vec::new(), 0, false);
    for entry in &window.interruptions {
        if let Event::Paused { by_owner: false, .. } | Event::Unpaused | Event::Pardoned =
            entry.event
        {
            // A pause and what the owner does about it are one break, as are pardons made at once.
            let is_repeat = breaks.last().is_some_and(|&last| span(last, entry.at) < 1.0 / 60.0);
            stops += usize::from(!is_paused && !is_repeat);
            is_paused = matches!(entry.event, Event::Paused { .. })
                || (is_paused && entry.event != Event::Unpaused);
            breaks.push(entry.at);
        }
    }

    let (mut daily, mut effective, mut stretch, mut best) = (Vec::new(), 0, 0.0, 0.0_f64);
    for day in &window.days {
        let end = day.end.min(window.clock.now);
        let breaks: Vec<Timestamp> = breaks.iter().copied().filter(|&at| day.holds(at)).collect();
        // The breaks of imported history are not known, so its days cannot be called unbroken.
        if window.decided_on(day).filter(|cycle| !cycle.is_imported).count() < EFFECTIVE {
            let may_be_thin = !window.has_open_cards || day.holds(window.clock.now);
            if !may_be_thin || !breaks.is_empty() {
                stretch = 0.0;
            }
            daily.push(Some(0.0));
            continue;
        }
        let mut from = day.start;
        for at in breaks {
            (best, stretch, from) = (best.max(stretch + span(from, at)), 0.0, at);
        }
        // A loop that paused itself and then waited for its owner was not working alone.
        let is_its_pause =
            |entry: &Entry| entry.at == from && matches!(entry.event, Event::Paused { .. });
        let unbroken =
            if window.interruptions.iter().any(is_its_pause) { 0.0 } else { span(from, end) };
        stretch += unbroken;
        (best, effective) = (best.max(stretch), effective + 1);
        daily.push(Some(unbroken));
    }

    if window.decided().all(|cycle| cycle.is_imported) {
        return Measured::unknown("no_history");
    }
    let thin = window.days.len() - effective;
    let (exempt, ineffective) = if window.has_open_cards { (0, thin) } else { (thin, 0) };
    Measured {
        current: Ok(daily.iter().flatten().sum()),
        daily,
        context: json!({
            "effectiveDays": effective,
            "ineffectiveDays": ineffective,
            "exemptDays": exempt,
            "breaks": stops,
            "bestStretchHours": best,
            "currentStretchHours": stretch,
        }),
        guards: vec![
            msg!(
                "{} with {EFFECTIVE} cycles or more, {thin} {}",
                text::count(effective, "day"),
                if window.has_open_cards { "with fewer" } else { "exempt" }
            ),
            text::count(stops, "break"),
            msg!("unbroken for {} now, {} at best", hours(stretch), hours(best)),
        ],
    }
}

fn span(from: Timestamp, to: Timestamp) -> f64 {
    (from.duration_until(to).as_secs_f64() / 3600.0).max(0.0)
}
