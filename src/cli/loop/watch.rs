//! The live board on a terminal, and the stream of events in a pipe. Neither changes anything.

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, KeyCode, KeyModifiers};
use ratatui::style::{Color, Style};
use ratatui::text::{Span, Text};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::cli::{Exit, output, values};
use crate::engine::live;
use crate::lang::{Message, msg, t};
use crate::ledger::{Entry, Ledger, Seq};
use crate::report::live::{LiveBoard, activity, event_line};
use crate::report::{Clock, Line, Tone};

use crate::workspace::Workspace;

const REFRESH: Duration = Duration::from_millis(250);

/// Show a live board. In a pipe, print a line for each event until the loop ends
#[derive(clap::Args, Default)]
pub struct Args {
    /// Show how each card has passed between builder, gate and reviewer
    #[arg(long)]
    pub collab: bool,
    /// Print a line for each event, on a terminal too
    #[arg(long)]
    pub events: bool,
    /// Print a line for each event, and for what each agent is doing
    #[arg(long)]
    pub verbose: bool,
    /// Print each event as JSON, as `roll loop events --follow` does
    #[arg(long)]
    pub raw: bool,
    /// Start the lines this long ago, as in 30m
    #[arg(long, value_name = "SPAN", value_parser = values::since)]
    pub since: Option<Timestamp>,
    /// How often to draw the board, in seconds [default: 0.25]
    #[arg(long, value_name = "SECONDS", value_parser = parse_interval)]
    pub interval: Option<Duration>,
}

pub fn parse_interval(text: &str) -> Result<Duration, Message> {
    let seconds = text.trim().trim_end_matches('s').parse::<f64>().ok();
    (seconds.filter(|seconds| (0.05..=3600.0).contains(seconds)).map(Duration::from_secs_f64))
        .ok_or_else(|| msg!("write a number of seconds from 0.05 to 3600"))
}

pub fn run(workspace: &Workspace, args: &Args) -> Result<Exit> {
    let (ledger, with_relays) = (workspace.open_ledger()?, args.collab);
    let wants_lines = args.events || args.verbose || args.raw;
    let can_draw = std::env::var_os("TERM").is_none_or(|term| term != "dumb");
    if can_draw && !wants_lines && io::stdout().is_terminal() && io::stdin().is_terminal() {
        // A signal must not leave the terminal raw and on its other screen.
        let is_ended = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, Arc::clone(&is_ended))?;
        }
        let load = || LiveBoard::load(workspace, &ledger, with_relays);
        let shown = ratatui::try_init().map_err(Into::into).and_then(|terminal| {
            show(terminal, &load, args.interval.unwrap_or(REFRESH), &is_ended)
        });
        ratatui::try_restore()?;
        return shown.map(|()| Exit::Success);
    }
    let seen = args.since.map_or_else(|| ledger.last_seq(), |since| ledger.seq_before(since))?;
    if args.raw {
        return stream_json(workspace, &ledger, seen, true);
    }
    output::screen(LiveBoard::load(workspace, &ledger, with_relays)?.lines())?;
    let (clock, mut doing) = (Clock::system(), HashMap::new());
    stream(workspace, &ledger, seen, true, &mut |entries| {
        let mut lines: Vec<_> = entries.iter().filter_map(|one| event_line(one, &clock)).collect();
        for job in if args.verbose { live::load(workspace)? } else { Vec::new() } {
            let activity = activity(&job);
            let before = doing.insert(job.card.clone(), activity.clone());
            if !activity.is_empty() && before.as_ref() != Some(&activity) {
                lines.push(Line::new(
                    Tone::Quiet,
                    format!("{:9}{:7} {activity}", "", job.card.as_str()),
                ));
            }
        }
        output::listing(lines)
    })
}

/// Prints the entries after `seen`, one JSON object a line.
pub fn stream_json(
    workspace: &Workspace,
    ledger: &Ledger,
    seen: Seq,
    follow: bool,
) -> Result<Exit> {
    let print = &mut |entries: &[Entry]| entries.iter().try_for_each(output::json_line);
    stream(workspace, ledger, seen, follow, print)
}

/// Hands over the entries after `seen`. With `follow`, it goes on for as long as a loop runs.
fn stream(
    workspace: &Workspace,
    ledger: &Ledger,
    mut seen: Seq,
    follow: bool,
    tell: &mut dyn FnMut(&[Entry]) -> Result<()>,
) -> Result<Exit> {
    loop {
        // Asked first, so that what the loop wrote just before it ended is still read.
        let goes_on = follow && workspace.loop_is_alive()?;
        let entries = ledger.entries_after(seen)?;
        tell(&entries)?;
        match entries.last() {
            Some(last) => seen = last.seq,
            None if goes_on => std::thread::sleep(REFRESH),
            None => return Ok(Exit::Success),
        }
    }
}

fn show(
    mut terminal: DefaultTerminal,
    load: &dyn Fn() -> Result<LiveBoard>,
    interval: Duration,
    is_ended: &AtomicBool,
) -> Result<()> {
    // Once the terminal has closed, crossterm's read never returns, so it gets a thread of its own.
    let (sender, events) = mpsc::channel();
    std::thread::spawn(move || while sender.send(event::read()).is_ok() {});
    let (mut live, mut loaded) = (load()?, Instant::now());
    while !is_ended.load(Ordering::Relaxed) {
        if loaded.elapsed() >= interval {
            (live, loaded) = (load()?, Instant::now());
        }
        terminal.draw(|frame| {
            let area = frame.area();
            let lines = lay_out(&live, area.width.into(), area.height.into());
            frame.render_widget(lines.iter().map(styled).collect::<Text>(), area);
        })?;
        if let Ok(event) = events.recv_timeout(interval.min(REFRESH))
            && let event::Event::Key(key) = event?
        {
            let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
            match key.code {
                KeyCode::Char('q') | KeyCode::Esc => break,
                KeyCode::Char('c' | 'd') if is_control => break,
                _ => {}
            }
        }
    }
    Ok(())
}

/// The jobs come first, and recent events fill the rows that are left.
fn lay_out(live: &LiveBoard, columns: usize, rows: usize) -> Vec<Line> {
    let room = rows.saturating_sub(1).max(1);
    let mut lines: Vec<Line> = output::fit(live.lines(), columns).collect();
    let hidden = lines.len().saturating_sub(room);
    lines.extend(output::fit(live.recent(room.saturating_sub(lines.len() + 2)), columns));
    lines.resize(room, Line::default());
    let foot = match (hidden, live.is_alive) {
        (1.., _) => t!("q closes this view; {hidden} more rows need a taller window"),
        (0, true) => t!("q closes this view, and the loop goes on"),
        (0, false) => t!("q closes this view"),
    };
    lines.extend(Line::new(Tone::Quiet, foot).fit(columns));
    lines
}

fn styled(line: &Line) -> ratatui::text::Line<'_> {
    let style = |tone: Tone| match tone {
        _ if !console::colors_enabled() => Style::new(),
        Tone::Plain => Style::new(),
        Tone::Strong => Style::new().bold(),
        Tone::Quiet => Style::new().dim(),
        Tone::Good => Style::new().fg(Color::Green),
        Tone::Warn => Style::new().fg(Color::Yellow),
        Tone::Bad => Style::new().fg(Color::Red),
        Tone::Command => Style::new().fg(Color::Cyan),
    };
    line.spans().iter().map(|(tone, text)| Span::styled(text, style(*tone))).collect()
}
