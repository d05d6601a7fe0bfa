//! Numbers from decimal text, never rounded to fit.

pub(super) enum NotInteger {
    /// It is no number, or it has a fraction.
    Other,
    TooLarge,
    TooSmall,
}

/// Whether `text` is `-?[0-9]+`.
pub(crate) fn is_digits(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// The value of a BigInt's text.
pub(super) fn big_int(text: &str) -> Option<i128> {
    text.parse().ok().filter(|_| is_digits(text))
}

/// The value of digits that an `i64` or a `u64` holds. `-0` is a float.
pub(super) fn in_64_bits(text: &str) -> Option<i128> {
    let range = i128::from(i64::MIN)..=u64::MAX.into();
    big_int(text).filter(|value| range.contains(value) && text != "-0")
}

/// The exact value of `3`, `3.0` or `1e3`.
pub(super) fn integer(text: &str) -> Result<i128, NotInteger> {
    if let Some(value) = big_int(text) {
        return Ok(value);
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    let is_unsigned = |text: &str| is_digits(text) && !text.starts_with('-');
    let magnitude = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    if !is_digits(whole) || !is_unsigned(fraction) || !is_unsigned(magnitude) {
        return Err(NotInteger::Other);
    }
    let digits = format!("{whole}{fraction}");
    let significant = digits.trim_end_matches('0');
    if !is_digits(significant) {
        return Ok(0);
    }
    let huge = if exponent.starts_with('-') { i32::MIN } else { i32::MAX };
    let zeros = (digits.len() - significant.len()) as i64 - fraction.len() as i64;
    let zeros = zeros + i64::from(exponent.parse().unwrap_or(huge));
    let zeros = u32::try_from(zeros).map_err(|_| NotInteger::Other)?;
    let value = significant.parse::<i128>().ok().zip(10_i128.checked_pow(zeros));
    let overflow = if text.starts_with('-') { NotInteger::TooSmall } else { NotInteger::TooLarge };
    value.and_then(|(digits, scale)| digits.checked_mul(scale)).ok_or(overflow)
}

/// The nearest double, if that is finite.
pub(super) fn float(text: &str) -> Option<f64> {
    text.parse().ok().filter(|value: &f64| value.is_finite())
}
