//! People read one language, while programs, agents and git always get English.

use std::fs;

use regex::Regex;

use crate::support::{Repo, World, build, reject};

fn has_chinese(text: &str) -> bool {
    text.contains(|c| matches!(c, '\u{4E00}'..='\u{9FFF}'))
}

/// Runs of English words, apart from commands, names, commits and what `theirs` holds.
fn english_in(text: &str, theirs: &str) -> Vec<String> {
    let not_prose =
        r"`[^`]*`|\broll( [a-z-]+)*|\S*[/_\[<]\S*|--?[a-z-]+|\b[A-Z]+\b|\b[0-9a-f]{7,}\b";
    let text = Regex::new(not_prose).unwrap().replace_all(text, "|");
    let runs = Regex::new(r"[A-Za-z']{2,}( [A-Za-z']+)+").unwrap();
    let runs = runs.find_iter(&text).map(|run| run.as_str().to_owned());
    runs.filter(|run| !theirs.contains(run.as_str())).collect()
}

fn words_of(page: &str) -> String {
    let markup = r"(?s)<style>.*?</style>|<pre.*?</pre>|<code.*?</code>|<table class=.diff.*?</table>|<[^>]*>";
    Regex::new(markup).unwrap().replace_all(page, "\n").replace("&#39;", "'")
}

#[test]
fn the_demo_and_the_everyday_commands_show_no_english_of_rolls() {
    let world = World::empty();
    world.set_env("ROLL_LANG", "zh");
    let demo = world.roll(["demo", "sample"]).ok().text();
    let project = Repo { path: world.repo.path.join("sample/tally") };
    let recorded =
        project.git(["grep", "-h", "--no-index", "", "--", ".roll", ":!*.html", ":!*evidence*"]);
    let theirs = format!(
        "{recorded} Claude Code Gemini Task Master In Progress Ralph's git show git worktree add"
    );
    assert_eq!(english_in(&demo, &theirs), [""; 0], "{demo}");

    let months = Regex::new(r"\b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) \d").unwrap();
    let commands = "status|status pulse|next|backlog --all|backlog show US-001|backlog lint|north|\
        attest|attest US-002|attest audit|attest verify US-001|loop status|loop runs --detail|\
        loop cycles|loop cycle US-001|loop cycle --roles|loop cycle --collab|loop cycle --legend|\
        loop report|loop pause|loop resume|loop gc|idea 加一个折扣|supervisor next|supervisor live|\
        supervisor why US-001|supervisor delivery US-001|supervisor route --role reviewer|agent|\
        agent cast|backlog block US-003|backlog reopen US-001|attest US-404|backlog show nothing|\
        --help|loop go --help|idea -h|loop|loop go --jobs 0|loop go --review maybe|statsu|status --jsno";
    for args in commands.split('|') {
        let mut command = world.command(args.split(' '));
        let output = command.current_dir(&project.path).output().unwrap();
        let shown = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(!months.is_match(&shown), "{args}: {shown}");
        assert!(has_chinese(&shown), "{args}: {shown}");
        assert_eq!(english_in(&shown, &theirs), [""; 0], "{args}: {shown}");
    }

    let reviews =
        ["US-001", "US-002"].map(|id| format!("features/till/{id}/latest/{id}-review.html"));
    let others = ["features/evidence.html", "reports/loop/morning.html"];
    for name in reviews.iter().map(String::as_str).chain(others) {
        let page = project.read(&format!(".roll/{name}"));
        assert!(page.contains("<html lang=\"zh-Hans\">"), "{name}");
        assert_eq!(english_in(&words_of(&page), &theirs), [""; 0], "{name}");
    }
}

#[test]
fn a_reason_that_an_english_run_stored_is_shown_in_chinese_without_the_agents_words() {
    let world = World::with_card("US-001");
    world.repo.write(".roll/policy.yaml", "test: sh test.sh\nlimits: {attempts: 1}\n");
    // The reviewer happens to use a sentence of Roll's own.
    world.reviewer("US-001").plays([reject("the tests fail")]);
    world.go().exits(1).says("the reviewer rejected it: the tests fail");

    world.set_env("ROLL_LANG", "zh");
    for view in ["backlog", "status", "show US-001", "loop cycles", "loop cycle", "attest US-001"] {
        let shown = world.roll(view.split(' ')).text();
        assert!(shown.contains("：the tests fail") && !shown.contains("rejected it"), "{shown}");
    }
    assert!(!words_of(&world.page("US-001")).contains("rejected it"));
}

