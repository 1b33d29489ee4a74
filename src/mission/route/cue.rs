//! A cue: a pattern of whole words. guide/en/routing.md has the notation.

use std::collections::HashMap;
use std::iter::Peekable;
use std::ops::Range;
use std::sync::Arc;

use super::words::{self, Spellings, Word};
use crate::lang::{Message, msg};

const DEEPEST: usize = 8;

#[derive(Clone, Debug)]
pub struct Cue(Vec<Piece>);

#[derive(Clone, Debug)]
enum Piece {
    /// The word or an inflection of it.
    Word(String),
    Exactly(String),
    Prefix(String),
    Suffix(String),
    /// `#` stands for a digit.
    Digits(String),
    Number,
    Any(Arc<[Cue]>),
    Optional(Box<Piece>),
    /// Takes no word.
    Unless(Box<Piece>),
    /// From the first to the second number of words.
    Gap(usize, usize),
    ClauseStart,
    TaskStart,
    End,
}

/// What cues are written with.
#[derive(Clone, Debug, Default)]
pub struct Lexicon {
    pub spellings: Spellings,
    lists: HashMap<String, Arc<[Cue]>>,
}

impl Lexicon {
    /// Adds to the list `@name`. Cues that were parsed before keep the list as it was.
    pub fn extend(&mut self, name: &str, cues: Vec<Cue>) {
        let all = self.list(name).iter().cloned().chain(cues).collect();
        self.lists.insert(name.to_owned(), all);
    }

    pub fn list(&self, name: &str) -> &[Cue] {
        self.lists.get(name).map_or(&[], |list| list)
    }

    pub fn read(&self, task: &str) -> Vec<Word> {
        let mut words = words::split(task, &self.spellings);
        for at in 0..words.len() {
            let Word { opens_clause: true, opens_task, .. } = words[at] else { continue };
            let ends: Vec<_> =
                self.list("lead_in").iter().flat_map(|cue| cue.ends(&words, at)).collect();
            for end in ends {
                if let Some(next) = words.get_mut(end) {
                    next.opens_clause = true;
                    next.opens_task |= opens_task;
                }
            }
        }
        words
    }

    /// Plain words, in which no sign has a meaning.
    pub fn phrase(&self, text: &str) -> Cue {
        let words = words::split(text, &self.spellings).into_iter();
        Cue(words.map(|word| Piece::Word(word.text)).collect())
    }

    /// The error completes the sentence "This cue …".
    pub fn parse(&self, text: &str) -> Result<Cue, Message> {
        let spaced = text.replace('(', " ( ").replace(')', " ) ").replace('|', " | ");
        let mut signs = spaced.split_whitespace().peekable();
        let choices = self.choices(&mut signs, 0)?;
        match signs.next() {
            None => Ok(Cue(vec![choices])),
            Some(_) => Err(msg!("has a `)` with no `(`")),
        }
    }

    fn choices<'a>(
        &self,
        signs: &mut Peekable<impl Iterator<Item = &'a str>>,
        depth: usize,
    ) -> Result<Piece, Message> {
        let mut choices = Vec::new();
        loop {
            let mut pieces = Vec::new();
            while let Some(sign) = signs.next_if(|sign| !["|", ")"].contains(sign)) {
                pieces.push(self.piece(sign, signs, depth)?);
            }
            if pieces.is_empty() {
                return Err(msg!("has an empty choice"));
            }
            choices.push(Cue(pieces));
            if signs.next_if_eq(&"|").is_none() {
                return Ok(Piece::Any(choices.into()));
            }
        }
    }

    fn piece<'a>(
        &self,
        sign: &str,
        signs: &mut Peekable<impl Iterator<Item = &'a str>>,
        depth: usize,
    ) -> Result<Piece, Message> {
        if depth > DEEPEST {
            return Err(msg!("is nested too deeply"));
        }
        let piece = match sign {
            "(" => {
                let group = self.choices(signs, depth + 1)?;
                signs.next().ok_or("has a `(` with no `)`")?;
                group
            }
            "!" => {
                let next = signs.next().ok_or("ends in `!`")?;
                Piece::Unless(self.piece(next, signs, depth + 1)?.into())
            }
            "^" => Piece::ClauseStart,
            "^^" => Piece::TaskStart,
            "$" => Piece::End,
            "_" => Piece::Gap(1, 1),
            ".." => Piece::Gap(0, 4),
            "..." => Piece::Gap(0, 12),
            "0" => Piece::Number,
            _ => match (sign.strip_prefix('!'), sign.strip_suffix('?')) {
                (Some(rest), _) => Piece::Unless(self.piece(rest, signs, depth + 1)?.into()),
                (_, Some(rest)) => Piece::Optional(self.piece(rest, signs, depth + 1)?.into()),
                _ => self.word(sign)?,
            },
        };
        Ok(match signs.next_if_eq(&"?") {
            Some(_) => Piece::Optional(piece.into()),
            None => piece,
        })
    }

    fn word(&self, sign: &str) -> Result<Piece, Message> {
        if let Some(name) = sign.strip_prefix('@') {
            let list = self.lists.get(name).cloned().map(Piece::Any);
            return list.ok_or_else(|| msg!("uses `{sign}`, which is not under `words`"));
        }
        let bare = sign.trim_matches(['=', '*']).to_lowercase();
        let Cue(mut words) = self.phrase(sign);
        Ok(match sign {
            _ if words.is_empty() => return Err(msg!("has `{sign}`, which is no word")),
            _ if sign.starts_with('=') => Piece::Exactly(bare),
            _ if sign.starts_with('*') => Piece::Suffix(bare),
            _ if sign.ends_with('*') => Piece::Prefix(bare),
            _ if sign.contains('#') => Piece::Digits(bare),
            _ if words.len() == 1 => words.remove(0),
            _ => Piece::Any([Cue(words)].into()),
        })
    }
}

