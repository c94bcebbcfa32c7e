//! Reads a request in Chinese into the fields of a watch, clause by clause, and names the words that are left.

use super::{
    super::{
        WatchWords,
        parser::{GAP, Parser, QUOTE},
    },
    CHECK, WATCH,
    number::{NUMBER, half_width, value_of},
};
use crate::domain::{Bound, Share, Stock, WatchKind, text::pattern};

const LONGEST_SUBJECT: usize = 24;
const CURRENCIES: [(&str, &str); 6] = [
    ("美元|美金|刀|usd|[$]", "USD"),
    ("欧元|欧|eur|€", "EUR"),
    ("英镑|gbp|£", "GBP"),
    ("日元|jpy", "JPY"),
    ("港币|港元|hkd", "HKD"),
    ("元人民币|人民币|元|块钱|块|rmb|cny|[¥￥]", "CNY"),
];
const MEASURES: &str = "%|摄氏度|度|℃|°[cf]?|厘米|毫米|公里|米|[gtm]b|[个条件人次分点张]";
const OR: &str = "或[者是]?|要么";
const DOWN: &str = "降价|降低|下降|下跌|下调|减少|便宜|降|跌";
const UP: &str = "涨价|升高|上升|上涨|上调|增加|增长|涨";
const CHANGE: &str = "(?:有|发生|出现)?了?(?:任何)?(?:变化|变动|改变|变更|改动|更新|修改|变了)|有变";
const NOTIFY: &str = "(?:就|请|再|才|立即|立刻|马上|及时|记得|一定|直接|第一时间|发?(?:邮件|消息))*(?:(?:通知|提醒|告诉|告知|叫|喊)我|[报告]警$|跟我说|让我知道|发给我|给我发个?(?:通知|消息|邮件|提醒)?)(?:一?下|一声)?";
const ACTION: &str = "(?:^|[;就并时后请再]|然后|帮我|给我|自动|立即|立刻|马上|直接)(?<verb>购买|下单|买|加入?购物车|点击|预[订约]|提交|填写|下载|保存|导出|登[录陆]|比较|对比|搜索|查找|找|续[借费]|总结|翻译|支付|付款|统计|收集|抢|打开)(?:$|[^量数次价率])";
const FILLER: &str = "[你您]好|麻烦|烦请|就行|如有|啥时候|这页|官网|这[台双只本]|帮我|帮忙|我想知道|如果|一旦|只要|只有|要是|的话|(?:这|那|该|此|本)?[个件款]?(?:页面|网页|网站|商品|产品|链接|网址|文件)|这个|这里|内容|任何|一下|一次|[改换][成为到]|而且|并且|同时|谢谢|现在的|当前的|最新的";
const PARTICLES: &str = "[请当若把等在它的上中里面且并和或就时有了再又只仅才各吧啊后则是也都要但看查刷者一如哈呀哦~、]";
/// Words that ask for more than a watch does, or turn a clause into its opposite.
const BEYOND: &str = "[不没无未别非]$|[不没][是再要用会能有]|最[^新]|平均|所有|全部|除[非外]|直到|一半|[每或比倍折我吗于到买]|什么|怎么|多少|为何|超过|[0-9]+[元块%]";
const ITEMS: &str = "职位|岗位|工作|招聘信息|招聘|文章|帖子|博文|新闻|公告|通知|消息|版本|视频|房源|商品|产品|评论|问题|议题|条目|内容|项目|论文|活动|章节|回复|动态|issues?|prs?|releases?";

pub fn read_watch(mut parser: Parser) -> WatchWords {
    parser.rest = plain(&parser.rest);
    let action = pattern(ACTION);
    parser.found.unknown = action.captures_iter(&parser.rest).map(|found| found["verb"].into()).collect();
    parser.found.acts = !parser.found.unknown.is_empty();
    parser.found.is_watch = parser.has(WATCH);
    let excluded = exclusions(&mut parser);
    section(&mut parser);
    limits(&mut parser);
    parser.take_or_between_limits(OR);
    let _ = uptime(&mut parser) || stock(&mut parser) || items(&mut parser) || words_shown(&mut parser);
    if parser.take_offer("的?(?:价格|价钱|售价|单价)", OR) {
        let variant = format!("(?:尺码|尺寸|颜色|型号|规格)[为是]?({QUOTE}|[a-z0-9./]+|.色)|([a-z0-9./]+)[码号]");
        parser.found.watch.variant = parser.take(&variant).map(|groups| parser.spelled(&groups.concat()));
    }
    parser.refuse_or_between_conditions(OR);
    while parser.take(CHANGE).is_some() {}
    subject(&mut parser);
    parser.without(&excluded)
}

