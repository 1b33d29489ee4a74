//! Ordinary toolchains work under confinement, with no `sandbox` setting for them.
//!
//! `ROLL_TEST_TOOLCHAINS` names the folder that `.ci/install-toolchains` fills. The agents are
//! scripted, and the tools fetch their packages as this machine is set up to.

use serde_json::json;

use crate::support::{World, build, tools};

/// A project with one card. `prepare` is what its owner ran before committing these files.
fn project(files: &[(&str, &str)], prepare: &str) -> World {
    let world = World::with_card("US-001");
    world.use_tools(&tools::folder("ROLL_TEST_TOOLCHAINS", ".ci/install-toolchains").join("bin"));
    world.repo.write(".gitignore", ".roll\ntarget\nnode_modules\n.venv\n__pycache__\nout\n");
    files.iter().for_each(|(path, text)| world.repo.write(path, text));
    world.sh(&format!("{prepare} && git add --all && git commit -qnm 'Set up'")).ok();
    world
}

/// The builder runs `work` and then the tests, in its own slot. They must pass there and at the
/// gate, fail on the base, and leave nothing but `changed` in the commit.
#[track_caller]
fn lands(world: &World, test: &str, work: &str, changed: &[&str]) {
    world.configure(json!({"test": test, "limits": {"revisions": 0}}));
    let sh = format!("(set -e\n{work}\n{test}\n) >\"$NOTES/log\" 2>&1; printf $? >\"$NOTES/exit\"");
    world.builder("US-001").plays([build(&sh).check(test)]);

    let run = world.go_once();

    let log = world.note("log").unwrap_or_else(|| format!("{run:?}"));
    assert_eq!(world.note("exit").as_deref(), Some("0"), "{log}");
    run.ok();
    assert_eq!(world.proofs("US-001"), ["proven"]);
    assert_eq!(world.repo.git(["show", "--format=", "--name-only"]), changed.join("\n"));
}

#[test]
#[ignore = "needs ROLL_TEST_TOOLCHAINS and a registry"]
fn cargo_fetches_a_new_dependency() {
    let manifest = "[package]\nname = \"till\"\nedition = \"2021\"\n";
    let world = project(&[("Cargo.toml", manifest), ("src/lib.rs", "")], "true");
    world.use_rust();
    let work = r#"cargo add itoa@=1.0.19
echo 'pub fn show(n: u8) -> String { itoa::Buffer::new().format(n).into() }' > src/lib.rs
mkdir tests; echo '#[test] fn shows() { assert_eq!(till::show(7), "7") }' > tests/show.rs"#;

    lands(&world, "cargo test", work, &["Cargo.lock", "Cargo.toml", "src/lib.rs", "tests/show.rs"]);
}

