//! A netlist beside the tree of the blocks that it implements.

mod drawing;
mod view;

use std::sync::Arc;

use drawing::{Drawing, Owner, Tree};

use super::App;
use super::canvas::Aim;
use super::dialogs::Dialog;
use super::jobs::Manner;
use crate::base::JobControl;

const EXPLAINING: &str = "Explaining";
const DRAWING: &str = "Drawing the blocks";

/// None of these closes the dialog.
#[derive(Clone, Debug)]
pub enum ExplainAction {
    /// Shows the justification, and brings the gates into view if it `reveals`.
    Select {
        owner: Owner,
        reveals: bool,
    },
    /// Folds or unfolds this row of the tree.
    Toggle(usize),
    ShowBlocks(bool),
    OpenAsDesign,
}

/// An explanation, and how far the user has unfolded it.
pub struct Reading {
    tree: Arc<Tree>,
    is_unfolded: Vec<bool>,
    selected: Option<Owner>,
    shows_blocks: bool,
    gates: Drawing,
    /// Has the folded blocks in the place of their gates.
    blocks: Drawing,
}

impl Reading {
    /// The rows whose parents are all unfolded.
    fn visible_rows(&self) -> Vec<usize> {
        (0..self.tree.rows.len())
            .filter(|row| self.shown_as(*row) == *row)
            .collect()
    }

    /// The outermost folded block around a row, or else the row itself.
    fn shown_as(&self, row: usize) -> usize {
        self.tree
            .lineage(row)
            .filter(|it| !self.is_unfolded[*it])
            .last()
            .unwrap_or(row)
    }

    fn drawing(&mut self) -> &mut Drawing {
        if self.shows_blocks {
            &mut self.blocks
        } else {
            &mut self.gates
        }
    }
}

impl App {
    pub(super) fn explain(&mut self) -> Result<(), String> {
        let (workspace, libraries) = (self.workspace.clone(), self.libraries());
        let tab = self.tab_mut()?;
        tab.require_no_problems()?;
        let circuit = tab.prepare_behavior(&libraries);
        let work = move |control: &JobControl| {
            let tree = Tree::of(
                workspace
                    .explain(&circuit()?.flatten_hierarchy(), control)
                    .map_err(|it| it.to_string())?,
            );
            control.report_progress("laying out", 1.0);
            let is_unfolded = vec![false; tree.rows.len()];
            let gates = Drawing::of_gates(&tree, &libraries);
            let blocks = Drawing::of_blocks(&tree, &is_unfolded, &libraries)?;
            let (selected, shows_blocks) =
                (tree.largest().map(Owner::Row), gates.picture.is_closed);
            Ok(Reading {
                tree: Arc::new(tree),
                is_unfolded,
                selected,
                shows_blocks,
                gates,
                blocks,
            })
        };
        self.jobs.cancel(DRAWING);
        self.jobs.spawn(
            (EXPLAINING, Manner::Cancellable),
            work,
            |app, reading: Result<Reading, String>| {
                (app.reading, app.dialog) = (Some(reading?), Some(Dialog::Explanation));
                Ok(())
            },
        );
        Ok(())
    }

    pub(super) fn dispatch_explanation(&mut self, action: ExplainAction) {
        let libraries = self.libraries();
        let Some(reading) = &mut self.reading else {
            return;
        };
        match action {
            ExplainAction::Select { owner, reveals } => {
                reading.selected = Some(owner);
                let drawing = reading.drawing();
                drawing.canvas.aim =
                    reveals.then(|| Aim::At(drawing.region(owner).grown(drawing::MARGIN)));
            }
            ExplainAction::ShowBlocks(shows_blocks) => reading.shows_blocks = shows_blocks,
            ExplainAction::Toggle(row) => {
                reading.is_unfolded[row] ^= true;
                reading.selected = Some(Owner::Row(row));
                let (tree, is_unfolded) = (reading.tree.clone(), reading.is_unfolded.clone());
                self.jobs.cancel(DRAWING);
                let draw =
                    move |_: &JobControl| Drawing::of_blocks(&tree, &is_unfolded, &libraries);
                self.jobs
                    .spawn((DRAWING, Manner::Shown), draw, |app, blocks| {
                        app.reading
                            .iter_mut()
                            .zip([blocks?])
                            .for_each(|(reading, blocks)| reading.blocks = blocks);
                        Ok(())
                    });
            }
            ExplainAction::OpenAsDesign => {
                let tree = reading.tree.clone();
                self.open_tab(move |workspace| {
                    let circuit = tree.explanation.to_circuit();
                    Ok((
                        format!("{} as blocks", circuit.name()),
                        workspace.circuit_document(circuit),
                    ))
                });
            }
        }
    }
}
