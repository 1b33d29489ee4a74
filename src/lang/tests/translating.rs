use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::lang::catalogue::{self, Catalogue};
use crate::lang::{self, Lang, t};

const SAMPLE: &str = "\
Blocked {card}: {reason}
= {*reason}，所以阻塞了 {card}
picked: {}
= 已选中：{\"}
{title} in {epic}
= {epic} 中的 {title}
Done
= 已完成
is blocked
= 已阻塞
the tests fail
= 测试失败
cannot read {}
= 无法读取 {}
the file is too large
= 文件太大
run `roll init`
= 运行 `roll init`
{} of {}
= {}/{}
in {}
= 用时 {}
{} card(s)
= {} 张卡片
Removed {}{logs}.
= 已删除 {*}{*logs}。
and their logs
= 及其日志
{n} step{s} left
= 还剩 {n} 步{-s}
";

fn say(english: &str) -> String {
    Catalogue::new([SAMPLE]).say(english).unwrap_or(english.to_owned())
}

macro_rules! fill {
    ($english:literal $($arguments:tt)*) => {
        Catalogue::new([SAMPLE]).format($english, format_args!($english $($arguments)*))
    };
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
fn holes_may_move_and_only_marked_ones_are_translated() {
    let (card, reason) = ("Done", "the tests fail");
    assert_eq!(fill!("\nBlocked {card}: {reason}"), "\n测试失败，所以阻塞了 Done");
    assert_eq!(say("Blocked Done: Done"), "已完成，所以阻塞了 Done");
    assert_eq!(say("2 steps left"), "还剩 2 步");
}

#[test]
fn a_value_that_repeats_the_sentences_words_stays_whole() {
    let (title, epic) = (String::from("Log in at once"), "sign in");
    assert_eq!(fill!("{title} in {epic}"), "sign in 中的 Log in at once");
}

#[test]
fn a_title_stays_a_title() {
    for title in ["Done", "the tests fail", "2 cards", "Fix: the file is too large"] {
        assert_eq!(say(&format!("picked: {title}")), format!("已选中：{title}"));
    }
}

/// Every sentence of Roll's own is tried as somebody's words, since those are the hardest to tell.
#[test]
fn quoted_words_are_never_translated_whatever_they_say() {
    let files =
        super::scan::files_below(concat!(env!("CARGO_MANIFEST_DIR"), "/locales/zh").as_ref());
    let files: Vec<_> = files.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let sentences: Vec<_> = files.iter().flat_map(|file| catalogue::read(file)).collect();
    let leads = [
        "picked: ",
        "blocked: the builder asks: ",
        "failed (card): the builder changed nothing, and said: ",
        "3 attempts failed: the reviewer rejected it: ",
        "sent back: the reviewer asks for changes: ",
        "codex asks for changes: ",
        "it is too big, and it is a part already. The builder says: ",
        "blocked: its row says: ",
        "By hand, block: ",
        "The coder escalated to the planner (unclear): ",
    ];
    lang::speaking(Lang::Zh, || {
        for (sentence, lead) in sentences.iter().zip(leads.iter().cycle()) {
            let words = sentence.english.replace(['{', '}'], "");
            let shown = lang::say(&format!("{lead}{words}")).into_owned();
            let ours =
                shown.strip_suffix(&words).unwrap_or_else(|| panic!("{lead}{words}: {shown}"));
            assert!(!ours.is_ascii(), "{lead} is not translated");
            assert_eq!(lang::say(&shown), shown, "a second translation changes nothing");
            let reason = format!("the builder asks: {words}");
            assert!(t!("waiting: {reason}").ends_with(&words), "{words}");
        }
    });
}

#[test]
fn an_error_is_translated_with_its_place_causes_and_hint() {
    assert_eq!(
        say("a/b.md:3: cannot read a b.md: the file is too large; run `roll init`"),
        "a/b.md:3: 无法读取 a b.md：文件太大；运行 `roll init`"
    );
    assert_eq!(say("the tests fail: got 1, wanted 2"), "测试失败：got 1, wanted 2");
}

#[test]
fn an_entry_with_few_words_swallows_no_one_elses_sentence() {
    for theirs in ["the agent ran out of steam", "in progress", "lots of luck", "a new card"] {
        assert_eq!(say(theirs), theirs);
    }
    assert_eq!([say("1 of 3"), say("in 3m 05s")], ["1/3", "用时 3m 05s"]);
}

#[test]
fn counts_colours_and_optional_clauses_are_seen_through() {
    assert_eq!(
        [say("1 card"), say("\x1b[1m2 cards\x1b[0m")],
        ["1 张卡片", "\x1b[1m2 张卡片\x1b[0m"]
    );
    assert_eq!(say("Removed 2 cards and their logs."), "已删除 2 张卡片及其日志。");
    assert_eq!(say("The tests fail."), "测试失败。");
    assert_eq!(say("cannot read a (2.0s, 1 card)"), "无法读取 a（2.0s，1 张卡片）");
    assert_eq!(say("US-1 is blocked: the tests fail"), "US-1 已阻塞：测试失败");
    assert_eq!(say("a.yaml:1: `jobs` is blocked"), "a.yaml:1: `jobs` 已阻塞");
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
        prop_assert_eq!(fill!("picked: {}", title), format!("已选中：{title}"));
        let moved = fill!("{title} in {epic}");
        prop_assert!(moved.ends_with(&title));
        prop_assert!(say(&title).matches("修复").count() == title.matches("修复").count());
    }
}
