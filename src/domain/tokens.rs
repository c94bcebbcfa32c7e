//! What a model call uses, and what that costs.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tokens {
    /// All of the prompt, whether cached or not.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

/// US dollars per million tokens, written as `[input, output, cache read, cache write]`. The last two default to `input`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Vec<f64>")]
pub struct TokenPrices {
    input: f64,
    output: f64,
    cache_read: f64,
    cache_write: f64,
}

impl TryFrom<Vec<f64>> for TokenPrices {
    type Error = &'static str;

    fn try_from(prices: Vec<f64>) -> Result<Self, Self::Error> {
        match prices[..] {
            [input, output] => Ok(Self { input, output, cache_read: input, cache_write: input }),
            [input, output, cache_read] => Ok(Self { input, output, cache_read, cache_write: input }),
            [input, output, cache_read, cache_write] => Ok(Self { input, output, cache_read, cache_write }),
            _ => Err("a price is two to four numbers: input, output, cache read and cache write"),
        }
    }
}

impl TokenPrices {
    pub fn cost_usd(self, tokens: Tokens) -> f64 {
        let uncached = tokens.input.saturating_sub(tokens.cache_read + tokens.cache_write);
        let parts = [
            (uncached, self.input),
            (tokens.cache_read, self.cache_read),
            (tokens.cache_write, self.cache_write),
            (tokens.output, self.output),
        ];
        parts.iter().map(|(count, price)| *count as f64 * price).sum::<f64>() / 1e6
    }
}
