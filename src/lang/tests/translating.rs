use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::lang::catalogue::{self, Catalogue};
use crate::lang::{self, Lang, Message, msg, t};

const SAMPLE: &str = "\
Blocked {card}: {reason}
= {*reason}，所以阻塞了 {card}
picked: {}
= 已选中：{}
{title} in {epic}
= {epic} 中的 {title}
Done
= 已完成
the tests fail
= 测试失败
cannot read {}
= 无法读取 {}
{} card(s)
= {} 张卡片
Removed {}{logs}.
= 已删除 {*}{*logs}。
and their logs
= 及其日志
{n} step{s} left
= 还剩 {n} 步{-s}
";

fn say(message: impl std::fmt::Display) -> String {
    Catalogue::new([SAMPLE]).translate(Message::of(&message).wording())
}

#[test]
fn tags_are_read_as_systems_write_them() {
    for tag in ["zh", "zh_CN.UTF-8", "zh-Hans", " ZH_cn ", "zh_TW@radical"] {
        assert_eq!(Lang::from_tag(tag), Some(Lang::Zh), "{tag}");
    }
    assert_eq!(Lang::from_tag("en_GB.UTF-8"), Some(Lang::En));
    assert_eq!(["C.UTF-8", "", "zha", "fr"].map(Lang::from_tag), [None; 4]);
}

#[test]
fn holes_may_move_and_a_plain_value_is_a_key_only_where_it_is_marked() {
    let (card, reason, n, s) = ("Done", "the tests fail", 2, "s");
    assert_eq!(say(msg!("\nBlocked {card}: {reason}")), "\n测试失败，所以阻塞了 Done");
    assert_eq!(say(msg!("{n} step{s} left")), "还剩 2 步");
}

#[test]
fn a_value_that_repeats_the_sentences_words_stays_whole() {
    let (title, epic) = (String::from("Log in at once"), "sign in");
    assert_eq!(say(msg!("{title} in {epic}")), "sign in 中的 Log in at once");
}

/// Every sentence of Roll's own is tried as somebody's words, since those are the hardest to tell.
#[test]
fn quoted_words_are_never_translated_whatever_they_say() {
    let files =
        super::scan::files_below(concat!(env!("CARGO_MANIFEST_DIR"), "/locales/zh").as_ref());
    let files: Vec<_> = files.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    lang::speaking(Lang::Zh, || {
        for sentence in files.iter().flat_map(|file| catalogue::read(file)) {
            let words = sentence.english.replace(['{', '}'], "");
            let reason = Message::verbatim(&words);
            assert_eq!(lang::say(&reason), words);
            for ours in [msg!("blocked: {reason}"), msg!("the builder asks: {}", words)] {
                let shown = t!("waiting: {reason}", reason = ours);
                let lead = shown.strip_suffix(&words).unwrap_or_else(|| panic!("{ours}: {shown}"));
                assert!(!lead.contains(|c: char| c.is_ascii_alphabetic()), "{shown}");
            }
        }
    });
}

#[test]
fn counts_colours_and_optional_clauses_are_seen_through() {
    let bold = console::style(Message::count(2, "card")).bold().force_styling(true);
    assert_eq!([say(Message::count(1, "card")), say(bold)], ["1 张卡片", "\x1b[1m2 张卡片\x1b[0m"]);
    let logs = msg!(" and their logs");
    assert_eq!(
        say(msg!("Removed {}{logs}.", Message::count(2, "card"))),
        "已删除 2 张卡片及其日志。"
    );
}

#[derive(Serialize, Deserialize)]
struct Event {
    reason: Message,
    words: Message,
}

