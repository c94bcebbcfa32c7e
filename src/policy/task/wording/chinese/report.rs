//! Finds the wish to be told the result of every run, as in 每周一把价格发给我.

use super::prose;
use crate::domain::text::pattern;

const REGARDLESS: &str = "(?:即使|就算|哪怕)?(?:没有?|无)变化?也要?|(?:不管|无论|不论)(?:有没有|是否有?|有无)变化[，,]?都?要?|每次(?:运行|检查)后?都?要?";
const ASKING: &str = "告诉我|发送?给我|给我发送?|(?:向我|给我)?(?:汇报|报告)";
/// What stands in a request for alerts only.
const CONDITION: &str = "时|如果|若|就|一旦|只|才|新|变|降|涨|跌|于|超过|以[上下内]|货|售罄|出现|消失|宕机|打不开|挂";

/// As the English `split_report`.
pub fn split_report(words: &str, has_schedule: bool) -> (bool, String) {
    let mut words = words.to_owned();
    let regardless = pattern(REGARDLESS).find(&prose::without_quotes(&words)).map(|found| found.range());
    if let Some(range) = regardless.clone() {
        words.replace_range(range, "，");
    }
    let own_words = prose::without_quotes(&words);
    let Some(asking) = pattern(ASKING).find(&own_words) else { return (regardless.is_some(), words) };
    let is_question = pattern("(?:是否|有没有)有?(?:货|库存)").is_match(&own_words);
    // In 把价格发给我，低于80元时提醒我, the condition is that of the second wish.
    let has_second_wish = pattern("^[，,；;。].*(?:通知|提醒|告诉)我").is_match(&own_words[asking.end()..]);
    let first_wish = if has_second_wish { &own_words[..asking.end()] } else { &own_words };
    let is_conditional = pattern(CONDITION).is_match(&first_wish.replace("最新", "")) && !is_question;
    let is_report = regardless.is_some() || has_schedule && !is_conditional;
    if is_report {
        words.replace_range(asking.range(), "，监控");
    }
    (is_report, words)
}
