//! Names a test by the suites above it, in a report that shows their nesting by indentation.

#[derive(Default)]
pub struct Outline(Vec<Suite>);

struct Suite {
    indent: usize,
    title: String,
    has_tests: bool,
}

impl Outline {
    pub fn open(&mut self, indent: usize, title: &str) {
        self.0.retain(|suite| suite.indent < indent);
        self.0.push(Suite { indent, title: title.to_owned(), has_tests: false });
    }

    /// The full name of the test at `indent`, which closes the suites that are as deep.
    pub fn name(&mut self, indent: usize, title: &str) -> String {
        self.0.retain(|suite| suite.indent < indent);
        self.0.iter_mut().for_each(|suite| suite.has_tests = true);
        let titles: Vec<_> =
            self.0.iter().map(|suite| suite.title.as_str()).chain([title]).collect();
        titles.join(" > ")
    }

    /// Whether tests were named below the suite that is open at `indent`.
    pub fn has_tests(&self, indent: usize) -> bool {
        self.0.iter().any(|suite| suite.indent == indent && suite.has_tests)
    }
}

/// `title` without the time after it: `(7 ms)`, `(1.5ms)`, `[0.13ms]` or `4ms`.
pub fn without_time(title: &str) -> &str {
    let time = title.strip_suffix([')', ']']).unwrap_or(title);
    let Some(number) = time.strip_suffix("ms") else { return title };
    let number = number.trim_end();
    let rest = number.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let opening = if time.len() < title.len() { rest.strip_suffix(['(', '[']) } else { Some(rest) };
    opening.and_then(|rest| rest.strip_suffix(' ')).filter(|_| rest != number).unwrap_or(title)
}
