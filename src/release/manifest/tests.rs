use super::*;
use crate::files::Encoding;

/// In each text, `§` marks a place that must change from 1.2.3 to 2.0.0. Nothing else may.
#[track_caller]
fn bumps(marked: &[(&str, &str)]) {
    for (encoding, newline) in
        [(Encoding::Utf8, "\n"), (Encoding::Utf8WithBom, "\r\n"), (Encoding::Utf16Le, "\r\n")]
    {
        let with = |text: &str, version| text.replace('§', version).replace('\n', newline);
        let files = marked
            .iter()
            .map(|(path, text)| ((*path).to_owned(), Text { text: with(text, "1.2.3"), encoding }));
        let manifests = Manifests::read(files.collect(), None).unwrap();
        let found = manifests.bumped(&Version::new(2, 0, 0)).into_iter();
        let found: Files =
            found.map(|(path, bytes)| (path, files::decode(&bytes).unwrap())).collect();
        let wanted = marked.iter().filter(|(_, text)| text.contains('§'));
        let wanted = wanted
            .map(|(path, text)| ((*path).to_owned(), Text { text: with(text, "2.0.0"), encoding }));
        assert_eq!(found, wanted.collect::<Files>());
    }
}

#[test]
fn a_crate_and_its_lockfile_change_and_their_namesakes_do_not() {
    bumps(&[
        (
            "Cargo.toml",
            "# é\n[package]\nname = 'shop'\nversion   = '§' # 1.2.3\n\n[dependencies]\nx = \"1.2.3\"\n",
        ),
        (
            "Cargo.lock",
            "[[package]]\nname = \"shop\"\nversion = \"1.2.3\"\nsource = \"registry+x\"\n\n[[package]]\nname = \"shop\"\nversion = \"§\"\n\n[[package]]\nname = \"b\"\nversion = \"1.2.3\"\ndependencies = [\"shop §\"]\n",
        ),
    ]);
}

#[test]
fn a_python_package_changes_wherever_it_assigns_its_version() {
    bumps(&[
        ("setup.py", "setup(name='shop', python_requires='>=3.9',\n      version = '§')\n"),
        ("setup.cfg", "[tool]\nversion = 1.2.3\n[metadata]\nname = shop\n\nversion = §\n"),
        ("src/shop/__init__.py", "# Since 1.2.3\n__version__: str = \"§\"\n"),
        ("other/__init__.py", "__version__ = '0.4.0'\n"),
    ]);
}

#[test]
fn the_members_that_inherit_a_workspaces_version_move_together() {
    let root = "[workspace]\nmembers = [\"crates/*\"]\npackage.version = \"§\"\n[workspace.dependencies]\ncore = { path = \"crates/core\", version = \"=§\" }\nown = { path = \"crates/own\", version = \"1.2.3\" }\n";
    bumps(&[
        ("Cargo.toml", root),
        ("crates/core/Cargo.toml", "[package]\nname = \"core\"\nversion.workspace = true\n"),
        (
            "crates/own/Cargo.toml",
            "[package]\nname = \"own\"\nversion = \"1.2.3\"\n[target.'cfg(unix)'.dependencies.c]\npackage = \"core\"\npath = \"../core\"\nversion = \"§\"\n",
        ),
        (
            "Cargo.lock",
            "[[package]]\nname = \"core\"\nversion = \"§\"\n[[package]]\nname = \"own\"\nversion = \"1.2.3\"\n",
        ),
    ]);
    let files =
        Files::from([("Cargo.toml".to_owned(), Text { text: root.to_owned(), ..Text::default() })]);
    let paths = ["Cargo.toml", "crates/a/Cargo.toml", "crates/a/tests/broken/Cargo.toml"];
    assert_eq!(cargo::members(&files, &paths).unwrap(), ["crates/a/Cargo.toml"]);
}

#[test]
fn only_the_packages_own_version_changes_in_json() {
    bumps(&[
        (
            "package.json",
            "{\n\t\"a\": \"\\\"version\\\": {\",\n\t\"scripts\": {\"version\": \"1.2.3\"}, \"k\": [\"version\"],\n\t\"version\" : \"§\"}",
        ),
        (
            "package-lock.json",
            r#"{"version":"§","packages":{"node_modules/x":{"version":"1.2.3"},"":{"version":"§"}}}"#,
        ),
    ]);
}

#[test]
fn a_python_project_and_a_version_file_change_and_a_tools_manifest_does_not() {
    bumps(&[
        ("pyproject.toml", "[project]\nname = \"shop\"\nversion = \"§\"\n"),
        (
            "uv.lock",
            "[[package]]\nname = \"shop\"\nversion = \"§\"\nsource = { editable = \".\" }\n",
        ),
        ("VERSION", "v§\n"),
        ("package.json", r#"{"private": true, "version": "0.0.0"}"#),
    ]);
    bumps(&[("pyproject.toml", "[project]\ndynamic = [\"version\"]\n")]);
}

#[test]
fn a_manifest_that_cannot_be_read_is_refused_with_its_line() {
    for (path, text) in [("Cargo.toml", "[package]\nversion = \n"), ("package.json", "{\n,}")] {
        let files =
            Files::from([(path.to_owned(), Text { text: text.to_owned(), ..Text::default() })]);
        let error = Manifests::read(files, None).err().unwrap().to_string();
        assert!(error.starts_with(&format!("{path}:2: ")), "{error}");
    }
}

fn read(texts: &[(&str, &str)]) -> Manifests {
    let files = texts.iter().map(|(path, text)| {
        ((*path).to_owned(), Text { text: (*text).to_owned(), ..Text::default() })
    });
    Manifests::read(files.collect(), None).unwrap()
}

#[test]
fn a_version_that_is_not_semver_is_refused_with_its_file_and_value() {
    for (path, text, wanted) in [
        ("pyproject.toml", "[project]\nversion = '1.2.0rc1'", "pyproject.toml:2: `1.2.0rc1`"),
        ("package.json", r#"{"version": "1.2.3.4"}"#, "package.json:1: `1.2.3.4`"),
        ("VERSION", "v2024.01.5\n", "VERSION:1: `2024.01.5`"),
    ] {
        let error = read(&[(path, text)]).require_semver().unwrap_err().to_string();
        assert!(error.starts_with(wanted), "{error}");
    }
    read(&[("VERSION", "1.2.0-rc.1")]).require_semver().unwrap();
    let two = read(&[("pyproject.toml", "project.version = '1.2rc1'"), ("VERSION", "7")]);
    assert_eq!(two.apart, ["VERSION"]);
}

#[test]
fn a_member_with_its_own_version_is_named_as_left_alone() {
    let manifests = read(&[
        ("Cargo.toml", "[workspace]\nmembers = ['a', 'b']"),
        ("a/Cargo.toml", "[package]\nname = 'a'\nversion = '1.2.0'"),
        ("b/Cargo.toml", "[package]\nname = 'b'"),
    ]);
    assert_eq!(manifests.apart, ["a/Cargo.toml"]);
}
