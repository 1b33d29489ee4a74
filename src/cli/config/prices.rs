//! `roll config prices`.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::cli::output::{self, Format, View};
use crate::cli::{Exit, print};
use crate::config::prices::{Price, Prices};
use crate::error::refuse;
use crate::files::LossyPath;
use crate::lang::msg;
use crate::{text, workspace};

pub fn load_prices(home: &Path) -> Result<Prices> {
    let prices = Prices::load(home)?;
    prices.warnings().iter().for_each(print::warn);
    Ok(prices)
}

#[derive(Serialize)]
struct PriceList<'a> {
    prices: Vec<ModelPrice<'a>>,
    /// Where the owner adds or corrects them.
    file: LossyPath,
}

#[derive(Serialize)]
struct ModelPrice<'a> {
    #[serde(flatten)]
    price: &'a Price,
    model: &'a str,
}

pub fn run(model: Option<String>, format: Format) -> Result<Exit> {
    let home = workspace::find_home()?;
    let (prices, own) = (load_prices(&home)?, home.join("prices.yaml"));
    let listed: Vec<(&str, &Price)> = match &model {
        None => prices.all().collect(),
        Some(model) => {
            let price = prices.of(model).ok_or_else(|| {
                let nearest = text::nearest(model, prices.all().map(|(name, _)| name));
                refuse(
                    msg!("`{}` has no price", text::one_line(model)),
                    msg!(
                        "the nearest is `{}`; add any other to {}",
                        nearest.unwrap_or_default(),
                        own.display()
                    ),
                )
            })?;
            vec![(model, price)]
        }
    };
    let prices = listed.into_iter().map(|(model, price)| ModelPrice { price, model }).collect();
    format.show(&PriceList { prices, file: LossyPath(own) })
}

impl View for PriceList<'_> {
    fn draw(&self) -> Result<()> {
        let mut sources = Vec::new();
        let rows = self.prices.iter().map(|ModelPrice { model, price }| {
            let source = (&price.source, &price.as_of);
            if !sources.contains(&source) {
                sources.push(source);
            }
            let note = sources.iter().take_while(|other| **other != source).count() + 1;
            let [input, output, read, write] =
                [price.input, price.output, price.cache_read, price.cache_write]
                    .map(|n| n.to_string());
            [
                (*model).to_owned(),
                input,
                output,
                read,
                write,
                price.currency.clone(),
                format!("[{note}]"),
            ]
        });
        output::table(
            ["MODEL", "IN", "OUT", "CACHE READ", "CACHE WRITE", "CURRENCY", "SOURCE"],
            rows,
        )?;
        out!()?;
        for ((source, as_of), note) in sources.into_iter().zip(1..) {
            let (source, as_of) =
                (text::one_line(source), text::one_line(as_of.as_deref().unwrap_or("?")));
            out!("[{note}] {source}, as of {as_of}")?;
        }
        Ok(out!(
            "Prices are for a million tokens. Add or correct them in {}.",
            print::path(&self.file)
        )?)
    }
}
