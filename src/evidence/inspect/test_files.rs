//! Tells test files from the code that they test.
//!
//! The answer decides what is laid over the base when a check runs without the change. Product
//! code taken for a test would make a real proof look empty, so doubtful names are left out.

use anyhow::Result;

use crate::error::refuse;
use crate::glob::{Anchoring, Globs};
use crate::lang::msg;
use crate::shell::is_one_of;

/// Everything below a folder of one of these names, in any case.
const FOLDERS: &str = "test tests spec specs e2e cypress testdata test-data test_data \
    testfixtures test-fixtures test_fixtures fixtures __tests__ __test__ __mocks__ \
    __fixtures__ __snapshots__ __image_snapshots__ androidtest commontest jvmtest integrationtest \
    integration_test integration_tests integration-tests unittests unit_tests step_definitions";

/// Folders such as .NET's `Shop.Tests` and Xcode's `ShopTests`.
const FOLDER_ENDINGS: &str = "Tests .Test .Specs -snapshots";

const EXTENSIONS: &str = "snap ambr golden feature bats t";

/// Languages that name a test's file after its class, as in `CartTest.java`.
const CLASS_EXTENSIONS: &str = "java kt scala groovy cs fs vb php swift m mm hs cpp cc";

const JVM_EXTENSIONS: &str = "java kt scala groovy";

const SHARED_SETUP: &str = "conftest.py setupTests.js setupTests.ts jest.setup.js jest.setup.ts \
    vitest.setup.js vitest.setup.ts";

pub struct TestFiles {
    own: Option<Globs>,
}

impl TestFiles {
    /// The owner's `globs` replace the habits.
    pub fn new(globs: Option<&[String]>) -> Result<Self> {
        let own = globs.map(|globs| Globs::new(globs, Anchoring::AnyDepth)).transpose();
        let own = own.map_err(|error| {
            let glob = error.glob().unwrap_or_default().trim_start_matches("**/");
            let message = msg!("`{glob}` is not a glob for test files: {}", error.kind());
            refuse(message, "in .roll/policy.yaml, write it like `tests/**` or `*_test.go`")
        })?;
        Ok(Self { own })
    }

    /// `path` is relative to the repository's root.
    pub fn contains(&self, path: &str) -> bool {
        if let Some(own) = &self.own {
            return own.is_match(path);
        }
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        let is_jvm = name.rsplit_once('.').is_some_and(|(_, end)| is_one_of(JVM_EXTENSIONS, end));
        match path.split_once("src/main/") {
            // Here folders are package names, and `ApiSpec.java` is product code.
            Some((module, _)) if is_jvm => is_in_test_folder(module),
            _ => is_in_test_folder(folders) || is_test_name(name),
        }
    }
}

fn is_in_test_folder(folders: &str) -> bool {
    folders.split('/').any(|folder| {
        is_one_of(FOLDERS, &folder.to_ascii_lowercase())
            || FOLDER_ENDINGS.split(' ').any(|ending| folder.ends_with(ending))
    })
}

fn is_test_name(name: &str) -> bool {
    let Some((stem, extension)) = name.rsplit_once('.') else { return false };
    let ends = |endings: &str| endings.split(' ').any(|ending| stem.ends_with(ending));
    // These two have firm rules, and `test.rs` or `test_runner.go` is as likely to be a command.
    match extension {
        "go" => return ends("_test"),
        "rs" => return stem == "tests" || ends("_test _tests"),
        _ => {}
    }
    let is_prose_or_settings = is_one_of("md rst txt yml yaml toml json ini html", extension);
    let is_set_aside = is_one_of("bak off old orig skip disabled", extension);
    let is_named_so = is_one_of("test tests", stem)
        || stem.starts_with("test_")
        || stem.starts_with("test-") && is_one_of("sh js mjs cjs R", extension)
        || ends("_test _tests _unittest _spec _SUITE -test .test .spec .cy .e2e .e2e-spec .test-d");
    is_named_so && !is_prose_or_settings && !is_set_aside
        || is_one_of(CLASS_EXTENSIONS, extension) && ends("Test Tests TestCase Spec Suite")
        || is_one_of("java kt", extension) && ends("IT") && stem.contains(char::is_lowercase)
        || is_one_of(EXTENSIONS, extension)
        || is_one_of(SHARED_SETUP, name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_ecosystems_tests_and_their_data_are_known() {
        let habits = TestFiles::new(None).unwrap();
        let tests = "tests/a.rs src/cart/tests.rs src/snapshots/a.snap pkg/a_test.go pkg/testdata/x \
            test_a.py app/conftest.py src/a.test.tsx src/main/a.spec.ts src/__snapshots__/a.js.snap \
            app/src/test/java/A.java spec/a_spec.rb Shop.Tests/A.cs CartTest.php test.sh t/a.t";
        let others = "src/lib.rs src/cli/test.rs test_runner.go src/latest.py src/contest/a.js \
            src/main/java/spec/ApiSpec.java docs/test.md .github/workflows/test.yml Makefile";
        tests.split(' ').for_each(|path| assert!(habits.contains(path), "{path}"));
        others.split(' ').for_each(|path| assert!(!habits.contains(path), "{path}"));
    }

    #[test]
    fn the_owners_globs_replace_the_habits() {
        let own =
            TestFiles::new(Some(&["checks/", "*.chk", "/qa/*.py"].map(String::from))).unwrap();
        let paths = ["a/checks/b/c", "a/b.chk", "qa/a.py", "qa/deep/a.py", "tests/a.rs"];
        assert_eq!(paths.map(|path| own.contains(path)), [true, true, true, false, false]);
        let error = TestFiles::new(Some(&["a[".to_owned()])).err().unwrap();
        assert!(error.is::<crate::error::Refusal>());
    }
}
