//! Resynthesis of an incompletely specified function: enumerates short AND-OR formulas over given
//! divisors that are true on the on-set and false on the off-set.
//!
//! The method is recursive decomposition by unate divisors (Lee and De Micheli, "Heuristic logic
//! resynthesis algorithms at the core of peephole optimization", 2023). Each test runs first on a
//! one-word sample of the minterms, and on the full truth tables only if the sample passes.
//!
//! Throughout the module, `phase` 0 builds the function as an OR of terms that covers the on-set,
//! and `phase` 1 builds its complement by covering the off-set.

use smallvec::SmallVec;

use crate::aig::{Lit, Node, SimulationVector};

/// The length of each list of unate terms or product factors. It bounds the quadratic and cubic
/// enumerations over these lists.
const MAX_TERMS: usize = 16;
/// The unate literals per phase that are completed with a product; each costs a scan of the binate
/// divisors.
const MAX_FIRST_LITERALS: usize = 6;
/// The unate pairs per phase that are completed with a product, at the same cost each.
const MAX_FIRST_PAIRS: usize = 3;
/// One factor of a unate pair is among this many nearest binate divisors, which keeps the pair
/// search linear in the divisor count.
const MAX_NEAR_DIVISORS: usize = 8;
/// The binate divisors that are retained; bounds the product searches and their stack buffer.
const MAX_BINATE_DIVISORS: usize = 128;
/// The choices for the first term of a three-input OR; bounds the cubic enumeration.
const MAX_OR3_FIRST_TERMS: usize = 4;
/// The three-input ORs per phase that are checked against the full truth tables.
const MAX_OR3_CHECKS: usize = 4 * MAX_TERMS;
/// The literals that must remain after a term is split off. The direct enumerations already cover
/// shorter remainders.
const MIN_REMAINDER_LITERALS: usize = 3;
/// The fixed-point scale of the fraction of sampled minterms that a term covers.
const COVERAGE_SCALE: u32 = 1024;

/// The AND of two literals; a single literal if both `factors` are equal.
#[derive(Clone, Copy, Debug)]
pub(super) struct ProductTerm {
    pub factors: [Lit; 2],
    /// Whether the OR of this term and all later terms is inverted.
    pub inverts_suffix: bool,
}

/// A chain of terms, each ORed with the rest of the chain. The node index of each literal is an
/// index into the divisor list.
#[derive(Clone, Debug, Default)]
pub(super) struct Formula(pub SmallVec<[ProductTerm; 6]>);

impl Formula {
    pub fn literal_count(&self) -> usize {
        self.0
            .iter()
            .map(|term| 1 + usize::from(term.factors[0] != term.factors[1]))
            .sum()
    }

    /// Builds the formula with `create_and`, after translating each literal with `map_lit`.
    pub fn build_gates(
        &self,
        map_lit: impl Fn(Lit) -> Lit,
        mut create_and: impl FnMut(Lit, Lit) -> Lit,
    ) -> Lit {
        let mut suffix = Lit::FALSE;
        for term in self.0.iter().rev() {
            let [a, b] = term.factors;
            let product = create_and(map_lit(a), map_lit(b));
            suffix = !create_and(!product, !suffix) ^ term.inverts_suffix;
        }
        suffix
    }
}

/// Receives the enumerated formulas and bounds the remaining search.
pub(super) trait FormulaEvaluator {
    fn evaluate_formula(&mut self, formula: &Formula);
    /// The maximum literal count of further formulas. It may decrease after each evaluation.
    fn get_literal_limit(&self) -> usize;
}

/// A term that is false on the whole care set of the opposite phase.
#[derive(Clone, Copy)]
struct UnateTerm {
    factors: [Lit; 2],
    /// The sampled minterms of the term's phase that it covers.
    sample: u64,
    /// The population count of `sample`.
    sampled_minterm_count: u32,
}