#[test]
fn json_prompts_and_git_stay_english_and_a_title_is_never_translated() {
    let world = World::new();
    let github = world.github();
    world.set_env("ROLL_LANG", "zh");
    world.card("US-001").title("Not merged").add();
    world.builder("US-001").plays([build("echo x > x; echo x > BROKEN"), build("rm BROKEN")]);

    world.roll(["loop", "go"]).ok().says("：Not merged").says("已合并");

    let mut english =
        [world.builder("US-001").prompts(), world.reviewer("US-001").prompts()].concat();
    english.push(github.repo.git(["log", "--all", "--patch"]));
    english.push(world.repo.read(".roll/backlog.md"));
    english.push(github.pulls().remove(0).body);
    english.push(world.roll(["loop", "events"]).ok().text());
    for args in "status|next|north|attest US-001|attest|loop cycle|loop runs|loop report|loop log|supervisor why US-001".split('|') {
        english.push(world.json(args.split(' ')).to_string());
    }
    for text in english {
        assert!(!has_chinese(&text), "{text}");
    }
    let page = world.page("US-001");
    assert!(page.contains("<h1>Not merged</h1>") && page.contains("验收标准"));
    world.set_env("ROLL_LANG", "en");
    assert!(!has_chinese(&world.page("US-001")));
}

#[test]
fn the_owners_and_the_reviewers_words_are_never_translated() {
    let (world, words) = (World::with_card("US-001"), "cannot read the docs; tests green");
    world.set_env("ROLL_LANG", "zh");
    world.roll(["backlog", "block", "US-001", words]).ok();
    for command in ["backlog", "backlog show US-001", "next"] {
        world.roll(command.split(' ')).ok().says(words);
    }

    world.roll(["backlog", "unblock", "US-001"]).ok();
    world.configure(serde_json::json!({"limits": {"attempts": 1}}));
    world.reviewer("US-001").plays([crate::support::reject(words)]);
    world.go().exits(1);
    world.roll(["backlog"]).ok().says(&format!("评审者拒绝了它：{words}"));

    // The owner's reason takes the place of Roll's, on a card that has failed.
    let reason = "the loop has never run";
    world.roll(["backlog", "block", "US-001", reason]).ok();
    for command in ["backlog", "status", "supervisor why US-001", "loop go US-001"] {
        let shown = world.roll(command.split(' ')).text();
        assert!(shown.contains(reason), "{command}: {shown}");
    }
    for command in ["loop cycles", "loop cycle US-001", "loop cycle --collab", "attest US-001"] {
        world.roll(command.split(' ')).ok().says("tests green");
    }
}

#[test]
fn the_flag_comes_before_the_variable_the_setting_and_the_locale() {
    let world = World::new();
    let is_chinese = |args: &str| has_chinese(&world.roll(args.split(' ')).ok().stdout);
    assert!(!is_chinese("status"));
    world.set_env("LANG", "zh_CN.UTF-8");
    assert!(is_chinese("status"));
    world.set_env("LC_MESSAGES", "en_US.UTF-8");
    assert!(!is_chinese("status"));
    world.set_env("LC_ALL", "ZH-hans");
    assert!(is_chinese("status"));
    fs::create_dir_all(world.home.join(".roll")).unwrap();
    fs::write(world.home.join(".roll/config.yaml"), "\u{FEFF}# mine\r\nlang: EN\r\n").unwrap();
    assert!(!is_chinese("status"));
    world.set_env("ROLL_LANG", "zh");
    assert!(is_chinese("status"));
    assert!(!is_chinese("--lang en status") && !is_chinese("status --lang=en"));

    world.set_env("ROLL_LANG", "klingon");
    world.roll(["status"]).ok().says("ROLL_LANG names the language `klingon`");
    world.roll(["status", "--lang", "fr"]).exits(2).says("`en` and `zh`");
}

#[test]
fn the_doctor_names_the_file_and_line_at_which_languages_mix() {
    let world = World::new();
    let english =
        "# Rules\n\nRun the tests before you commit.\n\nKeep a change as small as it can be.\n";
    world.repo.write("AGENTS.md", english);
    world.repo.write("docs/zh/start.md", "# 开始\n\n提交之前请先运行 `cargo test --all`。\n");
    world.roll(["doctor", "language"]).ok().says("no languages are mixed");

    world.repo.write(".roll/skills/tidy/SKILL.md", format!("{english}\n不要跳过任何检查。\n"));
    world.roll(["doctor", "language"]).ok().says(".roll/skills/tidy/SKILL.md:7");
    let report = world.json(["doctor", "language"]);
    let checks = report["checks"].as_array().unwrap();
    let pages: Vec<_> = checks.iter().filter(|check| check["check"] == "pages").collect();
    assert_eq!(pages.len(), 1, "{report}");
    assert_eq!(pages[0]["file"], ".roll/skills/tidy/SKILL.md");
    assert_eq!(pages[0]["line"], 7);
    assert_eq!(pages[0]["state"], "warning");
}
