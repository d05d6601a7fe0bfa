//! Numbers that travel as text, and are compared with their bounds digit by digit.

use std::cmp::Ordering;

use super::Checker;
use crate::json::Node;
use crate::schema::Side;
use crate::schema::shape::Limits;
use crate::value::Decimal;
use crate::wire::decode::clean::Clean;
use crate::wire::decode::number;

impl<'a> Checker<'a> {
    pub(super) fn decimal(&mut self, limits: &Limits, node: &'a Node<'a>) -> Clean<'a> {
        let text = if let Node::Number(text) = node { Some(*text) } else { node.as_text() };
        let Some(value) = text.and_then(Decimal::parse) else {
            return self.misfit(|| "must be a decimal number");
        };
        self.within(limits, &value);
        Clean::Decimal(Box::new(value))
    }

    pub(super) fn big_int(&mut self, limits: &Limits, node: &'a Node<'a>) -> Clean<'a> {
        let text = if let Node::BigInt(text) = node { Some(&**text) } else { self.untagged(node) };
        let Some(text) = text.filter(|text| number::big_int(text).is_some()) else {
            return self.misfit(|| "must be a BigInt or a string of digits, within 128 bits");
        };
        if let Some(value) = Some(text).filter(|_| !limits.is_empty()).and_then(Decimal::parse) {
            self.within(limits, &value);
        }
        Clean::Text(text.into())
    }

    fn within(&mut self, limits: &Limits, value: &Decimal) {
        for (bound, limit) in limits {
            let outside =
                if bound.side == Side::Lower { Ordering::Less } else { Ordering::Greater };
            let order = value.compare(limit);
            if order == outside || (order.is_eq() && bound.is_exclusive) {
                let relation = match (bound.side, bound.is_exclusive) {
                    (Side::Lower, false) => "at least",
                    (Side::Lower, true) => "more than",
                    (Side::Upper, false) => "at most",
                    (Side::Upper, true) => "less than",
                };
                self.breach(|| format!("must be {relation} {limit}"));
            }
        }
    }
}
