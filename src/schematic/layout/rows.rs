//! Orders each column so that few wires cross, then sets heights so that many run straight.

use itertools::Itertools;

use super::Layers;

const ORDER_SWEEPS: usize = 12;
const HEIGHT_SWEEPS: usize = 9;
const LEFT: usize = 0;
const RIGHT: usize = 1;

impl Layers {
    /// Each column in the order of one sweep, with the side that the sweep has already passed.
    fn sweep(&self, number: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let (count, side) = (self.columns.len(), number % 2);
        (0..count).map(move |step| (if side == LEFT { step } else { count - 1 - step }, side))
    }

    /// The barycenter method, keeping the best order seen. Inputs keep their declared order unless another is better.
    pub(super) fn reduce_crossings(&mut self) {
        (0..self.columns.len()).for_each(|column| self.stack(column));
        let mut best = (usize::MAX, Vec::new());
        for number in 0..=ORDER_SWEEPS {
            for (column, side) in self.sweep(number) {
                let center = |index: &usize| {
                    let node = &self.nodes[*index];
                    let ends = node.links[side]
                        .iter()
                        .map(|link| i64::from(self.nodes[link.other].y + link.other_offset));
                    (16 * ends.sum::<i64>()).checked_div(node.links[side].len() as i64)
                };
                // A node with no link on this side stays behind the one before it.
                let centers = self.columns[column].iter().scan(i64::MIN, |last, index| {
                    *last = center(index).unwrap_or(*last);
                    Some((*last, *index))
                });
                self.columns[column] = centers
                    .sorted_by_key(|(center, _)| *center)
                    .map(|(_, index)| index)
                    .collect();
                self.stack(column);
            }
            let crossings = self.crossings();
            if crossings < best.0 {
                best = (crossings, self.columns.clone());
            }
        }
        self.columns = best.1;
        (0..self.columns.len()).for_each(|column| self.stack(column));
    }

    /// The least distance from the top of a column to the top of each of its nodes.
    fn packed(&self, column: usize) -> Vec<i32> {
        let nodes = self.columns[column].iter().map(|index| &self.nodes[*index]);
        let gaps = nodes.tuple_windows().map(|(a, b)| {
            a.height
                + if a.part.is_some() || b.part.is_some() {
                    2
                } else {
                    1
                }
        });
        let tops = gaps.scan(0, |top, gap| {
            *top += gap;
            Some(*top)
        });
        std::iter::once(0)
            .chain(tops)
            .take(self.columns[column].len())
            .collect()
    }

    fn stack(&mut self, column: usize) {
        let tops = self.packed(column);
        let middle = tops.last().map_or(0, |last| last / 2);
        self.columns[column]
            .iter()
            .zip(tops)
            .for_each(|(index, top)| self.nodes[*index].y = top - middle);
    }

    fn crossings(&self) -> usize {
        let in_channel = |column: &Vec<usize>| {
            let ends = column
                .iter()
                .map(|index| &self.nodes[*index])
                .flat_map(|node| {
                    node.links[RIGHT].iter().map(|it| {
                        (
                            node.y + it.own_offset,
                            self.nodes[it.other].y + it.other_offset,
                        )
                    })
                });
            let mut passed: Vec<i32> = Vec::new();
            let crossed = ends.sorted_unstable().map(|(_, right)| {
                let position = passed.partition_point(|earlier| *earlier <= right);
                passed.insert(position, right);
                passed.len() - 1 - position
            });
            crossed.sum::<usize>()
        };
        self.columns.iter().map(in_channel).sum()
    }

    pub(super) fn assign_heights(&mut self) {
        for number in 0..HEIGHT_SWEEPS {
            self.sweep(number)
                .for_each(|(column, side)| self.align(column, side));
        }
        // Sources have had nothing on their left to line up with.
        if !self.columns.is_empty() {
            self.align(0, RIGHT);
        }
    }

    /// The height at which a node's middle wire to one side runs straight.
    fn wanted_height(&self, index: usize, side: usize) -> i32 {
        let node = &self.nodes[index];
        let links = if node.links[side].is_empty() {
            &node.links[1 - side]
        } else {
            &node.links[side]
        };
        let heights = links
            .iter()
            .map(|it| self.nodes[it.other].y + it.other_offset - it.own_offset);
        let heights = heights.sorted_unstable().collect_vec();
        let middle = heights
            .get(heights.len().saturating_sub(1) / 2..=heights.len() / 2)
            .unwrap_or_default();
        middle
            .iter()
            .copied()
            .min_by_key(|height| (height - node.y).abs())
            .unwrap_or(node.y)
    }

    /// Moves nodes as near to their wanted heights as their order allows, by pooling neighbors that collide.
    fn align(&mut self, column: usize, side: usize) {
        let tops = self.packed(column);
        let median = |pool: &[i32]| pool[(pool.len() - 1) / 2];
        let mut pools: Vec<Vec<i32>> = Vec::new();
        for (index, top) in self.columns[column].iter().zip(&tops) {
            let mut pool = vec![self.wanted_height(*index, side) - top];
            while let Some(mut above) = pools.pop_if(|above| median(above) > median(&pool)) {
                // The smaller joins the larger, or a tall column would take quadratic time.
                if above.len() < pool.len() {
                    std::mem::swap(&mut above, &mut pool);
                }
                pool.into_iter()
                    .for_each(|it| above.insert(above.partition_point(|other| *other <= it), it));
                pool = above;
            }
            pools.push(pool);
        }
        let shifts = pools
            .iter()
            .flat_map(|pool| std::iter::repeat_n(median(pool), pool.len()));
        for ((index, top), shift) in self.columns[column].iter().zip(tops).zip(shifts) {
            self.nodes[*index].y = top + shift;
        }
    }
}
