//! Block recognition (Hall's Analysis): recovers the word-level blocks that a gate-level netlist implements.
//!
//! Recognizers propose candidate blocks from structure and random simulation, and never from net names. A selection
//! step then covers the netlist with candidates, and every block in the result is proved equivalent to its gates.

mod adder_extraction;
mod adder_trees;
mod block_selection;
mod carry_chains;
mod conjunctions;
mod decision_lists;
mod improvable_blocks;
mod library_blocks;
mod multiplexers;
mod multipliers;
mod net_names;
mod operators;
mod priority_encoders;
mod proof_search;
mod registers;
mod result;
mod schedule;
mod search;
mod shifters;
mod signature_table;
mod specification;
mod word_layout;
mod words;

pub use adder_extraction::find_adder_claims;
pub use block_selection::RecognizedBlock;
pub(crate) use improvable_blocks::recognize_improvable_blocks;
pub use net_names::format_concatenation;
pub use operators::convert_adders_to_operators;
pub use proof_search::PROOF_SEARCH;
pub use result::{BlockGroup, PinNets, RecognitionOrigin, RecognitionResult};
pub use schedule::recognize_blocks;
pub use specification::{SpecificationVerdict, UnprovedRegion};
