mod audit;
mod scan;
mod translating;

use std::path::Path;

use audit::Audit;

/// `TRANSLATE=src/cli cargo test --bins translation` lists only what that path lacks.
#[test]
fn every_string_that_a_person_can_see_has_a_translation() {
    let below = std::env::var("TRANSLATE").unwrap_or_default();
    let report = Audit::of_tree(Path::new(env!("CARGO_MANIFEST_DIR")), &below).report();
    assert!(report.is_empty(), "locales/README.md says how to put these right:\n{report}");
}

#[test]
fn the_audit_names_each_kind_of_fault_and_passes_over_what_nobody_sees() {
    let code = r#"//! A module's doc is not help.
        /// Start the work.
        #[derive(clap::Args)]
        struct Args {}
        fn run() {
            out!("Blocked {card}: {reason}");
            refuse(msg!("there is no {}", count(2, "card")), "try again");
            query("SELECT a FROM b", text.contains("rate limit"));
            let flat = (format!("try again"), msg!("{}", "again"));
        }
        #[cfg(test)]
        mod tests { const SAID: &str = "only in a test"; }"#;
    let mut found = scan::scan_file("a.rs", code);
    found.extend(scan::scan_file("b.html.hbs", "<p>{{t \"try again\"}}</p>\n<p>Bare words</p>"));
    let entries =
        "Blocked {card}: {reason}\n= {card}\ntry again\n= 重试\ngone\n= 无\ntry again\n= 再试\n";

    let audit = Audit::new(found, &[("zh.txt".to_owned(), entries.to_owned())], "");

    insta::assert_snapshot!(audit.report(), @"
    zh.txt:1: the translation has other holes: Blocked {card}: {reason}
    zh.txt:5: nothing uses this entry: gone
    zh.txt:7: zh.txt:3 has this entry too: try again
    a.rs:9: only `msg!` and `t!` translate: try again
    a.rs:9: name this argument first: again
    b.html.hbs:2: text outside the `t` helper: Bare words

    # a.rs:2
    Start the work
    = TODO

    # a.rs:7
    there is no {}
    = TODO

    # a.rs:7
    {} card(s)
    = TODO
    ");
}
