//! Fits Roll's words into a host's limits, and cuts a host's logs down to what explains a failure.

use super::CommitMessage;
use crate::text;

/// GitHub's limits are 256 and 65,536 characters, and Gitea's for a title is 255. Counting bytes
/// is safe however a host counts.
const TITLE_BYTES: usize = 255;
pub const BODY_BYTES: usize = 65_000;
const LOG_BYTES: usize = 16 * 1024;

/// `message` within every host's limits.
pub fn fit(message: &CommitMessage) -> CommitMessage {
    let mut title = text::one_line(&message.title);
    if title.len() > TITLE_BYTES {
        title.truncate(title.floor_char_boundary(TITLE_BYTES - '…'.len_utf8()));
        title.push('…');
    }
    CommitMessage { title, body: fit_body(&message.body, BODY_BYTES) }
}

/// Cuts the middle out of a long body. Its last lines stay, because trailers and `Closes` are there.
pub fn fit_body(body: &str, bytes: usize) -> String {
    const GAP: &str = "\n\n[… shortened …]\n\n";
    const FENCE_ROOM: usize = 64;
    if body.len() <= bytes {
        return body.to_owned();
    }
    let end = text::tail(body, bytes / 16);
    let mut tail = end.split_once('\n').map_or(end, |(_, whole_lines)| whole_lines);
    // A tail that starts inside a code block would turn the lines after that block into code.
    if let Some(fence) = open_fence(&body[..body.len() - tail.len()])
        && let Some((_, after)) = tail.split_once(&format!("{fence}\n"))
    {
        tail = after;
    }
    let room = bytes.saturating_sub(tail.len() + GAP.len() + FENCE_ROOM);
    let head = &body[..body.floor_char_boundary(room)];
    let closing = open_fence(head)
        .filter(|fence| fence.len() < FENCE_ROOM)
        .map_or(String::new(), |fence| format!("\n{fence}"));
    format!("{head}{closing}{GAP}{tail}")
}

/// The fence of the code block that `markdown` ends in, if it ends in one.
fn open_fence(markdown: &str) -> Option<&str> {
    markdown.lines().fold(None, |open: Option<&str>, line| {
        let fence = &line[..line.len() - line.trim_start_matches('`').len()];
        match open {
            None if fence.len() >= 3 => Some(fence),
            Some(opened) if fence.len() >= opened.len() && fence == line.trim_end() => None,
            unchanged => unchanged,
        }
    })
}

/// The lines of a job's log that lead up to its last error, without timestamps or colours.
pub fn log_excerpt(log: &str) -> String {
    let log = text::plain(log.trim_start_matches('\u{feff}'));
    let mut lines: Vec<&str> = log.lines().map(without_timestamp).collect();
    // What follows is the runner cleaning up, which can be longer than the excerpt.
    if let Some(last) = lines.iter().rposition(|line| line.starts_with("##[error]")) {
        lines.truncate(last + 1);
    }
    let log = lines.join("\n");
    match log.ceil_char_boundary(log.len().saturating_sub(LOG_BYTES)) {
        0 => log.trim().to_owned(),
        start => format!("[… earlier lines left out …]\n{}", log[start..].trim_end()),
    }
}

fn without_timestamp(line: &str) -> &str {
    match line.split_once(' ') {
        Some((first, rest)) if first.parse::<jiff::Timestamp>().is_ok() => rest,
        _ => line,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const TRAILERS: &str = "\n\nCloses #7\n\nRoll-Card: US-001\nRoll-Evidence: US-001 abc";

    #[test]
    fn a_cut_inside_a_code_block_leaves_the_trailers_outside_it() {
        let body = format!("Intro\n````text\n{}````{TRAILERS}", "a line\n".repeat(20_000));
        let fitted = fit(&CommitMessage { title: "修".repeat(300), body });
        assert!(fitted.title.len() <= TITLE_BYTES && fitted.title.ends_with("修…"));
        assert!(fitted.body.starts_with("Intro") && fitted.body.ends_with(TRAILERS));
        assert_eq!(open_fence(&fitted.body), None);
    }

    #[test]
    fn a_log_ends_at_its_last_error() {
        let log = format!(
            "{}2026-01-01T00:00:01.1234567Z \x1b[31mexpected 2\x1b[0m\r\n\
             2026-01-01T00:00:02.0000000Z ##[error]exit code 1\n{}",
            "compiling\n".repeat(9000),
            "cleaning up\n".repeat(9000)
        );
        let excerpt = log_excerpt(&log);
        assert!(excerpt.ends_with("compiling\nexpected 2\n##[error]exit code 1"), "{excerpt}");
        assert!(excerpt.len() < LOG_BYTES + 100);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn a_body_fits_and_keeps_its_trailers(start in "(é|🚀|word |\n|\n```\n){0,900}") {
            let fitted = fit_body(&format!("{start}{TRAILERS}"), 1600);
            prop_assert!(fitted.len() <= 1600 && fitted.ends_with(TRAILERS), "{fitted}");
        }
    }
}