/// With `;` for all punctuation between clauses and for "tell me", and spaces only between Latin words.
fn plain(words: &str) -> String {
    let mut words: String = words.replace('，', ";").chars().map(half_width).collect();
    for (form, replacement) in [
        (r"[。:!?()]|,(?<next>[^0-9]|$)|\.$", ";$next"),
        (r"\s*(?<wide>[^\s!-~]|[;%$<>=])\s*", "$wide"),
        ("有没有|是否有", "有"),
        ("(?<asked>货|更新|降价|变化)了?没有?(?<end>;|$)", "$asked$end"),
        ("便宜一?[点些]", "便宜"),
        ("是否(?:在线|正常)", "宕机"),
        ("是否", ""),
        ("的时候", "时"),
        ("上新了?(?<end>;|$)", "有新商品$end"),
        (NOTIFY, ";"),
        // With no 我, 通知 may be a notice.
        ("(?:(?:就|才|再|烦?请|立即|立刻|马上)+(?:通知|提醒|告知)(?:一下)?|提醒一下)(?:;|$)", ";"),
    ] {
        words = pattern(form).replace_all(&words, replacement).into();
    }
    words
}

/// A pattern for "rust或go". A Latin word stands in Chinese with no space around it, so only ASCII continues it.
fn any_of(parser: &Parser, words: &str) -> String {
    parser.any_of(&pattern("或者?|、").replace_all(words, ",")).replace(r"\b", r"(?-u:\b)")
}

/// Patterns for "rust和go". Words that are a clause of their own are unknown.
fn all_of(parser: &mut Parser, words: &str) -> Vec<String> {
    if pattern("[我不没非时比于]|最[^新]|如果|变化|适合|的").is_match(words) {
        parser.found.unknown.push(parser.spelled(words));
    }
    words.split(['和', '及']).filter(|word| !word.is_empty()).map(|word| any_of(parser, word)).collect()
}

fn exclusions(parser: &mut Parser) -> Vec<String> {
    let was_watch = parser.found.is_watch;
    let form =
        "(?:忽略掉?|排除|跳过|不包括|不要|不看|除了)(?:包含|带有?|提到|关于)?([^;]+?)(?:的变化|的|以外|之外)?(?:;|$)";
    let Some(groups) = parser.take(form) else { return Vec::new() };
    parser.found.is_watch = was_watch || parser.rest.trim() == GAP.to_string();
    let words = groups.concat();
    // 时间, "time", is often what is to be ignored, and is not 时, "when".
    if words.ends_with("时间") { vec![any_of(parser, &words)] } else { all_of(parser, &words) }
}

fn section(parser: &mut Parser) {
    let kinds = "这?一?个?(?:部分|栏目|板块|版块|区域)";
    let Some(found) = pattern(&format!(
        r"(?:{WATCH}|{CHECK}|帮我|如果|这个|页面|网[页站]|一下|[请当在的]|[上中里]的)*([^;的]{{1,12}}?)的?{kinds}"
    ))
    .captures(&parser.rest)
    .map(|found| found[1].to_owned()) else {
        return;
    };
    parser.take(&format!("{}的?{kinds}[中里]?的?", regex::escape(&found)));
    parser.rest = parser.rest.replace(GAP, ";");
    parser.found.watch.section = Some(parser.spelled(&found));
}

fn bound(parser: &mut Parser, amount: &str, is_inclusive: bool) -> Option<Bound> {
    let unsigned = pattern("^(?:-|负|零下)").replace(amount, "");
    let figure = pattern(NUMBER).find(&unsigned).and_then(|figure| value_of(figure.as_str()));
    parser.found.unknown.extend(figure.is_none().then(|| amount.into()));
    let currency = CURRENCIES.iter().find(|(names, _)| pattern(names).is_match(amount)).map(|(_, code)| *code);
    parser.found.names_money |= currency.is_some();
    let sign = if unsigned == amount { 1.0 } else { -1.0 };
    Some(Bound { amount: sign * figure?, currency: currency.map(str::to_owned), is_inclusive })
}

