//! Backward rewriting with a dynamic substitution order: replaces the block outputs in a polynomial
//! by polynomials in the block inputs, from the primary outputs toward the primary inputs.
//!
//! Where optimization has restructured an adder, its gates produce nonlinear terms that cancel only
//! after all of those gates are substituted, and that multiply if a fanin is substituted first. So
//! among the blocks whose fanouts are all done, the one with the least growth goes next. Growth is
//! the change in the number of nonlinear terms that still contain a bit to be substituted.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use itertools::Itertools;
use num_bigint::BigInt;
use rustc_hash::{FxHashMap, FxHashSet};

use super::exclusions::ExclusionProver;
use super::polynomial::{
    FULL_ADDER_INPUT_COUNT, Monomial, Polynomial, PolynomialModel, PolynomialVariable,
    multiply_monomials,
};
use crate::base::JobControl;
use crate::ir::{Bit, Block, BlockId, BlockType, Gate};

/// The highest degree of a monomial that is still substituted. Gate-level carry logic soon exceeds
/// it, and is better proved by SAT.
const MAX_DEGREE: usize = 12;
/// The lower bound of the work limit, so that small circuits are not abandoned early.
const MIN_WORK: usize = 400_000;
/// The most growth that the gates of one adder cause. More suggests vanishing monomials.
const MAX_ADDER_GROWTH: isize = 6;
/// The least growth that a small block is allowed before the rewriting is abandoned as divergent.
const MIN_GROWTH_LIMIT: isize = 300;
/// The most monomials that one search for vanishing monomials examines, since each may need SAT.
const MAX_EXAMINED_PRODUCTS: usize = 64;
/// The queue key of a block whose growth must be recomputed. It sorts before every real growth.
const UNKNOWN_GROWTH: isize = isize::MIN;

/// Bounds the effort of an algebraic proof. Work is counted in terms that are visited or created.
pub(super) struct PolynomialLimits {
    /// The numbers of top columns to prove by SAT, in the order tried.
    pub sat_column_counts: &'static [usize],
    /// The work allowed for each gate of the circuit.
    pub work_per_gate: usize,
    /// The upper bound of the work limit.
    pub max_work: usize,
    /// The growth that one small block is allowed for each rewritten column.
    pub growth_per_column: usize,
}

pub(super) struct BackwardRewriter<'a> {
    model: &'a PolynomialModel<'a>,
    /// The terms whose coefficients are not multiples of 2^`split_column`. Only these are
    /// rewritten.
    low_terms: FxHashMap<Monomial, BigInt>,
    split_column: u64,
    /// The terms whose coefficients are multiples of 2^`split_column`.
    high_terms: BTreeMap<Monomial, BigInt>,
    /// For each bit that is yet to be substituted, the monomials of `low_terms` that contain it.
    occurrences: FxHashMap<Bit, FxHashSet<Monomial>>,
    /// The blocks whose fanouts are all done, least growth first. An entry is stale if its growth
    /// differs from that in `queued_growths`.
    ready_queue: BinaryHeap<(Reverse<isize>, BlockId)>,
    /// For each block, the key of its current entry in `ready_queue`.
    queued_growths: Vec<Option<isize>>,
    remaining_work: usize,
    /// Created on first use, because it bit-blasts and simulates the circuit.
    exclusions: Option<ExclusionProver>,
}

/// Iterates over the bits of `monomial` that are yet to be substituted.
fn iter_pending_bits(monomial: &Monomial) -> impl Iterator<Item = Bit> {
    monomial.iter().filter_map(|variable| match variable {
        PolynomialVariable::Rewritten(bit, _) => Some(*bit),
        PolynomialVariable::Free(_) | PolynomialVariable::Overflow(_) => None,
    })
}

fn is_pending_product(monomial: &Monomial) -> bool {
    monomial.len() > 1 && iter_pending_bits(monomial).next().is_some()
}

impl<'a> BackwardRewriter<'a> {
    /// Rewrites the terms of `polynomial` that affect the columns below `split_column`. If they all
    /// cancel, returns the remaining terms, which are multiples of 2^`split_column`. Returns `None`
    /// if they do not cancel, if a limit is exceeded, or if `control` stops.
    pub fn compute_remainder(
        model: &'a PolynomialModel<'a>,
        limits: &PolynomialLimits,
        polynomial: Polynomial,
        split_column: usize,
        control: &JobControl,
    ) -> Option<Polynomial> {
        let circuit = model.circuit;
        let scaled_work = limits.work_per_gate * circuit.gate_estimate() as usize;
        let growth_limit = MIN_GROWTH_LIMIT.max((limits.growth_per_column * split_column) as isize);
        let mut rewriter = Self {
            model,
            low_terms: FxHashMap::default(),
            split_column: split_column as u64,
            high_terms: BTreeMap::new(),
            occurrences: FxHashMap::default(),
            ready_queue: BinaryHeap::new(),
            queued_growths: vec![None; circuit.block_count()],
            remaining_work: scaled_work.clamp(MIN_WORK, limits.max_work),
            exclusions: None,
        };
        for (monomial, coefficient) in polynomial {
            rewriter.add_term(monomial, coefficient);
        }

        rewriter.substitute_blocks(growth_limit, control)?;
        if !rewriter.low_terms.is_empty() {
            return None;
        }

        let remainder = rewriter
            .high_terms
            .into_iter()
            .map(|(monomial, coefficient)| (monomial, coefficient & &model.modulus_mask))
            .filter(|(_, coefficient)| *coefficient != BigInt::ZERO)
            .collect();
        Some(remainder)
    }

