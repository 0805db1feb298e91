//! Finds free paper for the plates on which a simulation shows its values.

use itertools::{Itertools, iproduct};

use super::marks::text_width;
use super::{Bounds, LABEL_SIZE, Mark, Scene, Spot, spot};
use crate::elaboration::Point;

const PLATE_HEIGHT: f32 = 1.3;
const PLATE_PADDING: f32 = 0.6;
/// From the middle line of a wire.
const CLEARANCE: f32 = 0.3;
/// In grid steps. A plate that moved further would seem to belong to something else.
const MAX_SHIFT: i8 = 3;
/// How far beyond the area a plate of ordinary length may reach.
const MARGIN: f32 = 20.0;

/// What is taken in one area of a sheet.
pub struct Room {
    area: Bounds,
    taken: Vec<Bounds>,
    /// The shortest first.
    shifts: Vec<Spot>,
}

impl Room {
    pub fn new(scene: &Scene, area: Bounds) -> Self {
        let near = area.grown(MARGIN);
        let wires = scene
            .nets
            .iter()
            .filter(|net| net.bounds.intersects(near))
            .flat_map(|net| &net.segments);
        let marks = scene
            .figures
            .iter()
            .filter(|figure| figure.bounds.intersects(near))
            .flat_map(|it| &it.marks);
        let taken = wires
            .map(|ends| Bounds::around(*ends).grown(CLEARANCE))
            .chain(marks.map(Mark::bounds))
            .collect();
        let half_steps = || (-2 * MAX_SHIFT..=2 * MAX_SHIFT).map(|count| f32::from(count) / 2.0);
        let shifts = iproduct!(half_steps(), half_steps()).map(|(x, y)| spot(x, y));
        Self {
            area,
            taken,
            shifts: shifts
                .sorted_by(|a, b| a.x.hypot(a.y).total_cmp(&b.x.hypot(b.y)))
                .collect(),
        }
    }

    /// A plate for `text` that extends from `at` in a direction, or the nearest free one if that is taken
    /// or would be cut off by a side of the area.
    pub fn claim_plate(&mut self, text: &str, at: Spot, direction: Point) -> Bounds {
        let half = spot(
            (text_width(text, LABEL_SIZE) + PLATE_PADDING) / 2.0,
            PLATE_HEIGHT / 2.0,
        );
        let mut center = spot(
            at.x + half.x * direction.x as f32,
            at.y + half.y * direction.y as f32,
        );
        if self.area.contains(at) {
            center.x = center
                .x
                .min(self.area.max.x - half.x)
                .max(self.area.min.x + half.x);
        }
        let plate = |shift: &Spot| {
            Bounds::around([-1.0, 1.0].map(|side| {
                spot(
                    center.x + shift.x + side * half.x,
                    center.y + shift.y + side * half.y,
                )
            }))
        };
        let wanted = plate(&Spot::default());
        let near = self
            .taken
            .iter()
            .filter(|it| it.intersects(wanted.grown(MAX_SHIFT.into())))
            .collect_vec();
        let reach = wanted.min.x.min(self.area.min.x)..=wanted.max.x.max(self.area.max.x);
        let mut uncut = self
            .shifts
            .iter()
            .map(plate)
            .filter(|it| reach.contains(&it.min.x) && reach.contains(&it.max.x));
        let free = uncut.find(|plate| !near.iter().any(|it| it.intersects(*plate)));
        let claimed = free.unwrap_or(wanted);
        self.taken.push(claimed);
        claimed
    }
}
