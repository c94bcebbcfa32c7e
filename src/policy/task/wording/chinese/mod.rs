//! Requests in Simplified Chinese. They are read into the same phrases and fields as those in English.

mod address;
mod number;
mod report;
mod schedule;
#[cfg(test)]
mod tests;
mod watch;

use std::sync::LazyLock;

pub use address::addresses_within;
use regex::Regex;
pub use report::split_report;
pub use schedule::{phrases_in, words_about_time};
pub use watch::read_watch;

use super::prose;
use crate::domain::text::pattern;

const WATCH: &str = "监控|监视|监测|关注|盯着|盯住|盯|跟踪|追踪|留意";
const CHECK: &str = "检查|检测|查看|查询|刷新|运行|执行|看看|看|查|刷|跑";

pub fn has_han(text: &str) -> bool {
    static HAN: LazyLock<Regex> = LazyLock::new(|| pattern(r"\p{Han}"));
    HAN.is_match(text)
}

/// False for an English request that names something in Chinese, and for Japanese and Korean.
pub fn is_chinese(words: &str) -> bool {
    static OTHER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"[\p{Hiragana}\p{Katakana}\p{Hangul}]|^(?:please )?(?:watch|monitor|track|new|ignore) |\b(?:me|when|if|below|above|changes)\b",
        )
    });
    let own_words = prose::without_quotes(words);
    has_han(&own_words) && !OTHER.is_match(&own_words)
}

pub fn is_standing_order(own_words: &str) -> bool {
    static FORMS: LazyLock<Regex> = LazyLock::new(|| {
        let number = number::NUMBER;
        pattern(&format!(
            r"^(?:请|帮我| )*(?:{WATCH})|(?:[^后]|^)(?:通知|提醒)我|(?:时|就|时候|的话)[，, ]*请?告诉我|每隔? ?(?:{number}|半)? ?个?(?:秒|分钟|小时|天|工作日|周|星期|月|晚)"
        ))
    });
    has_han(own_words) && FORMS.is_match(own_words)
}
