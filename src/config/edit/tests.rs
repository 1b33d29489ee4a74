use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::*;

fn edit(text: &str, key: &str, value: Option<&str>) -> Result<String> {
    let (path, keys) = (Path::new("f"), key.split('.').collect::<Vec<_>>());
    value.map_or_else(|| unset(path, text, &keys), |value| set(path, text, &keys, value))
}

#[test]
fn an_edit_follows_the_layout_of_the_file() {
    for (before, key, value, after) in [
        ("", "a.b", Some("1"), "a:\n  b: 1\n"),
        ("a:   1  # why\nb: 2", "a", Some("3"), "a:   3  # why\nb: 2\n"),
        ("a: # later\n", "a", Some("1"), "a: 1 # later\n"),
        ("a: # later\nc: 1\n", "a.b", Some("1"), "a: # later\n  b: 1\nc: 1\n"),
        ("a:\n    b: 1\n\n# c\nc: 1\n", "a.d", Some("2"), "a:\n    b: 1\n    d: 2\n\n# c\nc: 1\n"),
        ("a: {b: 1} # why\n", "a.c", Some("x, y"), "a: {b: 1, c: \"x, y\"} # why\n"),
        ("{\"a\":{\"b\":1}}\n", "a.b", Some("2"), "{\"a\":{\"b\": 2}}\n"),
        ("a: off\n", "a.b", Some("1"), "a: {b: 1}\n"),
        ("# a: 1\n# b: 1\n", "a", Some("2"), "# a: 1\na: 2\n# b: 1\n"),
        ("---\na: 1\n...\n", "b", Some("2"), "---\na: 1\nb: 2\n...\n"),
        ("a: | # why\n  x\n  # text\nb: 1\n", "a", Some("z"), "# why\na: z\nb: 1\n"),
        ("a: fast: cheap\n", "b", Some("1"), "a: fast: cheap\nb: 1\n"),
        ("a:\n- x # ex\n- y # why\n", "a", Some("[x, z]"), "a:\n- x # ex\n# why\n- z\n"),
        ("a:\n  - x\nb: 1\n", "a", Some("[]"), "a: []\nb: 1\n"),
        ("a:\n  b: 1 # why\nc: 1\n", "a.b", None, "# why\nc: 1\n"),
        ("a: {b: 1, c: 2}\n", "a.b", None, "a: {c: 2}\n"),
        ("a: {b: 1, c: 2}\n", "a.c", None, "a: {b: 1}\n"),
        ("a: 1", "b", None, "a: 1"),
    ] {
        assert_eq!(edit(before, key, value).unwrap(), after);
        if before.contains('\n') {
            let crlf = |text: &str| text.replace('\n', "\r\n");
            assert_eq!(edit(&crlf(before), key, value).unwrap(), crlf(after));
        }
    }
}

#[test]
fn an_edit_that_would_reach_another_setting_is_refused() {
    let shared = "a: &both {b: 1}\nc: *both\n";
    assert!(edit(shared, "a.b", Some("2")).is_err() && edit(shared, "c.b", None).is_err());
    assert!(edit("- a list\n", "a", Some("1")).is_err());
}

/// Ways to write the value of a top-level key. Each `#!` becomes a comment of its own.
const VALUES: [&str; 17] = [
    " 1",
    " #!",
    " it's a#b #!",
    " 'a: ''b'' # c' #!",
    " \"x \\\" # y\n  z\"",
    " two\n  lines #!",
    " | #!\n  x: 1\n\n  # text",
    " >-\n   folded",
    " {}",
    " {x: 1, y: [p, 'q, r']} #!",
    " { #!\n  x: 1, #!\n  #!\n  y: {z: 2} #!\n}",
    " [p, #!\n  q]",
    "\n- p #!\n#!\n- q",
    " #!\n  - p\n  - {k: v}\n  - k: v #!\n    l: w",
    "\n  x: 1 #!\n\n  #!\n  y: 中文",
    "\n    \"x\" : |\n      text\n    y:\n      - p #!",
    "\n  x:\n    z: 1 #!",
];

#[test]
fn no_edit_loses_a_setting_or_a_comment() {
    let text = prop_oneof![
        "[ a-c#:,'\"\\\\{}\\[\\]*&!|>%@`~?=\n\t-]{0,8}",
        any::<String>(),
        "true|null|1\\.10"
    ];
    let value = prop_oneof![
        text.clone().prop_map(|text| Some(json!(text))),
        prop::collection::vec(prop_oneof![text, "p|q"], 0..3).prop_map(|list| Some(json!(list))),
        (0..99).prop_map(|number| Some(json!(number))),
        Just(None),
    ];
    let key = select(vec!["a", "b", "c", "d", "a.x", "a.y", "b.x", "b.w", "c.y", "d.x"]);
    let values = prop::collection::vec(select(VALUES.to_vec()), 0..4);
    let edits = prop::collection::vec((key, value), 1..4);
    let config = Config {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    proptest!(config, |(values in values, edits in edits, is_crlf: bool)| {
        let entries = ["a", "b", "c"].iter().zip(values).map(|(key, value)| format!("{key}:{value}\n#!\n"));
        let marked = format!("#!\n{}", entries.collect::<String>());
        let comments: Vec<_> = (0..marked.matches("#!").count()).map(|n| format!("# note {n}.")).collect();
        let text = comments.iter().fold(marked, |text, comment| text.replacen("#!", comment, 1));
        let mut text = if is_crlf { text.replace('\n', "\r\n") } else { text };
        for (key, value) in edits {
            let mut expected: Value = serde_yaml::from_str(&text)?;
            let keys: Vec<_> = key.split('.').collect();
            if value.is_some() || keys.iter().try_fold(&expected, |map, key| map.get(key)).is_some() {
                *place_in(&mut expected, &keys) = serde_yaml::to_value(&value)?;
            }
            let edited = edit(&text, key, value.as_ref().map(written).as_deref());
            text = edited.map_err(|error| TestCaseError::fail(format!("{error}\n{text}")))?;
            prop_assert_eq!(meaning(&serde_yaml::from_str(&text)?), meaning(&expected), "{}", text);
            prop_assert!(comments.iter().all(|comment| text.matches(comment).count() == 1), "{}", text);
            let breaks = text.matches('\n').count();
            prop_assert_eq!(text.matches("\r\n").count(), if is_crlf { breaks } else { 0 });
        }
    });
}
