use super::{
    super::{
        Timing, addresses_in, is_only_filler, is_standing_order, read_revision, read_watch, split_address,
        split_report, split_schedule,
    },
    number::value_of,
};
use crate::domain::{Options, Schedule, Watch, text};

/// Compares all rows before it fails, so that one run shows every difference.
fn compare(rows: &[(&str, &str)], read: impl Fn(&str) -> String) {
    let differs = |(words, wanted): &(&str, &str)| {
        Some(read(words)).filter(|got| got != wanted).map(|got| format!("{words}: {got}, not {wanted}"))
    };
    let wrong: Vec<String> = rows.iter().filter_map(differs).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// As a new task's request is read.
fn fields(request: &str) -> String {
    let (timing, words) = split_schedule(&split_address(request).1, "UTC");
    let is_unclear = matches!(timing, Timing::Unclear(_));
    let (is_report, words) = split_report(&words, timing.schedule().is_some());
    let found = read_watch(&words);
    if !found.is_understood() || is_unclear {
        return "refused".into();
    }
    let more = [("ignore", found.ignore.join(" ")), ("report", if is_report { "yes" } else { "" }.into())];
    text::settings(found.readings(&Watch::default()).remove(0).fields().into_iter().chain(more)).replace(" and ", ", ")
}

#[test]
fn numerals() {
    let rows = [
        ("十五", "15"),
        ("两百", "200"),
        ("一百五", "150"),
        ("一百零五", "105"),
        ("三千二百一十", "3210"),
        ("一万五", "15000"),
        ("十二万三千", "123000"),
        ("1.1万", "11000"),
        ("1,299.5", "1299.5"),
        ("２００", "200"),
        ("三四", ""),
        ("万", ""),
    ];
    compare(&rows, |words| text::list(value_of(words)));
}

#[test]
fn requests_become_fields() {
    let rows = [
        ("监控价格", "watch price"),
        ("帮我盯着这个商品的价格", "watch price"),
        ("价格低于 20 美元时通知我，每 4 秒检查一次：http://127.0.0.1:8080/kettle", "watch price, below 20 USD"),
        ("shop.example.com/kettle 低于 200 元时通知我", "watch price, below 200 CNY"),
        ("当https://shop.example.com/a?id=7的价格低于¥1,299时，请提醒我。", "watch price, below 1299 CNY"),
        ("如果降到一百五十块以下就告诉我", "watch price, below 150 CNY"),
        ("降到９９元提醒我", "watch price, below 99 CNY or equal"),
        ("价格不超过 1.5 万时通知我", "watch price, below 15000 or equal"),
        ("价格不低于 300 时通知我", "watch price, above 300 or equal"),
        ("价格在 100 到 200 元之间时通知我", "watch price, above 100 or equal, below 200 CNY or equal"),
        ("降价了告诉我", "watch price, drop-by any"),
        ("降价超过 10% 时通知我", "watch price, drop-by 10%"),
        ("价格上涨百分之二十就提醒我", "watch price, rise-by 20%"),
        ("价格有变化时通知我", "watch price"),
        ("低于 200 元并且有货时通知我", "watch price, below 200 CNY, stock in"),
        ("价格或库存有变化时通知我", "watch price, tell-of price, restock, sellout"),
        ("每周一把价格和库存发给我", "watch price, tell-of price, restock, sellout, report yes"),
        ("价格低于100或者高于200时通知我", "watch price, above 200, below 100"),
        ("涨价或降价时通知我", "watch price, drop-by any, rise-by any"),
        ("低于200元或者有货时通知我", "refused"),
        ("有货或者价格低于200元时通知我", "refused"),
        ("降价或有货时通知我", "refused"),
        ("降价10%或低于200元时通知我", "refused"),
        ("有超过 5 个新职位时通知我", "refused"),
        ("温度达到 0 时提醒我", "watch value, label 温度, below 0 or equal"),
        ("每天把价格发给我，低于 80 美元时提醒我", "watch price, below 80 USD, report yes"),
        ("有货时通知我", "watch stock, stock in"),
        ("补货了提醒我一下", "watch stock, stock in"),
        ("不再缺货时通知我", "watch stock, stock in"),
        ("M 码到货时通知我", "watch stock, variant m, stock in"),
        ("蓝色的有货了告诉我", "watch stock, variant 蓝色, stock in"),
        ("卖完了通知我", "watch stock, stock out"),
        ("有新条目时", "watch items"),
        ("有新文章发布时通知我", "watch items, label 文章"),
        ("有新的远程职位时提醒我", "watch items, label 职位, matching 远程"),
        ("有新的 Rust 职位时提醒我", r"watch items, label 职位, matching (?-u:\b)rust"),
        ("有提到招标或采购的新公告时通知我", "watch items, label 公告, matching 招标|采购"),
        ("有新版本时通知我，忽略测试版", "watch items, label 版本, not-matching 测试版"),
        ("有低于 3000 元的新房源时通知我", "watch items, label 房源, below 3000 CNY"),
        ("订阅这个博客", "watch items"),
        ("监控", "watch page"),
        ("这个页面有变化时通知我", "watch page"),
        ("网页更新了就告诉我，忽略访问量", "watch page, ignore .*(?:访问量).*"),
        ("每小时看看这个网页有没有更新", "watch page"),
        ("监控“营业时间”部分", "watch page, section 营业时间"),
        ("如果页面上的公告栏目有变化，通知我", "watch page, section 公告"),
        ("“售罄”消失时", "watch text, not-matching 售罄"),
        ("页面上出现「立即报名」时通知我", "watch text, matching 立即报名"),
        ("当未读消息超过 5 条时提醒我", "watch value, label 未读消息, above 5"),
        ("库存少于十件时通知我", "watch value, label 库存, below 10"),
        ("下载量达到一万时告诉我", "watch value, label 下载量, above 10000 or equal"),
        ("温度低于零下 5 度时提醒我", "watch value, label 温度, below -5"),
        ("状态变为“已发货”时通知我", "watch value, label 状态, matching 已发货"),
        ("网站打不开时通知我", "watch up"),
        ("每周一把价格发给我", "watch price, report yes"),
        ("每天早上八点告诉我是否有货", "watch stock, stock in, report yes"),
        ("监控价格，即使没有变化也通知我", "watch price, report yes"),
        ("每天检查一次，降价了告诉我", "watch price, drop-by any"),
        ("每天早上9点看一下价格有没有低于两千", "watch price, below 2000"),
        ("每十分钟刷一下，能买了就叫我", "watch stock, stock in"),
        ("工作日早上八点半看看补货没", "watch stock, stock in"),
        ("便宜一点就喊我一声", "watch price, drop-by any"),
        ("等它降到999", "watch price, below 999 or equal"),
        ("有关于考研的新公告就通知我", "watch items, label 公告, matching 考研"),
        ("有没有北京的新职位", "watch items, label 职位, matching 北京"),
        ("有新的北京前端职位通知我", "watch items, label 职位, matching 北京 前端"),
        ("页面上出现 已发货 的时候告诉我", "watch text, matching 已发货"),
        ("错误率超过5%时报警", "watch value, label 错误率, above 5"),
        ("每半小时看看网站是否正常", "watch up"),
        ("有新房源就通知，20分钟看一次", "watch items, label 房源"),
        ("有新通知时提醒我", "watch items, label 通知"),
        ("有没有提到人工智能的新闻", "watch items, label 新闻, matching 人工智能"),
        ("麻烦每天早上9点帮我查一下有没有降价，谢谢", "watch price, drop-by any"),
        ("每5分钟查一次库存，有货马上告诉我！", "watch stock, stock in"),
        ("状态变成已发货的时候告诉我", "watch value, label 状态, matching 已发货"),
        ("出现【成绩查询】就通知", "watch text, matching 成绩查询"),
        ("tell me when 库存 is below 5", "watch value, label 库存, below 5"),
    ];
    compare(&rows, fields);
}

#[test]
fn what_is_partly_understood_is_refused() {
    let requests = [
        "低于 200 元就下单",
        "帮我续借图书",
        "降价 10 元时通知我",
        "降价超过100元提醒我",
        "降了100块以上再通知我",
        "涨价超过50元提醒我",
        "有新的非外包职位通知我",
        "有变化时通知我，节假日除外",
        "原价1299，现在999，跌到850以下再叫我",
        "价格低于一半时通知我",
        "价格打八折时通知我",
        "价格低于三只松鼠时通知我",
        "最便宜的机票低于 500 元时通知我",
        "没有变化时通知我",
        "还未到货就提醒我",
        "降价不要通知我",
        "有适合我的新职位时通知我",
        "价格比京东低时通知我",
        "低于 20 块 5 时通知我",
        "低于三四百时通知我",
        "今天天气怎么样",
        "価格が下がったら教えて",
    ];
    compare(&requests.map(|request| (request, "refused")), fields);
}

fn timing(words: &str) -> String {
    match split_schedule(words, "UTC").0 {
        Timing::Understood(schedule) => format!("{schedule:?}"),
        Timing::Unclear(_) => "unclear".into(),
        Timing::Unstated => "unstated".into(),
    }
}

#[test]
fn schedules_that_are_understood() {
    let rows = [
        ("每 4 秒检查一次", "4s"),
        ("每隔十五分钟", "15m"),
        ("每半小时看一次", "30m"),
        ("每一个半小时", "90m"),
        ("5分钟一次", "5m"),
        ("低于200元时通知我，每两个小时", "2h"),
        ("一天两次", "12h"),
        ("每天", "1d"),
        ("每周一次", "7d"),
        ("低于 200 元时通知我 every 5m", "5m"),
        ("每个工作日九点", "0 9 * * 1-5"),
        ("每天早上 8 点半", "30 8 * * *"),
        ("每晚十点", "0 22 * * *"),
        ("每天晚上12点", "0 0 * * *"),
        ("每天凌晨两点一刻", "15 2 * * *"),
        ("每天中午12点", "0 12 * * *"),
        ("每天 18：45", "45 18 * * *"),
        ("每天上午9点和下午5点各检查一次", "0 9,17 * * *"),
        ("每天下午2点和5点", "0 14,17 * * *"),
        ("每天8点、22点", "0 8,22 * * *"),
        ("每周一", "0 9 * * 1"),
        ("每周一三五下午三点二十分", "20 15 * * 1,3,5"),
        ("每周二和周四晚上7点", "0 19 * * 2,4"),
        ("周一到周五早上九点检查价格", "0 9 * * 1-5"),
        ("每个星期天上午", "0 9 * * 0"),
        ("每小时一次，周末除外", "0 * * * 1-5"),
        ("除了周日，每天10点", "0 10 * * 1-6"),
        ("工作日9点到18点每30分钟", "*/30 9-17 * * 1-5"),
        ("每天9点到18点每小时检查一次", "0 9-18 * * *"),
        ("每月15号上午十点", "0 10 15 * *"),
        ("每月最后一天", "0 9 L * *"),
        ("出现“每天九点开门”时通知我，每2小时", "2h"),
    ];
    let schedule = |words| Schedule::every(words).or_else(|_| Schedule::cron(words, "UTC")).unwrap();
    let wanted = rows.map(|(words, wanted)| (words, format!("{:?}", schedule(wanted))));
    compare(&wanted.each_ref().map(|(words, wanted)| (*words, wanted.as_str())), timing);
    assert_eq!(timing("北京时间每天早上9点"), format!("{:?}", Schedule::cron("0 9 * * *", "Asia/Shanghai").unwrap()));
}

#[test]
fn schedules_that_are_not() {
    let unclear = [
        "每天5点",
        "每隔一天",
        "每隔几分钟",
        "每两周的周一",
        "每月第一个周一",
        "每月31号",
        "每天9点，节假日除外",
        "每天9点（纽约时间）",
        "美东时间每天9点",
        "每天25点",
        "每天9点30",
        "每天上午9点和5点",
        "每周五晚上12点",
        "每周五六点",
        "每周1",
        "每天9点检查两次",
        "每天早晚各一次",
        "每小时一次，持续三天",
        "每天9点之前",
        "周一9点和周五10点",
        "明天早上提醒我",
        "监控每日特价",
        "有周末的票时通知我",
    ];
    compare(&unclear.map(|words| (words, "unclear")), timing);
    let unstated = ["便宜一点就通知我", "指数低于3000点时通知我", "“周日休息”消失时通知我", "低于20时通知我"];
    compare(&unstated.map(|words| (words, "unstated")), timing);
}

#[test]
fn an_address_needs_no_spaces_around_it() {
    let rows = [
        ("监控https://shop.example.com/a?id=7的价格", "https://shop.example.com/a?id=7"),
        ("监控shop.example.com有没有更新", "https://shop.example.com/"),
        ("低于19.99元时通知我：shop.example.com/kettle。", "https://shop.example.com/kettle"),
        ("这个页面（https://a.example.com/b）变了就通知我", "https://a.example.com/b"),
        ("https://a.example.com/有变化时通知我", "https://a.example.com/"),
        ("https://a.example.com/wiki/价格 有变化时通知我", "https://a.example.com/wiki/%E4%BB%B7%E6%A0%BC"),
        ("监控https://a.example.com/?q=茶，有新商品时通知我", "https://a.example.com/?q=%E8%8C%B6"),
        ("比较a.example.com和b.example.com", "https://a.example.com/, https://b.example.com/"),
        ("发给ann@example.com吧", ""),
    ];
    compare(&rows, |request| addresses_in(request).iter().map(|url| url.as_str()).collect::<Vec<_>>().join(", "));
}

#[test]
fn a_watch_is_told_from_a_job_and_can_be_revised() {
    assert!(["监控 a.example.com", "降价时通知我", "每天把价格发给我"].into_iter().all(is_standing_order));
    assert!(!["告诉我这个页面讲什么", "下载发票，完成后通知我"].into_iter().any(is_standing_order));
    assert!(is_only_filler(&split_schedule("改成每天九点检查一次吧", "UTC").1));
    for words in ["低于 150 元", "改成150元", "改为低于一百五"] {
        assert_eq!(read_revision(words).watch.below.map(|limit| limit.amount), Some(150.0), "{words}");
    }
}
