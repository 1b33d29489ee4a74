//! What models charge for tokens: the list in `policy/prices.yaml`, and the owner's over it.
//!
//! A model that no list has is unpriced. It never shows a relative's price.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::config::yaml::{Document, Node};
use crate::lang::{Message, msg};

const SCHEMA: &str = "roll-prices/v1";
const SHIPPED: &str = include_str!("../../policy/prices.yaml");

/// The price of a million tokens of each kind.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    /// An ISO 4217 code.
    pub currency: String,
    /// Where the figures come from. By default, the path of the file.
    pub source: String,
    pub as_of: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Prices {
    models: BTreeMap<String, Price>,
    warnings: Vec<Message>,
}

impl Prices {
    /// Reads the shipped list, then `<home>/prices.yaml`.
    pub fn load(home: &Path) -> Result<Self> {
        let mut prices = Self::default();
        let shipped = Path::new("policy/prices.yaml");
        prices.add(Document::parse(shipped, SHIPPED)?, shipped)?;
        let path = home.join("prices.yaml");
        if let Some(own) = Document::load(&path)? {
            prices.add(own, &path)?;
        }
        Ok(prices)
    }

    pub fn warnings(&self) -> &[Message] {
        &self.warnings
    }

    /// Every model and its price, by name.
    pub fn all(&self) -> impl Iterator<Item = (&str, &Price)> {
        self.models.iter().map(|(model, price)| (model.as_str(), price))
    }

    /// Looks for the name as it is, then without its `provider/`, then without its date.
    pub fn of(&self, model: &str) -> Option<&Price> {
        let full = model.trim().to_lowercase();
        let bare = full.rsplit('/').next().unwrap_or(&full);
        [&full, bare, without_date(bare)].into_iter().find_map(|name| self.models.get(name))
    }

    /// The prices in US dollars, the dearest of which bounds the cost of a model that has none.
    pub fn in_usd(&self) -> impl Iterator<Item = &Price> {
        self.models.values().filter(|price| price.currency == "USD")
    }

    fn add(&mut self, document: Document, path: &Path) -> Result<()> {
        let file = document.root();
        file.expect_keys(&[
            "schema",
            "source",
            "vendor",
            "source_url",
            "effective_at",
            "currency",
            "notes",
            "prices",
            "version",
            "default_model",
        ])?;
        file.read("schema", |schema| schema.one_of(&[(SCHEMA, ())]))?;
        let source = file.read("source", Node::text)?.or(file.read("source_url", Node::text)?);
        let as_of = file.read("effective_at", Node::text)?;
        let usual_currency = file.read("currency", currency)?.unwrap_or_else(|| "USD".to_owned());
        for entry in file.entries_of("prices")? {
            entry.expect_keys(&["in", "out", "cache_read", "cache_create", "currency"])?;
            let needed = |key| {
                let hint = "write it as `{in: 3, out: 15}`, for a million tokens";
                let missing = || entry.wrong(msg!("has no `{key}` price"), hint);
                entry.read(key, Node::number)?.ok_or_else(missing)
            };
            let input = needed("in")?;
            let price = Price {
                input,
                output: needed("out")?,
                cache_read: entry.read("cache_read", Node::number)?.unwrap_or(input),
                cache_write: entry.read("cache_create", Node::number)?.unwrap_or(input),
                currency: entry.read("currency", currency)?.unwrap_or(usual_currency.clone()),
                source: source.clone().unwrap_or_else(|| path.display().to_string()),
                as_of: as_of.clone(),
            };
            self.models.insert(entry.key().trim().to_lowercase(), price);
        }
        self.warnings.extend(document.take_warnings());
        Ok(())
    }
}

fn currency(node: &Node) -> Result<String> {
    let code = node.text()?.trim().to_uppercase();
    if code.len() != 3 || !code.bytes().all(|byte| byte.is_ascii_uppercase()) {
        return Err(node.wrong("must be a currency's code", "write three letters, as in USD"));
    }
    Ok(code)
}

/// Drops a snapshot's `-20260131` or `-2026-01-31`.
fn without_date(model: &str) -> &str {
    let strip = |shape: &str| {
        let (name, end) = model.split_at_checked(model.len().checked_sub(shape.len())?)?;
        let fits =
            |(byte, wanted): (u8, u8)| byte == wanted || wanted == b'#' && byte.is_ascii_digit();
        end.bytes().zip(shape.bytes()).all(fits).then_some(name)
    };
    strip("-20######").or_else(|| strip("-20##-##-##")).unwrap_or(model)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_own(text: &str) -> Result<Prices> {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("prices.yaml"), text).unwrap();
        Prices::load(home.path())
    }

    #[test]
    fn every_shipped_price_has_a_source_and_a_date() {
        let prices = with_own("").unwrap();
        assert!(prices.warnings().is_empty() && prices.all().count() > 5);
        for (model, price) in prices.all() {
            assert!(!price.source.ends_with(".yaml"), "{model}");
            price.as_of.as_ref().unwrap().parse::<jiff::civil::Date>().unwrap();
            assert!(price.cache_read <= price.input && price.input < price.output, "{model}");
        }
    }

    #[test]
    fn a_model_is_found_under_its_provider_or_date_and_never_as_a_relative() {
        let prices = with_own("prices:\n  m-1: {in: 1, out: 2}\n").unwrap();
        for name in ["M-1", "router/acme/m-1", "m-1-20260131", "m-1-2026-01-31"] {
            assert_eq!(prices.of(name).unwrap().output, 2.0, "{name}");
        }
        for name in ["m-1-pro", "m-12", "m", "", "模型模型模型模型"] {
            assert_eq!(prices.of(name), None, "{name}");
        }
    }

    #[test]
    fn the_owners_price_wins_and_keeps_its_currency() {
        let prices =
            with_own("currency: cny\nprices:\n  claude-opus-5: {in: 7, out: 9}\n").unwrap();
        let price = prices.of("claude-opus-5").unwrap();
        assert_eq!((price.input, price.cache_read, price.currency.as_str()), (7.0, 7.0, "CNY"));
    }

    #[test]
    fn a_wrong_price_is_refused_with_its_line() {
        for wrong in ["{in: -1, out: 2}", "{in: $3, out: 2}", "{in: .nan, out: 2}", "{in: 1}", "3"]
        {
            let error =
                with_own(&format!("prices:\n  a: {{in: 1, out: 1}}\n  b: {wrong}\n")).unwrap_err();
            assert!(error.to_string().contains("prices.yaml:3: `prices.b"), "{error}");
        }
    }
}
