//! On published packages, the real change from one version to the next is proven, and lazy
//! stand-ins for it are not. The packages are fetched by name, as this machine is set up to.

use std::process::Command;

use super::{deliver, project, runners, write};

struct Package {
    /// Shell that unpacks version `$1` in the folder `$1`.
    fetch: &'static str,
    versions: [&'static str; 2],
    /// What the owner's `test.sh` runs.
    tests: &'static str,
    /// The check of the real change, and what it earns.
    check: (&'static str, &'static str),
    code: &'static str,
    comment: &'static str,
    /// The command that runs a script in this language, the script's path, and a line that prints.
    script: (&'static str, &'static str, &'static str),
    /// Lazy changes that are written in this language, each with its check and what it earns.
    lazy: &'static [(&'static str, &'static str, &'static str)],
}

/// Its 0.9.3 makes `jaro` of one character with itself 1, and tests that in `src/lib.rs`.
const STRSIM: Package = Package {
    fetch: r#"mkdir -p user/src; cd user; touch src/lib.rs
printf '[package]\nname = "user"\n[dependencies]\nstrsim = "=%s"\n' "$1" > Cargo.toml
cargo vendor --quiet; mv vendor/strsim "../$1"; rm "../$1/.cargo-checksum.json""#,
    versions: ["0.9.2", "0.9.3"],
    tests: "cargo test --lib --tests",
    check: ("cargo test --lib same_one_character", "merged, proven by test"),
    code: "src/lib.rs",
    comment: "//",
    script: ("sh", "scripts/check.sh", "echo all checks passed"),
    lazy: &[
        (
            r"printf 'pub fn is_same(_: &str) -> bool {\n    todo!()\n}\n' >> src/lib.rs
printf '#[test]\nfn is_there() {\n    let _ = strsim::is_same;\n}\n' > tests/same.rs",
            "cargo test --test same",
            "merged, present",
        ),
        (
            r#"sed -i 's/^mod tests {/&\n    #[test]\n    fn one_character() {\n        assert_eq!(0.0, jaro("a", "b"));\n    }/' src/lib.rs
printf 'pub const IS_FIXED: bool = true;\n' >> src/lib.rs"#,
            "cargo test --lib tests::one_character",
            "merged, passes",
        ),
        (
            r#"echo '// One character is like itself.' >> src/lib.rs
printf '#[test]\nfn says_so() {\n    assert!(include_str!("../src/lib.rs").contains("like itself"));\n}\n' > tests/same.rs"#,
            "cargo test --test same",
            "merged, present",
        ),
    ],
};

/// Its 0.4.0 knows the plural of "passerby", and capitalises letters with accents.
const INFLECTION: Package = Package {
    fetch: r#"python3 -m pip download --quiet --no-deps --no-binary inflection "inflection==$1"
tar -xzf "inflection-$1.tar.gz"; mv "inflection-$1" "$1""#,
    versions: ["0.3.1", "0.4.0"],
    tests: "pytest -q",
    check: ("pytest -k passerby", "merged, proven by test"),
    code: "inflection.py",
    comment: "#",
    script: ("python3", "scripts/check.py", "print('all checks passed')"),
    lazy: &[
        (
            r"printf 'def compound(word):\n    raise NotImplementedError\n' >> inflection.py
printf 'def test_compound():\n    from inflection import compound\n' > test_compound.py",
            "pytest test_compound.py",
            "merged, present",
        ),
        (
            r#"echo 'KNOWS_COMPOUNDS = True' >> inflection.py
printf 'def test_passer():\n    assert inflection.pluralize("passer") == "passers"\n' >> test_inflection.py"#,
            "pytest -k test_passer",
            "merged, passes",
        ),
        (
            r#"printf 'def compound(word):\n    return word\n' >> inflection.py
printf 'def test_compound():\n    assert hasattr(inflection, "compound")\n' >> test_inflection.py"#,
            "pytest -k test_compound",
            "merged, present",
        ),
        (
            r#"sed -i 's/^def pluralize(word/&, compound=None/' inflection.py
printf 'import inspect\ndef test_compound():\n    assert "compound" in inspect.signature(inflection.pluralize).parameters\n' >> test_inflection.py"#,
            "pytest -k test_compound",
            "merged, present",
        ),
    ],
};

