//! Tells test files from the code that they test.
//!
//! The answer decides what is laid over the base when a check runs without the change. Product
//! code taken for a test would make a real proof look empty, so doubtful names are left out.

use anyhow::Result;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::error::refuse;

/// Everything below a folder of one of these names, in any case.
const FOLDERS: &str = "test tests spec specs e2e cypress testdata test-data test_data \
    testfixtures test-fixtures test_fixtures fixtures snapshots __tests__ __test__ __mocks__ \
    __fixtures__ __snapshots__ __image_snapshots__ androidtest commontest jvmtest integrationtest \
    integration_test integration_tests integration-tests unittests unit_tests step_definitions";

/// Folders such as .NET's `Shop.Tests` and Xcode's `ShopTests`.
const FOLDER_ENDINGS: &str = "Tests .Test .Specs -snapshots";

const EXTENSIONS: &str = "snap ambr golden feature bats t";

/// Languages that name a test's file after its class, as in `CartTest.java`.
const CLASS_EXTENSIONS: &str = "java kt scala groovy cs fs vb php swift m mm hs cpp cc";

const SHARED_SETUP: &str = "conftest.py setupTests.js setupTests.ts jest.setup.js jest.setup.ts \
    vitest.setup.js vitest.setup.ts";

pub struct TestFiles {
    own: Option<GlobSet>,
}

impl TestFiles {
    /// The owner's `globs` replace the habits. As in `.gitignore`, one without a slash matches at
    /// any depth, and one that matches a folder matches all that is in it.
    pub fn new(globs: Option<&[String]>) -> Result<Self> {
        let Some(globs) = globs else { return Ok(Self { own: None }) };
        let mut set = GlobSetBuilder::new();
        for glob in globs {
            let trimmed = glob.trim().trim_end_matches('/');
            let depth = if trimmed.contains('/') { "" } else { "**/" };
            let trimmed = trimmed.trim_start_matches("./").trim_start_matches('/');
            for pattern in [format!("{depth}{trimmed}"), format!("{depth}{trimmed}/**")] {
                let built = GlobBuilder::new(&pattern).literal_separator(true).build();
                set.add(built.map_err(|error| {
                    let message =
                        format!("`{glob}` is not a glob for test files: {}", error.kind());
                    refuse(message, "in .roll/policy.yaml, write it like `tests/**` or `*_test.go`")
                })?);
            }
        }
        Ok(Self { own: Some(set.build()?) })
    }

    /// `path` is relative to the repository's root.
    pub fn contains(&self, path: &str) -> bool {
        if let Some(own) = &self.own {
            return own.is_match(path);
        }
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        is_in_test_folder(folders) || is_test_name(name)
    }
}

pub(super) fn is_one_of(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

fn is_in_test_folder(folders: &str) -> bool {
    // Below Maven's `src/main`, folders are package names.
    let folders = folders.split_once("src/main/").map_or(folders, |(module, _)| module);
    folders.split('/').any(|folder| {
        is_one_of(FOLDERS, &folder.to_ascii_lowercase())
            || FOLDER_ENDINGS.split(' ').any(|ending| folder.ends_with(ending))
    })
}

fn is_test_name(name: &str) -> bool {
    let Some((stem, extension)) = name.rsplit_once('.') else { return false };
    let ends = |endings: &str| endings.split(' ').any(|ending| stem.ends_with(ending));
    let is_prose_or_settings = is_one_of("md rst txt yml yaml toml json ini html", extension);
    let is_named_so = is_one_of("test tests", stem)
        || stem.starts_with("test_")
        || stem.starts_with("test-") && is_one_of("sh js mjs cjs R", extension)
        || ends("_test _tests _unittest _spec _SUITE -test .test .spec .cy .e2e .e2e-spec .test-d");
    is_named_so && !is_prose_or_settings
        || is_one_of(CLASS_EXTENSIONS, extension) && ends("Test Tests TestCase Spec Suite")
        || is_one_of("java kt", extension) && ends("IT") && stem.contains(char::is_lowercase)
        || is_one_of(EXTENSIONS, extension)
        || is_one_of(SHARED_SETUP, name)
}
