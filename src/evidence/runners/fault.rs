//! Tells from the words of a failure whether the code was wrong, or something was not there.
//!
//! A doubtful phrase belongs with `Missing`. That only sends a proof on to the mutants, while a
//! mistaken `Wrong` is a false proof.

use super::FailureKind;
use super::log::{Account, has, starts};
use crate::text;

/// How one language words the failures that are not `Wrong`.
pub struct FailureWords {
    is_missing: fn(&str) -> bool,
    is_unbuilt: fn(&str) -> bool,
    timeout: &'static [&'static str],
}

/// What the system, a shell or a parser of arguments says, which a test in any language may quote.
const ABSENT: &[&str] = &[
    "No such file or directory",
    "no such file or directory",
    "command not found",
    "unrecognized arguments: ",
    "unrecognized option",
    "unrecognized subcommand",
    "unexpected argument '",
    "invalid choice: ",
    "No such option",
    "No such command",
    "unknown option",
    "Unknown option",
    "unknown command",
    "unknown flag",
    "flag provided but not defined",
];

pub const PYTHON: FailureWords = FailureWords {
    is_missing: |line| {
        const PHRASES: &[&str] = &[
            "ImportError",
            "ModuleNotFoundError",
            "No module named ",
            "NameError",
            "FileNotFoundError",
            "hasattr(",
            "assertHasAttr(",
            "callable(",
            "find_spec(",
            "inspect.signature(",
            "getfullargspec(",
            ".co_varnames",
            " in dir(",
            ", dir(",
            "unexpected keyword argument",
            " positional argument",
            " required keyword-only argument",
            "() takes no arguments",
            "object is not callable",
        ];
        // No card can give a built-in type an attribute, so the value was the wrong one.
        const BUILT_IN: [&str; 10] =
            ["NoneType", "bool", "int", "float", "str", "bytes", "list", "tuple", "dict", "set"];
        let on_built_in = || BUILT_IN.iter().any(|name| line.contains(&format!("'{name}' object")));
        has(line, PHRASES)
            || has(line, &["AttributeError", "has no attribute"]) && !on_built_in()
            || line.contains("fixture '") && line.ends_with("' not found")
            || line.contains("assert") && has(line, &[".exists(", ".is_file(", ".isfile("])
    },
    is_unbuilt: |line| has(line, &["SyntaxError", "IndentationError", "TabError"]),
    timeout: &["Failed: Timeout", "TimeoutExpired", "TimeoutError"],
};

pub const JAVASCRIPT: FailureWords = FailureWords {
    is_missing: |line| {
        const PHRASES: &[&str] = &[
            " is not a function",
            " is not a constructor",
            " is not defined",
            "Can't find variable",
            "Cannot find module",
            "Cannot find package",
            "Could not locate module",
            "MODULE_NOT_FOUND",
            "ERR_PACKAGE_PATH_NOT_EXPORTED",
            "does not provide an export named",
            "Named export '",
            "Export named '",
            "Failed to resolve import",
            "Failed to load url",
            "Class extends value undefined",
            "side of 'instanceof' is not ",
            "side of instanceof is not ",
            "value must be a function",
            "needs a constructor but undefined",
            "ENOENT",
            "existsSync(",
            // Assertions that something is there.
            "expected: 'function'",
            "- 'function'",
            "== 'function'",
            "== \"function\"",
            "Expected: \"function\"",
            "to be 'function'",
            "to equal 'function'",
            "to be a function",
            "to be an instance of Function",
            "Expected constructor: Function",
            ".toBeDefined()",
            ".toBeFunction()",
            "undefined to be defined",
            "undefined to be truthy",
            "undefined to exist",
            "undefined == true",
            "to respond to ",
        ];
        has(line, PHRASES)
            || has(line, &["TS2304", "TS2305", "TS2307", "TS2339", "TS2554", "TS2724"])
    },
    is_unbuilt: |line| {
        const PHRASES: &[&str] = &[
            "wrapSafe (",
            "compileSourceTextModule (",
            "TYPESCRIPT_SYNTAX",
            "Jest encountered an unexpected token",
            "Transform failed",
            "Failed to parse source",
            "Parse failure",
            "PARSE_ERROR",
            "BuildMessage",
            "error TS",
        ];
        // `JSON.parse` and many a library throw a `SyntaxError` too.
        const PARSERS: &[&str] =
            &[": Unexpected ", ": Invalid or unexpected", ": missing ", "declared"];
        has(line, PHRASES)
            || line.contains("SyntaxError") && has(line, PARSERS) && !line.contains("JSON")
    },
    timeout: &["Exceeded timeout of ", "timed out in ", "timed out after ", "Error: Timeout of "],
};

