//! The operators and built-in functions of expressions: their symbols, precedences and integer semantics.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOperator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    /// Euclidean division on integers: rounds down for a positive divisor.
    Divide,
    Remainder,
    Power,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BuiltinFunction {
    Clog2,
    Min,
    Max,
    Sum,
    Len,
}

/// The symbol and precedence of each operator, indexed by its discriminant.
pub(super) const OPERATORS: [(BinaryOperator, &str, u8); 16] = [
    (BinaryOperator::Or, "||", 1),
    (BinaryOperator::And, "&&", 2),
    (BinaryOperator::Equal, "==", 3),
    (BinaryOperator::NotEqual, "!=", 3),
    (BinaryOperator::Less, "<", 3),
    (BinaryOperator::LessOrEqual, "<=", 3),
    (BinaryOperator::Greater, ">", 3),
    (BinaryOperator::GreaterOrEqual, ">=", 3),
    (BinaryOperator::ShiftLeft, "<<", 4),
    (BinaryOperator::ShiftRight, ">>", 4),
    (BinaryOperator::Add, "+", 5),
    (BinaryOperator::Subtract, "-", 5),
    (BinaryOperator::Multiply, "*", 6),
    (BinaryOperator::Divide, "/", 6),
    (BinaryOperator::Remainder, "%", 6),
    (BinaryOperator::Power, "**", 7),
];
/// The precedence of unary minus, which is above that of every binary operator.
pub(super) const UNARY_PRECEDENCE: u8 = 8;

/// The name of each function, indexed by its discriminant.
const FUNCTIONS: [(BuiltinFunction, &str); 5] = [
    (BuiltinFunction::Clog2, "clog2"),
    (BuiltinFunction::Min, "min"),
    (BuiltinFunction::Max, "max"),
    (BuiltinFunction::Sum, "sum"),
    (BuiltinFunction::Len, "len"),
];

impl BinaryOperator {
    pub(crate) fn get_symbol(self) -> &'static str {
        OPERATORS[self as usize].1
    }

    /// The precedence, from 1 up. A higher value binds more tightly.
    pub(crate) fn get_precedence(self) -> u8 {
        OPERATORS[self as usize].2
    }

    /// Applies the operator to `a` and `b`. Returns `None` on overflow, division by zero, or an exponent or shift
    /// amount that does not fit in `u32`.
    pub(super) fn apply_to_ints(self, a: i64, b: i64) -> Option<i64> {
        let get_exponent = || u32::try_from(b).ok();
        match self {
            Self::Or => Some((a != 0 || b != 0).into()),
            Self::And => Some((a != 0 && b != 0).into()),
            Self::Equal => Some((a == b).into()),
            Self::NotEqual => Some((a != b).into()),
            Self::Less => Some((a < b).into()),
            Self::LessOrEqual => Some((a <= b).into()),
            Self::Greater => Some((a > b).into()),
            Self::GreaterOrEqual => Some((a >= b).into()),
            Self::ShiftLeft => a.checked_mul(2_i64.checked_pow(get_exponent()?)?),
            Self::ShiftRight => Some(a >> get_exponent()?.min(63)),
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::Divide => a.checked_div_euclid(b),
            Self::Remainder => a.checked_rem_euclid(b),
            Self::Power => a.checked_pow(get_exponent()?),
        }
    }
}

impl BuiltinFunction {
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        FUNCTIONS
            .iter()
            .find(|(_, function_name)| *function_name == name)
            .map(|(function, _)| *function)
    }

    pub(crate) fn get_name(self) -> &'static str {
        FUNCTIONS[self as usize].1
    }
}
