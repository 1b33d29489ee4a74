mod audit;
mod scan;

use std::path::Path;

use audit::Audit;

/// `TRANSLATE=src/cli cargo test --lib translation` lists only what that path lacks.
#[test]
fn every_string_that_a_person_can_see_has_a_translation() {
    let below = std::env::var("TRANSLATE").unwrap_or_default();
    let report = Audit::of_tree(Path::new(env!("CARGO_MANIFEST_DIR")), &below).report();
    assert!(report.is_empty(), "locales/README.md says how to put these right:\n{report}");
}