impl UnateTerm {
    /// Inserts a term into `ranked_terms`, the [`MAX_TERMS`] terms with the most sampled minterms
    /// in descending order. The costly check `is_valid` runs only if the term ranks high enough.
    #[inline]
    fn insert_ranked(
        factors: [Lit; 2],
        sample: u64,
        ranked_terms: &mut Vec<Self>,
        is_valid: impl FnOnce() -> bool,
    ) {
        let sampled_minterm_count = sample.count_ones();
        let is_ranked = ranked_terms
            .get(MAX_TERMS - 1)
            .is_none_or(|last| sampled_minterm_count > last.sampled_minterm_count);
        if is_ranked && is_valid() {
            ranked_terms.truncate(MAX_TERMS - 1);
            let index = ranked_terms
                .iter()
                .rposition(|term| term.sampled_minterm_count >= sampled_minterm_count)
                .map_or(0, |predecessor| predecessor + 1);
            ranked_terms.insert(
                index,
                Self {
                    factors,
                    sample,
                    sampled_minterm_count,
                },
            );
        }
    }
}

/// A divisor that is unate in neither phase, with its values on the sample of each phase.
type BinateDivisor = (Lit, [u64; 2]);

/// The classified divisors of one recursion level. The arrays are indexed by phase.
#[derive(Default)]
struct DivisorLists {
    unate_literals: [Vec<UnateTerm>; 2],
    unate_pairs: [Vec<UnateTerm>; 2],
    binate_divisors: Vec<BinateDivisor>,
}

/// Owns the buffers that successive searches reuse.
#[derive(Default)]
pub(super) struct ResynthesisEngine {
    list_pool: Vec<DivisorLists>,
}

/// The state of one search. In its methods, `care_sets` is the on-set and the off-set of the
/// remaining function, and `sample_masks` has the valid bits of the sample of each set.
struct FormulaSearch<'a, const WORDS: usize, E> {
    divisors: &'a [&'a SimulationVector<WORDS>],
    evaluator: &'a mut E,
    /// The terms that the enclosing recursion levels have split off.
    prefix: Formula,
    prefix_literal_count: usize,
    list_pool: &'a mut Vec<DivisorLists>,
}

impl ResynthesisEngine {
    /// Passes formulas that are true on `on_set` and false on `off_set` to `evaluator`, shorter
    /// ones first. `divisors` starts with the constant and is ordered nearest first.
    pub fn enumerate_formulas<const WORDS: usize>(
        &mut self,
        divisors: &[&SimulationVector<WORDS>],
        [on_set, off_set]: [SimulationVector<WORDS>; 2],
        evaluator: &mut impl FormulaEvaluator,
    ) {
        let mut search = FormulaSearch {
            divisors,
            evaluator,
            prefix: Formula::default(),
            prefix_literal_count: 0,
            list_pool: &mut self.list_pool,
        };
        if on_set.is_zero() || off_set.is_zero() {
            search.emit_formula(usize::from(off_set.is_zero()), &[[Lit::FALSE; 2]]);
        } else {
            search.decompose_function(&[on_set, off_set]);
        }
    }
}