fn limits(parser: &mut Parser) {
    let share = format!("幅?度?了?(?:超过|至少|达到?|大于)?(?:({NUMBER})%|百分之({NUMBER}))(?:或?以上|或更多)?");
    let mut change_by = |verbs: &str| value_of(&parser.take(&format!("(?:{verbs}){share}"))?.concat()).map(Share);
    let (down, up, either) = (change_by(DOWN), change_by(UP), change_by("变化|变动|波动"));
    (parser.found.watch.drop_by, parser.found.watch.rise_by) = (down.or(either), up.or(either));

    let currencies = CURRENCIES.map(|(names, _)| names).join("|");
    let amount = format!("((?:-|负|零下)?[¥￥$€£]?{NUMBER} ?(?:{currencies}|{MEASURES})?)");
    if let Some([low, high]) = parser.take(&format!("(?:在|介于)?{amount}[到至和与~-]{amount}之间")).as_deref()
    {
        (parser.found.watch.above, parser.found.watch.below) = (bound(parser, low, true), bound(parser, high, true));
    }
    // A watch has no field for a change by an amount, which must not pass for a limit.
    if let Some(groups) =
        parser.take(&format!("((?:{DOWN}|{UP}|变化|变动|波动)幅?度?了?(?:超过|至少|大于|达到?)?{amount}(?:以上)?)"))
    {
        parser.found.unknown.push(groups[0].clone());
    }
    // A price that "reaches 20" is awaited from above, and so is 0. Any other count is awaited from below.
    let is_from_above = parser.has(&format!("到了?[0零](?:$|[^0-9.下])|价|{NUMBER}(?:{currencies})"));
    // Each with whether it is an upper limit, and whether the amount itself counts.
    for (form, is_below, is_inclusive) in [
        (format!("(?:不高于|不超过|不大于|不多于|最多|至多|[小低]于或?等于|<=|≤){amount}"), true, true),
        (format!("(?:不低于|不少于|不小于|至少|[大高]于或?等于|>=|≥){amount}"), false, true),
        (
            format!("(?:(?:{DOWN})到?)?(?:低于|小于|少于|不到|不足|跌破|<){amount}|(?:{DOWN})[到至]{amount}以下"),
            true,
            false,
        ),
        (
            format!("(?:(?:{UP})到?)?(?:高于|大于|多于|超过|超出|突破|涨?破|>){amount}|(?:{UP}|升)[到至]{amount}以上"),
            false,
            false,
        ),
        (
            format!("(?:{DOWN})[到至]{amount}(?:[或及]以下|以内)?|[在掉]?到?{amount}(?:[或及]?以下|以内|或更低)"),
            true,
            true,
        ),
        (format!("(?:{UP}|升)[到至]{amount}(?:[或及]以上)?|(?:在|达到)?{amount}(?:[或及]?以上|或更高)"), false, true),
        (format!("(?:达到|到达|到了?){amount}"), is_from_above, true),
    ] {
        let Some(groups) = parser.take(&form) else { continue };
        let limit = bound(parser, &groups.concat(), is_inclusive);
        let field = if is_below { &mut parser.found.watch.below } else { &mut parser.found.watch.above };
        if std::mem::replace(field, limit).is_some() {
            parser.found.unknown.push(groups.concat());
        }
    }
    if !parser.found.watch.has_number_condition() {
        parser.found.names_money |= parser.has("[降涨]价|便宜|打折|促销");
        parser.found.watch.drop_by = parser.take(&format!("变?(?:{DOWN}|打折|促销)")).map(|_| Share(0.0));
        parser.found.watch.rise_by = parser.take(UP).map(|_| Share(0.0));
    }
}