pub const RUST: FailureWords = FailureWords {
    is_missing: |line| {
        const CODES: &[&str] = &[
            "E0405", "E0412", "E0422", "E0425", "E0432", "E0433", "E0531", "E0560", "E0583",
            "E0599", "E0609",
        ];
        line.contains("kind: NotFound")
            || line.trim_start().starts_with("error")
                && (has(line, CODES) || line.contains("cannot find "))
    },
    is_unbuilt: |line| {
        has(line, &["Couldn't compile the test", "error: could not compile ", "error[E"])
    },
    timeout: &["time limit exceeded"],
};

pub const GO: FailureWords = FailureWords {
    is_missing: |line| {
        const PHRASES: &[&str] = &[
            "executable file not found",
            "file does not exist",
            "has no field or method",
            "no required module provides package",
            " is not in std",
            "directory not found",
        ];
        has(line, PHRASES)
            || line.contains(".go:") && has(line, &[": undefined: ", "unknown field"])
    },
    is_unbuilt: |line| has(line, &["[build failed]", "[setup failed]", ": syntax error: "]),
    timeout: &["panic: test timed out"],
};

pub const JVM: FailureWords = FailureWords {
    is_missing: |line| {
        const PHRASES: &[&str] = &[
            "NoSuchMethodE",
            "NoSuchFieldE",
            "NoSuchFileException",
            "FileNotFoundException",
            "ClassNotFoundException",
            "NoClassDefFoundError",
            "AbstractMethodError",
            "MissingMethodException",
            "MissingPropertyException",
            "cannot find symbol",
            "Unresolved reference",
            "Could not find or load main class",
        ];
        has(line, PHRASES) || line.contains("package ") && line.ends_with(" does not exist")
    },
    is_unbuilt: |line| {
        has(
            line,
            &["COMPILATION ERROR", "Compilation failed", "Unresolved compilation", ".java: error"],
        )
    },
    timeout: &["TimeoutException", "TestTimedOutException", "timed out after "],
};

pub const RUBY: FailureWords = FailureWords {
    is_missing: |line| {
        const PHRASES: &[&str] = &[
            "cannot load such file",
            "uninitialized constant",
            "undefined local variable",
            "unknown keyword",
            "wrong number of arguments",
            "to respond to ",
        ];
        has(line, PHRASES) || line.contains("undefined method") && !line.contains(" for nil")
    },
    is_unbuilt: |line| line.contains("SyntaxError"),
    timeout: &["Timeout::Error"],
};

pub const PHP: FailureWords = FailureWords {
    is_missing: |line| {
        has(line, &["Call to undefined ", "Undefined constant", "Unknown named parameter"])
            || line.contains("Class ") && has(line, &["not found", "does not exist"])
    },
    is_unbuilt: |line| has(line, &["ParseError", "Parse error"]),
    timeout: &[],
};

/// With its relatives, whose compilers word their errors alike.
pub const C: FailureWords = FailureWords {
    is_missing: |line| {
        has(line, &["undefined reference to", "was not declared", "implicit declaration of"])
            || line.contains("error: ") && line.contains("undeclared")
    },
    // An argument parser also says `NAME: error: `, but a compiler gives a line's number first.
    is_unbuilt: |line| {
        let place = line.split_once(": error").or(line.split_once(": fatal error"));
        place.is_some_and(|(place, _)| place.ends_with(|c: char| c.is_ascii_digit() || c == ')'))
    },
    timeout: &[],
};

impl FailureWords {
    /// What `lines` show to be at fault, other than wrong code.
    pub fn find<'a>(&self, lines: impl Iterator<Item = &'a str> + Clone) -> Option<FailureKind> {
        let any = |shows: &dyn Fn(&str) -> bool| lines.clone().any(shows);
        if any(&|line| (self.is_missing)(line) || is_absent(line)) {
            Some(FailureKind::Missing)
        } else if any(&self.is_unbuilt) {
            Some(FailureKind::Build)
        } else {
            any(&|line| has(line, self.timeout)).then_some(FailureKind::Timeout)
        }
    }

    /// Why a test failed, by the lines of its account.
    pub fn judge(&self, account: &Account) -> FailureKind {
        let says_something = account.lines.iter().any(|line| !line.is_empty());
        let otherwise = if account.is_whole && says_something {
            FailureKind::Wrong
        } else {
            FailureKind::Unknown
        };
        self.find(account.lines.iter().copied()).unwrap_or(otherwise)
    }
}