    /// Substitutes blocks in reverse topological order until `low_terms` has no pending bit.
    /// Returns `None` if a small block exceeds `growth_limit`, or any block the degree or work
    /// limit.
    fn substitute_blocks(&mut self, growth_limit: isize, control: &JobControl) -> Option<()> {
        let circuit = self.model.circuit;
        let iter_drivers = |block: Block<'a>| {
            block
                .inputs
                .iter()
                .filter_map(|bit| Some(circuit.get_driver(*bit)?.id))
        };
        let mut pending_fanout_counts = vec![0_u32; circuit.block_count()];
        for driver in circuit.iter_blocks().flat_map(iter_drivers) {
            pending_fanout_counts[driver.index()] += 1;
        }
        for block in circuit.iter_blocks() {
            if pending_fanout_counts[block.id.index()] == 0 {
                self.enqueue_block(block.id, UNKNOWN_GROWTH);
            }
        }

        while !self.occurrences.is_empty()
            && let Some((Reverse(queued_growth), id)) = self.ready_queue.pop()
        {
            if self.queued_growths[id.index()] != Some(queued_growth) {
                continue;
            }
            self.queued_growths[id.index()] = None;
            if control.should_stop() {
                return None;
            }

            let block = circuit.get_block(id);
            let delta = self.compute_delta(block);
            let is_inverter = matches!(
                block.block_type,
                BlockType::Gate {
                    gate: Gate::Not,
                    ..
                }
            );
            let growth = match &delta {
                None => isize::MAX,
                Some(_) if is_inverter => 0,
                Some(delta) => self.compute_growth(delta),
            };
            if growth > queued_growth.max(0) && self.remaining_work > 0 {
                self.enqueue_block(id, growth);
                continue;
            }

            let is_small_block = block.inputs.len() <= FULL_ADDER_INPUT_COUNT;
            if is_small_block && growth > MAX_ADDER_GROWTH && self.drop_impossible_products(block) {
                self.enqueue_block(id, UNKNOWN_GROWTH);
                continue;
            }
            if is_small_block && growth > growth_limit {
                return None;
            }

            for (monomial, coefficient) in delta? {
                self.add_term(monomial, coefficient);
            }
            for driver in iter_drivers(block) {
                pending_fanout_counts[driver.index()] -= 1;
                if pending_fanout_counts[driver.index()] == 0 {
                    self.enqueue_block(driver, UNKNOWN_GROWTH);
                }
            }
        }
        Some(())
    }

    /// Whether `coefficient` has a bit set below `split_column`.
    fn is_below_split(&self, coefficient: &BigInt) -> bool {
        coefficient
            .trailing_zeros()
            .is_some_and(|zero_count| zero_count < self.split_column)
    }

    fn enqueue_block(&mut self, block: BlockId, growth: isize) {
        let previous_growth = self.queued_growths[block.index()].replace(growth);
        if previous_growth != Some(growth) {
            self.ready_queue.push((Reverse(growth), block));
        }
    }

    /// Adds a term to the polynomial, and invalidates the growth of the queued blocks that drive
    /// the pending bits of `monomial`.
    fn add_term(&mut self, monomial: Monomial, coefficient: BigInt) {
        let previous_coefficient = self.low_terms.remove(&monomial).unwrap_or_default();
        let sum = (previous_coefficient + coefficient) & &self.model.modulus_mask;
        let is_low = self.is_below_split(&sum);

        for bit in iter_pending_bits(&monomial) {
            let monomials = self.occurrences.entry(bit).or_default();
            if is_low {
                monomials.insert(monomial.clone());
            } else {
                monomials.remove(&monomial);
            }
            if monomials.is_empty() {
                self.occurrences.remove(&bit);
            }

            if let Some(driver) = self.model.circuit.get_driver(bit)
                && self.queued_growths[driver.id.index()].is_some()
            {
                self.enqueue_block(driver.id, UNKNOWN_GROWTH);
            }
        }

        if is_low {
            self.low_terms.insert(monomial, sum);
        } else if sum != BigInt::ZERO {
            *self.high_terms.entry(monomial).or_default() += sum;
        }
    }

    /// Computes the terms that substituting every output of `block` would add to the polynomial.
    /// Returns `None` if that exceeds the degree or work limit. Outputs are substituted in
    /// ascending order, so a sum precedes its carry.
    fn compute_delta(&mut self, block: Block) -> Option<Polynomial> {
        let is_block_output = |bit: &Bit| {
            self.model
                .circuit
                .get_driver(*bit)
                .is_some_and(|driver| driver.id == block.id)
        };
        let find_lowest_output =
            |monomial: &Monomial| iter_pending_bits(monomial).filter(is_block_output).min();

        // Each affected term is visited twice: it is subtracted from `delta`, and then expanded.
        let affected: FxHashSet<&Monomial> = block
            .iter_outputs()
            .filter_map(|bit| self.occurrences.get(&bit))
            .flatten()
            .collect();
        self.remaining_work = self.remaining_work.saturating_sub(2 * affected.len());
        let mut delta: FxHashMap<Monomial, BigInt> = affected
            .iter()
            .map(|&monomial| (monomial.clone(), -&self.low_terms[monomial]))
            .collect();
        let mut worklist: BTreeMap<_, BigInt> = affected
            .into_iter()
            .map(|monomial| {
                let key = (find_lowest_output(monomial), monomial.clone());
                (key, self.low_terms[monomial].clone())
            })
            .collect();

        let mut substituted_bit = None;
        let mut substitution = Polynomial::new();
        while let Some(((bit, mut monomial), coefficient)) = worklist.pop_first() {
            let coefficient = coefficient & &self.model.modulus_mask;
            if !self.is_below_split(&coefficient) {
                *delta.entry(monomial).or_default() += coefficient;
                continue;
            }

            let bit = bit?;
            if substituted_bit != Some(bit) {
                substituted_bit = Some(bit);
                substitution = self.model.build_substitution(bit);
            }
            self.remaining_work = self.remaining_work.saturating_sub(substitution.len());
            if monomial.len() > MAX_DEGREE || self.remaining_work == 0 {
                return None;
            }

            let position = monomial.iter().position(|variable| {
matches!(variable, PolynomialVariable::Rewritten(other, _) if *other == bit)
})?;
            monomial.remove(position);
            for (factor, factor_coefficient) in &substitution {
                let product = multiply_monomials(&monomial, factor);
                let sum = match find_lowest_output(&product) {
                    None => delta.entry(product).or_default(),
                    Some(output) => worklist.entry((Some(output), product)).or_default(),
                };
                *sum += &coefficient * factor_coefficient;
            }
        }

        let nonzero_terms = delta
            .into_iter()
            .filter(|(_, coefficient)| coefficient & &self.model.modulus_mask != BigInt::ZERO);
        Some(nonzero_terms.collect())
    }

    /// Lowers the degree of each monomial that contains an output of `block` and has two factors
    /// with an impossible pair of values. Returns whether the polynomial changed.
    fn drop_impossible_products(&mut self, block: Block) -> bool {
        let products = block
            .iter_outputs()
            .filter_map(|bit| self.occurrences.get(&bit))
            .flatten()
            .filter(|monomial| monomial.len() > 1)
            .cloned()
            .sorted()
            .dedup()
            .take(MAX_EXAMINED_PRODUCTS)
            .collect_vec();

        let mut is_changed = false;
        for product in products {
            let exclusions = self
                .exclusions
                .get_or_insert_with(|| ExclusionProver::from_circuit(self.model.circuit));
            let factors = product
                .iter()
                .enumerate()
                .filter_map(|(index, variable)| Some((index, variable.as_bit()?)));
            let exclusion = factors
                .tuple_combinations()
                .find_map(|((x, x_bit), (y, y_bit))| {
                    Some((x, y, exclusions.find_impossible_values([x_bit, y_bit])?))
                });
            let Some((x, y, impossible_values)) = exclusion else {
                continue;
            };
            let Some(coefficient) = self.low_terms.get(&product).cloned() else {
                continue;
            };

            // Let p and q be the complements of the impossible values of the factors x and y. Then
            // (x - p)(y - q) = 0, so xy = qx + py - pq.
            let [p, q] = impossible_values.map(|value| i32::from(!value));
            for (dropped_indices, multiplier) in
                [(&[][..], -1), (&[y], q), (&[x], p), (&[x, y], -p * q)]
            {
                let monomial = product
                    .iter()
                    .enumerate()
                    .filter(|(index, _)| !dropped_indices.contains(index))
                    .map(|(_, variable)| *variable)
                    .collect();
                self.add_term(monomial, &coefficient * multiplier);
            }
            is_changed = true;
        }
        is_changed
    }

    /// Computes the net number of pending nonlinear terms that `delta` would add to `low_terms`.
    fn compute_growth(&self, delta: &Polynomial) -> isize {
        let compute_term_growth =
            |(monomial, coefficient): &(Monomial, BigInt)| match self.low_terms.get(monomial) {
                Some(existing) => -isize::from(!self.is_below_split(&(existing + coefficient))),
                None => self.is_below_split(coefficient).into(),
            };
        delta
            .iter()
            .filter(|(monomial, _)| is_pending_product(monomial))
            .map(compute_term_growth)
            .sum()
    }
}
