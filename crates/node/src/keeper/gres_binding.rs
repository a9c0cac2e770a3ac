//! Which of a step's devices each of its tasks gets.

use itertools::Itertools;
use std::collections::BTreeSet;

use super::cpu_binding::mask;
use crate::plan::gres::{Holdings, Unit, distinct};
use sluice_model::text::binding::{GresBinding, GresTarget};

#[derive(Default)]
pub struct TaskGres<'a> {
    pub units: Vec<&'a Unit>,
    pub complaints: Vec<String>,
    /// For `verbose`.
    pub reports: Vec<String>,
}

pub fn of_task<'a>(holdings: &'a Holdings, bindings: &[GresBinding], task: usize) -> TaskGres<'a> {
    let mut gres = TaskGres::default();
    for name in holdings.units.iter().map(|unit| &unit.name).unique() {
        let all = holdings.units.iter().filter(|unit| unit.name == *name).collect_vec();
        let binding = bindings.iter().find(|binding| binding.name == *name);
        let wanted = |&(position, unit): &(usize, &&Unit)| match binding.map(|binding| &binding.target) {
            None | Some(GresTarget::All) => true,
            // Lists count the devices that the user can see.
            Some(GresTarget::Listed(list)) => {
                list.of_task(task).contains(&if holdings.confined { position as u32 } else { unit.index })
            }
            Some(GresTarget::PerTask(count)) => position / *count as usize == task,
            Some(GresTarget::Single(tasks)) => position == task / *tasks as usize % all.len(),
        };
        let mut own = all.iter().enumerate().filter(wanted).map(|(_, unit)| *unit).collect_vec();
        if own.is_empty() {
            gres.complaints.push(format!(
                "Bind request gres/{name} does not specify any devices within the allocation for task {task}. \
                 Binding to the first device in the allocation instead."
            ));
            own.push(all[0]);
        }
        let own = distinct(own);
        if binding.is_some_and(|binding| binding.verbose) {
            let indices = |units: &[&Unit]| units.iter().map(|unit| unit.index).collect::<BTreeSet<_>>();
            gres.reports.push(format!(
                "{name}-bind: usable_gres={}; bit_alloc={}; local_inx={}; global_list={}; local_list={}",
                mask(&if holdings.confined { (0..own.len() as u32).collect() } else { indices(&own) }),
                mask(&indices(&all)),
                all.len(),
                holdings.as_listed(&own).iter().join(","),
                holdings.as_seen(&own),
            ));
        }
        gres.units.extend(own);
    }
    gres
}

#[cfg(test)]
mod tests {
    use super::*;
    use sluice_model::text::binding::gres_bindings;

    /// What three tasks get of the node's GPUs 4 to 7. A `!` marks a complaint.
    fn dealt(how: &str, confined: bool) -> String {
        let unit = |index| Unit { name: "gpu".into(), index, number: index, ..Unit::default() };
        let holdings = Holdings { units: (4..8).map(unit).collect(), confined, ..Holdings::default() };
        let bindings = gres_bindings(&format!("gres/gpu:{how}")).unwrap();
        let describe =
            |gres: TaskGres| gres.units.iter().map(|unit| unit.index).join("") + &"!".repeat(gres.complaints.len());
        (0..3).map(|task| describe(of_task(&holdings, &bindings, task))).join(" ")
    }

    #[test]
    fn each_form_picks_its_devices() {
        assert_eq!(dealt("closest", true), "4567 4567 4567");
        assert_eq!(dealt("single:2", true), "4 4 5");
        assert_eq!(dealt("per_task:2", true), "45 67 4!");
        assert_eq!(dealt("mask_gpu:0x3,0xc", true), "45 67 45");
        assert_eq!(dealt("map_gpu:2,7", true), "6 4! 6");
        assert_eq!(dealt("map_gpu:2,7", false), "4! 7 4!");
    }
}