impl Cue {
    /// Each place where it matches, as the shortest run of words from that start.
    pub fn find<'a>(&'a self, words: &'a [Word]) -> impl Iterator<Item = Range<usize>> + 'a {
        (0..words.len()).filter_map(move |start| {
            let end = self.ends(words, start).into_iter().find(|&end| end > start)?;
            Some(start..end)
        })
    }

    pub fn is_in(&self, words: &[Word]) -> bool {
        self.find(words).next().is_some()
    }

    /// Where a match from `start` can end, in order. Keeping a set of places, and never going
    /// back, keeps a row of gaps cheap.
    pub fn ends(&self, words: &[Word], start: usize) -> Vec<usize> {
        let Some((first, rest)) = self.0.split_first() else { return Vec::new() };
        let mut ends = Vec::new();
        first.step(words, start, &mut ends);
        for piece in rest {
            if ends.is_empty() {
                return ends;
            }
            ends.sort_unstable();
            ends.dedup();
            for at in std::mem::take(&mut ends) {
                piece.step(words, at, &mut ends);
            }
        }
        ends.sort_unstable();
        ends
    }
}

impl Piece {
    fn step(&self, words: &[Word], at: usize, ends: &mut Vec<usize>) {
        let (holds, taken) = match (self, words.get(at)) {
            (Self::Any(cues), _) => {
                for cue in cues.iter() {
                    match cue.0.as_slice() {
                        [only] => only.step(words, at, ends),
                        _ => ends.extend(cue.ends(words, at)),
                    }
                }
                return;
            }
            (Self::Optional(piece), _) => {
                piece.step(words, at, ends);
                (true, 0)
            }
            (Self::Unless(piece), _) => {
                let mut found = Vec::new();
                piece.step(words, at, &mut found);
                (found.is_empty(), 0)
            }
            (Self::Gap(least, most), _) => {
                return ends.extend(at + least..=words.len().min(at + most));
            }
            (Self::End, word) => (word.is_none(), 0),
            (_, None) => return,
            (Self::ClauseStart, Some(word)) => (word.opens_clause, 0),
            (Self::TaskStart, Some(word)) => (word.opens_task, 0),
            (Self::Word(plain), Some(word)) => (word.is(plain), 1),
            (Self::Exactly(text), Some(word)) => (word.text == *text, 1),
            (Self::Prefix(text), Some(word)) => (word.text.starts_with(text), 1),
            (Self::Suffix(text), Some(word)) => {
                (word.text.len() > text.len() + 1 && word.text.ends_with(text), 1)
            }
            (Self::Number, Some(word)) => (word.text.starts_with(|c: char| c.is_ascii_digit()), 1),
            (Self::Digits(shape), Some(word)) => {
                let fits = |(sign, c): (u8, u8)| sign == c || (sign == b'#' && c.is_ascii_digit());
                (
                    shape.len() == word.text.len()
                        && shape.bytes().zip(word.text.bytes()).all(fits),
                    1,
                )
            }
        };
        if holds {
            ends.push(at + taken);
        }
    }
}
