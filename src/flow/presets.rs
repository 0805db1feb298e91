//! The effort presets, and the parameters that they give each pass.

use super::params::{Effort, SynthesisParams};
use crate::passes::datapath::{SelectionParams, SizeSweepParams};
use crate::passes::mapping::MappingParams;

/// When technology-independent optimization runs before mapping.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LogicOptimization {
    Never,
    /// Unless a sample of a large netlist shows no gain.
    WhereProfitable,
    Always,
}

pub(super) struct EffortPreset {
    /// The number of AIG nodes that timing-driven architecture selection may map in all. Each trial maps the whole
    /// circuit, so this bounds the time on large designs.
    selection_node_budget: usize,
    /// Library architectures, such as the rows of a memory, are often irredundant, so a specification may skip it.
    pub specification_logic: LogicOptimization,
    /// Logic optimization is the purpose of a job on a netlist.
    pub netlist_logic: LogicOptimization,
    /// The mapper's rounds of exact-area recovery. Each takes about as long as the first mapping, and gains less.
    exact_area_rounds: usize,
    /// Whether the best netlist is annealed, which takes seconds even on a small circuit.
    pub anneals: bool,
    /// Whether transistor synthesis also maps to static gates alone, which takes a second run of the flow.
    pub tries_static_mapping: bool,
    /// For `--remember`: the largest width at which a block type is solved again.
    sweep_max_size: i64,
    /// For `--remember`: the total number of gates in all those sizes of one block type.
    sweep_gate_budget: u64,
}

const LOW: EffortPreset = EffortPreset {
    selection_node_budget: 200_000,
    specification_logic: LogicOptimization::Never,
    netlist_logic: LogicOptimization::Never,
    exact_area_rounds: 2,
    anneals: false,
    tries_static_mapping: false,
    sweep_max_size: 32,
    sweep_gate_budget: 10_000,
};

const NORMAL: EffortPreset = EffortPreset {
    selection_node_budget: 2_000_000,
    specification_logic: LogicOptimization::WhereProfitable,
    netlist_logic: LogicOptimization::Always,
    exact_area_rounds: 3,
    anneals: false,
    tries_static_mapping: true,
    sweep_max_size: 128,
    sweep_gate_budget: 100_000,
};

const HIGH: EffortPreset = EffortPreset {
    selection_node_budget: 20_000_000,
    specification_logic: LogicOptimization::Always,
    netlist_logic: LogicOptimization::Always,
    exact_area_rounds: 8,
    anneals: true,
    tries_static_mapping: true,
    sweep_max_size: 512,
    sweep_gate_budget: 2_000_000,
};

impl SynthesisParams {
    pub(super) fn get_preset(&self) -> &'static EffortPreset {
        match self.effort {
            Effort::Low => &LOW,
            Effort::Normal => &NORMAL,
            Effort::High => &HIGH,
        }
    }

    pub(super) fn to_selection_params(self) -> SelectionParams {
        SelectionParams {
            goal: self.get_goal(),
            node_budget: self.get_preset().selection_node_budget,
        }
    }

    pub(crate) fn to_mapping_params(self) -> MappingParams {
        MappingParams {
            required_time: self.get_goal().get_required_time(),
            delay_relaxation: 1.0,
            exact_area_rounds: self.get_preset().exact_area_rounds,
            seed: self.seed,
        }
    }

    pub fn to_size_sweep_params(self) -> SizeSweepParams {
        SizeSweepParams {
            is_timing_driven: self.get_goal().is_timing_driven(),
            max_size: self.get_preset().sweep_max_size,
            gate_budget: self.get_preset().sweep_gate_budget,
        }
    }
}
