//! One-time codes, as in RFC 6238.

use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use url::Url;

/// The code at `now`, from a base32 seed or an `otpauth://` address. None if the seed is neither.
pub fn code(seed: &str, now: Timestamp) -> Option<String> {
    let address = Url::parse(seed).ok();
    let parameter = |name: &str| {
        address.as_ref()?.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.to_uppercase())
    };
    let key = base32(&parameter("secret").unwrap_or_else(|| seed.to_uppercase()))?;
    let digits: u32 = parameter("digits").map_or(Some(6), |text| text.parse().ok().filter(|n| (6..=9).contains(n)))?;
    let period: i64 = parameter("period").map_or(Some(30), |text| text.parse().ok())?;
    let counter = now.as_second().checked_div(period)?.to_be_bytes();
    let digest = match parameter("algorithm").as_deref() {
        None | Some("SHA1") => sign::<Hmac<sha1::Sha1>>(&key, &counter),
        Some("SHA256") => sign::<Hmac<sha2::Sha256>>(&key, &counter),
        Some("SHA512") => sign::<Hmac<sha2::Sha512>>(&key, &counter),
        Some(_) => None,
    }?;
    let offset = usize::from(digest.last()? & 0xf);
    let number = u32::from_be_bytes(*digest[offset..].first_chunk()?) & 0x7fff_ffff;
    Some(format!("{:01$}", number % 10u32.pow(digits), digits as usize))
}

fn sign<M: Mac + KeyInit>(key: &[u8], message: &[u8]) -> Option<Vec<u8>> {
    Some(M::new_from_slice(key).ok()?.chain_update(message).finalize().into_bytes().to_vec())
}

fn base32(text: &str) -> Option<Vec<u8>> {
    let (mut bytes, mut buffer, mut bits) = (Vec::new(), 0usize, 0);
    for c in text.chars().filter(|c| !matches!(c, ' ' | '-' | '=')) {
        buffer = buffer << 5 | "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".find(c)?;
        bits += 5;
        if bits >= 8 {
            bits -= 8;
            bytes.push((buffer >> bits) as u8);
        }
    }
    Some(bytes).filter(|bytes| !bytes.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_values_of_the_standard() {
        let seed = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ";
        let at = |second| Timestamp::from_second(second).unwrap();
        assert_eq!(code(&seed.to_lowercase(), at(59)).unwrap(), "287082");
        assert_eq!(code(&format!("otpauth://totp/x?secret={seed}&digits=8"), at(1_111_111_109)).unwrap(), "07081804");
        assert_eq!(code("not a seed!", at(0)), None);
    }
}
