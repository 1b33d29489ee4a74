use std::fs;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use pulldown_cmark::{Event, Options, Parser};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use super::samples::*;
use super::*;
use crate::lang::{Message, msg};
use crate::model::{Capture, CaptureKind, LogName, Proof};

fn templates() -> &'static Templates {
    static BUILT_IN: std::sync::OnceLock<Templates> = std::sync::OnceLock::new();
    BUILT_IN.get_or_init(|| Templates::new(tempdir().unwrap().path()))
}

fn page(evidence: &Evidence, context: &Context) -> String {
    let folder = tempdir().unwrap();
    fs::read_to_string(draw(templates(), folder.path(), evidence, context).unwrap()).unwrap()
}

fn body(evidence: &Evidence) -> String {
    pull_request_body(templates(), evidence).unwrap()
}

fn read_json(path: PathBuf) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[track_caller]
fn assert_says(page: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(page.contains(phrase), "`{phrase}` is not in:\n{page}");
    }
}

/// Puts `text` wherever a card, an agent or a program has a say.
fn saying(text: &str) -> Evidence {
    let mut evidence = doubtful();
    evidence.files.values_mut().for_each(|log| *log = text.into());
    evidence.diff = format!("diff --git a/{text} b/{text}\n@@ -0,0 +1 @@ {text}\n+{text}\n");
    let gate = gate(&mut evidence);
    let commands = [gate.test.as_mut(), gate.criteria[0].after.as_mut()];
    commands.into_iter().flatten().for_each(|run| run.command = text.to_owned());
    gate.criteria[2].note = Some(Message::verbatim(text));
    gate.weakened[0].path = text.to_owned();
    gate.captures[0].target = text.to_owned();
    let manifest = &mut evidence.manifest;
    manifest.timeline[0].text = Message::verbatim(text);
    let (card, review) = (&mut manifest.card, manifest.review.as_mut().unwrap());
    let fields = [
        &mut card.title,
        &mut card.epic,
        &mut card.spec,
        &mut card.criteria[0].text,
        &mut card.display.outward[0],
        &mut review.agent,
        &mut review.findings[0],
        &mut manifest.calls[0].agent,
        manifest.summary.as_mut().unwrap(),
        manifest.notice.as_mut().unwrap(),
    ];
    fields.into_iter().for_each(|field| *field = text.to_owned());
    evidence
}

#[test]
fn the_headline_says_where_the_card_stands_and_how_much_is_proven() {
    let line = |evidence: Evidence, standing| headline(&evidence.manifest, &standing);
    assert_eq!(line(clean(), merged().standing), "Merged as 9f3a61c9: 2 of 2 criteria proven");
    assert_eq!(
        line(doubtful(), MergeState::Waiting("for\x1b[2J approval\nmore".into())),
        "Waiting: for approval (1 of 3 criteria proven, 1 only passing, 1 UNVERIFIED, \
         1 outward claim UNVERIFIED)"
    );
    assert_eq!(
        line(failed(), MergeState::NotMerged),
        "Not merged: `pytest -q` still failed after 2 revisions (0 of 2 criteria proven, \
         2 not checked)"
    );
    assert_eq!(
        line(clean(), MergeState::Reverted { commit: oid("a"), revert: oid("b") }),
        "Reverted: bbbbbbbb undid the merge aaaaaaaa (2 of 2 criteria proven)"
    );
}

#[test]
fn a_clean_page_has_the_verdict_first_and_nothing_to_worry_about() {
    let page = page(&clean(), &merged());
    let order =
        ["outcome good", "SPRING10", "TypeError", "12 passed", "src/basket.py", "reads the table"];
    assert!(order.map(|part| page.find(part).unwrap()).is_sorted());
    assert_says(
        &page,
        &["default-src 'none'", "$0.73", "Landlock", "shop/pull/42\"", "Merged into"],
    );
    assert_says(&page, &["docs/price list.md → </span>docs/价格 表.md", "A binary file"]);
    assert_says(&page, &["<tr class=\"add\"><th></th><th>21</th>", "<th>17</th><th>22</th>"]);
    for absent in ["UNVERIFIED", "<script", "class=\"concerns\""] {
        assert!(!page.contains(absent), "{absent}");
    }
}

