//! Computes the area cost of each resynthesized formula under each of its gate templates, and keeps
//! the cheapest candidate that meets the required times.

use smallvec::SmallVec;

use super::candidate::{GainClass, ResubCandidate};
use super::gate_library::{GateTemplate, TemplateCache};
use super::network::ResubNetwork;
use super::timing::ResubTiming;
use crate::aig::{Lit, Node, NodeMarks};
use crate::passes::logic::resynthesis::{Formula, FormulaEvaluator, ProductTerm};

/// The formulas evaluated per search; bounds the time spent on one gate.
const MAX_FORMULAS: u32 = 24;
/// A cost of at least this fraction of the best cost is a tie, which absorbs rounding errors.
const TIE_COST_RATIO: f32 = 0.9999;

/// Selects a replacement for `root`, whose MFFC must be dereferenced in `network`.
pub(super) struct ResubEvaluator<'a> {
    pub network: &'a ResubNetwork<'a>,
    pub timing: Option<&'a ResubTiming>,
    pub divisors: &'a [Node],
    pub node_costs: &'a mut NodeMarks<f32>,
    /// A per-thread cache in front of the library's mutex-protected one.
    pub template_cache: &'a mut TemplateCache,
    pub random: &'a mut fastrand::Rng,
    pub root: Node,
    /// The maximum area cost of a candidate. It decreases to the cost of each accepted candidate.
    pub cost_limit: f32,
    pub formula_count: u32,
    pub best: Option<ResubCandidate>,
    /// The number of candidates tied for the lowest cost. Reservoir sampling picks `best` among
    /// them.
    pub tie_count: u32,
}

impl FormulaEvaluator for ResubEvaluator<'_> {
    fn get_literal_limit(&self) -> usize {
        if self.formula_count < MAX_FORMULAS {
            self.network.library.get_max_literals(self.cost_limit)
        } else {
            0
        }
    }

    fn evaluate_formula(&mut self, formula: &Formula) {
        let network = self.network;
        let library = network.library;
        let (key, canonical_formula, inputs) = self.canonicalize_formula(formula);

        // The cost of each template literal: both polarities of the constant, then of each input.
        let mut literal_costs = SmallVec::<[f32; 18]>::from_slice(&[0.0; 2]);
        for &input in &inputs {
            literal_costs.push(network.compute_literal_cost(input, self.node_costs));
            literal_costs.push(network.compute_literal_cost(!input, self.node_costs));
        }
        let min_input_cost: f32 = literal_costs
            .chunks(2)
            .map(|costs| costs[0].min(costs[1]))
            .sum();
        if min_input_cost > self.cost_limit {
            return;
        }
        self.formula_count += 1;

        let templates = self
            .template_cache
            .entry(key)
            .or_insert_with(|| library.get_templates(key, &canonical_formula, inputs.len()))
            .clone();
        let mut candidate = ResubCandidate {
            root: self.root,
            inputs,
            templates,
            template_index: 0,
            inverted: formula.0[0].inverts_suffix,
            gain_class: GainClass::NoGain,
        };
        for template_index in 0..candidate.templates.len() {
            candidate.template_index = template_index;
            let cost = self.compute_template_cost(
                &candidate.templates[template_index],
                candidate.inverted,
                &literal_costs,
            );
            if cost <= self.cost_limit
                && self
                    .timing
                    .is_none_or(|timing| timing.meets_required_time(&candidate, library))
                && self.changes_structure(&candidate)
            {
                if cost < self.cost_limit * TIE_COST_RATIO {
                    self.tie_count = 0;
                }
                self.tie_count += 1;
                self.cost_limit = cost;
                if self.random.u32(..self.tie_count) == 0 {
                    self.best = Some(candidate.clone());
                }
            }
        }
    }
}

impl ResubEvaluator<'_> {
    /// Returns the area of `template`, of the literals that it reads, and of providing each
    /// polarity of the root that is referenced. `literal_costs` is indexed by template literal.
    #[inline]
    fn compute_template_cost(
        &self,
        template: &GateTemplate,
        inverted: bool,
        literal_costs: &[f32],
    ) -> f32 {
        let output = template.output ^ inverted;
        let is_root_referenced =
            |inverted: bool| self.network.is_referenced(self.root.to_lit() ^ inverted);
        let output_cost = if template.gates.is_empty() {
            if is_root_referenced(false) && is_root_referenced(true) {
                literal_costs[output.index()].max(literal_costs[(!output).index()])
            } else {
                literal_costs[(output ^ is_root_referenced(true)).index()]
            }
        } else if is_root_referenced(!output.is_inverted()) {
            self.network.library.inverter_area
        } else {
            0.0
        };
        let input_cost: f32 = template
            .inputs
            .iter()
            .map(|lit| literal_costs[lit.index()])
            .sum();
        template.area + output_cost + input_cost
    }

    /// Renumbers the divisors of `formula` from node 1 in order of first occurrence, each positive
    /// there, and drops the output inversion. Returns a key that identifies the canonical formula,
    /// that formula, and the network literal of each of its nodes.
    fn canonicalize_formula(&self, formula: &Formula) -> (u64, Formula, SmallVec<[Lit; 8]>) {
        let mut inputs = SmallVec::<[Lit; 8]>::new();
        let mut intern_literal = |lit: Lit| {
            let divisor = self.divisors[lit.node().index()].to_lit() ^ lit.is_inverted();
            let index = match inputs
                .iter()
                .position(|input| input.node() == divisor.node())
            {
                Some(index) => index,
                None => {
                    inputs.push(divisor);
                    inputs.len() - 1
                }
            };
            Node(1 + index as u32).to_lit() ^ (inputs[index] != divisor)
        };

        // After a leading 1, the key has two flag bits per term and four bits per literal.
        let mut key = 1;
        let mut canonical_formula = Formula::default();
        for (term_index, term) in formula.0.iter().enumerate() {
            let factors = term.factors.map(&mut intern_literal);
            let inverts_suffix = term.inverts_suffix && term_index > 0;
            let is_pair = factors[0] != factors[1];
            key = key << 2 | u64::from(is_pair) << 1 | u64::from(inverts_suffix);
            for lit in &factors[..1 + usize::from(is_pair)] {
                key = key << 4 | u64::from(lit.0);
            }
            canonical_formula.0.push(ProductTerm {
                factors,
                inverts_suffix,
            });
        }
        (key, canonical_formula, inputs)
    }

    /// Whether `candidate` differs structurally from the existing gates of the root.
    fn changes_structure(&self, candidate: &ResubCandidate) -> bool {
        // A gate that does not exist in the network maps to the constant.
        let mut last_match = None;
        candidate.build_gates(&candidate.inputs, |gate| {
            let has_existing_inputs = gate.inputs().iter().all(|input| !input.is_constant());
            last_match = if has_existing_inputs {
                self.network.find_gate(&gate)
            } else {
                None
            };
            last_match.map_or(Lit::FALSE, Node::to_lit)
        });
        last_match != Some(self.root)
    }
}
