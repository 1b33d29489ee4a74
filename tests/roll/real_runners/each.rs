//! Each runner that Roll reads proves a fix by a test and a new function by a mutant, and does not
//! prove a stub.

use super::{deliver, project, write};

/// How a shop is written in one language. Words in capitals are filled in.
#[derive(Clone, Copy)]
struct Shop {
    /// Shell that makes the files which never change.
    prepare: &'static str,
    /// The file of code, with its `FUNCTIONS`.
    code: (&'static str, &'static str),
    /// The function `NAME` of a `count`, which returns `VALUE`.
    function: &'static str,
    /// The file of the test called `TITLE`, which does `STEP` with `NAME`.
    test: (&'static str, &'static str),
    /// A step: `NAME` of `COUNT` is `COST`.
    asserts: &'static str,
    /// A step that names the function and does not call it.
    mentions: &'static str,
}

const PYTHON: Shop = Shop {
    prepare: "mkdir tests; touch tests/__init__.py",
    code: ("shop.py", "FUNCTIONS"),
    function: "def NAME(count):\n    return VALUE\n",
    test: (
        "tests/test_TITLE.py",
        "import unittest\nfrom shop import NAME\n\nclass Shop(unittest.TestCase):\n    \
         def test_TITLE(self):\n        STEP",
    ),
    asserts: "self.assertEqual(NAME(COUNT), COST)",
    mentions: "self.assertTrue(callable(NAME))",
};

const RUST: Shop = Shop {
    prepare: r#"printf '[package]\nname = "shop"\nedition = "2021"\n[lib]\ndoctest = false\ntest = false\n' > Cargo.toml"#,
    code: ("src/lib.rs", "FUNCTIONS"),
    function: "pub fn NAME(count: u32) -> u32 {\n    VALUE\n}\n",
    test: ("tests/TITLE.rs", "#[test]\nfn the_TITLE() {\n    STEP\n}"),
    asserts: "assert_eq!(shop::NAME(COUNT), COST);",
    mentions: "let _ = shop::NAME;",
};

const GO: Shop = Shop {
    prepare: r"printf 'module example.com/shop\ngo 1.21\n' > go.mod",
    code: ("shop.go", "package shop\n\nFUNCTIONS"),
    function: "func NAME(count int) int {\n\treturn VALUE\n}\n",
    test: (
        "TITLE_test.go",
        "package shop\n\nimport \"testing\"\n\nfunc Test_TITLE(t *testing.T) {\n\tSTEP\n}",
    ),
    asserts: "if got := NAME(COUNT); got != COST {\n\t\tt.Errorf(\"got %d\", got)\n\t}",
    mentions: "_ = NAME",
};

/// For the runners that make `it` a global.
const JAVASCRIPT: Shop = Shop {
    prepare: r#"echo '{"name": "shop"}' > package.json"#,
    code: ("shop.js", "FUNCTIONS"),
    function: "exports.NAME = (count) => {\n  return VALUE;\n};\n",
    test: (
        "test/TITLE.test.js",
        "const assert = require('node:assert');\nconst shop = require('../shop.js');\n\n\
         it('has a TITLE', () => {\n  STEP\n});",
    ),
    asserts: "assert.strictEqual(shop.NAME(COUNT), COST);",
    mentions: "assert.strictEqual(typeof shop.NAME, 'function');",
};

const NODE: Shop = Shop {
    test: (
        "test/TITLE.test.js",
        "const assert = require('node:assert');\nconst { it } = require('node:test');\n\
         const shop = require('../shop.js');\n\nit('has a TITLE', () => {\n  STEP\n});",
    ),
    ..JAVASCRIPT
};

const JEST: Shop = Shop {
    asserts: "expect(shop.NAME(COUNT)).toBe(COST);",
    mentions: "expect(shop.NAME).toBeDefined();",
    ..JAVASCRIPT
};

const MAVEN: Shop = Shop {
    prepare: include_str!("maven.sh"),
    code: ("src/main/java/Shop.java", "class Shop {\nFUNCTIONS}"),
    function: "    static int NAME(int count) {\n        return VALUE;\n    }\n",
    test: (
        "src/test/java/TITLETest.java",
        "public class TITLETest {\n    @org.junit.Test\n    public void TITLE() {\n        STEP\n    }\n}",
    ),
    asserts: "org.junit.Assert.assertEquals(COST, Shop.NAME(COUNT));",
    mentions: "java.util.function.IntUnaryOperator named = Shop::NAME;",
};

