//! Finds the simple commands in a piece of shell, without running it.
//!
//! Nothing is expanded, so a word may still hold `$NAME` or a glob. Any text parses.

use std::iter::Peekable;
use std::str::Chars;

/// Words that may stand before a command without being one.
const KEYWORDS: &str = "if then elif else fi while until do done ! { } time";

/// Programs whose first operand is the script that they run.
const INTERPRETERS: &str = "sh bash dash zsh . source python python2 python3 node tsx ts-node \
    deno bun ruby perl php lua Rscript pwsh";

/// Programs that start the program named after their own options.
const WRAPPERS: &str = "env exec command timeout nice xvfb-run npx bunx xargs cross-env";
/// Programs that do so after `run` or `exec`.
const LAUNCHERS: &str = "uv poetry pipenv pdm hatch bundle mise";

/// Substitutions inside substitutions are read no deeper than this.
const DEEPEST: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    /// Never empty. Quotes, redirections and leading assignments are gone.
    pub words: Vec<String>,
    /// Where the `cd` commands before it lead, from the starting folder.
    pub folder: String,
}

impl Command {
    /// The words from the real program on, past `env`, `npx`, `uv run` and their kin.
    pub fn unwrapped(&self) -> &[String] {
        let mut words = self.words.as_slice();
        loop {
            let rest = match words {
                [first, rest @ ..] if is_one_of(WRAPPERS, file_name(first)) => rest,
                [first, verb, rest @ ..]
                    if is_one_of(LAUNCHERS, first) && is_one_of("run exec", verb) =>
                {
                    rest
                }
                _ => return words,
            };
            let is_option = |word: &String| {
                word.contains('=') || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            };
            match rest.iter().position(|word| !is_option(word)) {
                Some(program) => words = &rest[program..],
                None => return words,
            }
        }
    }

    /// The real program's name, without its folder.
    pub fn program(&self) -> &str {
        file_name(&self.unwrapped()[0])
    }

    pub fn arguments(&self) -> &[String] {
        &self.unwrapped()[1..]
    }

    /// The argument after `flag`.
    pub fn value_of(&self, flag: &str) -> Option<&str> {
        self.arguments().windows(2).find(|pair| pair[0] == flag).map(|pair| pair[1].as_str())
    }

    /// The file that it runs: an interpreter's operand, or a program that is given by its path.
    pub fn script(&self) -> Option<String> {
        let program = self.program();
        let is_python = program.starts_with("python");
        let file = if is_python || is_one_of(INTERPRETERS, program) {
            if let Some(module) = self.value_of("-m").filter(|_| is_python) {
                return Some(self.path_of(&format!("{}.py", module.replace('.', "/"))));
            }
            let mut words = self.arguments().iter().take_while(|word| !is_inline(program, word));
            words.find(|word| !word.starts_with('-') && *word != "run")?
        } else {
            Some(&self.unwrapped()[0]).filter(|word| word.contains('/'))?
        };
        (!file.starts_with('/')).then(|| self.path_of(file))
    }

    /// `word` as a path from the starting folder.
    pub fn path_of(&self, word: &str) -> String {
        join(&self.folder, word)
    }
}

/// Whether `flag` gives the interpreter its program in the next word.
fn is_inline(interpreter: &str, flag: &str) -> bool {
    match interpreter {
        "sh" | "bash" | "dash" | "zsh" => is_one_of("-c -ec -lc -euc -xc", flag),
        _ => is_one_of("-c -e -p -r --eval --print", flag),
    }
}

pub fn is_one_of(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// `path` from `folder`, without `.` and with `..` taken back.
pub fn join(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            part => parts.push(part),
        }
    }
    parts.join("/")
}

/// Every simple command of `script` in order, with those of its substitutions and of `sh -c`.
/// `cd` and calls of its own functions are left out.
pub fn commands(script: &str) -> Vec<Command> {
    let mut reader = Reader::default();
    reader.read(&mut script.chars().peekable(), None, 0);
    let Reader { mut commands, functions, .. } = reader;
    commands.retain(|command| !functions.contains(&command.words[0]));
    commands
}