const PACKAGE: (&str, &str) =
    ("package.json", r#"{"name": "till", "version": "1.0.0", "scripts": {"test": "node --test"}}"#);

const USE_IS_NUMBER: &str = r#"printf 'const isNumber = require("is-number")\nexports.isPrice = (text) => {\n  return isNumber(text) && text > 0\n}\n' > price.js
echo 'require("node:test")("a price", (t) => t.assert.ok(require("./price").isPrice("3")))' > price.test.js"#;

#[test]
#[ignore = "needs ROLL_TEST_TOOLCHAINS and a registry"]
fn npm_installs_a_new_dependency() {
    let world = project(&[PACKAGE], "npm install");
    world.configure(json!({"setup": "npm ci"}));
    let work = format!("npm install is-number@7.0.0\n{USE_IS_NUMBER}");

    lands(
        &world,
        "npm test",
        &work,
        &["package-lock.json", "package.json", "price.js", "price.test.js"],
    );
}

#[test]
#[ignore = "needs ROLL_TEST_TOOLCHAINS and a registry"]
fn pnpm_installs_a_new_dependency_and_keeps_its_store_out_of_the_commit() {
    let world = project(&[PACKAGE], "XDG_RUNTIME_DIR=$HOME pnpm install");
    world.configure(json!({"setup": "pnpm install --frozen-lockfile"}));
    let work = format!("pnpm add is-number@7.0.0\n{USE_IS_NUMBER}");

    lands(
        &world,
        "pnpm test",
        &work,
        &["package.json", "pnpm-lock.yaml", "price.js", "price.test.js"],
    );
}

/// A pool of processes needs shared memory, and `tmp_path` a temporary folder.
const USE_A_POOL: &str = r#"cat > till.py <<'END'
from multiprocessing import Pool

def total(prices):
    with Pool(2) as pool:
        return sum(pool.map(int, prices))
END
cat > test_till.py <<'END'
from till import total

def test_total(tmp_path):
    (tmp_path / "prices").write_text("1 2")
    assert total((tmp_path / "prices").read_text().split()) == 3
END"#;

#[test]
#[ignore = "needs ROLL_TEST_TOOLCHAINS and a registry"]
fn pytest_runs_in_a_venv() {
    let world = project(&[("requirements.txt", "pytest==9.2.0\n")], "true");
    let setup = "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt";
    world.configure(json!({"setup": setup}));

    lands(&world, ".venv/bin/pytest", USE_A_POOL, &["test_till.py", "till.py"]);
}

#[test]
#[ignore = "needs ROLL_TEST_TOOLCHAINS and a registry"]
fn uv_makes_its_own_environment() {
    let manifest = "[project]\nname = \"till\"\nversion = \"1\"\nrequires-python = \">=3.12\"\n\
                    [dependency-groups]\ndev = [\"pytest==9.2.0\"]\n";
    let world = project(&[("pyproject.toml", manifest)], "uv lock");
    let work = format!("uv add six==1.17.0\n{USE_A_POOL}");

    lands(
        &world,
        "uv run pytest",
        &work,
        &["pyproject.toml", "test_till.py", "till.py", "uv.lock"],
    );
}

#[test]
#[ignore = "needs ROLL_TEST_TOOLCHAINS"]
fn java_compiles_and_makes_temporary_files() {
    let world = project(&[], "true");
    let work = r#"echo 'class Till { static int total() { return 3; } }' > Till.java
cat > TillTest.java <<'END'
class TillTest {
    public static void main(String[] args) throws Exception {
        java.nio.file.Files.createTempFile("receipt", ".txt");
        System.exit(Till.total() == 3 ? 0 : 1);
    }
}
END"#;

    lands(
        &world,
        "javac -d out *.java && java -cp out TillTest",
        work,
        &["Till.java", "TillTest.java"],
    );
}

#[test]
#[ignore = "needs ROLL_TEST_TOOLCHAINS"]
fn chromium_runs_a_pages_script() {
    let world = project(&[("index.html", "<p>nothing yet\n")], "true");
    let work = r#"echo '<script>document.write("total " + (1 + 2))</script>' > index.html"#;
    // Its own sandbox cannot start inside Roll's. The last flags keep it off the network.
    let test = "chromium --headless --no-sandbox --disable-gpu --no-first-run --disable-quic \
                --disable-background-networking --disable-component-update --disable-sync \
                --host-resolver-rules='MAP * ~NOTFOUND' --dump-dom \"file://$PWD/index.html\" \
                | grep 'total 3'";

    lands(&world, test, work, &["index.html"]);
}

#[test]
#[ignore = "needs ROLL_TEST_TOOLCHAINS and a registry"]
fn husky_refuses_a_bad_change_and_the_formatters_rewrite_is_what_lands() {
    let package = json!({
        "name": "till",
        "scripts": {"prepare": "husky"},
        "lint-staged": {"*.js": "prettier --write"},
        "devDependencies": {"husky": "9.1.7", "lint-staged": "17.7.0", "prettier": "3.10.3"},
    });
    let package = package.to_string();
    let files = [("package.json", package.as_str()), (".husky/pre-commit", "npx lint-staged\n")];
    let world = project(&files, "npm install");
    world.configure(json!({"setup": "npm ci"}));
    let builder = world.builder("US-001");
    builder
        .plays([build("echo 'let total = (' > till.js"), build("echo 'let  total=3' > till.js")]);

    world.go_once().ok();

    assert_eq!(builder.calls(), 2);
    assert!(builder.prompts()[1].contains("SyntaxError"), "{}", builder.prompts()[1]);
    assert_eq!(world.repo.git(["show", "--format=", "--name-only"]), "till.js");
    assert_eq!(world.landed("till.js").unwrap(), "let total = 3;");
    assert_eq!(world.repo.git(["stash", "list"]), "");
}

#[test]
#[ignore = "needs ROLL_TEST_TOOLCHAINS"]
fn mise_gives_a_slot_the_projects_tools_and_variables() {
    let settings = "[tools]\nnode = \"0.0.1\"\n[env]\nCURRENCY = \"EUR\"\n";
    // A linked installation stands in for a download.
    let prepare = r#"mkdir -p ~/node/bin; ln -s "$(command -v node)" ~/node/bin/node
mise trust; mise link node@0.0.1 ~/node; mise reshim"#;
    let world = project(&[("mise.toml", settings), PACKAGE], prepare);
    let path = world.sh("echo ~/.local/share/mise/shims:$PATH").ok().text();
    world.set_env("PATH", path.trim());
    let work = r#"echo 'exports.currency = () => process.env.CURRENCY' > price.js
echo 'require("node:test")("euros", (t) => t.assert.equal(require("./price").currency(), "EUR"))' > price.test.js"#;

    lands(&world, "node --test", work, &["price.js", "price.test.js"]);

    assert!(!world.note("log").unwrap().contains("mise WARN"));
}

#[test]
fn playwright_finds_the_owners_browsers_and_cannot_change_them() {
    let world = World::with_card("US-001");
    let browser = r#"mkdir -p ~/browsers/chromium-1; touch ~/browsers/chromium-1/INSTALLATION_COMPLETE
        mkdir -p ~/.cache ~/Library/Caches; cp -R ~/browsers ~/.cache/ms-playwright
        mv ~/browsers ~/Library/Caches/ms-playwright"#;
    world.sh(browser).ok();
    let test = "cd $PLAYWRIGHT_BROWSERS_PATH && test -f chromium-1/INSTALLATION_COMPLETE \
        && mkdir -p firefox-1 && ! touch chromium-1/changed";
    world.configure(json!({"test": test}));

    world.go().ok();

    assert_eq!(world.merged(), ["US-001"]);
}