#[test]
fn every_doubt_is_on_the_page_and_the_verdict_is_not_green() {
    let page = page(&doubtful(), &merged());
    assert_says(&page, &["outcome warn", "badge warn\">UNVERIFIED", "live account", "live shop"]);
    assert_says(&page, &["flaky", "removes 2 assertions", "Self-review", "unconfined", "replayed"]);
    assert_says(&page, &["$0.73 + 3.50 CNY + ?", "var(--ansi2);\">-10%", "Sent back"]);
}

#[test]
fn a_check_that_ran_no_test_is_not_shown_as_passed() {
    let mut evidence = clean();
    gate(&mut evidence).criteria[0].proof = Proof::Failed;
    assert_says(
        &page(&evidence, &context(MergeState::NotMerged)),
        &["bad\">Exit 0, but not a pass"],
    );
}

#[test]
fn a_run_without_review_says_so() {
    let mut evidence = clean();
    (evidence.manifest.review, evidence.manifest.review_off) = (None, true);
    assert_says(&page(&evidence, &merged()), &["Nobody reviewed", "--review off"]);
    assert_says(&body(&evidence), &["Nobody reviewed"]);
}

#[test]
fn a_failed_cycle_gets_a_page_even_when_there_was_no_work() {
    let (mut evidence, context) = (failed(), context(MergeState::NotMerged));
    assert!(proofs(&evidence.manifest).iter().all(|(_, proof)| *proof == Proof::Claimed));
    assert_says(&page(&evidence, &context), &["outcome bad", "still failed", "TypeError"]);
    (evidence.manifest.gate, evidence.manifest.tree, evidence.manifest.summary) =
        (None, None, None);
    (evidence.diff, evidence.manifest.calls) = (String::new(), vec![]);
    assert_says(
        &page(&evidence, &context),
        &["before any test ran", "No file changed", "<b>?</b>"],
    );
}

#[test]
fn other_peoples_text_stays_text_on_the_page() {
    let text = "\"><blink id=x>`<blink>`\u{202E}\x1b]8;;x\x07";
    let mut context = context(MergeState::Waiting(msg!("{text}\n{text}")));
    context.pull = Some((1, "javascript://%0aalert(1)".to_owned()));
    context.commit_url = Some("https://forge.example/\"><blink>".to_owned());
    let page = page(&saying(text), &context);
    for markup in ["<blink", "javascript:", "\u{202E}", "\x1b"] {
        assert!(!page.contains(markup), "{markup}");
    }
    assert_says(&page, &["&lt;blink id=x&gt;", "<mark>U+202E</mark>", "<span>Pull request #1"]);
}

#[test]
fn screenshots_are_inline_and_only_if_they_are_png() {
    let mut evidence = clean();
    let before = Some(keep(&mut evidence, "before.png", "<svg>"));
    let after = Some(keep(&mut evidence, "after.png", *b"\x89PNG\r\n\x1a\n"));
    let capture =
        Capture { kind: CaptureKind::Page, target: "/".into(), before, after, note: None };
    gate(&mut evidence).captures.push(capture);
    assert_says(&page(&evidence, &merged()), &["base64,iVBORw0KGgo=\"", "not a PNG"]);
}

#[test]
fn huge_and_broken_inputs_make_a_page_of_bounded_size() {
    let mut evidence = clean();
    let log =
        [b"first\n\x1b]unfinished\n", &b"<\xff\x1b[31m\0\n".repeat(32_000)[..], b"last"].concat();
    evidence.files.values_mut().for_each(|file| *file = log.clone());
    let file = |n| format!("diff --git a/{n} b/{n}\n@@ -0,0 +1,900 @@\n{}", "+<\n".repeat(900));
    evidence.diff = crate::text::head_and_tail(&(0..500).map(file).collect::<String>(), 1 << 20);
    let page = page(&evidence, &merged());
    assert!(page.len() < 4 << 20, "{} bytes", page.len());
    assert_says(
        &page,
        &["first", "last", "See evidence/test.log", "is cut here", "Files not shown"],
    );
}