#[derive(Default)]
struct Reader {
    commands: Vec<Command>,
    functions: Vec<String>,
    folder: String,
}

type Input<'a> = Peekable<Chars<'a>>;

/// The command that is being read.
#[derive(Default)]
struct Pending {
    words: Vec<String>,
    word: Option<String>,
    /// What the next word is for, when it is not an argument.
    target: Option<Target>,
    /// The words that end the here-documents which start on the next line.
    documents: Vec<String>,
}

enum Target {
    File,
    Document,
}

impl Pending {
    fn push(&mut self, c: char) {
        self.word.get_or_insert_default().push(c);
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        let is_assignment = word.split_once('=').is_some_and(|(name, _)| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        });
        match self.target.take() {
            Some(Target::Document) => self.documents.push(word.trim_start_matches('-').to_owned()),
            Some(Target::File) => {}
            None if self.words.is_empty() && (is_assignment || is_one_of(KEYWORDS, &word)) => {}
            None => self.words.push(word),
        }
    }
}

impl Reader {
    /// Reads up to `closer`, or to the end.
    fn read(&mut self, input: &mut Input, closer: Option<char>, depth: usize) {
        let (mut pending, outer_folder) = (Pending::default(), self.folder.clone());
        let mut expects_pattern = false;
        while let Some(c) = input.next() {
            if expects_pattern && pending.word.as_deref() == Some("esac") {
                (pending.word, expects_pattern) = (None, false);
            }
            match c {
                ')' if expects_pattern => (pending, expects_pattern) = (Pending::default(), false),
                '|' | '(' if expects_pattern => {}
                _ if Some(c) == closer => break,
                '#' if pending.word.is_none() => while input.next_if(|&c| c != '\n').is_some() {},
                '\\' => {
                    input.next().filter(|&c| c != '\n').into_iter().for_each(|c| pending.push(c))
                }
                '\'' => {
                    pending.word.get_or_insert_default().extend(input.take_while(|&c| c != '\''))
                }
                '"' => self.read_quoted(input, &mut pending, depth),
                '$' | '`' => self.read_expansion(c, input, &mut pending, depth),
                '<' | '>' => {
                    pending.word.take_if(|word| word.chars().all(|c| c.is_ascii_digit()));
                    pending.end_word();
                    let is_document = c == '<' && input.next_if_eq(&'<').is_some();
                    let is_document = is_document && input.next_if_eq(&'<').is_none();
                    input.next_if(|c| "&>|".contains(*c));
                    pending.target =
                        Some(if is_document { Target::Document } else { Target::File });
                }
                '(' if input.next_if_eq(&')').is_some() => {
                    pending.end_word();
                    self.functions.extend(pending.words.drain(..).next_back());
                }
                '(' if depth < DEEPEST => {
                    pending.target = None;
                    self.read(input, Some(')'), depth + 1);
                }
                ';' | '&' | '|' | '\n' | '(' | ')' => {
                    self.end_command(&mut pending, depth);
                    expects_pattern |= c == ';' && input.next_if_eq(&';').is_some();
                    if c == '\n' {
                        pending.documents.drain(..).for_each(|end| skip_document(input, &end));
                    }
                }
                _ if c.is_whitespace() => pending.end_word(),
                _ => pending.push(c),
            }
            let is_case = |words: &[String]| words.first().is_some_and(|word| word == "case");
            if is_case(&pending.words) && input.peek().is_some_and(|c| c.is_whitespace()) {
                expects_pattern |= pending.word.as_deref() == Some("in");
            }
        }
        self.end_command(&mut pending, depth);
        self.folder = outer_folder;
    }