fn is_absent(line: &str) -> bool {
    has(line, ABSENT) || line.contains("sh: ") && has(line, &[": not found", "No such file"])
}

/// Why a JavaScript test failed. Its account may quote the source around the failure.
pub fn judge_javascript(account: &Account) -> FailureKind {
    let is_quoted = |line: &str| {
        let (margin, _) = line.split_once('|').unwrap_or(("-", ""));
        margin.chars().all(|c| matches!(c, ' ' | '0'..='9'))
    };
    let lines: Vec<_> = account.lines.iter().copied().filter(|line| !is_quoted(line)).collect();
    let account = Account { lines: &lines, ..*account };
    if is_undefined_in_test(&account) || asserts_on_undefined(&account) {
        return FailureKind::Missing;
    }
    JAVASCRIPT.judge(&account)
}

/// In the code under test, reading from `undefined` is a bug. In the test itself it is how a
/// missing export shows.
fn is_undefined_in_test(account: &Account) -> bool {
    const MESSAGES: &[&str] = &[
        "properties of undefined",
        "undefined is not an object",
        "Cannot destructure ",
        " is not iterable",
    ];
    let after = account.lines.iter().skip_while(|line| !has(line, MESSAGES)).skip(1);
    let frames = after.filter(|line| has(line, &["js:", "ts:", "sx:"]));
    let first = frames.filter_map(|frame| frame.rsplit(' ').next()).next();
    account.has(MESSAGES) && first.is_none_or(|place| has(place, TESTLIKE))
}

/// As `assert.ok(shop.refund)` does. Where the value is `undefined`, some reporters leave it out.
fn asserts_on_undefined(account: &Account) -> bool {
    let shows_value = |line: &&str| {
        let line = line.trim_start();
        starts(line, &["actual: ", "Received: ", "-false", "- false"])
            && !line.contains("undefined")
    };
    account.has(&[".toBeTruthy()", "evaluated to a falsy value"])
        && !account.lines.iter().any(shows_value)
}

/// For the account that ends a log, and so has no line after it to show that it is whole.
pub fn ends_in_stack(account: &Account) -> bool {
    let last = account.lines.iter().rfind(|line| !line.is_empty()).map(|line| line.trim_start());
    last.is_some_and(|last| last == "}" || last.starts_with("at ") && !last.ends_with('{'))
}

/// A JavaScript file with one of these in its path holds tests.
pub const TESTLIKE: &[&str] = &["test", "spec"];

/// Why a Python test failed, by its traceback. Of the source that this quotes, only the lines that
/// assert are read: a frame that merely passes through an `except ImportError` says nothing.
pub fn judge_traceback(account: &Account) -> FailureKind {
    let is_read = |line: &&str| match line.starts_with("  ") {
        true => has(line, &["assert", "Error: "]),
        false => !line.starts_with("ImportError: Failed to import test module"),
    };
    let lines: Vec<_> = account.lines.iter().copied().filter(is_read).collect();
    PYTHON.judge(&Account { lines: &lines, ..*account })
}

/// Why a program that is no known runner was red: `Missing` or `Build`, where its output shows that.
pub fn find_fault(log: &str) -> Option<FailureKind> {
    const MISSING: &[&str] = &[
        "Missing script: ",
        "missing script: ",
        "Script not found ",
        "ERR_PNPM_NO_SCRIPT",
        "Couldn't find a script named",
        "error Command \"",
        "No rule to make target",
        "does not contain recipe",
        "no bin target named",
        "no example target named",
        "Can't locate ",
    ];
    const BUILD: &[&str] = &["syntax error", "Syntax error", "# command-line-arguments"];
    let log = text::plain(log);
    let languages = [PYTHON, JAVASCRIPT, RUST, GO, JVM, RUBY, PHP, C];
    let found = languages.map(|language| language.find(log.lines()));
    if has(&log, MISSING) || found.contains(&Some(FailureKind::Missing)) {
        Some(FailureKind::Missing)
    } else {
        (has(&log, BUILD) || found.contains(&Some(FailureKind::Build)))
            .then_some(FailureKind::Build)
    }
}
