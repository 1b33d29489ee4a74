use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::pattern::glob;
use super::suggest::{ReviewFinding, proposals};
use super::*;

fn registry(fronts: &[&str]) -> Registry {
    let entry = |front: &&str| {
        let text = format!("---\n{{status: active, {front}}}\n---\n");
        LensFile { path: PathBuf::new(), lens: file::parse(Path::new("lens.md"), &text) }
    };
    Registry { entries: fronts.iter().map(entry).collect(), starters: &[] }
}

fn select<'a>(registry: &'a Registry, prompt: &str, files: &[&str]) -> Selection<'a> {
    let files: Vec<_> = files.iter().map(|&file| file.to_owned()).collect();
    registry.select(&LensQuery {
        words: &KeywordText::of(prompt),
        branch: "",
        files: &files,
        labels: &[],
    })
}

#[test]
fn a_keyword_is_a_whole_token_or_a_bounded_phrase() {
    let words =
        KeywordText::of("Add 2FA and a Rate\n limit to the rust-based Next.js app, 修复登录页面");
    for keyword in ["2fa", "rate limit", "next.js", "RUST-BASED", "登录"] {
        assert!(words.has(keyword), "{keyword}");
    }
    for keyword in ["rust", "ate limit", "next.j", "", "ap"] {
        assert!(!words.has(keyword), "{keyword}");
    }
    assert_eq!(KeywordText::of("修复api登录 - now").count(), 7);
}

#[test]
fn globs_follow_the_shell_but_a_star_crosses_folders() {
    for (pattern, name) in [
        ("**/*.rs", "main.rs"),
        ("src/*", "src/a/b"),
        ("[!a-c]?", "dé"),
        ("[]]", "]"),
        ("a[", "a["),
    ] {
        assert!(glob(pattern, name), "{pattern}");
    }
    for (pattern, name) in [("*.{a,b}", "x.a"), ("*.RS", "x.rs"), ("**/auth/*", "oauth/x")] {
        assert!(!glob(pattern, name), "{pattern}");
    }
}

#[test]
fn the_chain_stops_at_a_cycle_and_at_a_missing_parent() {
    let registry = registry(&[
        "name: _meta",
        "name: a, extends: b, signals: {prompt_keywords: [one, two]}",
        "name: b, extends: a",
        "name: c, extends: gone, signals: {paths: ['*.c'], weights: {paths: 3}}",
    ]);
    let selection = select(&registry, "one two", &["x.c"]);
    assert_eq!(selection.extended(), ["c", "gone", "a", "b", "_meta"]);
    assert_eq!((selection.applied().len(), selection.mode), (4, Mode::Decompose));
}

#[test]
fn a_starter_applies_until_the_project_takes_its_name() {
    let (none, own) = (registry(&[]).with_starters(), registry(&["name: rust"]).with_starters());
    assert_eq!(select(&none, "", &["src/lib.rs"]).selected(), ["rust"]);
    assert!(select(&own, "", &["src/lib.rs"]).selected().is_empty());
}

#[test]
fn every_starter_is_valid() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("skills/lenses");
    let registry = Registry::load(&folder).unwrap();
    assert_eq!(registry.own().count(), 7);
    for entry in &registry.entries {
        let report = validate(&entry.path, &registry, &folder);
        assert!(report.errors.is_empty() && report.warnings.is_empty(), "{report:?}");
    }
}

#[test]
fn only_a_finding_that_recurs_across_cards_is_proposed() {
    let findings = [
        ("US-1", "src/a.rs:4 swallows the write error"),
        ("US-1", "The button label is misspelt"),
        ("US-1", "The button label is still misspelt"),
        ("US-2", "In lib/b.rs, errors from writing are swallowed silently"),
    ]
    .map(|(card, text)| ReviewFinding {
        card: card.parse().unwrap(),
        text: text.into(),
        lenses: vec![],
    });
    let [only] = &proposals(&findings, &registry(&[]), 2)[..] else { panic!("not one proposal") };
    assert_eq!((only.lens.as_str(), only.cards.len()), (BASE, 2));
    let adopted = registry(&[&format!("name: _meta, quality_bar: [{:?}]", only.line)]);
    assert_eq!(proposals(&findings, &adopted, 2), []);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_glob_agrees_with_its_regular_expression(pattern in "([aé/?*]|\\[!?a-c\\]){0,6}", name in "[abé/]{0,6}") {
        let expression = pattern.replace('?', ".").replace('*', ".*").replace('!', "^");
        let expected = regex::Regex::new(&format!("^{expression}$")).unwrap().is_match(&name);
        prop_assume!(!pattern.starts_with("**/"));
        prop_assert_eq!(glob(&pattern, &name), expected);
    }

    #[test]
    fn a_draft_reads_back_whatever_its_keywords_are(keyword in "[a-z\"'#:,{}\\[\\]\\\\é]{1,8}") {
        let signals = PerSignal { prompt_keywords: vec![keyword], ..PerSignal::default() };
        let draft = NewLens { name: "null".into(), extends: None, mode: Mode::Rewrite, threshold: None, signals };
        let lens = file::parse(Path::new("null.md"), &draft.text("2026-01-01")).unwrap().unwrap();
        prop_assert_eq!((lens.name, lens.signals), (draft.name, draft.signals));
    }
}
