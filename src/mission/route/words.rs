//! A task as a row of words, each with the plain forms that it may be an inflection of.

use std::collections::HashMap;

/// What a task is about is said early, so a long paste is read only this far.
const MOST_WORDS: usize = 1500;

/// Other ways to write a word, as in `dont` for `do not`.
pub type Spellings = HashMap<String, Vec<String>>;

#[derive(Clone, Debug)]
pub struct Word {
    pub text: String,
    bases: Vec<String>,
    /// Where it is in the task, in bytes.
    pub place: std::ops::Range<usize>,
    /// Nothing but a lead-in such as "please" comes before it in its clause.
    pub opens_clause: bool,
    /// The same, in the whole task.
    pub opens_task: bool,
}

impl Word {
    /// `fixes` is `fix`, and `prefix` is not. One slip of the fingers in a long word is forgiven.
    pub fn is(&self, plain: &str) -> bool {
        self.text.as_bytes().first() == plain.as_bytes().first()
            && (self.text == plain
                || self.bases.iter().any(|base| base == plain)
                || is_slip(self.text.as_bytes(), plain.as_bytes()))
    }
}

/// Chinese has no spaces, so each of its characters is a word.
fn is_han(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}')
}

pub fn split(task: &str, spellings: &Spellings) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::new();
    let mut chars = task.char_indices().peekable();
    let mut opens_clause = true;
    while let Some((start, first)) = chars.next().filter(|_| words.len() < MOST_WORDS) {
        if !first.is_alphanumeric() {
            let before_space = chars.peek().is_none_or(|(_, next)| next.is_whitespace());
            opens_clause |=
                "\n。，；：！？".contains(first) || (".,;:!?-–—]".contains(first) && before_space);
            continue;
        }
        let mut end = start + first.len_utf8();
        let goes_on = |c: char| (c.is_alphanumeric() && !is_han(c)) || "'’".contains(c);
        while let Some((at, c)) = chars.next_if(|&(_, c)| !is_han(first) && goes_on(c)) {
            end = at + c.len_utf8();
        }
        let typed = task[start..end].to_lowercase().replace('’', "'");
        let bare = typed.replace('\'', "");
        let meant = spellings.get(&typed).or(spellings.get(&bare)).cloned();
        for text in meant.unwrap_or_else(|| vec![bare]) {
            let (bases, opens_task) = (bases(&text), words.is_empty());
            words.push(Word { text, bases, place: start..end, opens_clause, opens_task });
            opens_clause = false;
        }
    }
    words
}

fn bases(word: &str) -> Vec<String> {
    let stem = |ending| word.strip_suffix(ending).filter(|stem| stem.len() >= 2);
    let mut bases = Vec::new();
    bases.extend(stem("s").filter(|stem| stem.len() > 2 && !stem.ends_with('s')).map(String::from));
    bases.extend(
        stem("es").filter(|stem| stem.ends_with(['s', 'x', 'z', 'h', 'o'])).map(String::from),
    );
    bases.extend(stem("ies").or(stem("ied")).map(|stem| format!("{stem}y")));
    if let Some(stem) = stem("ing").or(stem("ed")).filter(|_| word.is_ascii()) {
        bases.push(format!("{stem}e"));
        bases.extend((stem.len() > 2).then(|| stem.to_owned()));
        if let [.., a, b] = stem.as_bytes()
            && a == b
        {
            bases.push(stem[..stem.len() - 1].to_owned());
        }
    }
    bases
}

/// Two letters swapped, or one dropped or doubled. A changed letter is too often another word.
fn is_slip(typed: &[u8], meant: &[u8]) -> bool {
    if meant.len() < 6 || typed.len().abs_diff(meant.len()) > 1 {
        return false;
    }
    let same = typed.iter().zip(meant).take_while(|(a, b)| a == b).count();
    match (&typed[same..], &meant[same..]) {
        ([a, b, rest @ ..], [c, d, others @ ..]) if a == d && b == c && rest == others => true,
        (rest, [_, others @ ..]) if rest == others => meant.len() >= 8 && !rest.is_empty(),
        ([extra, rest @ ..], others) if rest == others => typed[..same].ends_with(&[*extra]),
        _ => false,
    }
}

const ACTIONS: &str = "add build change convert create debug delete design extract fix harden \
                       implement improve integrate migrate optimise optimize port redesign refactor \
                       remove rename repair replace rewrite split update upgrade write";
const CHINESE_ACTIONS: [&str; 8] = ["实现", "添加", "增加", "修复", "重构", "迁移", "修改", "删除"];

/// Whether a text has a verb such as add or fix.
pub fn asks_for_change(text: &str) -> bool {
    let is_action = |word: &str| ACTIONS.split(' ').any(|action| action.eq_ignore_ascii_case(word));
    text.split(|c: char| !c.is_ascii_alphabetic()).any(is_action)
        || CHINESE_ACTIONS.iter().any(|action| text.contains(action))
}
