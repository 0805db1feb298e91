//! The symbolic drive of a net: the conditions, over the inputs and the state, under which it is
//! driven to each value at each strength.

use smallvec::SmallVec;

use super::window::MAX_LEAVES;
use crate::aig::{Aig, Lit, Node};
use crate::ir::{Strength, SwitchEdge};

/// Each pair of conditions is indexed by the driven value: 0, then 1.
#[derive(Clone, Debug, Default)]
pub(super) struct NetDrive {
    /// A path of strong transistors conducts the value.
    strong: [Lit; 2],
    /// A weak path conducts the value, and no strong path drives the net.
    weak: [Lit; 2],
    /// The net has the value at the full rail voltage, without a threshold drop.
    full_swing: [Lit; 2],
    /// The most transistors in series on a path to the net, whether or not the path can conduct.
    pub series_depth: usize,
    /// The gate and source nodes that the conditions are built from. The list is incomplete if it
    /// has more than [`MAX_LEAVES`] entries.
    pub support: SmallVec<[Node; 6]>,
}

impl NetDrive {
    /// Creates the drive of a net that always carries `value`, strongly and at full swing.
    pub fn new_ideal(value: Lit, series_depth: usize) -> Self {
        let conditions = [!value, value];
        let mut support = SmallVec::new();
        if !value.is_constant() {
            support.push(value.node());
        }
        Self {
            strong: conditions,
            weak: [Lit::FALSE; 2],
            full_swing: conditions,
            series_depth,
            support,
        }
    }

    /// Resolves the drive of a net from its incoming `edges`. Each edge comes with the condition
    /// under which it conducts, and with the drive of its source.
    pub fn from_edges(
        aig: &mut Aig,
        edges: impl IntoIterator<Item = (SwitchEdge, Lit, Self)>,
    ) -> Self {
        let mut drive = Self::default();
        for (edge, conducts, source) in edges {
            for value in [false, true] {
                let index = usize::from(value);
                let is_source_driven = source.create_driven_condition(aig, value);
                let [strong, weak] = match edge.strength {
                    Strength::Strong => [source.strong[index], source.weak[index]],
                    Strength::Weak => [Lit::FALSE, is_source_driven],
                };
                let full_swing = if edge.passes_full_swing(value) {
                    source.full_swing[index]
                } else {
                    Lit::FALSE
                };

                for (condition, source_condition) in [
                    (&mut drive.strong[index], strong),
                    (&mut drive.weak[index], weak),
                    (&mut drive.full_swing[index], full_swing),
                ] {
                    let path_condition = aig.create_and(conducts, source_condition);
                    *condition = aig.create_or(*condition, path_condition);
                }
            }

            let path_depth = source.series_depth + usize::from(edge.gate.is_some());
            drive.series_depth = drive.series_depth.max(path_depth);
            for node in source.support {
                drive.add_support_node(node);
            }
            if !conducts.is_constant() {
                drive.add_support_node(conducts.node());
            }
        }

        // A strong path overrides every weak path.
        let is_strong = drive.create_strong_condition(aig);
        for value in [false, true] {
            let index = usize::from(value);
            drive.weak[index] = aig.create_and(drive.weak[index], !is_strong);
            let is_driven = drive.create_driven_condition(aig, value);
            drive.full_swing[index] = aig.create_and(drive.full_swing[index], is_driven);
        }
        drive
    }

    fn add_support_node(&mut self, node: Node) {
        if self.support.len() <= MAX_LEAVES && !self.support.contains(&node) {
            self.support.push(node);
        }
    }

    /// Creates the condition that one of the strongest conducting paths carries `value`.
    pub fn create_driven_condition(&self, aig: &mut Aig, value: bool) -> Lit {
        let index = usize::from(value);
        aig.create_or(self.strong[index], self.weak[index])
    }

    pub fn create_strong_condition(&self, aig: &mut Aig) -> Lit {
        aig.create_or(self.strong[0], self.strong[1])
    }

    pub fn create_floating_condition(&self, aig: &mut Aig) -> Lit {
        let [low, high] = [false, true].map(|value| self.create_driven_condition(aig, value));
        aig.create_and(!low, !high)
    }

    pub fn create_contention_condition(&self, aig: &mut Aig) -> Lit {
        let [low, high] = [false, true].map(|value| self.create_driven_condition(aig, value));
        aig.create_and(low, high)
    }

    /// Creates the condition that the net is driven to `value` only through a threshold drop.
    pub fn create_degraded_condition(&self, aig: &mut Aig, value: bool) -> Lit {
        let is_driven = self.create_driven_condition(aig, value);
        aig.create_and(is_driven, !self.full_swing[usize::from(value)])
    }
}