    fn read_quoted(&mut self, input: &mut Input, pending: &mut Pending, depth: usize) {
        pending.word.get_or_insert_default();
        while let Some(c) = input.next().filter(|&c| c != '"') {
            match c {
                '\\' => pending.push(input.next_if(|c| "\"\\$`".contains(*c)).unwrap_or(c)),
                '$' | '`' => self.read_expansion(c, input, pending, depth),
                _ => pending.push(c),
            }
        }
    }

    /// What a substitution prints is not known, so it stays in its word as `$`.
    fn read_expansion(&mut self, c: char, input: &mut Input, pending: &mut Pending, depth: usize) {
        pending.push('$');
        if depth >= DEEPEST {
            return;
        }
        if c == '`' {
            self.read(input, Some('`'), depth + 1);
        } else if input.next_if_eq(&'(').is_some() {
            let (is_sum, known) = (input.peek() == Some(&'('), self.commands.len());
            self.read(input, Some(')'), depth + 1);
            if is_sum {
                self.commands.truncate(known);
            }
        } else if input.next_if_eq(&'{').is_some() {
            input.take_while(|&c| c != '}').for_each(|c| pending.push(c));
        } else if let Some(special) = input.next_if(|c| "#$".contains(*c)) {
            pending.push(special);
        }
    }

    fn end_command(&mut self, pending: &mut Pending, depth: usize) {
        pending.end_word();
        let words = std::mem::take(&mut pending.words);
        match words.as_slice() {
            [] => return,
            [first, ..] if is_one_of("for case esac select", first) => return,
            [first, name, ..] if first == "function" => return self.functions.push(name.clone()),
            [first, folder] if first == "cd" => return self.folder = join(&self.folder, folder),
            _ => {}
        }
        let command = Command { words, folder: self.folder.clone() };
        let is_shell = is_one_of("sh bash dash zsh", command.program()) && depth < DEEPEST;
        let mut pairs = command.arguments().windows(2);
        match pairs.find(|pair| is_shell && is_inline("sh", &pair[0])) {
            Some(pair) => self.read(&mut pair[1].chars().peekable(), None, depth + 1),
            None => self.commands.push(command),
        }
    }
}

fn skip_document(input: &mut Input, end: &str) {
    while input.peek().is_some() {
        if input.take_while(|&c| c != '\n').collect::<String>().trim() == end {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn programs(script: &str) -> String {
        commands(script).iter().map(Command::program).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn only_words_in_a_commands_place_are_programs() {
        let cases = [
            ("CI=1 a x >out 2>&1 && b 'c; d' | e \"f | g\" # h", "a b e"),
            ("if ! a; then b; else c; fi; for x in 1 2; do d $x; done", "a b c d"),
            ("test \"$(a | b)\" = `c` && echo $((1 + n)) ${x:-y z} $#", "a b c test echo"),
            ("case $1 in x | y) a ;; *) b ;; esac; c", "a b c"),
            ("case $1 in\n  x) a ;;\nesac\nb", "a b"),
            ("f() { a; }\nf 1\ncat <<-END\n\tb\n\tEND\nc", "a cat c"),
            ("env A=1 timeout 60 uv run --locked pytest -q; sh -ec 'a && b'", "pytest a b"),
        ];
        for (script, expected) in cases {
            assert_eq!(programs(script), expected, "{script}");
        }
    }

    #[test]
    fn a_script_is_found_from_the_folder_that_the_command_runs_in() {
        let scripts =
            |script| -> Vec<_> { commands(script).iter().flat_map(Command::script).collect() };
        assert_eq!(
            scripts(
                "(cd web && bash -e ../ci/a.sh); ./b x; python3 -m tools.c; node -e 'd'; /bin/e"
            ),
            ["ci/a.sh", "b", "tools/c.py"]
        );
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
        })]

        #[test]
        fn any_text_parses_into_commands_that_have_a_program(
            script in r#"(sh -c |env |case |in |cd |[a é$(){}`'"\\<>;&|#=\n]){0,60}"#
        ) {
            for command in commands(&script) {
                prop_assert!(command.unwrapped()[0].ends_with(command.program()));
                command.script();
            }
        }
    }
}
