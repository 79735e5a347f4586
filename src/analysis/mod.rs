//! Everything that is computed from the model: padding, verdicts, better orders, costs and hazards.
//!
//! Nothing here reads a file or prints. [`Audit`] is the way in, and draws on five parts:
//!
//! - `layout` checks each record against the ABI and measures its padding. The others build on it.
//! - `waste` finds ways to make a record smaller.
//! - `memory` counts static data and instances, to say what a smaller record would free.
//! - `checks` finds layouts that are wrong or risky.
//! - `query` picks and ranks records.
//!
//! Every record is laid out at the start. The rest is worked out on first use and kept, since most
//! commands ask about only a few of a program's records.

mod checks;
mod layout;
mod memory;
mod query;
mod waste;

use std::sync::OnceLock;

use rayon::prelude::*;

pub(crate) use self::checks::{Code, Finding, Level};
pub use self::layout::{Assessment, Layout, Layouts, Padding, Scenario, Slot, Verdict};
pub(crate) use self::layout::{Flat, Hit, Hole, HoleKind, VariantUse, position};
use self::memory::Instances;
pub use self::memory::{Cost, Freed};
pub(crate) use self::memory::{Footprint, Live, Memory};
pub(crate) use self::query::{Filter, Ranking, RankingOptions, is_toolchain};
pub use self::query::{NoSuchType, Patterns, Sort, find};
pub use self::waste::Best;
pub(crate) use self::waste::moved;
use self::waste::{is_volatile_typedef, why_not_reordered};
use crate::model::{Program, RecordId};

/// What the user knows and the binary does not say.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Other rules to lay everything out under.
    pub scenario: Scenario,
    /// How many fields at the start of each record stay where they are.
    pub keep_first: usize,
    /// The types that must keep their order, or that the user ignores.
    pub keep_order: Patterns,
    /// How many instances of a record there are on the heap or in pools.
    pub counts: Vec<(RecordId, u64)>,
    /// The size of a cache line, in place of the target's.
    pub cache_line: Option<u64>,
}

/// The analysis of one program. Static data, orders and costs are worked out on first use.
pub struct Audit<'p> {
    /// The program.
    pub program: &'p Program,
    /// Its layouts as built.
    pub recorded: Layouts<'p>,
    /// The settings.
    pub settings: Settings,
    /// The layouts under `settings.scenario`, unless that is the default.
    predicted: Option<Layouts<'p>>,
    /// The best orders, indexed by body.
    best: Vec<OnceLock<Option<Box<Best>>>>,
    /// The costs, indexed by record.
    costs: Vec<OnceLock<Box<Cost>>>,
    footprint: OnceLock<Footprint<'p>>,
    instances: OnceLock<Instances>,
}

impl<'p> Audit<'p> {
    /// Lays out and verifies every record.
    pub fn new(program: &'p Program, settings: Settings) -> Self {
        let recorded = Layouts::recorded(program);
        let predicted = (settings.scenario != Scenario::default())
            .then(|| recorded.predicted(settings.scenario));
        let best = program.bodies.iter().map(|_| OnceLock::new()).collect();
        let costs = program.record_ids().map(|_| OnceLock::new()).collect();
        Audit {
            program,
            recorded,
            settings,
            predicted,
            footprint: OnceLock::new(),
            best,
            costs,
            instances: OnceLock::new(),
        }
    }

    /// The layouts to report: the predicted ones if the settings name a target, else the recorded
    /// ones.
    pub fn layouts(&self) -> &Layouts<'p> {
        self.predicted.as_ref().unwrap_or(&self.recorded)
    }

    /// Why no order is suggested for a record, whatever it might save.
    pub fn why_not_reordered(&self, id: RecordId) -> Option<&'static str> {
        let is_kept = self.settings.keep_order.matches(self.program, id);
        is_kept
            .then_some("the configuration keeps its order")
            .or_else(|| why_not_reordered(self.layouts(), id))
    }

    /// A record's smallest order, if that is smaller than its present one.
    pub fn best(&self, id: RecordId) -> Option<&Best> {
        // The cache is shared by all records with this body. These two reasons depend on one
        // record's name or typedef, so they are checked first and never cached.
        if self.settings.keep_order.matches(self.program, id)
            || is_volatile_typedef(self.program, id)
        {
            return None;
        }
        let find = || self.layouts().best(id, self.settings.keep_first).map(Box::new);
        self.best[self.program[id].body.index()].get_or_init(find).as_deref()
    }

    /// The indices of a record's members in its best order.
    pub fn order(&self, id: RecordId) -> Option<&[usize]> {
        self.best(id).map(|best| self.layouts().order(id, best))
    }

    /// The bytes that a record's best order saves in each instance.
    pub fn saving(&self, id: RecordId) -> u64 {
        self.best(id)
            .zip(self.layouts()[id].size)
            .map_or(0, |(best, size)| (size - best.size).bytes())
    }

    fn instances(&self) -> &Instances {
        self.instances
            .get_or_init(|| Instances::new(self.layouts(), self.footprint(), &self.settings.counts))
    }

    /// Runs `work` while another thread counts the instances, so that later calls of
    /// [`Audit::cost`] need not wait for the count.
    pub(crate) fn while_counting<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        rayon::join(|| self.instances(), work).1
    }

    /// The static data.
    pub(crate) fn footprint(&self) -> &Footprint<'p> {
        self.footprint.get_or_init(|| Footprint::measure(&self.recorded, self.predicted.as_ref()))
    }

    /// A record's instances, and what its best order frees.
    pub fn cost(&self, id: RecordId) -> &Cost {
        let instances = self.instances();
        self.costs[id.index()].get_or_init(|| {
            Box::new(if instances.has_any(id) {
                instances.cost(self.layouts(), id, self.order(id))
            } else {
                Cost::default()
            })
        })
    }

    /// The variables that hold a record, each with its number of instances, the largest number
    /// first.
    pub(crate) fn variables(&self, id: RecordId) -> Vec<(&Live<'p>, u64)> {
        self.instances().variables(self.layouts(), &self.footprint().variables, self.cost(id))
    }

    /// What all the best orders free together. This is not the sum of their costs: a nested
    /// record's saving may become padding in the outer record, or free more there.
    pub fn total_freed(&self) -> Freed {
        let instances = self.instances();
        let ids: Vec<RecordId> =
            self.program.record_ids().filter(|&id| instances.has_any(id)).collect();
        let orders: Vec<_> = ids.par_iter().filter_map(|&id| Some((id, self.order(id)?))).collect();
        instances.freed(self.layouts(), orders)
    }

    /// The size of a cache line on a record's target, if it has a cache.
    pub(crate) fn cache_line(&self, id: RecordId) -> Option<u64> {
        self.settings.cache_line.or_else(|| self.layouts().abi(id)?.cache_line)
    }
}