fn uptime(parser: &mut Parser) -> bool {
    let down = "宕机|挂了|挂掉|打不开|无法(?:访问|打开)|不能访问|访问不了|掉线|(?:无|没有?)响应";
    let form = format!("(?:服务器?)?(?:(?:{down})(?:或者?恢复(?:访问|正常)?)?|恢复(?:访问|正常)|的?可用性)");
    let is_up = !parser.found.watch.has_condition() && parser.take(&form).is_some();
    if is_up {
        parser.found.watch.kind = Some(WatchKind::Up);
    }
    is_up
}

fn stock(parser: &mut Parser) -> bool {
    let gone = "售罄|卖[完光]|[缺无没断]货|没有(?:货|库存)|无库存";
    let back = "(?:重新|再次)?(?:[有到补]货|重新上架|开售|有库存|有现货|恢复(?:库存|供[货应])|(?:可以?|能)(?:购买|买|下单|加入?购物车))";
    // With a limit, 库存 is a count.
    let topic = if parser.found.watch.has_number_condition() { back } else { "库存(?:状态|情况)?" };
    let forms = [(format!("不再?(?:{gone})"), Stock::In), (format!("{gone}|不再有货"), Stock::Out)];
    let mut forms = forms.into_iter().chain([(back.into(), Stock::In)]);
    let wanted = forms.find_map(|(form, stock)| parser.take(&form).map(|_| stock));
    parser.is_any_stock = parser.take(topic).is_some() && wanted.is_none();
    parser.found.watch.stock = wanted.or(parser.is_any_stock.then_some(Stock::In));
    parser.found.watch.stock.is_some()
}

fn items(parser: &mut Parser) -> bool {
    let is_feed = parser.take(&format!("(?:订阅|{WATCH})这个(?:订阅源?|rss|博客|列表|论坛)|订阅;*$")).is_some();
    let is_new = parser
        .has(&format!("(?:有|出现?|发布?|上架|的)了?新[^价低]|(?:^|[^更最重刷全])新(?:的|增|发布|[^;]*(?:{ITEMS}))"));
    if is_feed || is_new {
        parser.found.watch.kind = Some(WatchKind::Items);
    }
    if !is_new {
        return is_feed;
    }
    // A limit on items is one on their price, which 超过5个新职位 is not.
    if !parser.found.names_money && !parser.has("价|租金") {
        let limits = [parser.found.watch.above.take(), parser.found.watch.below.take()];
        parser.found.unknown.extend(limits.into_iter().flatten().map(|limit| limit.amount.to_string()));
    }
    let word = format!("[^;的时{GAP}]+");
    let topic = format!(
        "(?:标题[中里]?)?(?:包含|含有|提到|提及|有?关于|带有?|有关)({word})的?|[与和跟]({word}?)(?:相关|有关)的?|有([a-z0-9 +#.或者、和{QUOTE}]+)(?:相关)?的"
    );
    let mut keywords = Vec::new();
    while let Some(found) = pattern(&topic).captures(&parser.rest) {
        keywords.extend(found.iter().skip(1).flatten().map(|words| words.as_str().to_owned()));
        parser.rest = parser.rest.replacen(&found[0], "", 1);
    }
    if let Some(found) = pattern(&format!("(?:有|出现)({word})的新")).captures(&parser.rest) {
        keywords.push(found[1].to_owned());
        parser.rest = parser.rest.replacen(&found[0], "有新", 1);
    }
    let posted = "(?:发布|出现|上架|上线|推出|出来)了?";
    let form = format!(
        "(?:有|[出发]了?|{posted})?新(?:增|发布)?的?([^;{GAP}]*?)(?:{posted})?(?:的话|[时了里中])?(?:[;{GAP}]|$)"
    );
    let phrase = parser.take(&form).unwrap_or_default().concat().trim().to_owned();
    // The 新 of 新闻, "news", is a part of the word.
    let phrase = if phrase == "闻" { "新闻".into() } else { phrase };
    let (narrowing, noun) =
        match pattern(&format!("^(.*?)(?:相关)?的?(?:博客|论坛|招聘|软件)?({ITEMS})$")).captures(&phrase) {
            Some(found) => (found[1].trim().to_owned(), found[2].to_owned()),
            None => (String::new(), phrase),
        };
    if noun.chars().count() > 4 && !noun.is_ascii() || pattern(BEYOND).is_match(&noun) {
        parser.found.unknown.push(parser.spelled(&noun));
    }
    // 北京前端 is two words, which a title may have apart or in either order. Most words have two characters.
    let pairs = pattern(r"^(\p{Han}{2})(\p{Han}{2})$");
    keywords.push(if narrowing.contains(['或', '非', '的']) {
        narrowing
    } else {
        pairs.replace(&narrowing, "${1}和$2").into()
    });
    parser.found.watch.matching = keywords.iter().flat_map(|words| all_of(parser, words)).collect();
    parser.found.watch.label =
        Some(parser.spelled(&noun)).filter(|noun| !["", "条目", "内容"].contains(&noun.as_str()));
    true
}

