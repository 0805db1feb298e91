//! First-order unification (Robinson, 1965) with an occurs check, extended with type constraints on variables.

use rustc_hash::FxHashMap;

use super::term::Term;
use super::type_lattice::TypeLattice;
use crate::base::Name;

/// The most subterms in a term after substitution. It is far above the size of handwritten rules, and stops rules that
/// grow a term exponentially.
pub(super) const MAX_TERM_SIZE: usize = 500;

/// Variable bindings and type constraints. A failed unification leaves partial bindings, so clone it to backtrack.
#[derive(Clone, Debug, Default)]
pub struct Substitution {
    values: FxHashMap<Name, Term>,
    types: FxHashMap<Name, Vec<Name>>,
}

impl Substitution {
    pub fn apply_to(&self, term: &Term) -> Term {
        term.replace_subterms(&mut |term| match term {
            Term::Variable(name) => self.values.get(name).map(|value| self.apply_to(value)),
            _ => None,
        })
    }

    /// Whether [`Self::apply_to`] would give at most `MAX_TERM_SIZE` subterms. The check stops at that limit.
    pub fn is_within_size_limit(&self, term: &Term) -> bool {
        let mut stack = vec![term];
        let mut subterm_count = 0;
        while let Some(subterm) = stack.pop() {
            subterm_count += 1;
            if subterm_count > MAX_TERM_SIZE {
                return false;
            }
            stack.extend(self.resolve_variable(subterm).get_arguments());
        }
        true
    }

    /// The types that an unbound variable must have.
    pub fn get_types(&self, variable: &Name) -> &[Name] {
        self.types.get(variable).map_or(&[], Vec::as_slice)
    }

    /// Extends the substitution to the most general unifier of `first` and `second`. Returns false if there is none.
    pub fn unify_terms(&mut self, first: &Term, second: &Term, lattice: &TypeLattice) -> bool {
        let first = self.resolve_variable(first).clone();
        let second = self.resolve_variable(second).clone();
        match (first, second) {
            (first, second) if first == second => true,
            (Term::Variable(name), value) | (value, Term::Variable(name)) => {
                self.bind_variable(name, value, lattice)
            }
            (
                Term::Symbol(first_name, first_arguments),
                Term::Symbol(second_name, second_arguments),
            ) if first_name == second_name && first_arguments.len() == second_arguments.len() => {
                first_arguments
                    .iter()
                    .zip(second_arguments.iter())
                    .all(|(first, second)| self.unify_terms(first, second, lattice))
            }
            _ => false,
        }
    }

    /// Constrains `term` to have `required_type`. Returns false if it cannot have that type.
    pub fn restrict_type(
        &mut self,
        term: &Term,
        required_type: &Name,
        lattice: &TypeLattice,
    ) -> bool {
        let Term::Variable(name) = self.resolve_variable(term).clone() else {
            return lattice.is_instance(required_type, self.resolve_variable(term));
        };

        let required_types = [self.get_types(&name), std::slice::from_ref(required_type)].concat();
        let Some(meet) = lattice.compute_meet(&required_types) else {
            return false;
        };
        self.types.insert(name, meet);
        true
    }

    /// Binds `name` to `value`, and transfers its type constraints to `value`. Returns false if `value` is too large,
    /// contains `name` (the occurs check) or violates a constraint.
    fn bind_variable(&mut self, name: Name, value: Term, lattice: &TypeLattice) -> bool {
        if !self.is_within_size_limit(&value) {
            return false;
        }
        if self
            .apply_to(&value)
            .iter_variables()
            .any(|variable| *variable == name)
        {
            return false;
        }

        let required_types = self.types.remove(&name).unwrap_or_default();
        let is_well_typed = required_types
            .iter()
            .all(|required_type| self.restrict_type(&value, required_type, lattice));
        self.values.insert(name, value);
        is_well_typed
    }

    fn resolve_variable<'a>(&'a self, mut term: &'a Term) -> &'a Term {
        while let Term::Variable(name) = term
            && let Some(value) = self.values.get(name)
        {
            term = value;
        }
        term
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unify_texts(first: &str, second: &str) -> Option<String> {
        let first: Term = first.parse().unwrap();
        let second: Term = second.parse().unwrap();
        let mut substitution = Substitution::default();
        if !substitution.unify_terms(&first, &second, &TypeLattice::default()) {
            return None;
        }
        Some(substitution.apply_to(&first).to_string())
    }

    #[test]
    fn unify_terms_finds_most_general_unifier() {
        assert_eq!(
            unify_texts("P(?x, f(?x))", "P(A, ?y)").unwrap(),
            "P(A, f(A))"
        );
        assert_eq!(unify_texts("P(?x, ?x)", "P(A, B)"), None);
        assert_eq!(unify_texts("P(?x, f(?x))", "P(?y, ?y)"), None);
    }
}