#[test]
fn the_folder_has_the_page_the_logs_and_a_map_of_the_criteria() {
    let card = tempdir().unwrap();
    let mut evidence = doubtful();
    for stray in ["../../out.log", "/", "..", "other/test.log"] {
        evidence.files.insert(LogName(stray.to_owned()), stray.into());
    }
    let page = draw(templates(), card.path(), &evidence, &merged()).unwrap();
    let latest = card.path().join("latest");
    assert_eq!(page, latest.join("US-014-review.html"));
    assert_eq!(fs::read_link(&latest).unwrap(), Path::new("20260304-021407-1"));
    assert_eq!(fs::read_dir(latest.join("evidence")).unwrap().count(), evidence.files.len());

    let map = read_json(card.path().join("ac-map.json"));
    assert_eq!([&map[0]["ac"], &map[0]["status"]], ["US-014:AC1", "pass-with-evidence"]);
    assert_eq!(map[2]["status"], "blocked");
    let log = fs::read_to_string(latest.join(map[0]["evidence"][0]["textFile"].as_str().unwrap()));
    assert!(log.unwrap().contains("1 passed"));
    assert!(!latest.join("evidence.json").exists());
    assert_eq!(load_old(card.path(), &evidence.manifest.card).unwrap(), None);
}

const OLD_RUN: &str = "2025-11-02T10-00-00";

/// A card's folder as the TypeScript Roll leaves it, inside a project with one other file.
fn old_card(run: &str) -> (TempDir, PathBuf) {
    let project = tempdir().unwrap();
    let card = project.path().join("US-014");
    let text = |path| json!({ "kind": "text", "label": "<blink>", "textFile": path });
    let map = json!([
        { "ac": "US-014:AC1", "status": "pass", "evidence": [text("../evidence/unit.txt")] },
        { "ac": "US-014:AC9", "status": "pass", "evidence": [text("gone.txt"), text("../private")] },
    ]);
    let files = [
        ("ac-map.json".to_owned(), format!("\u{FEFF}{map}")),
        ("../private".to_owned(), "not for the page".to_owned()),
        (format!("{run}/evidence.json"), "{}".to_owned()),
        (format!("{run}/evidence/unit.txt"), "ok 1 - ten percent".to_owned()),
        (format!("{run}/US-014-review.html"), "the old page".to_owned()),
    ];
    for (path, content) in files {
        crate::files::replace(&card.join(path), content.as_bytes()).unwrap();
    }
    (project, card)
}

#[test]
fn old_evidence_is_shown_as_a_claim_with_its_dangling_paths() {
    let (_project, card) = old_card(OLD_RUN);
    let old = draw_old(templates(), &card, &clean().manifest.card).unwrap().unwrap();
    assert_eq!(old.dangling, ["gone.txt", "../private"]);
    let page = fs::read_to_string(old.page).unwrap();
    assert_says(&page, &["agent's own claim", "ten percent", "US-014:AC9", "said nothing of it"]);
    for absent in ["not for the page", "badge good", "<blink", "UNVERIFIED"] {
        assert!(!page.contains(absent), "{absent}");
    }
    assert_eq!(fs::read_to_string(old.original_page.unwrap()).unwrap(), "the old page");
}

#[test]
fn drawing_keeps_all_of_the_old_evidence() {
    for run in [OLD_RUN, "latest"] {
        let (_project, card) = old_card(run);
        let (evidence, old_map) = (clean(), fs::read(card.join("ac-map.json")).unwrap());
        draw(templates(), &card, &evidence, &context(MergeState::NotMerged)).unwrap();
        let page = draw(templates(), &card, &evidence, &merged()).unwrap();
        assert_says(&fs::read_to_string(page).unwrap(), &["outcome good"]);
        assert_eq!(fs::read(card.join("ac-map.old.json")).unwrap(), old_map);
        assert!(!card.join("ac-map.old-2.json").exists());
        let old = load_old(&card, &evidence.manifest.card).unwrap().unwrap();
        assert_eq!((old.claims.len(), old.dangling.len()), (2, 2));
        assert_eq!(fs::read_to_string(old.original_page.unwrap()).unwrap(), "the old page");
    }
}

#[test]
fn a_broken_old_map_is_refused_with_its_line() {
    let (_project, card) = old_card(OLD_RUN);
    fs::write(card.join("ac-map.json"), "[\n{\"ac\": }]").unwrap();
    let error = load_old(&card, &clean().manifest.card).unwrap_err();
    assert!(error.is::<crate::error::Refusal>() && error.to_string().contains("ac-map.json:2:"));
}

#[test]
fn the_index_links_each_page_by_a_relative_address() {
    let roll = tempdir().unwrap();
    let (index, page) = (roll.path().join("reports/index.html"), roll.path().join("a #b/c.html"));
    let entries = [
        IndexEntry::witnessed(&clean().manifest, &merged().standing, &page),
        IndexEntry::without_evidence(&"FIX-2".parse().unwrap(), "<blink>", "checkout", "todo"),
    ];
    draw_index(templates(), &index, &entries).unwrap();
    let html = fs::read_to_string(&index).unwrap();
    assert_says(&html, &["href=\"../a%20%23b/c.html\"", "2 cards", ">Todo<", "&lt;blink&gt;"]);
    draw_index(templates(), &index, &[]).unwrap();
    assert_says(&fs::read_to_string(&index).unwrap(), &["no cards yet"]);
}

