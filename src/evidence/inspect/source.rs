//! Finds names and tests in source text, by the habits that most languages share.

/// Words that come right before the name that a line defines.
const DEFINERS: [&str; 10] =
    ["def", "fn", "func", "fun", "function", "class", "struct", "enum", "interface", "sub"];

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Each word of `text`, with its place.
pub fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let start = done + text[done..].find(is_in_word)?;
        done = text[start..].find(|c| !is_in_word(c)).map_or(text.len(), |end| start + end);
        Some((start, &text[start..done]))
    })
}

/// Whether `text` has `word`, and not only as a part of a longer one.
pub fn has_word(text: &str, word: &str) -> bool {
    !word.is_empty()
        && text.match_indices(word).any(|(at, _)| {
            !text[..at].ends_with(is_in_word) && !text[at + word.len()..].starts_with(is_in_word)
        })
}

/// The function, type or export that this line of masked code defines.
pub fn defined_by(line: &str) -> Option<&str> {
    let line = line.trim();
    let name_at = |text| words(text).next().map(|(_, name)| name);
    if let Some(method) = line.strip_prefix("func (") {
        return name_at(method.split_once(')')?.1);
    }
    let all: Vec<&str> = words(line).map(|(_, word)| word).take(5).collect();
    let declared = all.windows(2).find(|pair| DEFINERS.contains(&pair[0])).map(|pair| pair[1]);
    let is_function = line.contains("=>") || line.contains("function");
    match all.as_slice() {
        ["exports", name, ..] | ["module", "exports", name, ..]
            if line.contains(&format!(".{name} =")) =>
        {
            Some(name)
        }
        ["export", "const", name, ..] => Some(name),
        ["const", name, ..] if is_function && line.contains(" = (") => Some(name),
        [name, ..] if line.starts_with(&format!("{name}() {{")) => Some(name),
        ["public" | "static", ..] if declared.is_none() => {
            words(line.split_once('(')?.0).last().map(|(_, name)| name)
        }
        _ => declared,
    }
}

/// The words by which source text names a test that a runner calls `name`, the likeliest first.
///
/// A runner puts files, classes and groups before the test's own name or title, and the values of
/// its parameters after it.
pub fn spellings(name: &str) -> Vec<&str> {
    let name = name.split(['[', '(']).next().unwrap_or(name).trim();
    let last = ["::", " > ", " › "]
        .iter()
        .fold(name, |name, mark| name.rsplit(mark).next().unwrap_or(name));
    if !last.contains(' ') {
        let go = last
            .split('/')
            .filter_map(|part| part.rsplit('.').next())
            .find(|part| part.starts_with("Test"));
        let function = last.rsplit(['.', '#']).next().unwrap_or(last);
        return [function].into_iter().chain(go.filter(|_| last.contains('/'))).collect();
    }
    let shorter = last.match_indices(' ').map(|(at, _)| &last[at + 1..]);
    [last].into_iter().chain(shorter).collect()
}

/// The text of the test that is called `spelling`: the marks above it, the line that defines it,
/// and all that is indented below.
pub fn find_test(source: &str, spelling: &str) -> Option<String> {
    if spelling.is_empty() || !source.contains(spelling) {
        return None;
    }
    let defines = |line: &&str| {
        let is_title = ["'", "\"", "`"].iter().any(|quote| {
            let before =
                line.split_once(&format!("{quote}{spelling}{quote}")).map(|(before, _)| before);
            before.is_some_and(|before| {
                before.ends_with('(') || before.trim().is_empty() || before.ends_with("it ")
            })
        });
        let is_method = line.contains(&format!("void {spelling}("));
        is_title || is_method || defined_by(line) == Some(spelling)
    };
    let lines: Vec<&str> = source.lines().collect();
    let first = lines.iter().position(defines)?;
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_inside = |line: &&&str| line.trim().is_empty() || indent(line) > indent(lines[first]);
    let is_mark = |line: &&&str| line.trim_start().starts_with(['@', '[']) || line.contains("#[");
    let above = lines[..first].iter().rev().take_while(is_mark).count();
    let below = lines[first + 1..].iter().take_while(is_inside).count();
    let text = lines[first - above..=first + below].iter().map(|line| line.trim());
    Some(text.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_definition_is_known_in_each_languages_form() {
        let lines = [
            "async def refund(count):",
            "pub(crate) fn refund(count: u32) {",
            "func (s *Shop) refund(count int) int {",
            "exports.refund = (count) => count;",
            "export const refund = 1;",
            "refund() {",
            "public static int refund(int count) {",
        ];
        lines.iter().for_each(|line| assert_eq!(defined_by(line), Some("refund"), "{line}"));
        assert_eq!(["refund(1)", "module.exports = { refund }"].map(defined_by), [None; 2]);
    }

    #[test]
    fn a_runners_name_for_a_test_leads_to_its_text() {
        let cases = [
            (
                "tests/test_a.py::A::test_b[1-2]",
                "class A:\n  @mark\n  def test_b(s):\n    one\n\n  def test_c(s): two",
                "@mark\ndef test_b(s):\none",
            ),
            (
                "tests.test_a.A.test_b",
                "def test_b2(): pass\ndef test_b():\n  one",
                "def test_b():\none",
            ),
            (
                "example.com/shop.TestPrice/ten",
                "func TestPrice(t *T) {\n\tone\n}",
                "func TestPrice(t *T) {\none",
            ),
            (
                "the shop adds up",
                "describe('the shop', () => {\n  it('adds up', () => {\n    one\n  })",
                "it('adds up', () => {\none",
            ),
            (
                "shop.ShopTest.adds",
                "  @Test\n  void adds() {\n    one\n  }",
                "@Test\nvoid adds() {\none",
            ),
        ];
        for (name, source, text) in cases {
            let found =
                spellings(name).into_iter().find_map(|spelling| find_test(source, spelling));
            assert_eq!(found.as_deref(), Some(text), "{name}");
        }
    }
}
