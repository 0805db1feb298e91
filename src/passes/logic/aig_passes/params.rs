//! The acceptance criteria of the AIG passes.

/// Which replacements a pass accepts, by the number of gates that they save.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GainPolicy {
    PositiveGain,
    /// Also accepts replacements that save no gates. They perturb the structure, which exposes
    /// gains to later replacements.
    AllowZeroGain,
}

/// Whether a pass may increase the level of a node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DepthPolicy {
    Unconstrained,
    Preserve,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct PassParams {
    /// The minimum number of gates that a replacement must save.
    pub min_gain: i32,
    pub preserve_depth: bool,
}

impl PassParams {
    pub fn new(gain_policy: GainPolicy, depth_policy: DepthPolicy) -> Self {
        Self {
            min_gain: i32::from(gain_policy == GainPolicy::PositiveGain),
            preserve_depth: depth_policy == DepthPolicy::Preserve,
        }
    }
}