impl<const WORDS: usize, E: FormulaEvaluator> FormulaSearch<'_, WORDS, E> {
    fn get_remaining_literals(&self) -> usize {
        self.evaluator
            .get_literal_limit()
            .saturating_sub(self.prefix_literal_count)
    }

    #[inline]
    fn get_truth_table(&self, lit: Lit) -> SimulationVector<WORDS> {
        self.divisors[lit.node().index()].invert_if(lit.is_inverted())
    }

    #[inline]
    fn compute_product(&self, [a, b]: [Lit; 2]) -> SimulationVector<WORDS> {
        self.get_truth_table(a) & self.get_truth_table(b)
    }

    /// Evaluates the prefix followed by the OR of `terms`, which is inverted if `phase` is 1.
    fn emit_formula(&mut self, phase: usize, terms: &[[Lit; 2]]) {
        let prefix_length = self.prefix.0.len();
        self.prefix
            .0
            .extend(terms.iter().map(|&factors| ProductTerm {
                factors,
                inverts_suffix: false,
            }));
        self.prefix.0[prefix_length].inverts_suffix = phase == 1;
        self.evaluator.evaluate_formula(&self.prefix);
        self.prefix.0.truncate(prefix_length);
    }

    fn decompose_function(&mut self, care_sets: &[SimulationVector<WORDS>; 2]) {
        let mut lists = self.list_pool.pop().unwrap_or_default();
        self.decompose_with_lists(care_sets, &mut lists);
        self.list_pool.push(lists);
    }

    /// Enumerates the formulas of up to four literals, then splits off the unate term with the
    /// highest coverage per literal and recurses on the uncovered minterms.
    fn decompose_with_lists(
        &mut self,
        care_sets: &[SimulationVector<WORDS>; 2],
        lists: &mut DivisorLists,
    ) {
        let sample_masks = self.classify_divisors(care_sets, lists);
        let DivisorLists {
            unate_literals,
            unate_pairs,
            binate_divisors,
        } = lists;

        // Two literals: a | b.
        for (phase, terms) in unate_literals.iter().enumerate() {
            self.enumerate_or2(terms, phase, care_sets, sample_masks);
        }
        if self.get_remaining_literals() < 3 {
            return;
        }

        // Three literals: a | b | c and a | (b & c).
        for (phase, terms) in unate_literals.iter().enumerate() {
            self.enumerate_or3(terms, phase, care_sets, sample_masks);
            for term in terms.iter().take(MAX_FIRST_LITERALS) {
                self.complete_with_product(term, binate_divisors, phase, care_sets, sample_masks);
            }
        }

        // Four literals: (a & b) | (c & d).
        for (phase, pairs) in unate_pairs.iter_mut().enumerate() {
            pairs.clear();
            if self.get_remaining_literals() > 3 {
                self.find_unate_pairs(binate_divisors, phase, care_sets, sample_masks, pairs);
                for term in pairs.iter().take(MAX_FIRST_PAIRS) {
                    self.complete_with_product(
                        term,
                        binate_divisors,
                        phase,
                        care_sets,
                        sample_masks,
                    );
                }
            }
        }

        let best_term = (0..2)
            .flat_map(|phase| {
                [
                    (phase, 1, unate_literals[phase].first()),
                    (phase, 2, unate_pairs[phase].first()),
                ]
            })
            .filter_map(|(phase, literal_count, term)| Some((phase, literal_count, *term?)))
            .filter(|(_, literal_count, _)| {
                literal_count + MIN_REMAINDER_LITERALS <= self.get_remaining_literals()
            })
            .max_by_key(|(phase, literal_count, term): &(usize, usize, UnateTerm)| {
                COVERAGE_SCALE * term.sampled_minterm_count
                    / sample_masks[*phase].count_ones()
                    / *literal_count as u32
            });
        let Some((phase, literal_count, term)) = best_term else {
            return;
        };
        let uncovered = care_sets[phase] & !self.compute_product(term.factors);
        if !uncovered.is_zero() {
            self.prefix.0.push(ProductTerm {
                factors: term.factors,
                inverts_suffix: phase == 1,
            });
            self.prefix_literal_count += literal_count;
            self.decompose_function(&[uncovered, care_sets[1 - phase]]);
            self.prefix_literal_count -= literal_count;
            self.prefix.0.pop();
        }
    }

    /// Emits each divisor that implements the function alone, and adds the others to `lists` as
    /// unate or binate. Returns the sample mask of each care set.
    fn classify_divisors(
        &mut self,
        care_sets: &[SimulationVector<WORDS>; 2],
        lists: &mut DivisorLists,
    ) -> [u64; 2] {
        let samples = [care_sets[0].sample_ones(), care_sets[1].sample_ones()];
        let sample_masks = [samples[0].points, samples[1].points];
        for terms in &mut lists.unate_literals {
            terms.clear();
        }
        lists.binate_divisors.clear();

        let allows_multiple_literals = self.get_remaining_literals() > 1;
        for (index, table) in self.divisors.iter().enumerate().skip(1) {
            let divisor = Node(index as u32).to_lit();
            let values = [
                samples[0].extract_bits(table),
                samples[1].extract_bits(table),
            ];
            let is_constant =
                |phase: usize| values[phase] == 0 || values[phase] == sample_masks[phase];
            let mut is_binate = true;
            for phase in (0..2).filter(|phase| is_constant(1 - phase)) {
                // Choose the polarity that is false on the sample of the opposite phase.
                let lit = divisor ^ (values[1 - phase] != 0);
                let sample = values[phase] ^ (lit.inversion_mask() & sample_masks[phase]);
                let covers_sample = sample == sample_masks[phase];
                if !(allows_multiple_literals || covers_sample)
                    || care_sets[1 - phase].intersects_with(table, lit.is_inverted())
                {
                    continue;
                }

                is_binate = false;
                if covers_sample && !care_sets[phase].intersects_with(table, !lit.is_inverted()) {
                    self.emit_formula(phase, &[[lit; 2]]);
                    break;
                }
                if allows_multiple_literals {
                    let covers_any_minterm = || {
                        sample != 0 || care_sets[phase].intersects_with(table, lit.is_inverted())
                    };
                    UnateTerm::insert_ranked(
                        [lit; 2],
                        sample,
                        &mut lists.unate_literals[phase],
                        covers_any_minterm,
                    );
                }
            }
            if is_binate && lists.binate_divisors.len() < MAX_BINATE_DIVISORS {
                lists.binate_divisors.push((divisor, values));
            }
        }
        sample_masks
    }

    /// Adds to `pairs` the products of two binate divisors that cover the first sampled minterm of
    /// `phase` and are false on the care set of the opposite phase.
    fn find_unate_pairs(
        &self,
        binate_divisors: &[BinateDivisor],
        phase: usize,
        care_sets: &[SimulationVector<WORDS>; 2],
        sample_masks: [u64; 2],
        pairs: &mut Vec<UnateTerm>,
    ) {
        // Each divisor in the polarity that is true at `pivot`, with its on- and off-set samples.
        let pivot = sample_masks[phase].trailing_zeros();
        let factors: SmallVec<[(Lit, u64, u64); MAX_BINATE_DIVISORS]> = binate_divisors
            .iter()
            .map(|(divisor, values)| {
                let lit = *divisor ^ (values[phase] >> pivot & 1 == 0);
                let on_sample = (values[phase] ^ lit.inversion_mask()) & sample_masks[phase];
                let off_sample =
                    (values[1 - phase] ^ lit.inversion_mask()) & sample_masks[1 - phase];
                (lit, on_sample, off_sample)
            })
            .collect();

        for (index, (a, a_on_sample, a_off_sample)) in
            factors.iter().enumerate().take(MAX_NEAR_DIVISORS)
        {
            let a_off_minterms = self.get_truth_table(*a) & care_sets[1 - phase];
            let partners = factors[index + 1..]
                .iter()
                .filter(|(_, _, b_off_sample)| b_off_sample & a_off_sample == 0);
            for (b, b_on_sample, _) in partners {
                let is_unate = || {
                    !a_off_minterms
                        .intersects_with(self.divisors[b.node().index()], b.is_inverted())
                };
                UnateTerm::insert_ranked([*a, *b], b_on_sample & a_on_sample, pairs, is_unate);
            }
        }
    }

    /// Emits `first_term | (a & b)` for the pairs of binate divisors whose product is unate and
    /// covers all minterms of `phase` that `first_term` does not.
    fn complete_with_product(
        &mut self,
        first_term: &UnateTerm,
        binate_divisors: &[BinateDivisor],
        phase: usize,
        care_sets: &[SimulationVector<WORDS>; 2],
        sample_masks: [u64; 2],
    ) {
        let literal_count = 3 + usize::from(first_term.factors[0] != first_term.factors[1]);
        let uncovered = care_sets[phase] & !self.compute_product(first_term.factors);
        let Some(pivot) = uncovered.find_first_one() else {
            return;
        };
        if self.get_remaining_literals() < literal_count {
            return;
        }

        // A factor must be true on all uncovered minterms, so its divisor is constant on them. The
        // non-short-circuit `|` avoids a branch in this scan.
        let uncovered_sample = sample_masks[phase] & !first_term.sample;
        let candidates = binate_divisors.iter().filter(|(_, values)| {
            (values[phase] & uncovered_sample == 0) | (!values[phase] & uncovered_sample == 0)
        });
        let mut factors = SmallVec::<[(Lit, u64); MAX_TERMS]>::new();
        for (divisor, values) in candidates {
            let table = self.divisors[divisor.node().index()];
            let b = *divisor ^ !table.get_bit(pivot);
            if uncovered.intersects_with(table, !b.is_inverted()) {
                continue;
            }

            let b_off_sample = (values[1 - phase] ^ b.inversion_mask()) & sample_masks[1 - phase];
            for (a, _) in factors
                .iter()
                .filter(|(_, a_off_sample)| a_off_sample & b_off_sample == 0)
            {
                if self.get_remaining_literals() >= literal_count
                    && !care_sets[1 - phase].intersects_with(&self.compute_product([*a, b]), false)
                {
                    self.emit_formula(phase, &[first_term.factors, [*a, b]]);
                }
            }
            factors.push((b, b_off_sample));
            if factors.len() == MAX_TERMS {
                return;
            }
        }
    }

    /// Emits each OR of two unate literals in `terms` that covers the care set of `phase`.
    fn enumerate_or2(
        &mut self,
        terms: &[UnateTerm],
        phase: usize,
        care_sets: &[SimulationVector<WORDS>; 2],
        sample_masks: [u64; 2],
    ) {
        for (index, a) in terms.iter().enumerate() {
            for b in terms[index + 1..]
                .iter()
                .filter(|b| a.sample | b.sample == sample_masks[phase])
            {
                if self.get_remaining_literals() < 2 {
                    continue;
                }
                let sum = self.get_truth_table(a.factors[0]) | self.get_truth_table(b.factors[0]);
                if !care_sets[phase].intersects_with(&sum, true) {
                    self.emit_formula(phase, &[a.factors, b.factors]);
                }
            }
        }
    }

    /// Emits ORs of three unate literals in `terms` that cover the care set of `phase`.
    fn enumerate_or3(
        &mut self,
        terms: &[UnateTerm],
        phase: usize,
        care_sets: &[SimulationVector<WORDS>; 2],
        sample_masks: [u64; 2],
    ) {
        // `terms` is sorted by coverage, and the largest of three must cover a third of the sample.
        let covers_third =
            |term: &&UnateTerm| 3 * term.sampled_minterm_count >= sample_masks[phase].count_ones();
        let mut remaining_checks = MAX_OR3_CHECKS;
        for (i, a) in terms
            .iter()
            .take_while(covers_third)
            .enumerate()
            .take(MAX_OR3_FIRST_TERMS)
        {
            for (j, b) in terms.iter().enumerate().skip(i + 1) {
                for c in terms[j + 1..]
                    .iter()
                    .filter(|c| a.sample | b.sample | c.sample == sample_masks[phase])
                {
                    if remaining_checks == 0 || self.get_remaining_literals() < 3 {
                        return;
                    }
                    remaining_checks -= 1;

                    let sum = self.get_truth_table(a.factors[0])
                        | self.get_truth_table(b.factors[0])
                        | self.get_truth_table(c.factors[0]);
                    if !care_sets[phase].intersects_with(&sum, true) {
                        self.emit_formula(phase, &[a.factors, b.factors, c.factors]);
                    }
                }
            }
        }
    }
}
