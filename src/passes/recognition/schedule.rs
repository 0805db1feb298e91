//! The entry point of block recognition, and the order in which the recognizers run.

use super::result::RecognitionResult;
use super::search::{BlockRecognizer, RecognitionEffort};
use crate::base::JobControl;
use crate::ir::Circuit;
use crate::rules::Grammar;

/// Each recognizer advances the reported progress by one step out of this many. The last steps are left for proofs.
const PROGRESS_STEP_COUNT: f32 = 12.0;

/// A progress message, and the recognizer that it describes.
type RecognizerStep<'a> = (&'static str, fn(&mut BlockRecognizer<'a>));

/// Returns the blocks that `netlist` is proved to implement. If `control` is cancelled, returns those found so far.
pub fn recognize_blocks(
    netlist: &Circuit,
    grammar: &Grammar,
    control: &JobControl,
) -> RecognitionResult {
    let bit_level = netlist.bit_blast();
    let mut recognizer = BlockRecognizer::new(
        netlist,
        &bit_level,
        grammar,
        RecognitionEffort::Thorough,
        control,
    );
    recognizer.run_recognizers();

    control.report_progress("proving blocks", 0.9);
    RecognitionResult::new(netlist.clone(), bit_level, recognizer)
}

impl<'a> BlockRecognizer<'a> {
    /// Collects the candidates. Order matters: later recognizers treat the outputs of earlier candidates as inputs.
    pub(crate) fn run_recognizers(&mut self) {
        // Blocks that synthesis may reimplement.
        let basic_steps: [RecognizerStep<'a>; 7] = [
            ("finding sums and products", Self::find_sums),
            ("finding registers", Self::find_registers),
            ("finding selections", Self::find_multiplexers),
            ("finding comparators", Self::find_decision_lists),
            ("finding equalities and decoders", Self::find_conjunctions),
            ("finding encoders", Self::find_decision_lists),
            ("lining up words", Self::find_words),
        ];
        // Blocks that only make a report more complete.
        let thorough_steps: [RecognizerStep<'a>; 3] = [
            (
                "finding counters and rows",
                Self::find_counters_and_cam_words,
            ),
            ("running the grammar backward", Self::find_library_blocks),
            ("finding small blocks", Self::find_small_blocks),
        ];
        let extra_steps = match self.effort {
            RecognitionEffort::Thorough => &thorough_steps[..],
            RecognitionEffort::Fast => &[],
        };

        for (step_index, (activity, run_step)) in basic_steps.iter().chain(extra_steps).enumerate()
        {
            self.control
                .report_progress(activity, step_index as f32 / PROGRESS_STEP_COUNT);
            self.reset_budget();
            run_step(self);
        }
    }
}
