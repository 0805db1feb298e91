//! The inputs that every stage of a synthesis job shares.

use super::params::SynthesisParams;
use crate::base::JobControl;
use crate::passes::mapping::CellTable;
use crate::rules::Grammar;

#[derive(Clone, Copy)]
pub struct SynthesisContext<'a> {
    pub grammar: &'a Grammar,
    pub cell_table: &'a CellTable,
    pub params: SynthesisParams,
    pub control: &'a JobControl,
}
