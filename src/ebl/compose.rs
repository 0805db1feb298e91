//! Composes the productions of a literal-dependency graph into one macrorule, by the EGGS generalization algorithm
//! (Mooney and Bennett, 1986) as given in Figure 7 of Acosta and Huhns (1988).

use compact_str::format_compact;
use indexmap::IndexSet;
use itertools::Itertools;

use super::plan::PlanLink;
use super::production::{Antecedent, AntecedentKind, Production};
use super::term::{Term, TermOperation};
use super::type_lattice::TypeLattice;
use super::unify::Substitution;
use crate::base::Name;

/// Composes `steps` along `links` into one production. Returns `None` if the links are inconsistent.
pub fn compose_macrorule(
    steps: &[Production],
    links: &[PlanLink],
    lattice: &TypeLattice,
) -> Option<Production> {
    let composer = MacroruleComposer::new(steps, lattice);
    let mut graph = composer.create_empty_graph()?;
    for link in links.iter().sorted() {
        graph = composer.try_add_link(&graph, *link)?;
    }
    composer.build_macrorule(&graph)
}

/// Builds literal-dependency graphs over the steps of a plan, and the macrorule of each graph.
pub(super) struct MacroruleComposer<'a> {
    components: Vec<ComponentRule>,
    lattice: &'a TypeLattice,
}

/// A plan step with its variables renamed apart, and with each expression in a literal replaced by a variable that a
/// `Let` antecedent binds. Unification then copies only the variable, so the expression is still evaluated once.
struct ComponentRule {
    rule: Production,
    /// The `Let` antecedents that precede each antecedent of `rule`. The last entry precedes the consequents.
    let_bindings: Vec<Vec<Antecedent>>,
}

/// A consistent literal-dependency graph, with the most general unifier of all its links.
#[derive(Clone, Default)]
pub(super) struct LiteralDependencyGraph {
    pub links: Vec<PlanLink>,
    substitution: Substitution,
}

impl<'a> MacroruleComposer<'a> {
    pub fn new(steps: &[Production], lattice: &'a TypeLattice) -> Self {
        let components = steps
            .iter()
            .enumerate()
            .map(|(step_index, step)| ComponentRule::new(step, step_index))
            .collect();
        Self {
            components,
            lattice,
        }
    }

    /// Creates the graph with no links. Returns `None` if the type constraints on some variable are unsatisfiable.
    pub fn create_empty_graph(&self) -> Option<LiteralDependencyGraph> {
        let mut graph = LiteralDependencyGraph::default();
        for antecedent in self
            .components
            .iter()
            .flat_map(|component| &component.rule.antecedents)
        {
            if let AntecedentKind::HasType(type_name) = &antecedent.kind
                && let variable @ Term::Variable(_) = &antecedent.terms[0]
                && !graph
                    .substitution
                    .restrict_type(variable, type_name, self.lattice)
            {
                return None;
            }
        }
        Some(graph)
    }

    /// Returns `graph` with `link` added, if the result meets the three consistency conditions: an erased consequent
    /// has no later link, each antecedent has at most one source, and all links have a common unifier.
    pub fn try_add_link(
        &self,
        graph: &LiteralDependencyGraph,
        link: PlanLink,
    ) -> Option<LiteralDependencyGraph> {
        if link.from >= link.to {
            return None;
        }
        let source_rule = &self.components.get(link.from)?.rule;
        let target_rule = &self.components.get(link.to)?.rule;
        let consequent = source_rule.consequents.get(link.consequent)?;
        let antecedent = target_rule.antecedents.get(link.antecedent)?.as_literal()?;

        let conflicts_with_link = |other: &PlanLink| {
            let shares_source = (other.from, other.consequent) == (link.from, link.consequent);
            let shares_target = (other.to, other.antecedent) == (link.to, link.antecedent);
            (shares_source && self.is_erasing_link(link.min(*other))) || shares_target
        };
        if consequent.get_head() != antecedent.get_head()
            || graph.links.iter().any(conflicts_with_link)
        {
            return None;
        }

        let mut graph = graph.clone();
        graph.links.push(link);
        if !graph
            .substitution
            .unify_terms(antecedent, consequent, self.lattice)
        {
            return None;
        }
        Some(graph)
    }

