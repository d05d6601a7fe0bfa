//! Numbers that travel as text, and are compared with their bounds digit by digit.

use std::cmp::Ordering;

use super::Checker;
use crate::json::Node;
use crate::schema::Side;
use crate::schema::shape::Limits;
use crate::schema::shape::issues::beyond;
use crate::value::Decimal;
use crate::wire::decode::clean::Clean;
use crate::wire::decode::number;

impl<'a> Checker<'a> {
    pub(super) fn decimal(&mut self, limits: &Limits, node: &'a Node<'a>) -> Option<Clean<'a>> {
        let text = if let Node::Number(text) = node { *text } else { node.as_text()? };
        let value = Decimal::parse(text)?;
        self.within(limits, &value, "number");
        Some(Clean::Decimal(Box::new(value)))
    }

    pub(super) fn big_int(&mut self, limits: &Limits, node: &'a Node<'a>) -> Option<Clean<'a>> {
        let text = if let Node::BigInt(text) = node { text } else { self.untagged(node)? };
        number::big_int(text)?;
        if !limits.is_empty() {
            self.within(limits, &Decimal::parse(text)?, "bigint");
        }
        Some(Clean::Text(text.into()))
    }

    fn within(&mut self, limits: &Limits, value: &Decimal, origin: &str) {
        for (bound, limit) in limits {
            let outside =
                if bound.side == Side::Lower { Ordering::Less } else { Ordering::Greater };
            let order = value.compare(limit);
            if order == outside || (order.is_eq() && bound.is_exclusive) {
                self.breach(|| {
                    beyond(bound.side, limit, bound.is_exclusive).with("origin", origin)
                });
            }
        }
    }
}