#[test]
fn a_stored_message_is_plain_english_beside_its_wording() {
    let (card, reason) = ("US-1", Message::from("the tests fail"));
    let event =
        Event { reason: msg!("Blocked {card}: {reason}"), words: Message::verbatim("Done") };
    let stored = lang::to_stored(&event).unwrap();
    assert_eq!(stored["reason"], "Blocked US-1: the tests fail");
    assert!(serde_json::to_value(&event).unwrap().get("wording").is_none());

    let read: Event = lang::from_stored(&stored.to_string()).unwrap();
    assert_eq!([say(read.reason), say(read.words)], ["测试失败，所以阻塞了 US-1", "Done"]);
    let older: Event = lang::from_stored(r#"{"reason": "the tests fail", "words": ""}"#).unwrap();
    assert_eq!(say(older.reason), "the tests fail");
}

#[test]
fn a_stored_wording_that_is_unknown_or_says_something_else_is_left_out() {
    let words = |text: &str| json!([{"verbatim": text}]);
    for (english, wording) in [
        ("cannot read a", json!([{"key": ["cannot read {}", [words("b")]]}])),
        ("cannot read a", json!([{"plural": 2}])),
        ("cannot read a", json!([{"key": ["cannot read {}", [words("a"), words("b")]]}])),
        ("a b", json!([{"key": ["{same} {same}", [words("a"), words("b")]]}])),
    ] {
        let stored = json!({"reason": english, "words": "", "wording": {english: wording}});
        assert_eq!(say(lang::from_stored::<Event>(&stored.to_string()).unwrap().reason), english);
        assert_eq!(say(Message::from_stored(english, Some(&wording.to_string()))), english);
    }
}

#[test]
fn a_message_can_be_read_back_however_deeply_it_is_nested() {
    let mut reason = Message::from("the tests fail");
    for _ in 0..100 {
        reason = msg!("picked: {}", reason);
        let stored = lang::to_stored(&Event { reason: reason.clone(), words: "".into() }).unwrap();
        serde_json::from_str::<serde_json::Value>(&stored.to_string()).unwrap();
        assert_eq!(lang::from_stored::<Event>(&stored.to_string()).unwrap().reason, reason);
    }
}

#[test]
fn what_an_edit_takes_out_is_gone_from_the_arguments_too() {
    let (path, stored) = ("a hunter2", |message: &Message| message.to_stored().unwrap());
    let message = msg!("cannot read {}", path);
    let masked = message.edit(|text| text.replace("hunter2", "***"));
    assert_eq!(say(&masked), "无法读取 a ***");
    let across = message.edit(|text| text.replace("read a hunter2", "***"));
    let cut = message.edit(|text| text.chars().take(15).collect());
    assert!([masked, across, cut].iter().all(|edited| !stored(edited).contains("hunter2")));
}

#[test]
fn the_language_is_english_until_another_is_asked_for() {
    assert_eq!(lang::speaking(Lang::Zh, || t!("error:")), "错误：");
    assert_eq!(t!("error:"), "error:");
}

#[test]
fn a_row_of_chinese_never_starts_with_a_closing_mark() {
    assert_eq!(lang::wrap("测试失败，见 a.log。", 8), ["测试失", "败，见", "a.log。"]);
}

#[test]
fn only_a_path_may_be_wider_than_its_row() {
    assert_eq!(lang::wrap("in src/engine/mod.rs", 8), ["in", "src/engine/mod.rs"]);
    assert_eq!(lang::wrap("Größenänderung", 8), ["Größenän", "derung"]);
    assert_eq!(lang::wrap("", 8), [""]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(11),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn other_peoples_text_comes_through_unchanged(
        title in "(Done|: |, | in | of |\\. |\\(|\\)|\\{\\}|修复|é|the tests fail|\x1b\\[1m|\n){0,40}",
    ) {
        let epic = "e";
        prop_assert_eq!(say(msg!("picked: {}", title)), format!("已选中：{title}"));
        let moved = say(msg!("{title} in {epic}"));
prop_assert!(moved.ends_with(&title));
        let stored = Message::from_stored(&title, Some(&Message::verbatim(&title).to_stored()?));
        prop_assert_eq!(say(stored), title);
    }
}
