//! Sets text by a terminal's columns, in which a Chinese character is two wide.

use console::{Alignment, measure_text_width, pad_str};
use unicode_width::UnicodeWidthChar;

/// `{:12}` would count characters.
pub fn pad(text: &str, columns: usize) -> String {
    pad_str(text, columns, Alignment::Left, None).into_owned()
}

/// Breaks at spaces and between Chinese characters, but not before a closing mark. A word that is
/// wider than a row is broken only if it is not ASCII, so that a path can be copied.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    let (mut rows, mut row) = (Vec::new(), String::new());
    for word in text.split_whitespace() {
        for (at, piece) in unbreakable(word, columns).into_iter().enumerate() {
            let longer = format!("{row}{}{piece}", if at == 0 { " " } else { "" });
            if row.is_empty() {
                row = piece.to_owned();
            } else if measure_text_width(&longer) > columns {
                rows.push(std::mem::replace(&mut row, piece.to_owned()));
            } else {
                row = longer;
            }
        }
    }
    rows.push(row);
    rows
}

fn unbreakable(word: &str, columns: usize) -> Vec<&str> {
    let is_wide = |c: char| c.width() == Some(2);
    let (mut pieces, mut start, mut last) = (Vec::new(), 0, ' ');
    for (at, c) in word.char_indices() {
        let is_bound =
            "，。：；、？！）”".contains(c) || "（“".contains(last) || c.width() == Some(0);
        let piece = &word[start..at + c.len_utf8()];
        let is_too_wide = !piece.is_ascii() && measure_text_width(piece) > columns;
        if at > start && (is_too_wide || !is_bound && (is_wide(last) || is_wide(c))) {
            pieces.push(&word[start..at]);
            start = at;
        }
        last = c;
    }
    pieces.push(&word[start..]);
    pieces
}