    fn is_erasing_link(&self, link: PlanLink) -> bool {
        let rule = &self.components[link.to].rule;
        rule.is_erasing(&rule.antecedents[link.antecedent])
    }

    /// Builds the macrorule of `graph`: the antecedents without a link and the consequents that are not erased, under
    /// the graph's unifier. Returns `None` if a step always adds a fact that a later `UNLESS` forbids, or a term is too
    /// large.
    pub fn build_macrorule(&self, graph: &LiteralDependencyGraph) -> Option<Production> {
        let mut antecedents = Vec::new();
        // The consequents that are not yet erased, each with its step index and its position in that step.
        let mut live_consequents = Vec::<((usize, usize), &Term)>::new();
        for (step_index, component) in self.components.iter().enumerate() {
            let ComponentRule { rule, let_bindings } = component;
            for (position, antecedent) in rule.antecedents.iter().enumerate() {
                antecedents.extend(let_bindings[position].iter().cloned());
                let incoming_link = graph
                    .links
                    .iter()
                    .find(|link| (link.to, link.antecedent) == (step_index, position));
                match incoming_link {
                    Some(link) if self.is_erasing_link(*link) => {
                        live_consequents
                            .retain(|(source, _)| *source != (link.from, link.consequent));
                    }
                    Some(_) => {}
                    None => antecedents.push(antecedent.clone()),
                }

                // An `UNLESS` in the macrorule tests only the facts that exist before the macrorule fires, so each fact
                // that an earlier step adds needs an explicit `Mismatch` test.
                if let (AntecedentKind::Unless, [pattern]) =
                    (&antecedent.kind, &antecedent.terms[..])
                {
                    for &(_, consequent) in &live_consequents {
                        let mut substitution = graph.substitution.clone();
                        if substitution.unify_terms(pattern, consequent, self.lattice) {
                            let terms = [pattern.clone(), consequent.clone()];
                            antecedents.push(Antecedent::new(AntecedentKind::Mismatch, terms));
                        }
                    }
                }
            }

            antecedents.extend(let_bindings[rule.antecedents.len()].iter().cloned());
            for (position, consequent) in rule.consequents.iter().enumerate() {
                live_consequents.push(((step_index, position), consequent));
            }
        }

        let macrorule = Production {
            name: Name::default(),
            antecedents,
            consequents: live_consequents
                .into_iter()
                .map(|(_, term)| term.clone())
                .collect(),
            is_rewrite_rule: self
                .components
                .iter()
                .all(|component| component.rule.is_rewrite_rule),
        };
        self.simplify_rule(macrorule, &graph.substitution)
    }

    /// Applies `substitution` to `rule`, moves each type test to just after the antecedent that binds its variable, and
    /// canonicalizes the result. Returns `None` if a term is too large or an antecedent is unsatisfiable.
    fn simplify_rule(
        &self,
        mut rule: Production,
        substitution: &Substitution,
    ) -> Option<Production> {
        rule.antecedents.retain(|antecedent| {
            !matches!(
                (&antecedent.kind, &antecedent.terms[0]),
                (AntecedentKind::HasType(_), Term::Variable(_))
            )
        });
        for term in rule.iter_terms_mut() {
            if !substitution.is_within_size_limit(term) {
                return None;
            }
            *term = substitution.apply_to(term);
        }

        let mut bound_variables = IndexSet::<Name>::new();
        for antecedent in std::mem::take(&mut rule.antecedents) {
            if self.is_unsatisfiable(&antecedent, &bound_variables) {
                return None;
            }
            rule.antecedents.push(antecedent.clone());
            if antecedent.is_negative() {
                continue;
            }

            let (pattern, _) = antecedent.split_pattern_and_values();
            for name in pattern.into_iter().flat_map(Term::iter_variables) {
                if bound_variables.insert(name.clone()) {
                    for type_name in substitution.get_types(name) {
                        let kind = AntecedentKind::HasType(type_name.clone());
                        let variable = Term::Variable(name.clone());
                        rule.antecedents.push(Antecedent::new(kind, [variable]));
                    }
                }
            }
        }

        inline_single_uses(&mut rule);
        Some(canonicalize_variables(rule))
    }

