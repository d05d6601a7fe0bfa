use std::cmp::Ordering;
use std::fmt;

/// How far an exponent may move the point, which bounds what a few bytes can expand to.
const MAX_EXPONENT: u16 = 400;

/// A decimal number with all of its digits, and the zeros that end its fraction.
#[derive(Clone)]
pub(crate) struct Decimal {
    is_negative: bool,
    /// Without leading zeros.
    whole: String,
    fraction: String,
}

impl Decimal {
    /// Reads `-1.50`, `007` or `1e-7`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let exponent =
            exponent.parse().ok().filter(|it: &i16| it.unsigned_abs() <= MAX_EXPONENT)?;
        let is_digits = |it: &str| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_digit());
        mantissa.splitn(2, '.').all(is_digits).then_some(())?;
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let shift = usize::from(exponent.unsigned_abs());
        let (digits, point) = match exponent < 0 {
            true => ("0".repeat(shift) + whole + fraction, whole.len()),
            false => (format!("{whole}{fraction:0<shift$}"), whole.len() + shift),
        };
        let (whole, fraction) = digits.split_at(point);
        Some(Self {
            is_negative: text.starts_with('-') && digits.bytes().any(|digit| digit != b'0'),
            whole: whole.trim_start_matches('0').to_owned(),
            fraction: fraction.to_owned(),
        })
    }

    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        let size = |it: &Self| (it.whole.len(), it.significant());
        match (self.is_negative, other.is_negative) {
            (false, false) => size(self).cmp(&size(other)),
            (true, true) => size(other).cmp(&size(self)),
            (ours, theirs) => theirs.cmp(&ours),
        }
    }

    /// Whether 96 bits and 28 places hold it, as in `rust_decimal`, which rounds what they do not.
    pub(crate) fn fits_96_bits(&self) -> bool {
        let digits = self.significant();
        digits.len() - self.whole.len() <= 28
            && (digits.is_empty() || digits.parse::<u128>().is_ok_and(|it| it < 1 << 96))
    }

    fn significant(&self) -> String {
        self.whole.clone() + self.fraction.trim_end_matches('0')
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.is_negative { "-" } else { "" };
        let point = if self.fraction.is_empty() { "" } else { "." };
        write!(f, "{sign}{:0>1}{point}{}", self.whole, self.fraction)
    }
}
