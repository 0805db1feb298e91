//! Substitution of expressions for names.

use super::expr::{Expr, LoopHeader};
use crate::base::Name;

impl Expr {
    /// Replaces every name, bound or free, by the result of `get_replacement`, which must map a loop index to a name.
    pub fn substitute_names(&mut self, get_replacement: &mut dyn FnMut(&Name) -> Self) {
        let operands: &mut [Self] = match self {
            Self::Int(_) => &mut [],
            Self::Name(name) => {
                *self = get_replacement(name);
                return;
            }
            Self::Binary(_, operands) | Self::Index(operands) => &mut operands[..],
            Self::If(operands) => &mut operands[..],
            Self::Call(_, operands) | Self::List(operands) => operands,
            Self::Comprehension(item, header) => {
                header.substitute_names(get_replacement);
                item.substitute_names(get_replacement);
                return;
            }
        };
        for operand in operands {
            operand.substitute_names(get_replacement);
        }
    }
}

impl LoopHeader {
    pub fn substitute_names(&mut self, get_replacement: &mut dyn FnMut(&Name) -> Expr) {
        if let Expr::Name(index) = get_replacement(&self.index) {
            self.index = index;
        }
        self.start.substitute_names(get_replacement);
        self.end.substitute_names(get_replacement);
    }
}