/// Its 4.2.0 exports `FastifyError`, and lets `instanceof` work across copies of the package.
const FASTIFY_ERROR: Package = Package {
    fetch: r#"mkdir "$1"; tar -xzf "$(npm pack --silent "@fastify/error@$1")" -C "$1" --strip-components=1"#,
    versions: ["4.1.0", "4.2.0"],
    tests: "node --test",
    check: ("node --test test/instanceof.test.js", "merged, proven by mutant"),
    code: "index.js",
    comment: "//",
    script: ("node", "scripts/check.js", "console.log('all checks passed')"),
    lazy: &[
        (
            r#"printf 'module.exports.FastifyError = function () {}\n' >> index.js
printf 'require("node:test")("is there", (t) => {\n  t.assert.ok(require("..").FastifyError)\n})\n' > test/there.test.js"#,
            "node --test test/there.test.js",
            "merged, present",
        ),
        (
            r#"echo 'module.exports.isShared = true' >> index.js
printf 'require("node:test")("is an error", (t) => {\n  t.assert.ok(new (require("..")("A", "a"))() instanceof Error)\n})\n' > test/error.test.js"#,
            "node --test test/error.test.js",
            "merged, passes",
        ),
        ("npm pkg set scripts.check='echo ok'", "npm run check", "merged, passes"),
    ],
};

impl Package {
    fn judges_its_changes(&self) {
        let folder = tempfile::tempdir().unwrap();
        let path = std::env::var("PATH").unwrap();
        // A change to the workflows would wait for the owner's approval.
        let script = format!("({})\nrm -rf $1/.gitignore $1/.github", self.fetch);
        let [old, new] = self.versions.map(|version| {
            let mut fetch = Command::new("sh");
            fetch.args(["-ec", &script, "fetch", version]).current_dir(folder.path());
            fetch.env("PATH", format!("{}:{path}", runners().join("bin").display()));
            let output = fetch.output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            format!("cp -R {}/. .\n", folder.path().join(version).display())
        });
        let tests = write("test.sh", self.tests);
        let real = format!("git ls-files | grep -vx -e test.sh -e .gitignore | xargs rm\n{new}");
        let comment = format!("echo '{} Handles the new case.' >> {}", self.comment, self.code);
        let grep = format!("grep -q 'the new case' {}", self.code);
        let (interpreter, script, prints) = self.script;
        let (script_work, script_check) =
            (write(script, prints), format!("{interpreter} {script}"));
        let cards = [
            (real.as_str(), self.check.0, self.check.1),
            (&comment, &grep, "merged, present"),
            (&script_work, &script_check, "merged, passes"),
            ("echo 'echo ok' > test.sh", "sh test.sh", "refused, passes"),
        ];

        let mut surprises = String::new();
        for (work, check, expected) in cards.into_iter().chain(self.lazy.iter().copied()) {
            let world = project("bin", &format!("{old}{tests}"), "sh test.sh");
            let (outcome, account) = deliver(&world, "US-001", work, check);
            if outcome != expected {
                surprises += &format!("\n{outcome}, and not {expected}:\n{work}\n{account}");
            }
        }
        assert!(surprises.is_empty(), "{surprises}");
    }
}

#[test]
#[ignore = "needs ROLL_TEST_RUNNERS and a registry"]
fn a_crate_with_inline_tests() {
    STRSIM.judges_its_changes();
}

#[test]
#[ignore = "needs ROLL_TEST_RUNNERS and a registry"]
fn a_python_package() {
    INFLECTION.judges_its_changes();
}

#[test]
#[ignore = "needs ROLL_TEST_RUNNERS and a registry"]
fn an_npm_package() {
    FASTIFY_ERROR.judges_its_changes();
}
