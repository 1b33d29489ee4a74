//! Enums that are written as a word, in files, in JSON and on the screen alike.

use strum::VariantArray;

use crate::lang::{Message, msg};
use crate::role::artifact::slug;

/// Each value of `T`, with its word.
pub fn words<T: NamedVariant>() -> Vec<(&'static str, T)> {
    T::VARIANTS.iter().map(|&value| (value.into(), value)).collect()
}

/// Reads a word as a person might type it. The error lists the choices.
pub fn parse_word<T: NamedVariant>(typed: &str) -> Result<T, Message> {
    let all = words::<T>();
    let found = all.iter().find(|(word, _)| slug(word) == slug(typed));
    found.map(|&(_, value)| value).ok_or_else(|| {
        let words: Vec<_> = all.iter().map(|&(word, _)| word).collect();
        msg!("use one of: {}", words.join(", "))
    })
}

/// Any enum that derives strum's `VariantArray` and `IntoStaticStr`.
pub trait NamedVariant: VariantArray + Into<&'static str> + Copy + Send + Sync + 'static {}

impl<T: VariantArray + Into<&'static str> + Copy + Send + Sync + 'static> NamedVariant for T {}