    /// Whether `antecedent` is an `UNLESS(a = b)` that fails for all values of `bound_variables`.
    fn is_unsatisfiable(&self, antecedent: &Antecedent, bound_variables: &IndexSet<Name>) -> bool {
        if antecedent.kind != AntecedentKind::Mismatch {
            return false;
        }

        let skolemize_term = |term: &Term| {
            term.replace_subterms(&mut |subterm| match subterm {
                Term::Variable(name) if bound_variables.contains(name) => {
                    Some(Term::new_constant(subterm.to_string()))
                }
                _ => None,
            })
        };
        let pattern = skolemize_term(&antecedent.terms[0]);
        let value = skolemize_term(&antecedent.terms[1]);
        Substitution::default().unify_terms(&pattern, &value, self.lattice)
    }
}

impl ComponentRule {
    fn new(step: &Production, step_index: usize) -> Self {
        let mut rule = step.clone();
        for term in rule.iter_terms_mut() {
            *term = term.rename_variables(|name| format_compact!("{name}/{step_index}"));
        }

        let mut expression_count = 0;
        let mut extract_expressions = |terms: &mut [Term]| {
            let mut bindings = Vec::new();
            for term in terms {
                *term = term.replace_subterms(&mut |subterm| {
                    if !matches!(subterm, Term::Computed(..)) {
                        return None;
                    }
                    expression_count += 1;
                    let variable =
                        Term::Variable(format_compact!("{step_index}/{expression_count}/"));
                    bindings.push(Antecedent::new(
                        AntecedentKind::Let,
                        [variable.clone(), subterm.clone()],
                    ));
                    Some(variable)
                });
            }
            bindings
        };

        let mut let_bindings = Vec::with_capacity(rule.antecedents.len() + 1);
        for antecedent in &mut rule.antecedents {
            if antecedent.as_literal().is_some() || antecedent.kind == AntecedentKind::Unless {
                let_bindings.push(extract_expressions(&mut antecedent.terms));
            } else {
                let_bindings.push(Vec::new());
            }
        }
        let_bindings.push(extract_expressions(&mut rule.consequents));
        Self { rule, let_bindings }
    }
}

/// Inlines each `Let` antecedent whose variable has exactly one use, if that use is later and is not inside an
/// expression. A value that calls `fresh()` is not inlined, so that constants are created in the same order.
fn inline_single_uses(rule: &mut Production) {
    for position in (0..rule.antecedents.len()).rev() {
        let Antecedent {
            kind: AntecedentKind::Let,
            terms,
        } = rule.antecedents[position].clone()
        else {
            continue;
        };
        let [variable @ Term::Variable(_), value] = &terms[..] else {
            continue;
        };

        let count_occurrences = |term: &Term| {
            term.iter_subterms()
                .filter(|subterm| *subterm == variable)
                .count()
        };
        // The `Let` itself is one of the two occurrences.
        if rule.iter_terms().map(count_occurrences).sum::<usize>() != 2 {
            continue;
        }
        let is_used_earlier = rule.antecedents[..position]
            .iter()
            .flat_map(|antecedent| &antecedent.terms)
            .any(|term| count_occurrences(term) > 0);
        if is_used_earlier {
            continue;
        }
        let is_used_in_expression = rule
            .iter_terms()
            .flat_map(Term::iter_subterms)
            .any(|term| matches!(term, Term::Computed(..)) && count_occurrences(term) > 0);
        let calls_fresh = value
            .iter_subterms()
            .any(|term| matches!(term, Term::Computed(TermOperation::Fresh, _)));
        if is_used_in_expression || calls_fresh {
            continue;
        }

        rule.antecedents.remove(position);
        for term in rule.iter_terms_mut() {
            *term =
                term.replace_subterms(&mut |subterm| (subterm == variable).then(|| value.clone()));
        }
    }
}

/// Renames the variables to `?x1`, `?x2`, ... in order of occurrence, so that alpha-equivalent rules compare equal.
fn canonicalize_variables(mut rule: Production) -> Production {
    let mut names = IndexSet::new();
    for term in rule.iter_terms_mut() {
        *term = term.rename_variables(|name| {
            let (index, _) = names.insert_full(name.clone());
            format_compact!("x{}", index + 1)
        });
    }
    rule
}