const GRADLE: Shop = Shop {
    prepare: r#"echo 'rootProject.name = "shop"' > settings.gradle
echo 'plugins { id "java" }
dependencies { testImplementation files("/usr/share/java/junit4.jar", "/usr/share/java/hamcrest.jar") }' > build.gradle"#,
    ..MAVEN
};

impl Shop {
    fn code(&self, functions: &[(&str, &str)]) -> String {
        let fill = |&(name, value): &(&str, &str)| {
            self.function.replace("NAME", name).replace("VALUE", value)
        };
        let functions: Vec<_> = functions.iter().map(fill).collect();
        write(self.code.0, &self.code.1.replace("FUNCTIONS", &functions.join("\n")))
    }

    /// With no `example` of a count and its cost, the test only mentions the function.
    fn test(&self, title: &str, name: &str, example: Option<(&str, &str)>) -> String {
        let step = example.map_or(self.mentions.to_owned(), |(count, cost)| {
            self.asserts.replace("COUNT", count).replace("COST", cost)
        });
        let written = write(self.test.0, self.test.1).replace("STEP", &step);
        written.replace("TITLE", title).replace("NAME", name)
    }

    /// Delivers the first so many `cards`. `check` runs the test called `TITLE`.
    fn delivers(&self, cards: usize, bin: &str, test: &str, check: &str) {
        let start =
            self.code(&[("price", "count * 10")]) + &self.test("zero", "price", Some(("0", "0")));
        let world = project(bin, &format!("{}\n{start}", self.prepare), test);
        let functions = [("price", "count * 9"), ("refund", "count * 8"), ("rebate", "0")];
        let all = [
            ("FIX-001", "discount", Some(("10", "90")), "merged, proven by test"),
            ("US-001", "refund", Some(("10", "80")), "merged, proven by mutant"),
            ("US-002", "rebate", None, "merged, present"),
        ];
        for (at, (card, title, example, expected)) in all.into_iter().enumerate().take(cards) {
            let work = self.code(&functions[..=at]) + &self.test(title, functions[at].0, example);
            let (outcome, account) = deliver(&world, card, &work, &check.replace("TITLE", title));
            assert_eq!(outcome, expected, "{account}");
        }
    }
}

/// One scenario for each row: a shop, how many cards, the folder of tools, `test`, and a check.
macro_rules! scenarios {
    ($($name:ident: $shop:expr, $cards:expr, $bin:expr, $test:expr, $check:expr;)*) => {$(
        #[test]
        #[ignore = "needs ROLL_TEST_RUNNERS"]
        fn $name() {
            $shop.delivers($cards, $bin, $test, $check);
        }
    )*};
}

// A JVM takes seconds for each run, so those two deliver only the fix.
scenarios! {
    unittest: PYTHON, 3, "bin", "python3 -m unittest", "python3 -m unittest tests.test_TITLE";
    pytest: PYTHON, 3, "bin", "pytest", "pytest -q tests/test_TITLE.py";
    cargo: RUST, 3, "bin", "cargo test", "cargo test --test TITLE";
    nextest: RUST, 3, "bin", "cargo nextest run", "cargo nextest run --test TITLE";
    go: GO, 3, "bin", "go test ./...", "go test -run Test_TITLE";
    node_20: NODE, 3, "node20/bin", "node --test", "node --test test/TITLE.test.js";
    node_22: NODE, 3, "bin", "node --test", "node --test --test-reporter=spec test/TITLE.test.js";
    jest: JEST, 3, "bin", "jest", "jest TITLE";
    vitest: JEST, 3, "bin", "vitest run --globals", "vitest run --globals TITLE";
    mocha: JAVASCRIPT, 3, "bin", "mocha", "mocha --grep TITLE";
    bun: JEST, 3, "bin", "bun test", "bun test TITLE";
    maven: MAVEN, 1, "bin", "mvn -q -s debian.xml test", "mvn -q -s debian.xml test -Dtest=TITLETest";
    gradle: GRADLE, 1, "bin", "gradle --offline test", "gradle --offline test --tests TITLETest";
}
