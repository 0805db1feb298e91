//! Proves by SAT that the polynomial which remains in the top columns of a sum is zero.
//!
//! An optimizer simplifies those columns with satisfiability don't-cares, which leaves backward
//! rewriting with monomials that never cancel. The columns hold few bits, so SAT can finish.

use itertools::Itertools;
use num_bigint::BigInt;

use super::polynomial::{Polynomial, PolynomialVariable};
use crate::aig::Lit;
use crate::ir::{BitLevelCircuit, BlockType, Circuit};
use crate::solver::{SatResult, SatSolver};

/// The most terms in a remainder. More would form an adder tree that is too hard for SAT.
const MAX_TERMS: usize = 200;
/// The SAT conflict limit for each bit of the remainder's sum.
const CONFLICT_LIMIT: u32 = 20_000;

/// Whether `remainder`, a polynomial in the bits of `circuit`, is proved to be 0 modulo 2^`width`
/// for all inputs.
pub(super) fn prove_remainder_zero(circuit: &Circuit, remainder: Polynomial, width: usize) -> bool {
    if remainder.len() > MAX_TERMS {
        return false;
    }

    let BitLevelCircuit {
        mut aig,
        bit_literals,
        ..
    } = circuit.bit_blast();
    let get_literal =
        |variable: &PolynomialVariable| variable.as_bit().map(|bit| bit_literals[bit.index()]);
    let modulus = BigInt::from(1) << width;
    let mut constant = BigInt::ZERO;
    let mut columns = vec![Vec::new(); width];
    for (monomial, coefficient) in remainder {
        let Some(factors) = monomial
            .iter()
            .map(get_literal)
            .collect::<Option<Vec<Lit>>>()
        else {
            return false;
        };

        // -c * x = c * (NOT x) - c, which adds fewer bits to the columns when c is small.
        let negated: BigInt = &modulus - &coefficient;
        let is_negative = negated.magnitude().count_ones() < coefficient.magnitude().count_ones();
        let weight = if is_negative { negated } else { coefficient };
        let product = aig.create_nary_and(&factors) ^ is_negative;
        add_weighted_literal(&mut columns, product, &weight);
        if is_negative {
            constant -= weight;
        }
    }
    add_weighted_literal(&mut columns, Lit::TRUE, &constant);

    let bit_sum = BlockType::BitSum {
        heights: columns.iter().map(Vec::len).collect(),
    };
    let addends = columns.into_iter().flatten().collect_vec();
    let mut sum_bits = Vec::new();
    bit_sum.lower_to_aig(&mut aig, &addends, &mut sum_bits);

    let mut solver = SatSolver::default();
    sum_bits
        .into_iter()
        .all(|bit| solver.solve_assuming(&aig, &[bit], CONFLICT_LIMIT) == SatResult::Unsat)
}

/// Appends `lit` to each column whose bit is set in the two's complement form of `weight`.
fn add_weighted_literal(columns: &mut [Vec<Lit>], lit: Lit, weight: &BigInt) {
    for (position, column) in columns.iter_mut().enumerate() {
        if weight.bit(position as u64) {
            column.push(lit);
        }
    }
}
