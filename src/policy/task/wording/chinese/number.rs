//! Numbers in digits, in Chinese numerals, or in both, as in "1.5万".

/// A pattern for what `value_of` may be able to read.
pub const NUMBER: &str =
    "(?:[0-9０-９]+(?:,[0-9]{3})*(?:[.．][0-9０-９]+)?[百千万亿]*|[零〇一二两三四五六七八九十百千万亿]+)";

/// Full-width letters, digits and signs as their ASCII forms.
pub fn half_width(c: char) -> char {
    match c {
        '！'..='～' => char::from_u32(u32::from(c) - 0xfee0).unwrap_or(c),
        _ => c,
    }
}

fn digit(c: char) -> Option<f64> {
    let position = "零一二三四五六七八九".chars().position(|numeral| numeral == c);
    position.map(|digit| digit as f64).or((c == '两').then_some(2.0)).or((c == '〇').then_some(0.0))
}

fn unit(c: char) -> Option<f64> {
    [('十', 1e1), ('百', 1e2), ('千', 1e3), ('万', 1e4), ('亿', 1e8)]
        .into_iter()
        .find_map(|(numeral, size)| (numeral == c).then_some(size))
}

/// None for numerals that make no one number, such as 三四, "three or four".
pub fn value_of(text: &str) -> Option<f64> {
    let text: String = text.chars().map(half_width).filter(|c| *c != ',').collect();
    let figure = text.trim_end_matches(|c| unit(c).is_some());
    if let Ok(amount) = figure.parse::<f64>() {
        let size: f64 = text[figure.len()..].chars().filter_map(unit).product();
        return Some(if size > 1.0 { (amount * size).round() } else { amount });
    }
    let (mut total, mut group, mut pending, mut last_unit) = (0.0, 0.0, None, 10.0);
    for c in text.chars() {
        match (digit(c), unit(c)) {
            (Some(0.0), _) if pending.is_none() => last_unit = 10.0,
            (Some(digit), _) if pending.is_none() => pending = Some(digit),
            (_, Some(size)) if size >= 1e4 => {
                total += Some(group + pending.take().unwrap_or(0.0)).filter(|count| *count > 0.0)? * size;
                (group, last_unit) = (0.0, size);
            }
            (_, Some(size)) => {
                group += pending.take().or((c == '十').then_some(1.0))? * size;
                last_unit = size;
            }
            _ => return None,
        }
    }
    // A last digit counts in the next smaller unit: 一百五 is 150, and 一百零五 is 105.
    (!text.is_empty()).then(|| total + group + pending.unwrap_or(0.0) * last_unit / 10.0)
}

pub fn whole(text: &str) -> Option<u32> {
    value_of(text).filter(|value| value.fract() == 0.0 && *value < 1e6).map(|value| value as u32)
}