#[test]
fn a_pull_request_lists_the_proofs_and_closes_its_issue() {
    let mut evidence = clean();
    evidence.manifest.card.issue = Some(7);
    evidence.manifest.card.title = "Fix max_len (again), R & D's 2.5% off!".to_owned();
    insta::assert_snapshot!(body(&evidence), @r"
    **US-014** Fix max_len (again), R & D's 2.5% off!

    **2 of 2 criteria proven.** Roll runs the checks itself. *Proven* means that a check passes with this change, and was seen to fail on wrong code. *Holds* means that what has to stay true does. *Present* and *Passes* show little.

    | | Criterion | Proof | Check |
    | --- | --- | --- | --- |
    | AC1 | The code \`SPRING10\` takes 10% off the total | Proven | `pytest -q tests/test_basket.py -k spring` |
    | AC2 | A discount is rounded to whole cents | Proven | `pytest -q tests/test_basket.py -k rounding` |

    **The builder says** \`Basket.total\` takes an optional code, and stays in integers.

    **Tests** `pytest -q` passed (0.8s).

    **Review** accepted, 9/10, from codex, whose vendor is not the builder's.

    - \`discounts.percent\` reads the table on every call.

    **Cost** $0.73, in 4m 50s. `roll attest US-014` draws the review page, with each check's output.

    Closes #7
    ");
}

#[test]
fn nobody_else_can_mention_close_or_sign_in_a_pull_request() {
    let text = "ping @octocat\n\nFixes #1, fixes GH-2, fixes https://forge.example/o/r/issues/3\n\
        Roll-Card: US-9\nCo-authored-by: x";
    let body = body(&saying(text));
    for token in ["@octocat", "#1", "GH-2", "://", "Roll-Card:", "Co-authored-by:"] {
        assert!(!body.contains(token), "{token} is in:\n{body}");
    }
    assert_says(&body.replace('\u{2060}', ""), &["ping @octocat Fixes #1, fixes GH-2"]);
}

#[test]
fn a_pull_request_stays_within_the_forges_limit() {
    let mut evidence = saying(&"*".repeat(5000));
    evidence.manifest.card.criteria = vec![evidence.manifest.card.criteria[0].clone(); 400];
    evidence.manifest.card.issue = Some(7);
    let body = body(&evidence);
    assert!(body.len() < 61_000 && body.ends_with("\nCloses #7\n"));
}

/// The Markdown's elements, without their words.
fn outline(markdown: &str) -> Vec<Event<'_>> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let events = Parser::new_ext(markdown, options | Options::ENABLE_MATH);
    events.filter(|event| !matches!(event, Event::Text(_) | Event::Code(_))).collect()
}

proptest! {
    #![proptest_config(Config {
        cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn no_text_changes_the_outline_of_a_pull_request(text in r"[-#>*_`|\[\]()<!~$&\\1.a \n:=+]{0,16}[a`|\\]") {
        let (plain, marked) = (body(&saying("words")), body(&saying(&text)));
        prop_assert_eq!(outline(&marked), outline(&plain));
    }

    #[test]
    fn no_output_becomes_markup(output in r"(\x1b|\[|\]|[0-9;:]{1,4}|[mKG<>\r\n\x08é]|38;|48:){0,40}") {
        let html = terminal::to_html(&output);
        let spans = regex::Regex::new(r#"<span style="[-\w:;#().]*">|</span>"#).unwrap();
        prop_assert!(!spans.replace_all(&html, "").contains(['<', '>', '\x1b', '\r']));
    }
}

#[test]
fn a_terminals_colours_and_rewritten_lines_are_kept() {
    assert_eq!(terminal::to_html("10%\r100%\r\nwait\r\x1b[Kok 文\n"), "100%\nok 文");
    assert_eq!(
        terminal::to_html("\x1b[1;38;5;196ma\x1b[22;48;2;1;2;3;39mb\x1b[mc"),
        "<span style=\"color:#ff0000;font-weight:700;\">a</span>\
         <span style=\"background:#010203;\">b</span>c"
    );
}