fn words_shown(parser: &mut Parser) -> bool {
    let words = format!("(?:文字)?({QUOTE}(?:(?:或者?|、){QUOTE})*)(?:的?字样|文字|这几个字|这个词)?");
    let gone = format!(
        "{words}(?:从页面上?)?(?:消失|不见|没了|没有了|被?[删移]除|不再(?:出现|显示))|(?:不再?(?:显示|出现|包含)|不再有|没有)了?{words}"
    );
    while let Some(groups) = parser.take(&gone) {
        parser.found.watch.not_matching.push(any_of(parser, &groups.concat()));
    }
    while let Some(groups) = parser.take(&format!("{words}出现|(?:出现|显示|包含|含有|提到|写着|有)了?{words}"))
    {
        parser.found.watch.matching.push(any_of(parser, &groups.concat()));
    }
    if !parser.has("变|更|新|任何")
        && let Some(groups) =
            parser.take(&format!("(?:页面|网页)[上中里]?(?:出现|提到)了?([^;的时{GAP}]{{2,8}})时?(?:;|$)"))
    {
        parser.found.watch.matching.push(any_of(parser, &groups.concat()));
    }
    if parser.found.watch.has_text_condition() {
        parser.found.watch.kind = Some(WatchKind::Text);
        return true;
    }
    // A value that is to become something, as in 状态变为“已发货”.
    let becomes = format!("(?:(不再?是)|变[成为]|显示为|是|为){words}|(?:(不再是)|变[成为])([^;时了{GAP}]{{1,6}})");
    let Some(groups) = parser.take(&becomes) else { return false };
    let wanted = any_of(parser, &format!("{}{}", groups[1], groups[3]));
    let watch = &mut parser.found.watch;
    if groups[0].is_empty() && groups[2].is_empty() { &mut watch.matching } else { &mut watch.not_matching }
        .push(wanted);
    true
}

fn subject(parser: &mut Parser) {
    let filler =
        pattern(&format!("{FILLER}|{WATCH}|检[查测]|查看|看看|[看查刷]一?下|[看查刷]一[次眼]|(?:通知|提醒)(?:;|$)"));
    let only_particles = pattern(&format!("^{PARTICLES}*$"));
    let lead = pattern("^(?:请|当|若|把|等?它|且|并|但|时|[上中里]?的)+");
    let tail = pattern("(?:[上中里]?的|一?有|了|在|就|如)+$");
    let (mut runs, mut can_be_subject) = (Vec::new(), true);
    for part in filler.replace_all(&parser.rest, ";").split(';') {
        for (index, run) in part.split(GAP).map(str::trim).enumerate().filter(|(_, run)| !only_particles.is_match(run))
        {
            let is_one_word = ["请求", "当前", "当日", "时间", "时长", "并发"].iter().any(|word| run.starts_with(word));
            let start = lead.find(run).filter(|_| !is_one_word).map_or(0, |lead| lead.end());
            let name = tail.replace(&run[start..], "").trim().to_owned();
            // A subject stands before its clause. What follows one qualifies it, as 半 does in 低于一半.
            can_be_subject &= (index == 0 || start > 0)
                && (name.chars().count() > 1 || !name.starts_with(char::is_alphanumeric))
                && name.chars().count() <= LONGEST_SUBJECT
                && !name.chars().all(char::is_numeric)
                && !pattern(BEYOND).is_match(&name);
            runs.push(name);
        }
    }
    parser.leave(&runs, can_be_subject && runs.len() == 1);
}
