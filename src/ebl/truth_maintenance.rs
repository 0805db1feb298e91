//! Justification-based truth maintenance (Doyle, 1979): computes which data are believed from their justifications.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::base::Name;

/// Named data and their justifications. A datum is IN (believed) if it is not retracted and all supporters of one of
/// its justifications are IN. Otherwise it is OUT.
///
/// ```
/// let mut tms = akin::ebl::TruthMaintenance::default();
/// tms.add_justification("rule", []);
/// tms.add_justification("macrorule", ["rule"]);
/// assert_eq!(tms.find_dependents("rule"), ["macrorule"]);
/// tms.retract_datum("rule");
/// assert!(!tms.compute_believed().contains("macrorule"));
/// tms.restore_datum("rule");
/// assert!(tms.compute_believed().contains("macrorule"));
/// ```
#[derive(Clone, Debug, Default)]
pub struct TruthMaintenance {
    data: IndexMap<Name, Datum, FxBuildHasher>,
    justifications: Vec<Justification>,
}

#[derive(Clone, Debug, Default)]
struct Datum {
    is_retracted: bool,
    /// The indices of the justifications that have this datum as a supporter.
    supported_justifications: Vec<usize>,
}

#[derive(Clone, Debug)]
struct Justification {
    datum: usize,
    supporter_count: usize,
}

impl TruthMaintenance {
    /// Justifies the datum `name` by the conjunction of `supporters`. With no supporters, the datum is a premise.
    pub fn add_justification<'a>(
        &mut self,
        name: &str,
        supporters: impl IntoIterator<Item = &'a str>,
    ) {
        let mut justification = Justification {
            datum: self.intern_datum(name),
            supporter_count: 0,
        };
        for supporter in supporters {
            let supporter = self.intern_datum(supporter);
            self.data[supporter]
                .supported_justifications
                .push(self.justifications.len());
            justification.supporter_count += 1;
        }
        self.justifications.push(justification);
    }

    pub fn retract_datum(&mut self, name: &str) {
        let datum = self.intern_datum(name);
        self.data[datum].is_retracted = true;
    }

    pub fn restore_datum(&mut self, name: &str) {
        let datum = self.intern_datum(name);
        self.data[datum].is_retracted = false;
    }

    /// The data that are IN. Support is well-founded: data that are supported only by one another are OUT.
    pub fn compute_believed(&self) -> FxHashSet<&str> {
        self.compute_believed_without(None)
    }

    /// The other data that would become OUT if `name` were retracted, in insertion order.
    pub fn find_dependents(&self, name: &str) -> Vec<&str> {
        let believed_before = self.compute_believed();
        let believed_after = self.compute_believed_without(Some(name));
        self.data
            .keys()
            .map(Name::as_str)
            .filter(|datum| {
                *datum != name && believed_before.contains(datum) && !believed_after.contains(datum)
            })
            .collect()
    }

    /// Computes the data that are IN by forward propagation from the premises, with `excluded` treated as retracted.
    fn compute_believed_without(&self, excluded: Option<&str>) -> FxHashSet<&str> {
        let mut missing_supporter_counts: Vec<usize> = self
            .justifications
            .iter()
            .map(|justification| justification.supporter_count)
            .collect();
        let mut valid_justifications: Vec<usize> = (0..self.justifications.len())
            .filter(|index| missing_supporter_counts[*index] == 0)
            .collect();

        let mut believed = FxHashSet::default();
        while let Some(index) = valid_justifications.pop() {
            let (name, datum) = self
                .data
                .get_index(self.justifications[index].datum)
                .expect("every justified datum is interned");
            if datum.is_retracted || excluded == Some(name) {
                continue;
            }
            if believed.insert(name.as_str()) {
                for &supported in &datum.supported_justifications {
                    missing_supporter_counts[supported] -= 1;
                    if missing_supporter_counts[supported] == 0 {
                        valid_justifications.push(supported);
                    }
                }
            }
        }
        believed
    }

    fn intern_datum(&mut self, name: &str) -> usize {
        match self.data.get_index_of(name) {
            Some(index) => index,
            None => self.data.insert_full(name.into(), Datum::default()).0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_dependents_ignores_circular_justifications() {
        let mut tms = TruthMaintenance::default();
        for (name, supporters) in [
            ("a", ""),
            ("b", ""),
            ("c", "a"),
            ("c", "b"),
            ("d", "a c"),
            ("d", "e"),
            ("e", "d"),
        ] {
            tms.add_justification(name, supporters.split_whitespace());
        }
        assert_eq!(tms.find_dependents("a"), ["d", "e"]);
        assert!(tms.find_dependents("b").is_empty());
    }
}
